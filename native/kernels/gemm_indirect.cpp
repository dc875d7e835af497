// A register tile whose operands are found through tables, so that a convolution never builds its matrices.
#include "gemm.h"

namespace rushlight {
namespace {

// A longer sum is taken in pieces, which keeps it accurate and b in the second-level cache.
constexpr Index kMostSteps = 640;

// Where there are fewer than `Rows`, the last is computed again but not stored.
template <int Rows, class T>
INLINE std::array<const T*, Rows> row_starts(const T* a, const Offsets* rows, Index count) {
  std::array<const T*, Rows> starts;
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
    const T* start = a + rows[std::min<Index>(row, count - 1)].first;
    asm("" : "+r"(start));  // or the compiler may add the two offsets anew at every step
    starts[row] = start;
  }
  return starts;
}

template <class T, bool ByLane, int Vectors, int Rows>
INLINE void multiply_tile(const IndirectProduct<T>& product, const Offsets* rows, Index count) {
  const std::array<const T*, Rows> a = row_starts<Rows>(product.a, rows, count);
  Vector<T> sums[Rows][Vectors] = {};
  for (const Offsets step : product.steps) {
    Vector<T> b[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) b[v] = load(product.b + step.second + v * kLanes<T>);
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        sums[row][v] += (ByLane ? load(a[row] + step.first + v * kLanes<T>) : splat(a[row][step.first])) * b[v];
      }
    }
  }

  T* const c = product.c;
  const T* const first_row = product.addend;
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
    if (row >= count) break;
    T* target = c + rows[row].second;
    const T* addend = first_row ? first_row : target;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) store(target + v * kLanes<T>, sums[row][v] + load(addend + v * kLanes<T>));
  }
}

template <class T, bool ByLane, int Vectors>
void multiply_rows(const IndirectProduct<T>& product) {
  constexpr int height = Vectors == kTileVectors ? 6 : 8;  // each row takes a general register too
  const Offsets* rows = product.rows.entries;
  Index left = product.rows.size;
  for (; left > height / 2; rows += std::min<Index>(left, height), left -= height) {
    multiply_tile<T, ByLane, Vectors, height>(product, rows, left);
  }
  if (left > 1) multiply_tile<T, ByLane, Vectors, height / 2>(product, rows, left);
  if (left == 1) multiply_tile<T, ByLane, Vectors, 1>(product, rows, left);
}

template <class T, std::size_t... I>
void multiply_any_rows(const IndirectProduct<T>& product, std::index_sequence<I...>) {
  static constexpr void (*shapes[])(const IndirectProduct<T>&) = {multiply_rows<T, I % 2 == 1, I / 2 + 1>...};
  shapes[(product.columns - 1) / kLanes<T> * 2 + product.by_lane](product);
}

template <class T, int Columns, class Lanes>
INLINE void multiply_lanes(const IndirectProduct<T>& product, RowsInLanes layout, Lanes lanes) {
  constexpr int height = std::min(8, 6 * kTileVectors / Columns);
  for (Index done = 0; done < product.rows.size; done += height) {
    const Offsets* rows = product.rows.entries + done;
    const Index count = std::min<Index>(height, product.rows.size - done);
    const std::array<const T*, height> a = row_starts<height>(product.a, rows, count);
    Vector<T> sums[height][Columns] = {};
    for (const Offsets step : product.steps) {
      Vector<T> b[Columns];
#pragma GCC unroll 4
      for (int j = 0; j < Columns; ++j) b[j] = splat(product.b[step.second + j * layout.b_column_stride]);
#pragma GCC unroll 8
      for (int row = 0; row < height; ++row) {
        Vector<T> values = load(a[row] + step.first, lanes);
#if defined(__AVX2__)
        asm("" : "+v"(values));  // it straddles two lines of the cache, so it must not be loaded again for each column
#endif
#pragma GCC unroll 4
        for (int j = 0; j < Columns; ++j) sums[row][j] += values * b[j];
      }
    }

    alignas(64) T spilled[height][Columns][kLanes<T>];
#pragma GCC unroll 24
    for (int i = 0; i < height * Columns; ++i) store(spilled[i / Columns][i % Columns], sums[i / Columns][i % Columns]);
#pragma GCC unroll 1
    for (Index i = 0; i < count * Columns; ++i) {
      const Index row = i / Columns, j = i % Columns;
      const T *sum = spilled[row][j], *addend = product.addend ? product.addend + j : nullptr;
      T* target = product.c + rows[row].second + j * layout.c_column_stride;
      if (layout.c_lane_stride == 1) {
        store(target, load(sum) + (addend ? splat(*addend) : load(target, lanes)), lanes);
        continue;
      }
      for (Index lane = 0; lane < layout.lanes; ++lane) {
        T& element = target[lane * layout.c_lane_stride];
        element = sum[lane] + (addend ? *addend : element);
      }
    }
  }
}

template <class T, int Columns>
void multiply_columns(const IndirectProduct<T>& product, RowsInLanes layout) {
  if (layout.lanes < kLanes<T>) return multiply_lanes<T, Columns>(product, layout, layout.lanes);
  multiply_lanes<T, Columns>(product, layout, std::integral_constant<Index, kLanes<T>>{});
}

// There is a piece even if there are no steps, so that c gets the addend.
template <class T, class Body>
void for_each_piece(const IndirectProduct<T>& product, Body body) {
  const Index total = product.steps.size, depth = total > kMostSteps ? piece_size(total, kMostSteps, 1) : total;
  IndirectProduct<T> piece = product;
  Index done = 0;
  do {
    piece.steps = {product.steps.entries + done, std::min(depth, total - done)};
    body(piece);
    piece.addend = nullptr;
  } while ((done += depth) < total);
}

}  // namespace

template <class T>
void multiply(const IndirectProduct<T>& product) {
  for_each_piece(product,
                 [](const auto& piece) { multiply_any_rows(piece, std::make_index_sequence<2 * kTileVectors>{}); });
}

template <class T>
void multiply(const IndirectProduct<T>& product, RowsInLanes layout) {
  static constexpr void (*shapes[RowsInLanes::kMostColumns])(const IndirectProduct<T>&, RowsInLanes) = {
      multiply_columns<T, 1>, multiply_columns<T, 2>, multiply_columns<T, 3>, multiply_columns<T, 4>};
  const auto shape = shapes[product.columns - 1];
  for_each_piece(product, [&](const auto& piece) { shape(piece, layout); });
}

template void multiply(const IndirectProduct<float>&);
template void multiply(const IndirectProduct<double>&);
template void multiply(const IndirectProduct<float>&, RowsInLanes);
template void multiply(const IndirectProduct<double>&, RowsInLanes);

}  // namespace rushlight
