// Reductions. The input is [outer, reduced] or [outer, reduced, inner], with its last dimension
// contiguous. Each reduction says how to take a span of rows or columns; threads are met once.
#include "reduce.h"

namespace rushlight {
namespace {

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
