// A table of matrix products between flat buffers. The large ones are cut by size alone, so the
// result is the same however many threads there are.
#include <vector>

#include "gemm.h"
#include "segments.h"

namespace rushlight {
namespace {

constexpr double kFewestMultiplyAdds = 1 << 19, kMostPieces = 16, kMultiplyAddsPerCost = 8;
constexpr Index kRowGrain = 6, kColumnGrain = 16, kSmallestSide = 48;

// A row of the table: m, k, n; the offset and two strides of each factor; the offset of the product.
struct Entry {
  const Index* row;

  Index rows() const { return row[0]; }
  Index depth() const { return row[1]; }
  Index columns() const { return row[2]; }
  Index start() const { return row[9]; }

  // A product with few rows is bound by reading b, as if it had several.
  double multiply_adds(Index height, Index width) const {
    return height ? std::max(height, Index{8}) * (depth() + 1.0) * width : 0;
  }

  // The height and width of pieces of at most `limit`. Each packs its own operands, so they are kept square.
  std::pair<Index, Index> piece(double limit) const {
    Index height = rows(), width = columns();
    while (multiply_adds(height, width) > limit && std::max(height, width) > kSmallestSide) {
      Index& longer = height >= width ? height : width;
      longer = round_up(divide_up(longer, 2), height >= width ? kRowGrain : kColumnGrain);
    }
    return {height, width};
  }
};

// Whether the factors lie within their buffers, and the products, in any order, fill the result exactly.
bool is_sound(const Array<const Index>& table, Index left_size, Index right_size, Index size) {
  std::vector<std::pair<Index, Index>> spans;
  spans.reserve(table.shape[0]);
  for (Index index = 0; index < table.shape[0]; ++index) {
    const Index* row = table.row(index);
    if (!lies_within(left_size, row[3], row, row + 4, 2) || !lies_within(right_size, row[6], row + 1, row + 7, 2))
      return false;
    const Entry entry{row};
    const double count = 1.0 * entry.rows() * entry.columns();
    if (count > size) return false;
    if (count > 0) spans.emplace_back(entry.start(), count);
  }
  if (!std::is_sorted(spans.begin(), spans.end())) std::sort(spans.begin(), spans.end());
  Index end = 0;
  for (const auto& [start, count] : spans) {
    if (start != end || (end += count) > size) return false;
  }
  return end == size;
}

// Operands: table, left, right, result.
template <class T>
bool segment_matmul(const Call& call) {
  const Array<const Index> table(call, 0);
  const Array<T> left(call, 1), right(call, 2), result(call, 3);
  if (!is_sound(table, left.shape[0], right.shape[0], result.shape[0])) return false;
  double total = 0;
  for (Index index = 0; index < table.shape[0]; ++index) {
    const Entry entry{table.row(index)};
    total += entry.multiply_adds(entry.rows(), entry.columns());
  }
  const double limit = std::max(kFewestMultiplyAdds, total / kMostPieces);

  const auto measure = [&](Index index) {
    const Entry entry{table.row(index)};
    const double whole = entry.multiply_adds(entry.rows(), entry.columns());
    if (whole <= limit) return Work{whole / kMultiplyAddsPerCost, whole > 0};
    const auto [height, width] = entry.piece(limit);
    return Work{whole / kMultiplyAddsPerCost, divide_up(entry.rows(), height) * divide_up(entry.columns(), width)};
  };
  parallel_pieces(table.shape[0], measure, [&](Index index, Index first, Index last) {
    if (first == last) return;
    const Entry entry{table.row(index)};
    const auto [height, width] = entry.piece(limit);
    const Index depth = entry.depth(), across = divide_up(entry.columns(), width);
    const Matrix<T> c{result.data + entry.start(), entry.rows(), entry.columns(), entry.columns(), 1};
    for (Index piece = first; piece < last; ++piece) {
      const Index row = piece / across * height, column = piece % across * width;
      const Matrix<T> target = c.block(row, column, height, width);
      if (depth == 0) {
        fill_with_zeros(target);
        continue;
      }
      const Matrix<const T> a{left.data + entry.row[3], c.rows, depth, entry.row[4], entry.row[5]},
          b{right.data + entry.row[6], depth, c.columns, entry.row[7], entry.row[8]};
      multiply_small<T>({top(a, row, height), b.block(0, column, depth, width), target});
    }
  });
  return true;
}

REGISTER_FLOATING(segment_matmul);

}  // namespace
}  // namespace rushlight
