// Reductions, softmax and running sums down the columns of each segment. The operands are the offsets and
// then matrices with contiguous rows. A lone column is contiguous itself, so the loops over a row serve it.
#include <functional>

#include "reduce.h"
#include "segments.h"

namespace rushlight {
namespace {

constexpr Index kPieceColumns = 32;

// Some of the columns of one segment.
struct Slab {
  Index segment, start, rows, column, columns;

  template <class T>
  Matrix<T> of(const Array<T>& packed) const {
    return {packed.row(start) + column, rows, columns, packed.strides[0], 1};
  }
  template <class T>
  T* row_of(const Array<T>& reduced) const {
    return reduced.row(segment) + column;
  }
};

// Calls narrow(segment, start, rows) for each segment if there is one column, and otherwise wide(slab) on
// slabs of at most kColumnBlock. An element costs `cost`. Declines if a segment is not `shortest` rows long.
template <class Narrow, class Wide>
bool for_each_slab(const Call& call, double cost, Index shortest, Narrow narrow, Wide wide) {
  const Segments segments(call, 0);
  const Index columns = call.geometry[1].shape[1], pieces = divide_up(columns, kPieceColumns);
  if (!segments.cut(call.geometry[1].shape[0], shortest)) return false;
  const auto measure = [&](Index segment) { return Work{cost * columns * (segments.length(segment) + 1), pieces}; };
  parallel_pieces(segments.count(), measure, [&](Index segment, Index first, Index last) {
    const Index start = segments.start(segment), rows = segments.length(segment);
    if (columns == 1 && first < last) return narrow(segment, start, rows);
    const Index end = std::min(columns, last * kPieceColumns);
    for (Index column = first * kPieceColumns; column < end; column += kColumnBlock) {
      wide(Slab{segment, start, rows, column, std::min(kColumnBlock, end - column)});
    }
  });
  return true;
}

// Sets `output` to function(vectors of `inputs`), where an input of row stride 0 has a value for each column.
template <class T, class Function, class... Inputs>
INLINE void map_rows(Matrix<T> output, Function function, Inputs... inputs) {
  for (Index row = 0; row < output.rows; ++row) {
    for_each_vector<T>(output.columns, VECTOR_LAMBDA(i, lanes) {
      store(output.row(row) + i, function(load(inputs.row(row) + i, lanes)...), lanes);
    });
  }
}

template <class T>
struct PerColumn {
  alignas(64) T values[kColumnBlock];
  Matrix<T> repeated() { return {values, 1, kColumnBlock, 0, 1}; }
};

// Operands: offsets, input, a row for each segment.
template <class T, class Reduction>
bool segment_reduce(const Call& call) {
  const Array<T> input(call, 1), output(call, 2);
  return for_each_slab(
      call, 1, !Reduction::is_sum,
      [&](Index segment, Index start, Index rows) {
        output.data[segment] = Reduction::template finish<T>(reduce_row<T, Reduction>(input.data + start, rows), rows);
      },
      [&](const Slab& slab) { reduce_down<Reduction>(slab.of(input), slab.row_of(output)); });
}

// Operands: offsets, input, values, indices.
template <class T, class Reduction>
bool segment_extreme(const Call& call) {
  const Array<T> input(call, 1), values(call, 2);
  const Array<Index> indices(call, 3);
  return for_each_slab(
      call, 2, 1,
      [&](Index segment, Index start, Index rows) {
        indices.data[segment] = extreme_in_row<Reduction>(input.data + start, rows);
        values.data[segment] = input.data[start + indices.data[segment]];
      },
      [&](const Slab& slab) { extremes_down<Reduction>(slab.of(input), slab.row_of(values), slab.row_of(indices)); });
}

// Operands: offsets, input, output. Constant: whether to take the logarithm.
template <class T>
bool segment_softmax(const Call& call) {
  const Array<T> input(call, 1), output(call, 2);
  const bool is_log = call.constants[0];
  return for_each_slab(
      call, 6, 0,
      [&](Index, Index start, Index rows) {
        const T* row = input.data + start;
        is_log ? log_softmax_row(row, output.data + start, rows)
               : softmax_row(row, output.data + start, output.data + start, rows);
      },
      [&](const Slab& slab) {
        if (slab.rows == 0) return;
        const Matrix<T> x = slab.of(input), y = slab.of(output);
        PerColumn<T> largest, totals;
        reduce_down<Largest>(x, largest.values);
        map_rows(y, [](auto value, auto shift) { return math::exp_nonpositive(value - shift); }, x, largest.repeated());
        reduce_down<Sum>(y, totals.values);
        if (is_log) {
          for (Index i = 0; i < slab.columns; ++i) totals.values[i] = std::log(totals.values[i]);
          map_rows(
              y, [](auto value, auto shift, auto log_sum) { return value - shift - log_sum; }, x, largest.repeated(),
              totals.repeated());
        } else {
          for (Index i = 0; i < slab.columns; ++i) totals.values[i] = 1 / totals.values[i];
          map_rows(y, std::multiplies<>(), y, totals.repeated());
        }
      });
}

// Operands: offsets, the result's gradient, the result, the input's gradient. Constant: as above.
template <class T>
bool segment_softmax_backward(const Call& call) {
  const Array<T> grads(call, 1), results(call, 2), output(call, 3);
  const bool is_log = call.constants[0];
  return for_each_slab(
      call, is_log ? 6 : 3, 0,
      [&](Index, Index start, Index rows) {
        const T *grad = grads.data + start, *result = results.data + start;
        is_log ? log_softmax_backward_row(grad, result, output.data + start, rows)
               : softmax_backward_row(grad, result, output.data + start, rows);
      },
      [&](const Slab& slab) {
        const Matrix<T> grad = slab.of(grads), result = slab.of(results), change = slab.of(output);
        PerColumn<T> totals;
        if (is_log) {
          reduce_down<Sum>(grad, totals.values);
          map_rows(
              change, [](auto g, auto y, auto total) { return g - math::exp(y) * total; }, grad, result,
              totals.repeated());
        } else {
          map_rows(change, std::multiplies<>(), grad, result);
          reduce_down<Sum>(change, totals.values);
          map_rows(change, [](auto g, auto y, auto mean) { return y * (g - mean); }, grad, result, totals.repeated());
        }
      });
}

// Operands: offsets, input, output. Constant: whether to start from the last row.
template <class T>
bool segment_cumsum(const Call& call) {
  const Array<T> input(call, 1), output(call, 2);
  const Index step = call.constants[0] ? -1 : 1;
  const auto wide = [&](const Slab& slab) { accumulate_down(slab.of(input), slab.of(output), step); };
  return for_each_slab(
      call, 3, 0, [&](Index segment, Index start, Index rows) { wide({segment, start, rows, 0, 1}); }, wide);
}

// Calls body(first row, end row, column) for each column of each segment of the matrix that is operand 1.
template <class T, class Body>
bool for_each_line(const Call& call, Body body) {
  const Segments segments(call, 0);
  const Array<T> input(call, 1);
  const Index columns = input.shape[1];
  if (!segments.cut(input.shape[0])) return false;
  parallel_pieces(
      segments.count(), [&](Index segment) { return Work{8.0 * segments.length(segment) * columns, columns}; },
      [&](Index segment, Index column, Index end) {
        for (; column < end; ++column) body(segments.start(segment), segments.start(segment + 1), column);
      });
  return true;
}

// Operands: offsets, input, output.
template <class T>
bool segment_cumprod(const Call& call) {
  const Array<T> input(call, 1), output(call, 2);
  return for_each_line<T>(call, [&](Index row, Index end, Index column) {
    for (double product = 1; row < end; ++row) output.row(row)[column] = product *= input.row(row)[column];
  });
}

// Operands: offsets, the output's gradient, input, output, the input's gradient.
template <class T>
bool segment_cumprod_backward(const Call& call) {
  const Array<T> grad(call, 1), input(call, 2), output(call, 3), result(call, 4);
  return for_each_line<T>(call, [&](Index first, Index end, Index column) {
    double carried = 0;
    for (Index row = end - 1; row >= first; --row) {
      carried = grad.row(row)[column] + (row + 1 < end ? input.row(row + 1)[column] * carried : 0);
      const double before = row > first ? output.row(row - 1)[column] : 1;
      // That one factor has overflowed does not matter if the other is zero.
      const bool vanishes = (before == 0 && std::isinf(carried)) || (carried == 0 && std::isinf(before));
      result.row(row)[column] = vanishes ? 0 : before * carried;
    }
  });
}

template <class T>
constexpr Kernel segment_sum = segment_reduce<T, Sum>;
template <class T>
constexpr Kernel segment_mean = segment_reduce<T, Mean>;
template <class T>
constexpr Kernel segment_largest = segment_reduce<T, Largest>;
template <class T>
constexpr Kernel segment_smallest = segment_reduce<T, Smallest>;
template <class T>
constexpr Kernel segment_argmax = segment_extreme<T, Largest>;
template <class T>
constexpr Kernel segment_argmin = segment_extreme<T, Smallest>;

REGISTER_FLOATING(segment_cumprod);
REGISTER_FLOATING(segment_cumprod_backward);
REGISTER_FLOATING(segment_sum);
REGISTER_FLOATING(segment_mean);
REGISTER_FLOATING(segment_largest);
REGISTER_FLOATING(segment_smallest);
REGISTER_FLOATING(segment_argmax);
REGISTER_FLOATING(segment_argmin);
REGISTER_FLOATING(segment_softmax);
REGISTER_FLOATING(segment_softmax_backward);
REGISTER_FLOATING(segment_cumsum);

}  // namespace
}  // namespace rushlight
