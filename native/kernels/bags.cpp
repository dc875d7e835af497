// Pools rows of a table into bags, without gathering them first.
// The first operands are the table, each row's index in it, and each row's bag.
#include "rows.h"

namespace rushlight {
namespace {

bool lie_within(const Array<Index>& indices, Index count) {
  Index strays = 0;
  for (Index k = 0; k < indices.shape[0]; ++k) strays |= indices.data[k] | (count - 1 - indices.data[k]);
  return strays >= 0;
}

// Calls body(begin, end) in order for each run of rows of one bag, on the one thread that owns the bag.
template <class Body>
void for_each_run(const Array<Index>& bags, Index width, Body body) {
  const Index count = bags.shape[0];
  const Index tasks = count * width < 8 * kTaskCost ? 1 : Index{1} << std::ilogb(services->thread_count());
  run_tasks(tasks, [&](Index task) {
    for (Index begin = 0, end = 0; begin < count; begin = end) {
      while (end < count && bags.data[end] == bags.data[begin]) ++end;
      if ((bags.data[begin] >> 2 & (tasks - 1)) == task) body(begin, end);
    }
  });
}

// Further operands: each row's weight?, the sums.
template <class S>
bool sum_in_bags(const Call& call) {
  using T = Wide<S>;
  const Array<S> table(call, 0);
  const Array<Index> indices(call, 1), bags(call, 2);
  const Array<T> weights(call, 3), sums(call, 4);
  const Index width = table.shape[1];
  if (!lie_within(indices, table.shape[0]) || !lie_within(bags, sums.shape[0])) return false;
  std::fill_n(sums.data, sums.shape[0] * width, T{0});
  for_each_run(bags, width, [&](Index begin, Index end) {
    constexpr Index n = kLanes<T>, kVectors = 8;
    const auto add = [&](Index column, auto vectors, auto lanes) __attribute__((always_inline)) {
      T* sum = sums.row(bags.data[begin]) + column;
      Vector<T> totals[vectors];
      for (Index i = 0; i < vectors; ++i) totals[i] = load(sum + i * n, lanes);
      for (Index k = begin; k < end; ++k) {
        const S* row = table.row(indices.data[k]) + column;
        const T weight = weights ? weights.data[k] : 1;
#pragma GCC unroll 8
        for (Index i = 0; i < vectors; ++i) totals[i] += weight * load(row + i * n, lanes);
      }
      for (Index i = 0; i < vectors; ++i) store(sum + i * n, totals[i], lanes);
    };
    Index column = 0;
    for (; column + kVectors * n <= width; column += kVectors * n) {
      add(column, std::integral_constant<Index, kVectors>{}, std::integral_constant<Index, n>{});
    }
    if (column + kVectors / 2 * n <= width) {
      add(column, std::integral_constant<Index, kVectors / 2>{}, std::integral_constant<Index, n>{});
      column += kVectors / 2 * n;
    }
    for (; column < width; column += n) add(column, std::integral_constant<Index, 1>{}, std::min(n, width - column));
  });
  return true;
}

// Further operand: for each bag and column, the first of its rows with the largest value or a NaN. An empty bag has
// the number of rows.
template <class S>
bool largest_in_bags(const Call& call) {
  using T = Wide<S>;
  const Array<S> table(call, 0);
  const Array<Index> indices(call, 1), bags(call, 2), places(call, 3);
  const Index width = table.shape[1], count = indices.shape[0];
  if (!lie_within(indices, table.shape[0]) || !lie_within(bags, places.shape[0])) return false;
  const Scratch<T> largest(places.shape[0] * width);
  std::fill_n(places.data, places.shape[0] * width, count);
  const auto take = [&](Index k) {
    const S* row = table.row(indices.data[k]);
    T* best = largest + bags.data[k] * width;
    Index* place = places.row(bags.data[k]);
    if (*place == count) {
      std::copy_n(row, width, best);
      std::fill_n(place, width, k);
    }
    for (Index i = 0; i < width; ++i) {
      const T value = row[i];
      const bool wins = !(value <= best[i]) & (best[i] == best[i]);
      place[i] = wins ? k : place[i];
      best[i] = wins ? value : best[i];
    }
  };
  for_each_run(bags, width, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) take(k);
  });
  return true;
}

REGISTER_EVERY_FLOATING(sum_in_bags);
REGISTER_EVERY_FLOATING(largest_in_bags);

}  // namespace
}  // namespace rushlight
