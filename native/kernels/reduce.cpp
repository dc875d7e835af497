// Reductions. The input is [outer, reduced] or [outer, reduced, inner], with its last dimension
// contiguous. Each reduction says how to take a span of rows or columns; threads are met once.
#include "rows.h"

namespace rushlight {
namespace {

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
    return fold_lanes(Reduction::combine(best, other), [](T a, T b) { return Reduction::combine(a, b); });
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

template <class T, class Reduction>
bool reduce(const Call& call) {
  const Array<T> input(call, 0), output(call, 1);
  const Index count = input.shape[1], inner = input.ndim == 3 ? input.shape[2] : 1, stride = input.strides[1];
  const Index width = std::min(inner, kColumnBlock), across = divide_up(inner, width), jobs = input.shape[0] * across;
  // Too few outputs to keep the threads busy: split what is reduced as well.
  const Index parts = jobs >= 16 ? 1 : partial_count(count, width);

  const auto reduce_part = [&](Index job, Index part, double* totals) {
    const Index column = job % across * width, first = count * part / parts, rows = count * (part + 1) / parts - first;
    const T* data = input.row(job / across) + first * stride + column;
    if (inner == 1) {
      *totals = reduce_row<T, Reduction>(data, rows);
    } else {
      reduce_columns<T, Reduction>(data, rows, stride, std::min(width, inner - column), totals);
    }
  };
  const auto finish = [&](Index job, const double* totals) {
    const Index column = job % across * width;
    for (Index i = 0; i < std::min(width, inner - column); ++i) {
      double total = totals[i];
      for (Index part = 1; part < parts; ++part) total = Reduction::combine(total, totals[part * width + i]);
      output.data[job / across * inner + column + i] = Reduction::template finish<T>(total, count);
    }
  };

  if (parts == 1) {
    parallel_for(jobs, count * width, [&](Index begin, Index end) {
      double totals[kColumnBlock];
      for (Index job = begin; job < end; ++job) {
        reduce_part(job, 0, totals);
        finish(job, totals);
      }
    });
  } else {
    const Scratch<double> totals(jobs * parts * width);
    run_tasks(jobs * parts, [&](Index task) { reduce_part(task / parts, task % parts, totals + task * width); });
    for (Index job = 0; job < jobs; ++job) finish(job, totals + job * parts * width);
  }
  return true;
}

template <class T>
constexpr Kernel sum = reduce<T, Sum>;
template <class T>
constexpr Kernel mean = reduce<T, Mean>;
template <class T>
constexpr Kernel norm = reduce<T, Norm>;
template <class T>
constexpr Kernel largest = reduce<T, Largest>;
template <class T>
constexpr Kernel smallest = reduce<T, Smallest>;

REGISTER_FLOATING(sum);
REGISTER_FLOATING(mean);
REGISTER_FLOATING(norm);
REGISTER_FLOATING(largest);
REGISTER_FLOATING(smallest);

}  // namespace
}  // namespace rushlight
