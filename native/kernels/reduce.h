// The reductions, and how each takes one contiguous row or a span of columns on one thread.
#pragma once

#include "matrix.h"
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

struct NanSum : Sum {
  template <class V>
  static INLINE V term(V x) {
    return x == x ? x : V{};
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

template <class S, class Reduction>
double reduce_row(const S* row, Index count) {
  using T = Wide<S>;
  if constexpr (Reduction::is_sum) {
    return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return Reduction::term(load(row + i, lanes)); });
  } else {
    Vector<T> best = splat<T>(row[0]), other = best;
    for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
      best = Reduction::combine(load(row + i, lanes, row[0]), std::exchange(other, best));
    });
    return fold_lanes(Reduction::combine(best, other), [](auto a, auto b) { return Reduction::combine(a, b); });
  }
}

constexpr Index kColumnBlock = 512, kRowBlock = 32;

// Reduces `rows` rows into `totals`: short runs in T, and those in double, so long sums stay accurate.
template <class S, class Reduction>
void reduce_columns(const S* data, Index rows, Index row_stride, Index columns, double* totals) {
  using T = Wide<S>;
  alignas(64) T run[kColumnBlock];
  for (Index first = 0; first < rows; first += kRowBlock) {
    const S* row = data + first * row_stride;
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

// Writes the reduction of each column. Only a sum may have no rows.
template <class Reduction, class S>
void reduce_down(Matrix<S> matrix, Wide<S>* results) {
  double totals[kColumnBlock];
  if (matrix.rows == 0) std::fill_n(totals, matrix.columns, 0.0);
  reduce_columns<S, Reduction>(matrix.data, matrix.rows, matrix.row_stride, matrix.columns, totals);
  for (Index i = 0; i < matrix.columns; ++i) results[i] = Reduction::template finish<Wide<S>>(totals[i], matrix.rows);
}

// Where the extreme first occurs. It is found first, and then sought.
template <class Reduction, class S>
Index extreme_in_row(const S* row, Index count) {
  using T = Wide<S>;
  const T best = reduce_row<S, Reduction>(row, count);
  const auto wins = [best](auto value) { return (value == best) | (value != value); };
  Index place = 0;
  while (place + kLanes<T> < count && !any_lane(wins(load(row + place)))) place += kLanes<T>;
  return std::find_if(row + place, row + count - 1, wins) - row;
}

template <class Reduction, class S>
void extremes_down(Matrix<S> matrix, Wide<S>* best, Index* places) {
  reduce_down<Reduction>(matrix, best);
  std::fill_n(places, matrix.columns, 0);
  for (Index row = matrix.rows - 1; row >= 0; --row) {
    const S* line = matrix.row(row);
    for (Index i = 0; i < matrix.columns; ++i)
      places[i] = (line[i] == best[i]) | (line[i] != line[i]) ? row : places[i];
  }
  for (Index i = 0; i < matrix.columns; ++i) best[i] = matrix(places[i], i);  // zeros differ in sign
}

// Running sums down each column, kept in double: from the last row up if `step` is -1.
template <class S>
void accumulate_down(Matrix<S> terms, Matrix<S> sums, Index step) {
  const Index first = step > 0 ? 0 : terms.rows - 1, end = step > 0 ? terms.rows : -1;
  if (terms.columns == 1) {
    double total = 0;
    for (Index row = first; row != end; row += step) *sums.row(row) = narrowed<S>(total += *terms.row(row));
    return;
  }
  double totals[kColumnBlock];
  std::fill_n(totals, terms.columns, 0.0);
  for (Index row = first; row != end; row += step) {
    for (Index i = 0; i < terms.columns; ++i) sums.row(row)[i] = narrowed<S>(totals[i] += terms.row(row)[i]);
  }
}

}  // namespace rushlight
