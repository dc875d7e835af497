// Batches of products of integers. They wrap, so a kernel need know only their size.
#include "matrix.h"

namespace rushlight {
namespace {

constexpr Index kRows = 4, kVectors = 2;

template <class T>
struct Terms {
  Matrix<const T> a, b, addend;
  Matrix<T> c;
  std::uint64_t beta, alpha;

  void finish(Index row, Index column, T sum) const {
    c(row, column) = alpha * sum + (addend.data ? beta * addend(row, column) : 0);
  }
};

// The rows of `a` and the one column of `b` are contiguous.
template <class T>
void times_vector(const Terms<T>& terms, Index begin, Index end) {
  for (Index row = begin; row < end; ++row) {
    const T *left = terms.a.row(row), *right = terms.b.data;
    T sum = 0;
    for (Index k = 0; k < terms.a.columns; ++k) sum += 1u * left[k] * right[k];
    terms.finish(row, 0, sum);
  }
}

// One panel of `b`, packed and filled out with zeros, meets a few rows of `a` at a time.
template <class T>
void times_panel(const Terms<T>& terms, Index column) {
  constexpr Index width = kVectors * kLanes<T>;
  const Matrix<const T> a = terms.a, b = terms.b.block(0, column, a.columns, width);
  const Scratch<T> panel(b.rows * width);
  std::fill_n(panel + 0, b.rows * width, 0);
  copy_matrix(b, Matrix<T>{panel, b.rows, b.columns, width, 1});
  for (Index first = 0; first < a.rows; first += kRows) {
    Vector<T> sums[kRows][kVectors] = {};
    for (Index k = 0; k < b.rows; ++k) {
#pragma GCC unroll 8
      for (Index i = 0; i < kRows * kVectors; ++i) {
        Vector<T> right;
        std::memcpy(&right, panel + k * width + i % kVectors * kLanes<T>, sizeof right);
        sums[i / kVectors][i % kVectors] += right * a.row(std::min(first + i / kVectors, a.rows - 1))[k];
      }
    }
    T elements[kRows][width];
    std::memcpy(elements, sums, sizeof sums);
    for (Index row = first; row < std::min(first + kRows, a.rows); ++row) {
      for (Index i = 0; i < b.columns; ++i) terms.finish(row, column + i, elements[row - first][i]);
    }
  }
}

// Operands: a, b, addend?, beta?, alpha?, c. Constants: the least and the most that beta and alpha may be.
template <class T>
bool integer_matmul(const Call& call) {
  const Array<const T> a(call, 0), b(call, 1), addend(call, 2);
  const Array<T> c(call, 5);
  const Index beta = addend ? *Array<Index>(call, 3).data : 0, alpha = addend ? *Array<Index>(call, 4).data : 1;
  if (std::min(beta, alpha) < call.constants[0] || std::max(beta, alpha) > call.constants[1]) return false;
  const auto terms_at = [&](Index index) {
    return Terms<T>{matrix_at(a, index),
                    matrix_at(b, index),
                    matrix_at(addend, index),
                    matrix_at(c, index),
                    static_cast<std::uint64_t>(beta),
                    static_cast<std::uint64_t>(alpha)};
  };
  const Index rows = c.shape[c.ndim - 2], columns = c.shape[c.ndim - 1], depth = a.shape[a.ndim - 1];
  const Index step = columns == 1 ? 64 : kVectors * kLanes<T>, pieces = divide_up(columns == 1 ? rows : columns, step);
  parallel_for(c.count(c.ndim - 2) * pieces, depth * (columns == 1 ? step : 8 * rows), [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const Index start = job % pieces * step;
      columns == 1 ? times_vector(terms_at(job / pieces), start, std::min(start + step, rows))
                   : times_panel(terms_at(job / pieces), start);
    }
  });
  return true;
}

const Register entries[] = {
    {"integer_matmul:1", integer_matmul<std::uint8_t>},
    {"integer_matmul:2", integer_matmul<std::uint16_t>},
    {"integer_matmul:4", integer_matmul<std::uint32_t>},
    {"integer_matmul:8", integer_matmul<std::uint64_t>},
};

}  // namespace
}  // namespace rushlight
