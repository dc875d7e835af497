// The reductions, and how each takes one contiguous row or a span of columns on one thread.
#pragma once

#include "rows.h"

namespace rushlight {

// A reduction made of term(x) and an associative `combine`, which both take scalars and vectors.
struct Sum {
  static constexpr bool is_sum = true;
  template <class V>
  static INLINE V term(V x) {
    return x;
  }
  template <class V>
  static INLINE V combine(V a, V b) {
    return a + b;
  }
  template <class T>
  static T finish(double total, Index) {
    return total;
  }
};

struct Mean : Sum {
  template <class T>
  static T finish(double total, Index count) {
    return total / count;
  }
};

struct Norm : Sum {
  template <class V>
  static INLINE V term(V x) {
    return x * x;
  }
  template <class T>
  static T finish(double total, Index) {
    return std::sqrt(total);
  }
};

struct Largest : Sum {
  static constexpr bool is_sum = false;
  template <class V>
  static INLINE V combine(V a, V b) {
    return (a > b) | (a != a) ? a : b;
  }
};

struct Smallest : Largest {
  template <class V>
  static INLINE V combine(V a, V b) {
    return (a < b) | (a != a) ? a : b;
  }
};

template <class T, class Reduction>
double reduce_row(const T* row, Index count) {
  if constexpr (Reduction::is_sum) {
    return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return Reduction::term(load(row + i, lanes)); });
  } else {
    Vector<T> best = splat(row[0]), other = best;
    for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
      best = Reduction::combine(load(row + i, lanes, row[0]), std::exchange(other, best));
    });
    return fold_lanes(Reduction::combine(best, other), [](auto a, auto b) { return Reduction::combine(a, b); });
  }
}

constexpr Index kColumnBlock = 512, kRowBlock = 32;

// Reduces `rows` rows into `totals`: short runs in T, and those in double, so long sums stay accurate.
template <class T, class Reduction>
void reduce_columns(const T* data, Index rows, Index row_stride, Index columns, double* totals) {
  alignas(64) T run[kColumnBlock];
  for (Index first = 0; first < rows; first += kRowBlock) {
    const T* row = data + first * row_stride;
    for_each_vector<T>(columns, VECTOR_LAMBDA(i, lanes) { store(run + i, Reduction::term(load(row + i, lanes))); });
    for (Index left = std::min(kRowBlock, rows - first) - 1; left > 0; --left) {
      row += row_stride;
      for_each_vector<T>(columns, VECTOR_LAMBDA(i, lanes) {
        store(run + i, Reduction::combine(load(run + i), Reduction::term(load(row + i, lanes))));
      });
    }
    for (Index i = 0; i < columns; ++i)
      totals[i] = first ? Reduction::template combine<double>(totals[i], run[i]) : run[i];
  }
}

}  // namespace rushlight
