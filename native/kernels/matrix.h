// A strided rectangle of elements, and copies between two of them.
#pragma once

#include "convert.h"
#include "kernel.h"
#include "loads.h"

namespace rushlight {

// So many elements of each of several operands fit the first-level cache.
constexpr Index kTileElements = 1024;

template <class T>
struct Matrix {
  T* data;
  Index rows, columns, row_stride, column_stride;

  T& operator()(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
  T* row(Index index) const { return data + index * row_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  operator Matrix<const T>() const { return {data, rows, columns, row_stride, column_stride}; }

  // Cut short at the edges. A block of an absent matrix is absent.
  Matrix block(Index row, Index column, Index most_rows, Index most_columns) const {
    return {data ? &(*this)(row, column) : nullptr, std::min(most_rows, rows - row),
            std::min(most_columns, columns - column), row_stride, column_stride};
  }
};

// Whole rows, from `start`.
template <class T>
Matrix<T> top(Matrix<T> matrix, Index start, Index rows) {
  return matrix.block(start, 0, rows, matrix.columns);
}

// Each row is contiguous.
template <class T>
void fill_with_zeros(Matrix<T> matrix) {
  for (Index row = 0; row < matrix.rows; ++row) std::fill_n(matrix.row(row), matrix.columns, T{0});
}

// The `index`-th matrix of an array whose last two dimensions are rows and columns.
template <class T>
Matrix<T> matrix_at(const Array<T>& array, Index index) {
  if (!array) return {};
  const int row = array.ndim - 2, column = array.ndim - 1;
  return {array.data + array.offset(row, index), array.shape[row], array.shape[column], array.strides[row],
          array.strides[column]};
}

template <class From, class To, class Convert>
void copy_elements(Matrix<const From> source, Matrix<To> destination, Convert convert) {
  if (source.columns < 8 && source.rows > 8) source = source.transposed(), destination = destination.transposed();
  const Index columns = source.columns, from_step = source.column_stride, to_step = destination.column_stride;
  for (Index row = 0; row < source.rows; ++row) {
    const From* from = source.row(row);
    To* to = destination.row(row);
    if (from_step == 1 && to_step == 1) {
      for (Index i = 0; i < columns; ++i) to[i] = convert(from[i]);
    } else if (from_step == 2 && to_step == 1) {  // every other element, or the parts of complex ones
      for (Index i = 0; i < columns; ++i) to[i] = convert(from[2 * i]);
    } else if (std::is_same_v<From, To> && from_step == -1 && to_step == 1) {
      for (Index i = 0; i < columns; ++i) to[i] = convert(from[-i]);
    } else if (from_step == 0 && to_step == 1) {
      const To value = convert(*from), zero{};
      const bool is_cleared = std::is_same_v<From, To> && columns >= 1024 && !std::memcmp(&value, &zero, sizeof zero);
      is_cleared ? void(std::memset(static_cast<void*>(to), 0, columns * sizeof zero))
                 : void(std::fill_n(to, columns, value));
    } else {
      for (Index i = 0; i < columns; ++i) to[i * to_step] = convert(from[i * from_step]);
    }
  }
}

// Whether the two types pass through the same vector.
template <class From, class To>
constexpr bool kShareLanes = std::is_same_v<Wide<From>, Wide<To>> && (sizeof(Wide<To>) == 4 || sizeof(Wide<To>) == 8);

// The rows of both are contiguous.
template <class From, class To>
void copy_rows(Matrix<const From> source, Matrix<To> destination) {
  for (Index row = 0; row < source.rows; ++row) {
    const From* from = source.row(row);
    To* to = destination.row(row);
    constexpr Index kLine = 32;  // elements of half precision in a cache line
    const Index columns = source.columns;
    Index done = 0;
    for (; done + kLine <= columns; done += kLine) {
      // Half precision is converted a tile at a time, in bursts too short for the processor's prefetcher.
      if constexpr (kIsHalf<From>) __builtin_prefetch(from + done + kTileElements);
      if constexpr (kIsHalf<To>) __builtin_prefetch(to + done + kTileElements, 1);
#pragma GCC unroll 4
      for (Index i = 0; i < kLine; i += kLanes<Wide<To>>) store(to + done + i, load(from + done + i));
    }
    for_each_vector<Wide<To>>(columns - done,
                              VECTOR_LAMBDA(i, lanes) { store(to + done + i, load(from + done + i, lanes), lanes); });
  }
}

// The source's columns are contiguous, and the destination's rows. Squares follow the longer side,
// so that few streams of memory are open at once.
template <class From, class To>
void transpose(Matrix<const From> source, Matrix<To> destination) {
  constexpr Index n = kLanes<Wide<To>>;
  const bool is_tall = source.rows > source.columns;
  for (Index outer = 0; outer < std::min(source.rows, source.columns); outer += n) {
    for (Index inner = 0; inner < std::max(source.rows, source.columns); inner += n) {
      const Index row = is_tall ? inner : outer, column = is_tall ? outer : inner;
      const Matrix<To> square = destination.block(row, column, n, n);
      const auto cut_short = [&](Index columns) __attribute__((always_inline)) {
        alignas(64) Wide<To> whole[n * n];
        transpose_square(&source(row, column), source.column_stride, whole, n, columns, square.rows);
        for (Index i = 0; i < square.rows; ++i) store(square.row(i), load(whole + i * n), columns);
      };
      if (square.columns < n) {
        cut_short(square.columns);
      } else if (square.rows < n) {
        cut_short(n);  // as with the few taps of a weight
      } else {
        transpose_square(&source(row, column), source.column_stride, square.data, square.row_stride);
      }
    }
  }
}

// Converts each element, if the types differ.
template <class From, class To = From>
void copy_matrix(Matrix<const From> source, Matrix<To> destination) {
  if constexpr (kShareLanes<From, To>) {
    if (destination.column_stride == 1 && source.column_stride == 1 && !std::is_same_v<From, To>) {
      return copy_rows(source, destination);
    }
    const bool fills_squares = 4 * std::min(source.rows, source.columns) >= kLanes<Wide<To>>;
    if (destination.column_stride == 1 && source.column_stride != 1 && source.row_stride == 1 && fills_squares) {
      return transpose(source, destination);
    }
  }
  if constexpr (std::is_same_v<From, To>) {
    copy_elements(source, destination, [](From value) { return value; });
  } else {
    copy_elements(source, destination, [](From value) { return convert<To>(value); });
  }
}

// A matrix in scratch memory whose rows are contiguous.
template <class T>
Matrix<T> packed_matrix(T* data, Index rows, Index columns) {
  return {data, rows, columns, columns, 1};
}

// The matrix as it is calculated: in `scratch` if it is in half precision, and otherwise where it lies.
template <class S>
Matrix<const Wide<S>> widened(Matrix<const S> matrix, [[maybe_unused]] Wide<S>* scratch) {
  if constexpr (kIsHalf<S>) {
    copy_matrix(matrix, packed_matrix(scratch, matrix.rows, matrix.columns));
    return packed_matrix(scratch, matrix.rows, matrix.columns);
  } else {
    return matrix;
  }
}

template <class T>
void prefetch(Matrix<const T> matrix) {
  if (matrix.column_stride != 1) matrix = matrix.transposed();
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index column = 0; column < matrix.columns; column += 64 / sizeof(T)) {
      __builtin_prefetch(&matrix(row, column), 0, 2);
    }
  }
}

}  // namespace rushlight
