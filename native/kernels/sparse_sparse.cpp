// The product of two sparse matrices, row by row: first which entries it has, and then their values.
#include "sparse.h"

namespace rushlight {
namespace {

// The first four operands are the offsets and columns of the two factors. The first constant is the product's width.
struct Factors {
  SparseRows left, right;
  Index width;

  explicit Factors(const Call& call) : left(call, 0), right(call, 2), width(call.constants[0]) {}

  bool is_valid() const { return left.is_valid(right.rows.count()) && right.is_valid(width); }

  // Calls visit(left entry, right entry, column) for each term of a row of the product.
  template <class Visit>
  INLINE void for_each_term(Index row, Visit visit) const {
    for (Index first = left.begin(row); first < left.end(row); ++first) {
      const Index middle = left.columns[first], end = right.end(middle);
      for (Index second = right.begin(middle); second < end; ++second) visit(first, second, right.columns[second]);
    }
  }

  // Calls body(row, marks) for each row. A task has one mark for each column, which starts as -1, and about as many
  // terms as any other.
  template <class Body>
  void for_each_row(Body body, bool in_parallel = true) const {
    const Index rows = left.rows.count();
    const Scratch<Index> before(rows + 1);
    before[0] = 0;
    for (Index row = 0; row < rows; ++row) {
      Index terms = 1;
      for (Index entry = left.begin(row); entry < left.end(row); ++entry)
        terms += right.rows.length(left.columns[entry]);
      before[row + 1] = before[row] + terms;
    }
    const Index most = in_parallel ? 4 * services->thread_count() : 1;
    const Index tasks = std::clamp<Index>(before[rows] / std::max(width, kTaskCost / 4), 1, most);
    const auto cut = [&](Index task) {
      return task == tasks ? rows : std::lower_bound(before + 0, before + rows, before[rows] / tasks * task) - before;
    };
    run_tasks(tasks, [&](Index task) {
      const Scratch<Index> marks(width);
      std::fill_n(marks + 0, width, -1);
      for (Index row = cut(task), end = cut(task + 1); row < end; ++row) body(row, marks + 0);
    });
  }
};

// The last operand gets the number of entries in each row.
bool product_lengths(const Call& call) {
  const Factors factors(call);
  Index* const lengths = Array<Index>(call, 4).data;
  if (!factors.is_valid()) return false;
  factors.for_each_row([&](Index row, Index* marks) {
    Index length = 0;
    factors.for_each_term(row, [&](Index, Index, Index column) { length += std::exchange(marks[column], row) != row; });
    lengths[row] = length;
  });
  return true;
}

// The next operand has the product's offsets, and the last gets its columns, in order.
bool product_columns(const Call& call) {
  const Factors factors(call);
  const SparseRows product(call, 4);
  std::int32_t* const columns = Array<std::int32_t>(call, 5).data;
  if (!factors.is_valid() || !product.has_valid_offsets()) return false;
  std::atomic<bool> fits = true;
  factors.for_each_row([&](Index row, Index* marks) {
    const Index begin = product.begin(row), end = product.end(row);
    Index place = begin;
    factors.for_each_term(row, [&](Index, Index, Index column) {
      if (place < end) columns[place] = column;
      place += std::exchange(marks[column], row) != row;
    });
    if (place != end) return void(fits = false);
    // Reading the marks in order beats sorting once a row is fairly full.
    if (32 * (end - begin) < factors.width) return std::sort(columns + begin, columns + end);
    for (Index column = 0, place = begin; place < end; ++column) columns[place] = column, place += marks[column] == row;
  });
  return fits;
}

// The sum over all terms of left * right * product is linear in the values of each of the three. This is its gradient
// for one of them: the product's values, or the gradient of either factor. The next operands are the product's offsets
// and columns, the other two's values in order, and the result. The second constant says which is wanted: 0 for the
// left factor's, 1 for the right's, 2 for the product's.
template <class T>
bool product_values(const Call& call) {
  const Factors factors(call);
  const SparseRows product(call, 4);
  const T *const one = Array<const T>(call, 6).data, *const other = Array<const T>(call, 7).data;
  const Array<T> result(call, 8);
  if (!factors.is_valid() || !product.is_valid(factors.width)) return false;
  std::fill_n(result.data, result.shape[0], 0);
  const auto sum_terms = [&](auto add, bool in_parallel) {
    factors.for_each_row(
        [&](Index row, Index* places) {
          const Index begin = product.begin(row);
          for (Index entry = begin; entry < product.end(row); ++entry) places[product.columns[entry]] = entry;
          factors.for_each_term(row, [&](Index left, Index right, Index column) {
            if (places[column] >= begin) add(left, right, places[column]);
          });
        },
        in_parallel);
  };
  T* const out = result.data;
  if (call.constants[1] == 0) sum_terms([=](Index a, Index b, Index c) { out[a] += one[b] * other[c]; }, true);
  // Every row adds to the right factor's entries.
  if (call.constants[1] == 1) sum_terms([=](Index a, Index b, Index c) { out[b] += one[a] * other[c]; }, false);
  if (call.constants[1] == 2) sum_terms([=](Index a, Index b, Index c) { out[c] += one[a] * other[b]; }, true);
  return true;
}

REGISTER_FLOATING(product_values);
const Register entries[] = {{"product_lengths", product_lengths}, {"product_columns", product_columns}};

}  // namespace
}  // namespace rushlight
