// Products and running extremes. The input is [outer, length, inner], with its last dimension contiguous; for a product
// it may lack that. Products are kept in double, so that they overflow no sooner than they must.
#include "matrix.h"

namespace rushlight {
namespace {

constexpr Index kColumns = 256;

// Calls body(outer, column, width) on slabs that are at most kColumns wide.
template <class T, class Body>
bool for_each_slab(const Array<T>& input, Body body) {
  const Index inner = input.ndim == 3 ? input.shape[2] : 1, across = divide_up(inner, kColumns);
  parallel_for(input.shape[0] * across, 2 * input.shape[1] * std::min(inner, kColumns), [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const Index column = job % across * kColumns;
      body(job / across, column, std::min(kColumns, inner - column));
    }
  });
  return true;
}

template <class T>
double product_in_order(const T* row, Index count, double product = 1) {
  for (Index i = 0; i < count; ++i) product *= row[i];
  return product;
}

template <class T>
double product_by_lanes(const T* row, Index count) {
  constexpr Index n = kLanes<double>;
  Vector<double> parts[4] = {splat(1.0), splat(1.0), splat(1.0), splat(1.0)};
  Index done = 0;
  for (; done + 4 * n <= count; done += 4 * n) {
    for (Index part = 0; part < 4; ++part) parts[part] *= load_widened(row + done + part * n);
  }
  return fold_lanes(parts[0] * parts[1] * parts[2] * parts[3], [](auto a, auto b) { return a * b; }) *
         product_in_order(row + done, count - done);
}

// A lane may overflow or vanish, though the factors in order do neither. Only such a block is multiplied in order.
template <class T>
double product_of_row(const T* row, Index count) {
  constexpr Index kBlock = 512;
  double product = 1;
  for (Index start = 0; start < count; start += kBlock) {
    const Index size = std::min(kBlock, count - start);
    const double part = product_by_lanes(row + start, size);
    product = std::isnormal(part) ? product * part : product_in_order(row + start, size, product);
  }
  return product;
}

// Operands: input, the products.
template <class T>
bool product(const Call& call) {
  const Array<T> input(call, 0), output(call, 1);
  return for_each_slab(input, [&](Index outer, Index column, Index width) {
    if (input.ndim == 2) return void(output.data[outer] = product_of_row(input.row(outer), input.shape[1]));
    double products[kColumns];
    std::fill_n(products, width, 1.0);
    for (Index k = 0; k < input.shape[1]; ++k) {
      const T* row = input.row(outer) + k * input.strides[1] + column;
      for (Index i = 0; i < width; ++i) products[i] *= row[i];
    }
    std::copy_n(products, width, output.data + outer * input.shape[2] + column);
  });
}

// Operands: input, output of the same shape.
template <class T>
bool cumprod(const Call& call) {
  const Array<T> input(call, 0), output(call, 1);
  return for_each_slab(input, [&](Index outer, Index column, Index width) {
    const T* from = input.row(outer) + column;
    T* to = output.row(outer) + column;
    const Index length = input.shape[1], from_step = input.strides[1], to_step = output.strides[1];
    if (width == 1) {
      double product = 1;
      for (Index k = 0; k < length; ++k) to[k * to_step] = product *= from[k * from_step];
      return;
    }
    double products[kColumns];
    std::fill_n(products, width, 1.0);
    for (Index k = 0; k < length; ++k, from += from_step, to += to_step) {
      for (Index i = 0; i < width; ++i) to[i] = products[i] *= from[i];
    }
  });
}

// Operands: terms, factors, and the solution of y[k] = terms[k] + factors[k] * y[k - 1].
template <class T>
bool linear_recurrence(const Call& call) {
  const Array<T> terms(call, 0), factors(call, 1), output(call, 2);
  return for_each_slab(terms, [&](Index outer, Index column, Index width) {
    const auto solve = [&](auto count) __attribute__((always_inline)) {
      const T *term = terms.row(outer) + column, *factor = factors.row(outer) + column;
      T* to = output.row(outer) + column;
      double last[kColumns];
      for (Index i = 0; i < count; ++i) to[i] = last[i] = term[i];
      for (Index k = 1; k < terms.shape[1]; ++k) {
        term += terms.strides[1], factor += factors.strides[1], to += output.strides[1];
        for (Index i = 0; i < count; ++i) to[i] = last[i] = term[i] + factor[i] * last[i];
      }
    };
    width == 1 ? solve(std::integral_constant<Index, 1>{}) : solve(width);
  });
}

// Operands: input, the extremes so far, their last indices. NaN wins, and stays.
template <class T, bool is_maximum>
bool running_extreme(const Call& call) {
  const Array<T> input(call, 0), values(call, 1);
  const Array<Index> indices(call, 2);
  return for_each_slab(input, [&](Index outer, Index column, Index width) {
    const T* from = input.row(outer) + column;
    T best[kColumns];
    Index places[kColumns];
    const auto scan = [&](auto count) __attribute__((always_inline)) {
      std::copy_n(from, count, best);
      std::fill_n(places, count, 0);
      T* to = values.row(outer) + column;
      Index* to_index = indices.row(outer) + column;
      const Index length = input.shape[1], from_step = input.strides[1], to_step = values.strides[1];
      for (Index k = 0; k < length; ++k, from += from_step, to += to_step, to_index += to_step) {
        for (Index i = 0; i < count; ++i) {
          if (from[i] != from[i] || (is_maximum ? from[i] >= best[i] : from[i] <= best[i]))
            best[i] = from[i], places[i] = k;
          to[i] = best[i], to_index[i] = places[i];
        }
      }
    };
    width == 1 ? scan(std::integral_constant<Index, 1>{}) : scan(width);
  });
}

template <class T>
constexpr Kernel cummax = running_extreme<T, true>;
template <class T>
constexpr Kernel cummin = running_extreme<T, false>;

REGISTER_FLOATING(product);
REGISTER_FLOATING(cumprod);
REGISTER_FLOATING(linear_recurrence);
REGISTER_FLOATING(cummax);
REGISTER_FLOATING(cummin);
const Register entries[] = {{"cummax:int64", cummax<Index>}, {"cummin:int64", cummin<Index>}};

}  // namespace
}  // namespace rushlight
