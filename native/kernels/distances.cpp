// The Euclidean distances between all pairs of points, from the differences of their coordinates.
#include "rows.h"

namespace rushlight {
namespace {

// Operands: the first points [n, coordinates], the second ones transposed [coordinates, m], the distances [n, m].
template <class T>
bool distances(const Call& call) {
  constexpr Index n = kLanes<T>, kVectors = 8;
  const Array<T> left(call, 0), right(call, 1), output(call, 2);
  const Index coordinates = left.shape[1], count = right.shape[1];
  parallel_for(left.shape[0], coordinates * count / 2, [&](Index begin, Index end) {
    const auto measure = [&](Index column, auto vectors, auto lanes) __attribute__((always_inline)) {
      for (Index row = begin; row < end; ++row) {
        Vector<T> sums[vectors] = {};
        for (Index k = 0; k < coordinates; ++k) {
#pragma GCC unroll 8
          for (Index i = 0; i < vectors; ++i) {
            const Vector<T> gap = load(right.row(k) + column + i * n, lanes) - left.row(row)[k];
            sums[i] += gap * gap;
          }
        }
        for (Index i = 0; i < vectors; ++i) store(output.row(row) + column + i * n, math::sqrt(sums[i]), lanes);
      }
    };
    Index column = 0;
    for (; column + kVectors * n <= count; column += kVectors * n) {
      measure(column, std::integral_constant<Index, kVectors>{}, std::integral_constant<Index, n>{});
    }
    for (; column < count; column += n)
      measure(column, std::integral_constant<Index, 1>{}, std::min(n, count - column));
  });
  return true;
}

REGISTER_FLOATING(distances);

}  // namespace
}  // namespace rushlight
