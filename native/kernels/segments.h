// What the kernels on packed components share: checks of offsets and tables, and threads for uneven work.
// Python has checked only the shapes of those. See Note [Segments] in _operators/segments.
#pragma once

#include "matrix.h"

namespace rushlight {

class Segments {
 public:
  Segments(const Call& call, int operand)
      : offsets_(Array<const Index>(call, operand).data), count_(call.geometry[operand].shape[0] - 1) {}

  Index count() const { return count_; }
  Index start(Index segment) const { return offsets_[segment]; }
  Index length(Index segment) const { return offsets_[segment + 1] - offsets_[segment]; }

  // Whether they cover `rows` rows in order, with at least `shortest` in each.
  bool cut(Index rows, Index shortest = 0) const {
    Index signs = 0;  // no branch, so that the loop is vectorised
    for (Index segment = 0; segment < count_; ++segment) signs |= start(segment) | (length(segment) - shortest);
    return signs >= 0 && offsets_[0] == 0 && offsets_[count_] == rows;
  }

 private:
  const Index* offsets_;
  Index count_;
};

// Whether a strided block lies within `limit` elements. An empty one may be anywhere.
inline bool lies_within(Index limit, Index start, const Index* sizes, const Index* strides, Index ndim) {
  double lowest = start, highest = start;  // doubles cannot wrap round, and are exact as far as any buffer goes
  bool is_empty = false;
  for (Index dim = 0; dim < ndim; ++dim) {
    if (sizes[dim] < 0) return false;
    is_empty |= sizes[dim] == 0;
    const double reach = (sizes[dim] - 1.0) * strides[dim];
    lowest += std::min(reach, 0.0);
    highest += std::max(reach, 0.0);
  }
  return is_empty || (start >= 0 && start < limit && lowest >= 0 && highest < limit);
}

// The work of one item: its cost, and how many equal pieces it can be cut into.
struct Work {
  double cost;
  Index pieces;
};

// Calls body(item, first, last) on ranges that cover the pieces of `count` items, which measure(item)
// describes. Each task takes a run of them of about the same cost. A range may be empty.
template <class Measure, class Body>
void parallel_pieces(Index count, Measure measure, Body body) {
  constexpr double kItemCost = 64;
  const Index threads = services->thread_count();
  const Scratch<double> cost_before(threads > 1 ? count : 0);
  double total = 0;
  for (Index item = 0; threads > 1 && item < count; ++item) {
    cost_before[item] = total;
    total += kItemCost + measure(item).cost;
  }
  const Index tasks = std::clamp<double>(total / kTaskCost, 1, 8 * threads);

  const auto boundary = [&](Index task) -> std::pair<Index, Index> {
    if (task == 0 || task == tasks) return {task ? count : 0, 0};
    const double *first = cost_before, cost = total * task / tasks;
    const Index item = std::upper_bound(first, first + count, cost) - first - 1;
    const Work work = measure(item);
    return {item, std::min<Index>(work.pieces, (cost - first[item]) / (kItemCost + work.cost) * work.pieces + 0.5)};
  };
  run_tasks(tasks, [&](Index task) {
    const auto [first_item, first] = boundary(task);
    const auto [last_item, last] = boundary(task + 1);
    for (Index item = first_item; item < last_item + (last > 0); ++item) {
      body(item, item == first_item ? first : 0, item == last_item ? last : measure(item).pieces);
    }
  });
}

}  // namespace rushlight
