// Cross-entropy from logits and class indices, which never stores the log-probabilities.
#include "rows.h"

namespace rushlight {
namespace {

enum Reduction : Index { kNone, kMean, kSum };

// Only the logits and their gradient may be in half precision.
template <class S, class T = Wide<S>>
struct Problem {
  Array<const S> logits;
  Array<const Index> target;
  Array<const T> class_weight;
  Index rows, classes, reduction, ignored;

  Problem(const Call& call, int first)
      : logits(call, first),
        target(call, first + 1),
        class_weight(call, first + 2),
        rows(logits.shape[0]),
        classes(logits.shape[1]),
        reduction(call.constants[0]),
        ignored(call.constants[1]) {}

  Index label(Index row) const { return *target.row(row); }
  T weight(Index row) const { return class_weight ? *class_weight.row(label(row)) : 1; }

  // False if a label is out of range, which the reference kernel then reports.
  bool find_divisor(double& divisor) const {
    double total = 0;
    for (Index row = 0; row < rows; ++row) {
      if (label(row) == ignored) continue;
      if (label(row) < 0 || label(row) >= classes) return false;
      total += weight(row);
    }
    divisor = reduction == kMean ? total : 1;
    return true;
  }
};

// Operands: logits, target, weight?, loss. Constants: reduction, ignore_index.
template <class S>
bool cross_entropy(const Call& call) {
  using T = Wide<S>;
  const Problem<S> problem(call, 0);
  double divisor;
  if (!problem.find_divisor(divisor)) return false;
  T* output = Array<T>(call, 3).data;
  const Scratch<T> scratch(problem.reduction == kNone ? 0 : problem.rows);
  T* losses = problem.reduction == kNone ? output : scratch;
  parallel_for(problem.rows, 4 * problem.classes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      losses[row] = 0;
      if (problem.label(row) == problem.ignored) continue;
      const S* logits = problem.logits.row(row);
      const T largest = largest_in_row(logits, problem.classes);
      const T log_sum = std::log(sum_of_exp(logits, problem.classes, largest));
      losses[row] = problem.weight(row) * (log_sum - (logits[problem.label(row)] - largest));
    }
  });
  if (problem.reduction != kNone) {
    *output = sum_row<T>(problem.rows, VECTOR_LAMBDA(i, lanes) { return load(losses + i, lanes); }) / divisor;
  }
  return true;
}

// Operands: the gradient of each row's loss, then as above with the logits' gradient last.
template <class S>
bool cross_entropy_backward(const Call& call) {
  using T = Wide<S>;
  const Problem<S> problem(call, 1);
  double divisor;
  if (!problem.find_divisor(divisor)) return false;
  const Array<T> grad(call, 0);
  const Array<S> output(call, 4);
  parallel_for(problem.rows, 6 * problem.classes, [&](Index begin, Index end) {
    const Unrounded<S> unrounded(problem.classes);
    for (Index row = begin; row < end; ++row) {
      const bool counts = problem.label(row) != problem.ignored;
      const T factor = counts ? *grad.row(row) * problem.weight(row) / divisor : 0;
      const S* logits = problem.logits.row(row);
      T* exps = unrounded(output.row(row));
      const double total = exp_row(logits, exps, problem.classes, largest_in_row(logits, problem.classes));
      if (counts) exps[problem.label(row)] -= total;
      scale_row(exps, output.row(row), problem.classes, factor / total);
    }
  });
  return true;
}

REGISTER_EVERY_FLOATING(cross_entropy);
REGISTER_EVERY_FLOATING(cross_entropy_backward);

}  // namespace
}  // namespace rushlight
