// A strided rectangle of elements, and copies between two of them.
#pragma once

#include "kernel.h"
#include "vector.h"

namespace rushlight {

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
    } else if (from_step == 0 && to_step == 1) {
      std::fill_n(to, columns, convert(*from));
    } else {
      for (Index i = 0; i < columns; ++i) to[i * to_step] = convert(from[i * from_step]);
    }
  }
}

template <class T>
void copy_matrix(Matrix<const T> source, Matrix<T> destination) {
  const auto same = [](T value) { return value; };
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    if (source.row_stride == 1 && source.column_stride != 1 && destination.column_stride == 1) {
      const Index rows = source.rows / kLanes<T> * kLanes<T>, columns = source.columns / kLanes<T> * kLanes<T>;
      for (Index column = 0; column < columns; column += kLanes<T>) {
        for (Index row = 0; row < rows; row += kLanes<T>) {
          transpose_square(&source(row, column), source.column_stride, &destination(row, column),
                           destination.row_stride);
        }
      }
      copy_elements(source.block(0, columns, rows, source.columns), destination.block(0, columns, rows, source.columns),
                    same);
      source = source.block(rows, 0, source.rows, source.columns);
      destination = destination.block(rows, 0, destination.rows, destination.columns);
    }
  }
  copy_elements(source, destination, same);
}

}  // namespace rushlight
