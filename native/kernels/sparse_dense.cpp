// A sparse matrix times a dense one, and a dense product that is sampled at a sparse matrix's entries.
#include "rows.h"
#include "sparse.h"

namespace rushlight {
namespace {

constexpr Index kMostTasks = 64, kEntriesAhead = 8;
constexpr int kMostVectors = 8;

// A place in the walk that visits each row's entries and then its end. Equal stretches of that are equal work.
struct Place {
  Index row, entry;
};

Place place_after(const SparseRows& matrix, Index steps) {
  Index low = 0, high = matrix.rows.count();
  while (low < high) {
    const Index middle = (low + high) / 2;
    matrix.end(middle) + middle < steps ? low = middle + 1 : high = middle;
  }
  return {low, steps - low};
}

// Sums the rows of the dense operand that a run of entries names, each times its entry's value.
template <class S>
struct Combination {
  using T = Wide<S>;
  const std::uint32_t* columns;
  const T* values;
  const S* dense;
  Index entries, limit, stride, width;

  template <class Out>
  INLINE bool operator()(Index begin, Index end, Out* out) const {
    if (width == 1) return of_elements(begin, end, out);
    constexpr Index n = kLanes<T>;
    Index done = 0;
    bool is_valid = true;
    for (; done + kMostVectors * n <= width; done += kMostVectors * n)
      is_valid &= of_vectors<kMostVectors>(begin, end, done, out);
    if (done + 4 * n <= width) is_valid &= of_vectors<4>(begin, end, done, out), done += 4 * n;
    if (done + 2 * n <= width) is_valid &= of_vectors<2>(begin, end, done, out), done += 2 * n;
    if (done + n <= width) is_valid &= of_vectors<1>(begin, end, done, out), done += n;
    if (done < width) is_valid &= of_vectors<1>(begin, end, done, out, width - done);
    return is_valid;
  }

 private:
  template <class Out>
  INLINE bool of_elements(Index begin, Index end, Out* out) const {
    T even = 0, odd = 0;
    for (; begin + 1 < end; begin += 2) {
      const Index first = columns[begin], second = columns[begin + 1];
      if (first >= limit || second >= limit) return false;
      even += values[begin] * T(dense[first * stride]);
      odd += values[begin + 1] * T(dense[second * stride]);
    }
    if (begin < end) {
      if (columns[begin] >= limit) return false;
      even += values[begin] * T(dense[columns[begin] * stride]);
    }
    *out = narrowed<Out>(even + odd);
    return true;
  }

  template <int Vectors, class Out>
  INLINE bool of_vectors(Index begin, Index end, Index start, Out* out, Index lanes = kLanes<T>) const {
    Vector<T> sums[Vectors] = {};
    for (Index entry = begin; entry < end; ++entry) {
      if (columns[entry] >= limit) return false;
      const Index coming = std::min<Index>(columns[std::min(entry + kEntriesAhead, entries - 1)], limit - 1);
#pragma GCC unroll 8
      for (Index i = 0; i < Vectors * kLanes<T>; i += 64 / sizeof(S))
        __builtin_prefetch(dense + coming * stride + start + i);
      const S* row = dense + columns[entry] * stride + start;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) sums[v] += values[entry] * load(row + v * kLanes<T>, lanes);
    }
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) store(out + start + v * kLanes<T>, sums[v], lanes);
    return true;
  }
};

// Operands: offsets, columns, values, the dense matrix, the result.
template <class S>
bool sparse_times_dense(const Call& call) {
  using T = Wide<S>;
  const SparseRows matrix(call, 0);
  const Array<const S> dense(call, 3);
  const Array<S> result(call, 4);
  if (!matrix.has_valid_offsets()) return false;
  const Index width = result.shape[1], steps = matrix.entries + matrix.rows.count();
  const Combination<S> shared{matrix.columns,
                              Array<const T>(call, 2).data,
                              dense.data,
                              matrix.entries,
                              SparseRows::column_limit(dense.shape[0]),
                              dense.strides[0],
                              width};

  // A task may begin and end within a row, so it leaves its first and last sums apart. The cuts ignore the threads.
  const Index tasks = std::clamp<Index>(std::min(steps * (width + 2) / kTaskCost, steps / 16), 1, kMostTasks);
  const auto cut = [&](Index task) { return place_after(matrix, steps * task / tasks); };
  const Scratch<T> heads(tasks * width), tails(tasks * width);
  std::atomic<bool> is_valid = true;
  run_tasks(tasks, [&](Index task) {
    const Combination<S> combine = shared;
    const Place last = cut(task + 1);
    auto [row, entry] = cut(task);
    bool is_within = true;
    if (row < last.row) {
      is_within &= combine(entry, matrix.end(row), heads + task * width);
      for (++row; row < last.row; ++row) is_within &= combine(matrix.begin(row), matrix.end(row), result.row(row));
      entry = matrix.begin(row);
    }
    if (!(combine(entry, last.entry, tails + task * width) && is_within)) is_valid = false;
  });
  if (!is_valid) return false;

  for (Index task = 0; task < tasks; ++task) {
    const Index row = cut(task).row;
    const bool ends_row = row < cut(task + 1).row;
    T* const sums = (ends_row ? heads : tails) + task * width;
    for (Index i = 0; task && i < width; ++i) sums[i] += tails[(task - 1) * width + i];
    if (ends_row) scale_row(sums, result.row(row), width, 1);
  }
  return true;
}

template <class S>
INLINE Wide<S> dot_rows(const S* left, const S* right, Index width) {
  if (width == 1) return Wide<S>(*left) * Wide<S>(*right);
  Vector<Wide<S>> sums{};
  for_each_vector<Wide<S>>(width, VECTOR_LAMBDA(i, lanes) { sums += load(left + i, lanes) * load(right + i, lanes); });
  return sum_lanes(sums);
}

// Operands: offsets, columns, a dense row for each row, one for each column, and the result: a dot product for each
// entry.
template <class S>
bool sampled_product(const Call& call) {
  const SparseRows matrix(call, 0);
  const Array<const S> left(call, 2), right(call, 3);
  S* const result = Array<S>(call, 4).data;
  if (!matrix.is_valid(right.shape[0])) return false;
  const Index width = left.shape[1];
  parallel_for(matrix.entries + matrix.rows.count(), width + 4, [&](Index begin, Index end) {
    const Index last = place_after(matrix, end).entry;
    for (auto [row, entry] = place_after(matrix, begin); entry < last; ++row) {
      for (const Index stop = std::min(last, matrix.end(row)); entry < stop; ++entry) {
        __builtin_prefetch(right.row(matrix.columns[std::min(entry + kEntriesAhead, last - 1)]));
        result[entry] = narrowed<S>(dot_rows(left.row(row), right.row(matrix.columns[entry]), width));
      }
    }
  });
  return true;
}

REGISTER_EVERY_FLOATING(sparse_times_dense);
REGISTER_EVERY_FLOATING(sampled_product);

}  // namespace
}  // namespace rushlight
