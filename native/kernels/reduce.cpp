// Reductions. The input is [outer, reduced] or [outer, reduced, inner], with its last dimension
// contiguous. Each reduction says how to take a span of rows or columns; threads are met once.
// Half precision gives float results, except from `cumsum`.
#include "reduce.h"

namespace rushlight {
namespace {

constexpr Index kNarrow = 8, kFolded = 16;

// Rows that would leave a vector mostly empty, such as the parts of complex numbers, are taken many side by side.
template <class S, class Reduction>
void reduce_narrow_columns(const S* data, Index rows, Index columns, double* totals) {
  double wide[kNarrow * kFolded];
  const Index width = kFolded * columns, left_over = rows % kFolded * columns;
  reduce_columns<S, Reduction>(data, rows / kFolded, width, width, wide);
  std::copy_n(wide, columns, totals);
  for (Index i = columns, column = 0; i < width + left_over; ++i, column = column + 1 == columns ? 0 : column + 1) {
    const double term = i < width ? wide[i] : Reduction::term(Wide<S>{data[rows * columns - left_over + i - width]});
    totals[column] = Reduction::combine(totals[column], term);
  }
}

template <class S, class Reduction>
bool reduce(const Call& call) {
  using T = Wide<S>;
  const Array<S> input(call, 0);
  const Array<T> output(call, 1);
  const Index count = input.shape[1], inner = input.ndim == 3 ? input.shape[2] : 1, stride = input.strides[1];
  const Index width = std::min(inner, kColumnBlock), across = divide_up(inner, width), jobs = input.shape[0] * across;
  // Too few outputs to keep the threads busy: split what is reduced as well.
  const Index parts = jobs >= 16 ? 1 : partial_count(count, width);

  const auto reduce_part = [&](Index job, Index part, double* totals) {
    const Index column = job % across * width, first = count * part / parts, rows = count * (part + 1) / parts - first;
    const S* data = input.row(job / across) + first * stride + column;
    if (inner == 1) {
      *totals = reduce_row<S, Reduction>(data, rows);
    } else if (stride == inner && inner < kNarrow && rows >= 2 * kFolded) {
      reduce_narrow_columns<S, Reduction>(data, rows, inner, totals);
    } else {
      reduce_columns<S, Reduction>(data, rows, stride, std::min(width, inner - column), totals);
    }
  };
  const auto finish = [&](Index job, const double* totals) {
    const Index column = job % across * width;
    for (Index i = 0; i < std::min(width, inner - column); ++i) {
      double total = totals[i];
      for (Index part = 1; part < parts; ++part) total = Reduction::combine(total, totals[part * width + i]);
      output.data[job / across * inner + column + i] = Reduction::template finish<T>(total, count);
    }
  };

  if (inner == 1 && count <= 4) {  // a vector would be mostly empty
    parallel_for(jobs, 2 * count, [&](Index begin, Index end) {
      for (Index job = begin; job < end; ++job) {
        const S* row = input.row(job);
        T total = Reduction::term(T{row[0]});
        for (Index i = 1; i < count; ++i) total = Reduction::combine(total, Reduction::term(T{row[i]}));
        output.data[job] = Reduction::template finish<T>(Reduction::is_sum ? total + 0 : total, count);
      }
    });
  } else if (parts == 1) {
    parallel_for(jobs, count * width, [&](Index begin, Index end) {
      double totals[kColumnBlock];
      for (Index job = begin; job < end; ++job) {
        reduce_part(job, 0, totals);
        finish(job, totals);
      }
    });
  } else {
    const Scratch<double> totals(jobs * parts * width);
    run_tasks(jobs * parts, [&](Index task) { reduce_part(task / parts, task % parts, totals + task * width); });
    for (Index job = 0; job < jobs; ++job) finish(job, totals + job * parts * width);
  }
  return true;
}

// Calls body(outer, column, slab) on slabs of the input that are at most kColumnBlock wide.
template <class T, class Body>
bool for_each_slab(const Array<T>& input, Index cost, Body body) {
  const Index count = input.shape[1], inner = input.ndim == 3 ? input.shape[2] : 1;
  const Index width = std::min(inner, input.shape[0] == 1 ? kColumnBlock / 4 : kColumnBlock),
              across = divide_up(inner, width);
  parallel_for(input.shape[0] * across, cost * count * width, [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const Index outer = job / across, column = job % across * width;
      body(outer, column,
           Matrix<T>{input.row(outer) + column, count, std::min(width, inner - column), input.strides[1], 1});
    }
  });
  return true;
}

// Operands: input, the extremes?, their indices.
template <class S, class Reduction>
bool find_extremes(const Call& call) {
  using T = Wide<S>;
  const Array<S> input(call, 0);
  const Array<T> values(call, 1);
  const Array<Index> indices(call, 2);
  return for_each_slab(input, 2, [&](Index outer, Index column, Matrix<S> slab) {
    const Index first = input.ndim == 3 ? outer * input.shape[2] + column : outer;
    T best[kColumnBlock];
    if (input.ndim == 3) {
      extremes_down<Reduction>(slab, best, indices.data + first);
    } else {
      best[0] = slab.data[indices.data[first] = extreme_in_row<Reduction>(slab.data, slab.rows)];
    }
    if (values) std::copy_n(best, slab.columns, values.data + first);
  });
}

// Operands: input, output of the same shape.
template <class T>
bool cumsum(const Call& call) {
  const Array<T> output(call, 1);
  return for_each_slab(Array<T>(call, 0), 3, [&](Index outer, Index column, Matrix<T> slab) {
    accumulate_down<T>(slab, {output.row(outer) + column, slab.rows, slab.columns, output.strides[1], 1}, 1);
  });
}

template <class T>
constexpr Kernel argmax = find_extremes<T, Largest>;
template <class T>
constexpr Kernel argmin = find_extremes<T, Smallest>;
template <class T>
constexpr Kernel sum = reduce<T, Sum>;
template <class T>
constexpr Kernel nansum = reduce<T, NanSum>;
template <class T>
constexpr Kernel mean = reduce<T, Mean>;
template <class T>
constexpr Kernel norm = reduce<T, Norm>;
template <class T>
constexpr Kernel largest = reduce<T, Largest>;
template <class T>
constexpr Kernel smallest = reduce<T, Smallest>;

REGISTER_EVERY_FLOATING(argmax);
REGISTER_EVERY_FLOATING(argmin);
REGISTER_EVERY_FLOATING(cumsum);
REGISTER_EVERY_FLOATING(sum);
REGISTER_EVERY_FLOATING(nansum);
REGISTER_EVERY_FLOATING(mean);
REGISTER_EVERY_FLOATING(norm);
REGISTER_EVERY_FLOATING(largest);
REGISTER_EVERY_FLOATING(smallest);

}  // namespace
}  // namespace rushlight
