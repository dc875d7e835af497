// Elements moved between a table and the values that an index pairs with them: for each o, k and i,
// table[o][index[o][k][i]][i] and values[o][k][i]. Every kind of indexing is brought to this form.
// The first operands are the table, the index and the values. A size of 1 in the last two broadcasts.
#include <atomic>
#include <functional>
#include <numeric>

#include "matrix.h"
#include "rows.h"

namespace rushlight {
namespace {

template <class T>
struct Box {
  T* data;
  Index outer, along, inner;  // strides
  const Index* shape;

  Box(const Call& call, int operand) : data(Array<T>(call, operand).data), shape(call.geometry[operand].shape) {
    const auto stride = [&](int dim) { return shape[dim] == 1 ? 0 : call.geometry[operand].strides[dim]; };
    outer = stride(0), along = stride(1), inner = stride(2);
  }

  T* at(Index o, Index k, Index i) const { return data + o * outer + k * along + i * inner; }

  // The address of the lowest element, and that of the byte after the highest.
  std::pair<const void*, const void*> span() const {
    return {at(outer < 0 ? shape[0] - 1 : 0, along < 0 ? shape[1] - 1 : 0, inner < 0 ? shape[2] - 1 : 0),
            at(outer > 0 ? shape[0] - 1 : 0, along > 0 ? shape[1] - 1 : 0, inner > 0 ? shape[2] - 1 : 0) + 1};
  }

  template <class Other>
  bool may_overlap(const Box<Other>& other) const {
    return span().first < other.span().second && other.span().first < span().second;
  }
};

struct Range {
  Index begin, end;
};

// One of `count` shares of a table's rows, dealt out in turn so that popular neighbours are spread. `count` is a
// power of two.
struct Share {
  Index which = 0, count = 1;
  bool holds(Index row) const { return (row >> 2 & (count - 1)) == which; }
};

// What happens to a pair of elements, and to a pair of contiguous rows.
template <class T>
struct Read {
  void operator()(const T& element, T& value) const { value = element; }
  void operator()(const T* row, T* values, Index count) const { std::memcpy(values, row, count * sizeof(T)); }
};

template <class T>
struct Write {
  void operator()(T& element, const T& value) const { element = value; }
  void operator()(T* row, const T* values, Index count) const { std::memcpy(row, values, count * sizeof(T)); }
};

template <class T>
struct Add {
  T alpha;
  void operator()(T& element, T value) const { element += alpha * value; }
  void operator()(T* row, const T* values, Index count) const {
    for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
      store(row + i, load(row + i, lanes) + alpha * load(values + i, lanes), lanes);
    });
  }
};

template <class T>
struct Pairing {
  Box<T> table;
  Box<const Index> index;
  Box<T> values;
  Index outers, length, width;

  explicit Pairing(const Call& call)
      : table(call, 0),
        index(call, 1),
        values(call, 2),
        outers(table.shape[0]),
        length(index.shape[1]),
        width(table.shape[2]) {}

  // The index is contiguous. A negative one is huge as an unsigned number.
  bool is_in_bounds() const {
    std::atomic<bool> is_within = true;
    parallel_for(index.shape[0] * length * index.shape[2], 1, [&](Index begin, Index end) {
      std::uint64_t largest = 0;
      for (Index i = begin; i < end; ++i) largest = std::max<std::uint64_t>(largest, index.data[i]);
      if (largest >= static_cast<std::uint64_t>(table.shape[1])) is_within = false;
    });
    return is_within;
  }

  // Visits the pairs of one `o` in the order of `k`. A share needs an index that is the same along a row.
  template <class Move>
  void walk(Index o, Range ks, Range is, Move move, Share share = {}) const {
    const Box<T> table = this->table, values = this->values;  // copies, which no store can be thought to change
    const Box<const Index> index = this->index;
    if (width == 1 && table.along == 1 && index.along == 1 && values.along == 1) {
      T *elements = table.at(o, 0, 0), *row = values.at(o, 0, 0);
      const Index* places = index.at(o, 0, 0);
#pragma GCC unroll 4
      for (Index k = ks.begin; k < ks.end; ++k) move(elements[places[k]], row[k]);
      return;
    }
    if (width == 1) {
      for (Index k = ks.begin; k < ks.end; ++k) move(*table.at(o, *index.at(o, k, 0), 0), *values.at(o, k, 0));
      return;
    }
    const bool moves_rows = !index.inner && table.inner == 1 && values.inner == 1;
    for (Index k = ks.begin; k < ks.end; ++k) {
      const Index* rows = index.at(o, k, 0);
      if (!share.holds(*rows)) continue;
      if (moves_rows) {
        move(table.at(o, *rows, is.begin), values.at(o, k, is.begin), is.end - is.begin);
      } else {
        for (Index i = is.begin; i < is.end; ++i) move(*table.at(o, rows[i * index.inner], i), *values.at(o, k, i));
      }
    }
  }

  // Tasks own disjoint parts of the table, and each element meets its values in order, whatever the threads.
  template <class Move>
  void update(Move move) const {
    constexpr Index kWide = 32;  // narrower rows would share cache lines, and cost less to move than to pass over
    const Index threads = std::min<Index>(services->thread_count(), length * width / kTaskCost);
    if (threads < 2 || width < kWide || outers >= 4 * threads || outers % threads == 0) {
      return parallel_for(outers, length * width, [&](Index begin, Index end) {
        for (Index o = begin; o < end; ++o) walk(o, {0, length}, {0, width}, move);
      });
    }
    const bool shares_rows = !index.inner && table.shape[1] >= 16 * threads;
    const Index parts = shares_rows ? Index{1} << std::ilogb(threads) : std::min(threads, width / kWide);
    run_tasks(outers * parts, [&](Index task) {
      const Index o = task / parts, part = task % parts;
      if (shares_rows) return walk(o, {0, length}, {0, width}, move, {part, parts});
      walk(o, {0, length}, {width * part / parts, width * (part + 1) / parts}, move);
    });
  }

  // An index that the writes changed could point anywhere.
  bool can_update() const { return !table.may_overlap(index) && !table.may_overlap(values) && is_in_bounds(); }
};

template <class T>
bool gather(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.is_in_bounds()) return false;
  const Index length = pairs.length;
  parallel_for(pairs.outers * length, pairs.width + 2, [&](Index begin, Index end) {
    for (Index o = begin / length; o * length < end; ++o) {
      const Range ks{std::max<Index>(begin - o * length, 0), std::min(end - o * length, length)};
      pairs.walk(o, ks, {0, pairs.width}, Read<T>{});
    }
  });
  return true;
}

// Where an index repeats, the last value stays.
template <class T>
bool scatter(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.can_update()) return false;
  pairs.update(Write<T>{});
  return true;
}

// A fourth operand, if there is one, multiplies the values.
template <class T>
bool scatter_add(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.can_update()) return false;
  pairs.update(Add<T>{call.count > 3 ? *Array<T>(call, 3).data : 1});
  return true;
}

template <class T, class Combine>
struct Merge {
  Combine combine;
  void operator()(T& element, T value) const { element = combine(element, value); }
  void operator()(T* row, const T* values, Index count) const {
    for (Index i = 0; i < count; ++i) row[i] = combine(row[i], values[i]);
  }
};

// Sums that wrap are the same with a sign or without. A fourth operand, an int64 factor, is taken only if it is 1.
template <class T>
bool scatter_add_narrow(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.can_update() || (call.count > 3 && *Array<Index>(call, 3).data != 1)) return false;
  pairs.update(Merge<T, std::plus<T>>{});
  return true;
}

enum class Combiner { Sum, Product, Largest, Smallest };

// Constants: the combiner, and whether what the table held takes part.
template <class T>
bool scatter_reduce(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.can_update()) return false;
  const auto merge = [&](auto combine) { pairs.update(Merge<T, decltype(combine)>{combine}); };
  const auto combiner = static_cast<Combiner>(call.constants[0]);
  const T identity = combiner == Combiner::Product;
  if (!call.constants[1]) merge([=](T, T value) { return combiner <= Combiner::Product ? identity : value; });
  if (combiner == Combiner::Sum) pairs.update(Add<T>{1});
  if (combiner == Combiner::Product) merge([](T a, T b) { return a * b; });
  if (combiner == Combiner::Largest) merge([](T a, T b) { return (a > b) | (a != a) ? a : b; });
  if (combiner == Combiner::Smallest) merge([](T a, T b) { return (a < b) | (a != a) ? a : b; });
  return true;
}

// A table in half precision must not hold partial sums, so the values of each row are brought together first.
template <class S>
void add_in_order_of_index(const Pairing<S>& pairs, float alpha) {
  const Index length = pairs.length, width = pairs.width;
  const Scratch<Index> order(length);
  const auto row_of = [&](Index place) { return *pairs.index.at(0, order[place], 0); };
  std::iota(order + 0, order + length, 0);
  std::stable_sort(order + 0, order + length,
                   [&](Index a, Index b) { return *pairs.index.at(0, a, 0) < *pairs.index.at(0, b, 0); });
  parallel_for(length, width, [&](Index place, Index end) {
    const Scratch<float> sums(width), values(width);
    // A row belongs to the task in which its first value falls.
    while (place > 0 && place < end && row_of(place) == row_of(place - 1)) ++place;
    while (place < end) {
      const Index row = row_of(place);
      copy_matrix<S>(packed_matrix(pairs.table.at(0, row, 0), 1, width), packed_matrix(sums + 0, 1, width));
      for (; place < length && row_of(place) == row; ++place) {
        const Matrix<const S> stored{pairs.values.at(0, order[place], 0), 1, width, 0, pairs.values.inner};
        Add<float>{alpha}(sums, widened(stored, values).data, width);
      }
      scale_row(sums, pairs.table.at(0, row, 0), width, 1);
    }
  });
}

// As `scatter_add`, with one `o`, whole rows that are contiguous, and a fourth operand.
template <class S>
bool add_rows(const Call& call) {
  const Pairing<S> pairs(call);
  if (!pairs.can_update()) return false;
  add_in_order_of_index(pairs, *Array<float>(call, 3).data);
  return true;
}

// Adds into a new table of zeros, with one `o`. Constant: a row that stays zero, or -1.
template <class T>
bool sum_by_index(const Call& call) {
  const Pairing<T> pairs(call);
  if (!pairs.is_in_bounds()) return false;
  const auto clear = [&](Index begin, Index end) {
    std::memset(static_cast<void*>(pairs.table.at(0, begin, 0)), 0, (end - begin) * pairs.width * sizeof(T));
  };
  parallel_for(pairs.table.shape[1], pairs.width, clear);
  if constexpr (kIsHalf<T>) {
    add_in_order_of_index(pairs, 1);
  } else {
    pairs.update(Add<T>{1});
  }
  if (call.constants[0] >= 0) clear(call.constants[0], call.constants[0] + 1);
  return true;
}

// One index in place of several, which may count from the end. Operands: the result, and vectors of its length.
// Constants: for each vector, the size of its dimension and what one step along that adds to the result.
bool joint_index(const Call& call) {
  const Array<Index> joint(call, 0);
  const Index count = joint.shape[0];
  std::fill_n(joint.data, count, 0);
  for (int operand = 1; operand < call.count; ++operand) {
    const Index* index = Array<const Index>(call, operand).data;
    const Index size = call.constants[2 * operand - 2], step = call.constants[2 * operand - 1];
    std::uint64_t largest = 0;
    for (Index i = 0; i < count; ++i) {
      const Index place = index[i] + (index[i] < 0 ? size : 0);
      largest = std::max<std::uint64_t>(largest, place);
      joint.data[i] += place * step;
    }
    if (largest >= static_cast<std::uint64_t>(size)) return false;
  }
  return true;
}

REGISTER_SIZES(gather);
REGISTER_SIZES(scatter);
REGISTER_FLOATING(scatter_add);
REGISTER_HALVES(add_rows);
REGISTER_FLOATING(scatter_reduce);
REGISTER_EVERY_FLOATING(sum_by_index);
const Register entries[] = {{"scatter_add:int64", scatter_add<Index>},
                            {"scatter_reduce:int64", scatter_reduce<Index>},
                            {"scatter_add_narrow:1", scatter_add_narrow<std::uint8_t>},
                            {"scatter_add_narrow:2", scatter_add_narrow<std::uint16_t>},
                            {"scatter_add_narrow:4", scatter_add_narrow<std::uint32_t>},
                            {"joint_index", joint_index}};

}  // namespace
}  // namespace rushlight
