// The matrix product on one thread, for the kernels that are built on it.
#pragma once

#include "matrix.h"

namespace rushlight {

// c = alpha * a @ b + beta * addend. The addend may be absent or c itself. The columns of c and of
// the addend are contiguous, and no dimension is empty.
template <class T>
struct Product {
  Matrix<const T> a, b;
  Matrix<T> c;
  Matrix<const T> addend = {};
  T alpha = 1, beta = 1;
};

template <class T>
void multiply(const Product<T>& product);

// The same, for callers with many small products: it packs nothing if b is small and its rows are whole vectors.
template <class T>
void multiply_small(const Product<T>& product);

}  // namespace rushlight
