// The innermost step of a matrix product: a tile of c that is summed in registers.
#pragma once

#include "gemm.h"

namespace rushlight {

constexpr int kTileRows = 6;

template <class V>
INLINE V multiply_add(V sums, V a, V b) {
  return sums + a * b;
}

#if defined(__AVX512BF16__)
// Two bfloat16 numbers that are neighbours along the depth, and that one instruction multiplies.
using Pair = std::uint32_t;

// The products are exact, and the sums are in float. Subnormal numbers count as zero.
INLINE Vector<float> multiply_add(Vector<float> sums, Vector<Pair> a, Vector<Pair> b) {
  return _mm512_dpbf16_ps(sums, bits_as<__m512bh>(a), bits_as<__m512bh>(b));
}

// Up to twice a vector's lanes of numbers, and zeros after them.
INLINE Vector<Pair> load_pairs(const BFloat16* source, Index count) {
  if (count >= 2 * kLanes<Pair>) return bits_as<Vector<Pair>>(_mm512_loadu_si512(source));
  return bits_as<Vector<Pair>>(_mm512_maskz_loadu_epi16((1u << count) - 1, source));
}
#endif

// Adding zero leaves the compiler one product to fuse with the last add, so every method rounds alike.
template <class T>
INLINE Vector<T> weighted_sum(T alpha, Vector<T> sum, T beta, Vector<T> addend) {
  return (alpha * sum + T{0}) + beta * addend;
}

// The rows of b hold `Vectors` whole vectors, however few columns c has.
template <class T, class W, int Rows, int Vectors>
void multiply_in_registers(const Product<T, W>& tile) {
  Vector<T> sums[Rows][Vectors] = {};
  const W *a = tile.a.data, *b = tile.b.data;
  const Index a_row = tile.a.row_stride, a_step = tile.a.column_stride, b_step = tile.b.row_stride;
  for (int row = 0; row < Rows; ++row) __builtin_prefetch(tile.c.row(row) + tile.c.columns - 1, 1);
#pragma GCC unroll 4
  for (Index left = tile.a.columns; left > 0; --left, a += a_step, b += b_step) {
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[row][v] = multiply_add(sums[row][v], splat(a[row * a_row]), load(b + v * kLanes<T>));
    }
  }

  const Matrix<T> c = tile.c;
  const Matrix<const T> addend = tile.addend;
  const T alpha = tile.alpha, beta = tile.beta;
  const auto finish = [&](int row, Index column, Vector<T> sum, Index lanes) __attribute__((always_inline)) {
    sum = addend.data ? weighted_sum(alpha, sum, beta, load(addend.row(row) + column, lanes)) : sum * alpha;
    store(c.row(row) + column, sum, lanes);
  };
  Vector<T> partial[Rows];
  const Index last = (Vectors - 1) * kLanes<T>, last_lanes = c.columns - last;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors - 1; ++v) finish(row, v * kLanes<T>, sums[row][v], kLanes<T>);
    if (last_lanes == kLanes<T>) {
      finish(row, last, sums[row][Vectors - 1], kLanes<T>);
    } else {
      partial[row] = sums[row][Vectors - 1];
    }
  }
  if (last_lanes == kLanes<T>) return;
#pragma GCC unroll 1
  for (int row = 0; row < Rows; ++row) finish(row, last, partial[row], last_lanes);
}

template <class T, class W, std::size_t... I>
INLINE void multiply_tile(const Product<T, W>& tile, std::index_sequence<I...>) {
  static constexpr void (*shapes[])(const Product<T, W>&) = {
      multiply_in_registers<T, W, I / kTileVectors + 1, I % kTileVectors + 1>...};
  shapes[(tile.c.rows - 1) * kTileVectors + (tile.c.columns - 1) / kLanes<T>](tile);
}

// c is at most kTileRows by kTileColumns. The elements of a and b are of c's type, or pairs.
template <class T, class W = T>
void multiply_tile(const Product<T, W>& tile) {
  multiply_tile(tile, std::make_index_sequence<kTileRows * kTileVectors>{});
}

}  // namespace rushlight
