// Products with few rows, which take as long as it takes to read b. So they read it once, where it lies, in any type.
#pragma once

#include "gemm_tile.h"
#include "rows.h"

namespace rushlight {

// Each column of a tile is a stream from memory, and several streams together come faster than one.
constexpr int kDotColumns = 4, kDotRows = kTileVectors == 4 ? 4 : 2;

// Longer sums are emptied into a double, which keeps them accurate.
constexpr Index kVectorsPerDot = 128;

// Lanes that `multiply_add` takes, from `count` elements along the depth.
template <bool InPairs, class S>
INLINE auto load_factors(const S* source, Index count) {
  if constexpr (InPairs) {
    return load_pairs(source, count);
  } else {
    return load(source, count);
  }
}

// The dot products of `Rows` rows of a with kDotColumns columns of b. Missing columns repeat the last.
template <int Rows, class C, class A, class B>
void multiply_dots(const Product<C, A, B>& tile) {
  using T = Wide<C>;
  constexpr bool in_pairs = kHasPairs<A> && kHasPairs<B>;
  constexpr Index step = (in_pairs ? 2 : 1) * kLanes<T>;
  const Index depth = tile.a.columns;
  const B* columns[kDotColumns];
  for (Index j = 0; j < kDotColumns; ++j) columns[j] = &tile.b(0, std::min(j, tile.c.columns - 1));

  double totals[Rows][kDotColumns] = {};
  for (Index start = 0; start < depth;) {
    Vector<T> sums[Rows][kDotColumns] = {};
    const auto add_step = [&](Index count) __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (int j = 0; j < kDotColumns; ++j) {
        const auto column = load_factors<in_pairs>(columns[j] + start, count);
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) {
          sums[i][j] = multiply_add(sums[i][j], load_factors<in_pairs>(tile.a.row(i) + start, count), column);
        }
      }
      start += count;
    };
    const Index end = std::min(depth, start + kVectorsPerDot * step);
    constexpr Index line = 64 / sizeof(B);
    while (start + line <= end) {
      for (const B* column : columns) __builtin_prefetch(column + start + kPrefetchBytes / sizeof(B));
#pragma GCC unroll 8
      for (Index done = 0; done < line; done += step) add_step(step);
    }
    while (start + step <= end) add_step(step);
    if (start < end) add_step(end - start);
#pragma GCC unroll 16
    for (int k = 0; k < Rows * kDotColumns; ++k) {
      totals[k / kDotColumns][k % kDotColumns] += sum_lanes(sums[k / kDotColumns][k % kDotColumns]);
    }
  }

  for (Index i = 0; i < Rows; ++i) {
    for (Index j = 0; j < tile.c.columns; ++j) {
      const T sum = tile.alpha * static_cast<T>(totals[i][j]) + T{0};
      tile.c(i, j) = narrowed<C>(tile.addend.data ? sum + tile.beta * tile.addend(i, j) : sum);
    }
  }
}

template <class C, class A, class B, std::size_t... I>
void multiply_by_dots(const Product<C, A, B>& product, std::index_sequence<I...>) {
  static constexpr void (*heights[])(const Product<C, A, B>&) = {multiply_dots<I + 1, C, A, B>...};
  Product<C, A, B> tile = product;
  // A tile takes a column from each quarter of b, so each stream runs on from one tile to the next.
  const Index spacing = divide_up(product.c.columns, kDotColumns);
  tile.b.column_stride *= spacing, tile.c.column_stride *= spacing, tile.addend.column_stride *= spacing;
  for (Index column = 0; column < spacing; ++column) {
    tile.b.data = &product.b(0, column);
    tile.c.columns = kDotColumns;
    while (column + (tile.c.columns - 1) * spacing >= product.c.columns) --tile.c.columns;
    for (Index row = 0; row < product.c.rows; row += kDotRows) {
      tile.a.data = product.a.row(row);
      tile.c.data = &product.c(row, column);
      tile.addend.data = product.addend.data ? &product.addend(row, column) : nullptr;
      heights[std::min<Index>(kDotRows, product.c.rows - row) - 1](tile);
    }
  }
}

template <class C, class A, class B>
void multiply_by_dots(const Product<C, A, B>& product) {
  constexpr std::make_index_sequence<kDotRows> heights;
  if constexpr (std::is_same_v<A, B>) {
    if (product.c.columns < std::min<Index>(product.c.rows, kDotColumns))
      return multiply_by_dots(product.transposed(), heights);
  }
  multiply_by_dots(product, heights);
}

// sums += the first `Steps` of a's elements times as many rows of b.
template <int Steps, class A, class B, class T = Wide<B>>
INLINE void add_rows(const A* a, Index a_step, Matrix<const B> b, T* sums) {
  Vector<T> factors[Steps];
  for (int step = 0; step < Steps; ++step) factors[step] = splat<T>(a[step * a_step]);
  for_each_vector<T>(b.columns, VECTOR_LAMBDA(column, lanes) {
    Vector<T> sum = load(sums + column);
    for (int step = 0; step < Steps; ++step) sum += factors[step] * load(b.row(step) + column, lanes);
    store(sums + column, sum);
  });
}

// A tile walks down a narrow strip of b, which the prefetcher cannot follow in a large matrix. This walks along the
// rows instead, and keeps the sums in the cache.
template <class C, class A, class B>
void multiply_by_streaming(const Product<C, A, B>& product) {
  using T = Wide<C>;
  constexpr int kStreams = 8;
  constexpr Index kMostColumns = 2048,
                  kRowsPerRun = 32 * kStreams;  // Summing short runs first keeps long sums accurate.
  const Matrix<const A> a = product.a;
  const Index width = piece_size(product.c.columns, kMostColumns, kLanes<T>), size = a.rows * width;
  const Scratch<T> runs(size), totals(size);
  for (Index first = 0; first < product.c.columns; first += width) {
    std::fill_n(totals + 0, size, T{0});
    for (Index start = 0; start < a.columns;) {
      std::fill_n(runs + 0, size, T{0});
      for (const Index end = std::min(a.columns, start + kRowsPerRun); start < end;) {
        const bool is_whole = start + kStreams <= end;
        const Matrix<const B> rows = product.b.block(start, first, kStreams, width);
        for (Index row = 0; row < a.rows; ++row) {
          (is_whole ? add_rows<kStreams, A, B> : add_rows<1, A, B>)(&a(row, start), a.column_stride, rows,
                                                                    runs + row * width);
        }
        start += is_whole ? kStreams : 1;
      }
      for (Index i = 0; i < size; ++i) totals[i] += runs[i];
    }
    const Matrix<C> c = product.c.block(0, first, a.rows, width);
    const Matrix<const C> addend = product.addend.block(0, first, a.rows, width);
    for (Index row = 0; row < c.rows; ++row) {
      for_each_vector<T>(c.columns, VECTOR_LAMBDA(column, lanes) {
        Vector<T> sum = load(totals + row * width + column);
        sum = addend.data ? weighted_sum(product.alpha, sum, product.beta, load(addend.row(row) + column, lanes))
                          : sum * product.alpha;
        store(c.row(row) + column, sum, lanes);
      });
    }
  }
}

}  // namespace rushlight
