// A sparse matrix times a dense one, and a dense product that is sampled at a sparse matrix's entries.
#include "rows.h"
#include "sparse.h"

namespace rushlight {
namespace {

constexpr Index kMostTasks = 64, kEntriesAhead = 8;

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

// What a product reads, besides the offsets. A column must be below `limit`.
template <class S>
struct Terms {
  const std::uint32_t* columns;
  const Wide<S>* values;
  const S* dense;
  Index entries, limit, stride, width;
};

// Sums the rows of the dense operand that a run of entries names, each times its entry's value.
template <class S, class T = Wide<S>>
class RowSums : Terms<S> {
 public:
  explicit RowSums(const Terms<S>& terms) : Terms<S>(terms) {}

  template <class Out>
  INLINE bool operator()(Index begin, Index end, Out* out) const {
    constexpr Index n = kLanes<T>;
    const Index width = this->width;
    Index done = 0;
    bool is_valid = true;
    for (; done + 8 * n <= width; done += 8 * n) is_valid &= of_vectors<8>(begin, end, done, out);
    if (done + 4 * n <= width) is_valid &= of_vectors<4>(begin, end, done, out), done += 4 * n;
    if (done + 2 * n <= width) is_valid &= of_vectors<2>(begin, end, done, out), done += 2 * n;
    if (done + n <= width) is_valid &= of_vectors<1>(begin, end, done, out), done += n;
    if (done < width) is_valid &= of_vectors<1>(begin, end, done, out, width - done);
    return is_valid;
  }

 private:
  template <int Vectors, class Out>
  INLINE bool of_vectors(Index begin, Index end, Index start, Out* out, Index lanes = kLanes<T>) const {
    const auto [columns, values, dense, entries, limit, stride, width] = static_cast<const Terms<S>&>(*this);
    Vector<T> sums[Vectors] = {};
    for (Index entry = begin; entry < end; ++entry) {
      if (columns[entry] >= limit) return false;
      const S* coming =
          dense + std::min<Index>(columns[std::min(entry + kEntriesAhead, entries - 1)], limit - 1) * stride;
#pragma GCC unroll 8
      for (Index i = 0; i < Vectors * kLanes<T>; i += 64 / sizeof(S)) __builtin_prefetch(coming + start + i);
      const S* row = dense + columns[entry] * stride + start;
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) sums[v] += values[entry] * load(row + v * kLanes<T>, lanes);
    }
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) store(out + start + v * kLanes<T>, sums[v], lanes);
    return true;
  }
};

// The same for a dense vector. A loop for each short row would end in a mispredicted branch. So the vector's elements
// are gathered for many rows at once, and a row's first few terms are summed under a mask, however many it has.
template <class S, class T = Wide<S>>
class ElementSums : Terms<S> {
 public:
  explicit ElementSums(const Terms<S>& terms) : Terms<S>(terms) {}

  template <class Out>
  INLINE bool operator()(Index begin, Index end, Out* out) {
    Vector<T> sums{};
    if (end > window_end_) {
      if (!gather(begin)) return false;
      for (; end > window_end_; begin = window_begin_) {
        sums += sum_in_window(begin, window_end_);
        if (!gather(window_end_)) return false;
      }
    }
    *out = narrowed<Out>(sum_lanes(sums + sum_in_window(begin, end)));
    return true;
  }

 private:
  static constexpr Index kWindow = 1024, kMasked = 16;

  INLINE Vector<T> sum_in_window(Index begin, Index end) const {
    using Place = Lane<Mask<Vector<T>>>;
    const T* terms = terms_ + (begin - window_begin_);
    const Vector<Place> remaining = static_cast<Place>(end - begin) - lane_indices<Place>();
    const auto masked = [&](Index i) { return remaining > static_cast<Place>(i) ? load(terms + i) : Vector<T>{}; };
    Vector<T> sums = masked(0);
#pragma GCC unroll 8
    for (Index i = kLanes<T>; i < kMasked; i += kLanes<T>) sums += masked(i);
    for (Index i = kMasked; i < end - begin; i += kLanes<T>) sums += masked(i);
    return sums;
  }

  __attribute__((noinline)) bool gather(Index begin) {
    const Index count = std::min(kWindow, this->entries - begin), stride = this->stride;
    const std::uint32_t* const columns = this->columns + begin;
    std::uint32_t largest = 0;
    for (Index i = 0; i < count; ++i) largest = std::max(largest, columns[i]);
    if (largest >= this->limit) return false;
    const S* const dense = this->dense;
    const T* const values = this->values + begin;
#pragma GCC unroll 8
    for (Index i = 0; i < count; ++i) terms_[i] = values[i] * static_cast<T>(dense[columns[i] * stride]);
    window_begin_ = begin, window_end_ = begin + count;
    return true;
  }

  Index window_begin_ = 0, window_end_ = -1;
  T terms_[kWindow + kMasked] = {};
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
  const Index limit = SparseRows::column_limit(dense.shape[0]);
  const Terms<S> terms{
      matrix.columns, Array<const T>(call, 2).data, dense.data, matrix.entries, limit, dense.strides[0], width};

  // A task may begin and end within a row, so it leaves its first and last sums apart. The cuts ignore the threads.
  const Index tasks = std::clamp<Index>(std::min(steps * (width + 2) / kTaskCost, steps / 16), 1, kMostTasks);
  const auto cut = [&](Index task) { return place_after(matrix, steps * task / tasks); };
  const Scratch<T> heads(tasks * width), tails(tasks * width);
  std::atomic<bool> is_valid = true;
  const auto walk = [&](Index task, auto&& combine) {
    const Place last = cut(task + 1);
    auto [row, entry] = cut(task);
    bool is_within = true;
    if (row < last.row) {
      is_within &= combine(entry, matrix.end(row), heads + task * width);
      for (++row; row < last.row; ++row) is_within &= combine(matrix.begin(row), matrix.end(row), result.row(row));
      entry = matrix.begin(row);
    }
    if (!(combine(entry, last.entry, tails + task * width) && is_within)) is_valid = false;
  };
  run_tasks(tasks, [&](Index task) { width == 1 ? walk(task, ElementSums<S>(terms)) : walk(task, RowSums<S>(terms)); });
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
