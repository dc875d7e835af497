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

// Whether the processor multiplies elements of this type two at a time.
template <class S>
#if defined(__AVX512BF16__)
constexpr bool kHasPairs = std::is_same_v<S, BFloat16>;
#else
constexpr bool kHasPairs = false;
#endif

// How far ahead a product that is bound by memory asks for each stream. The processor's own prefetcher stops at a page.
constexpr Index kPrefetchBytes = 1024;

// The size of equal pieces, no larger than `most`, so that the last is not a sliver.
constexpr Index piece_size(Index total, Index most, Index multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
}

// c = alpha * a @ b + beta * addend. The addend may be absent or c itself. The columns of c and of
// the addend are contiguous, and no dimension is empty. The parameters are the types that c, a and b are stored as.
template <class C, class A = C, class B = A>
struct Product {
  Matrix<const A> a;
  Matrix<const B> b;
  Matrix<C> c;
  Matrix<const C> addend = {};
  Wide<C> alpha = 1, beta = 1;

  Product<C, B, A> transposed() const {
    return {b.transposed(), a.transposed(), c.transposed(), addend.transposed(), alpha, beta};
  }
};

// The methods round differently, so a caller that cuts a product into pieces chooses one for the whole.
enum class Method {
  Dots,    // for few rows or one column, where a and b are both contiguous along the depth
  Stream,  // for few rows, where the rows of b are contiguous
  Tiles,
};

template <class C, class A, class B>
Method method_for(const Product<C, A, B>& product) {
  constexpr bool in_pairs = kHasPairs<A> && kHasPairs<B>;
  constexpr Index kMostRowsOfDots = in_pairs ? 24 : 8, kLeastDepthPerRow = in_pairs ? 32 : 16;
  constexpr Index kMostRowsStreamed = 8, kLeastColumnsStreamed = 256;
  const Index rows = product.c.rows, columns = product.c.columns;
  // A short dot product spends its time on summing the lanes, and then packing b costs less.
  const bool has_few_dots = columns == 1 || (rows <= kMostRowsOfDots && product.a.columns >= rows * kLeastDepthPerRow);
  if (has_few_dots && product.a.column_stride == 1 && product.b.row_stride == 1) return Method::Dots;
  // Tiles read a narrow b in place, unless they must widen it.
  const bool is_worth_streaming = columns >= kLeastColumnsStreamed || (kIsHalf<B> && columns >= kLanes<float>);
  return rows <= kMostRowsStreamed && product.b.column_stride == 1 && is_worth_streaming ? Method::Stream
                                                                                         : Method::Tiles;
}

// With a float a and c, b may be in half precision. See gemm_half.h for products that are all half.
template <class T, class B = T>
void multiply(const Product<T, T, B>& product, Method method);

template <class T, class B = T>
void multiply(const Product<T, T, B>& product) {
  multiply(product, method_for(product));
}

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
