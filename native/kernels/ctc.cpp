// Connectionist temporal classification, in logarithms and in double precision.
#include <cmath>
#include <vector>

#include "kernel.h"

namespace rushlight {
namespace {

constexpr double kImpossible = -INFINITY;

double log_sum(double first, double second, double third) {
  const double most = std::max({first, second, third});
  if (most == kImpossible) return first + second + third;  // which keeps a NaN
  return most + std::log(std::exp(first - most) + std::exp(second - most) + std::exp(third - most));
}

// A row of the table. Its states are its labels, with a blank before, between and after them.
template <class T>
struct Sequence {
  Index first_row, row_step, frames, states, classes, blank;
  const Index* labels;
  const T* scores;

  Index label(Index state) const { return state % 2 ? labels[state / 2] : blank; }
  Index place(Index frame, Index state) const { return (first_row + frame * row_step) * classes + label(state); }
  bool may_skip_to(Index state) const { return state >= 2 && state < states && label(state) != label(state - 2); }

  // For each frame and state, the paths that reach it. Gives those of the whole sequence.
  double forward(std::vector<double>& paths) const {
    paths.assign((frames + 1) * states, kImpossible);
    paths[0] = 0;
    for (Index frame = 0; frame < frames; ++frame) {
      double *before = &paths[frame * states], *after = before + states;
      for (Index state = 0; state < states; ++state) {
        const double stepped = state ? before[state - 1] : kImpossible;
        const double skipped = may_skip_to(state) ? before[state - 2] : kImpossible;
        after[state] = log_sum(before[state], stepped, skipped) + scores[place(frame, state)];
      }
    }
    const double* last = &paths[frames * states];
    return log_sum(last[states - 1], states > 1 ? last[states - 2] : kImpossible, kImpossible);
  }

  void backward(const std::vector<double>& paths, double total, double grad, T* result) const {
    std::vector<double> onward(states + 2, kImpossible);
    onward[states - 1] = onward[std::max<Index>(states - 2, 0)] = 0;
    for (Index frame = frames - 1; frame >= 0; --frame) {
      for (Index state = 0; state < states; ++state) {
        result[place(frame, state)] -= grad * std::exp(paths[(frame + 1) * states + state] + onward[state] - total);
        onward[state] += scores[place(frame, state)];
      }
      for (Index state = 0; state < states; ++state) {
        const double skipped = may_skip_to(state + 2) ? onward[state + 2] : kImpossible;
        onward[state] = log_sum(onward[state], onward[state + 1], skipped);
      }
    }
  }
};

// Operands: the table, the labels and the rows of scores. The constant is the blank. Declines what lies outside them.
template <class T, class Each>
bool for_each_sequence(const Call& call, Each each) {
  const Array<const Index> table(call, 0), labels(call, 1);
  const Array<const T> scores(call, 2);
  const Index rows = scores.shape[0], classes = scores.shape[1], blank = call.constants[0];
  if (blank < 0 || blank >= classes) return false;
  std::vector<Sequence<T>> sequences;
  double work = 0;
  for (Index index = 0; index < table.shape[0]; ++index) {
    const Index* row = table.row(index);
    if (*std::min_element(row, row + 5) < 0 || row[1] == 0 || row[4] > labels.shape[0] - row[3]) return false;
    if (row[2] && row[0] + (row[2] - 1.0) * row[1] >= rows) return false;
    const Index* own = labels.data + row[3];
    if (std::any_of(own, own + row[4], [&](Index label) { return label < 0 || label >= classes; })) return false;
    sequences.push_back({row[0], row[1], row[2], 2 * row[4] + 1, classes, blank, own, scores.data});
    work += 64.0 * row[2] * (2 * row[4] + 1) / table.shape[0];
  }
  parallel_for(table.shape[0], 1 + Index(work), [&](Index begin, Index end) {
    std::vector<double> paths;
    for (Index index = begin; index < end; ++index) each(index, sequences[index], paths);
  });
  return true;
}

template <class T>
bool ctc_loss(const Call& call) {
  const Array<T> losses(call, 3);
  return for_each_sequence<T>(call, [&](Index index, const Sequence<T>& sequence, std::vector<double>& paths) {
    losses.data[index] = -sequence.forward(paths);
  });
}

template <class T>
bool ctc_loss_backward(const Call& call) {
  const Array<const T> grads(call, 3);
  const Array<T> result(call, 4);
  std::fill_n(result.data, result.count(2), T{0});
  return for_each_sequence<T>(call, [&](Index index, const Sequence<T>& sequence, std::vector<double>& paths) {
    const double total = sequence.forward(paths);
    if (total != kImpossible) sequence.backward(paths, total, grads.data[index], result.data);
  });
}

REGISTER_FLOATING(ctc_loss);
REGISTER_FLOATING(ctc_loss_backward);

}  // namespace
}  // namespace rushlight
