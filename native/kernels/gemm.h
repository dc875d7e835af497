// The matrix product on one thread, for the kernels that are built on it.
#pragma once

#include "matrix.h"

namespace rushlight {

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int kTileVectors = 4;  // 32 registers
#else
constexpr int kTileVectors = 2;  // 16 registers
#endif

template <class T>
constexpr Index kTileColumns = kTileVectors * kLanes<T>;

// The size of equal pieces, no larger than `most`, so that the last is not a sliver.
constexpr Index piece_size(Index total, Index most, Index multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
}

// c = alpha * a @ b + beta * addend. The addend may be absent or c itself. The columns of c and of
// the addend are contiguous, and no dimension is empty.
template <class T>
struct Product {
  Matrix<const T> a, b;
  Matrix<T> c;
  Matrix<const T> addend = {};
  T alpha = 1, beta = 1;
};

// With no more rows than this, or with one column, dot products are quicker where the strides allow them.
constexpr Index kFewRows = 4;

// They round differently, so a caller that cuts a product into pieces allows them for all or for none.
template <class T>
void multiply(const Product<T>& product, bool allows_dots = true);

// The same, for callers with many small products: it packs nothing if b is small and its rows are whole vectors.
template <class T>
void multiply_small(const Product<T>& product);

struct Offsets {
  Index first, second;
};

struct Table {
  const Offsets* entries;
  Index size;

  const Offsets* begin() const { return entries; }
  const Offsets* end() const { return entries + size; }
};

// For each row, c[row.second + j] = addend[j] + the sum over the steps of a[row.first + step.first] * b[step.second +
// j]. With no addend it adds to c, and `by_lane` it reads a at + j too. There are at most kTileColumns, and it reads
// and writes them in whole vectors.
template <class T>
struct IndirectProduct {
  const T *a, *b;
  T* c;
  const T* addend;
  Table rows, steps;
  Index columns;
  bool by_lane;
};

template <class T>
void multiply(const IndirectProduct<T>& product);

// With too few columns to fill a vector, the lanes may instead hold rows that are adjacent in a.
struct RowsInLanes {
  static constexpr Index kMostColumns = 4;

  Index lanes;  // how many rows each entry of the table stands for
  Index b_column_stride, c_column_stride, c_lane_stride;
};

// This touches no more columns or lanes than there are.
template <class T>
void multiply(const IndirectProduct<T>& product, RowsInLanes layout);

}  // namespace rushlight
