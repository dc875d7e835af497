// The first elements of each row in a stable order, with NaN as the largest: all of them for a sort, or a few for
// top-k. Elements become integer keys. A radix sort splits those from the top digit down, until they are few enough to
// rank.
#include "rows.h"

namespace rushlight {
namespace {

using Place = std::uint32_t;

template <class Key>
struct Items {
  Key* keys;
  Place* places;
  Items operator+(Index offset) const { return {keys + offset, places + offset}; }
};

// Ranking is quadratic, but has no branches and fills whole vectors.
constexpr Index kMostToRank = std::max(32, RUSHLIGHT_VECTOR_BYTES), kBestToRank = 32;
constexpr int kLeastDigitBits = 6, kMostDigitBits = 11;

int bit_length(std::uint64_t value) { return 64 - __builtin_clzll(value); }

template <class Body>
void for_ranges(bool in_parallel, Index count, Index cost, Body body) {
  parallel_for(count, in_parallel ? cost : 0, body);
}

// An item's rank is the number of smaller keys, and of equal ones before it.
template <class Key>
void order_by_rank(Items<Key> items, Index count, Place* order) {
  for (Index start = 0; start < count; start += kLanes<Key>) {
    const Index lanes = std::min(kLanes<Key>, count - start);
    const Vector<Key> own = load(items.keys + start, lanes);
    Vector<Key> rank{}, distance = lane_indices<Key>();
    Index other = 0;
    for (; other < start; ++other) rank = items.keys[other] <= own ? rank + 1 : rank;
    for (; other < start + lanes; ++other, distance -= 1)
      rank -= (items.keys[other] < own) | ((items.keys[other] == own) & (distance > 0));
    for (; other < count; ++other) rank = items.keys[other] < own ? rank + 1 : rank;
    for (Index lane = 0; lane < lanes; ++lane) order[rank[lane]] = items.places[start + lane];
  }
}

// Writes the items' places to `order`, of which only the first `wanted` need be there. Spoils `items` and `spare`.
template <class Key>
void order_items(Items<Key> items, Items<Key> spare, Index count, Index wanted, Place* order,
                 bool in_parallel = false) {
  if (count <= kMostToRank) return order_by_rank(items, count, order);
  Key least = items.keys[0], most = least;
  for (Index i = 0; i < count; ++i) least = std::min(least, items.keys[i]), most = std::max(most, items.keys[i]);
  if (least == most) return void(std::copy_n(items.places, count, order));

  // The digit is the top of the range that these keys span, so bits that they all share cost nothing.
  const auto above_least = [least](Key key) { return static_cast<std::make_unsigned_t<Key>>(key - least); };
  const int bits = std::clamp(bit_length(count) - 3, kLeastDigitBits, kMostDigitBits);
  const int shift = std::max(bit_length(above_least(most)) - bits, 0);
  const Index buckets = (above_least(most) >> shift) + 1;
  Place bounds[(1 << kMostDigitBits) + 2];  // once the items are dealt, bucket b lies from bounds[b] to bounds[b + 1]
  std::fill_n(bounds, buckets + 2, 0);
  for (Index i = 0; i < count; ++i) ++bounds[(above_least(items.keys[i]) >> shift) + 2];
  for (Index bucket = 2; bucket <= buckets; ++bucket) bounds[bucket] += bounds[bucket - 1];
  for (Index i = 0; i < count; ++i) {
    const Key key = items.keys[i];
    const Place slot = bounds[(above_least(key) >> shift) + 1]++;
    spare.keys[slot] = key, spare.places[slot] = items.places[i];
  }
  if (!shift) return void(std::copy_n(spare.places, count, order));

  // A range takes the buckets that start in it. Small neighbours are ranked together.
  for_ranges(in_parallel, std::min(count, wanted), 16, [&](Index begin, Index end) {
    const Place* bound = std::lower_bound(bounds, bounds + buckets, begin);
    for (Index start = *bound; start < end; start = *bound) {
      ++bound;
      while (*bound < end && bound[1] - start <= kBestToRank) ++bound;
      order_items(spare + start, items + start, *bound - start, wanted - start, order + start);
    }
  });
}

// Orders one row after another in the same scratch memory.
template <class T>
class Sorter {
  using Key = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

 public:
  Sorter(Index length, Index wanted, bool descending, bool in_parallel)
      : length_(length),
        wanted_(wanted),
        room_(std::min(length, std::max(2 * wanted + kLanes<T>, kBestToRank + kLanes<T>))),
        flip_(descending ? -1 : 0),
        in_parallel_(in_parallel),
        keys_(2 * room_),
        places_(3 * room_) {}

  void operator()(const T* row, T* values, Index* indices) const {
    for_ranges(in_parallel_, room_, 1, [&](Index begin, Index end) {
      const Items<Key> held = items();
      for_each_vector<T>(end - begin, VECTOR_LAMBDA(i, lanes) {
        store(held.keys + begin + i, key_of<Vector<Key>>(load(row + begin + i, lanes)), lanes);
      });
      for (Index i = begin; i < end; ++i) held.places[i] = i;
    });
    const Place* order = ordered(room_ < length_ ? sift(row) : room_);
    for_ranges(in_parallel_, wanted_, 4, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) indices[i] = order[i], values[i] = row[order[i]];
    });
  }

 private:
  // Of an element or a vector. Both zeros are one key, and so are all NaNs.
  template <class Keys, class Values>
  INLINE Keys key_of(Values values) const {
    if constexpr (std::is_integral_v<T>) {
      return values ^ flip_;
    } else {
      constexpr Key largest = std::numeric_limits<Key>::max();
      const Keys bits = bits_as<Keys>(values + 0), rising = bits ^ (bits >> (8 * sizeof(Key) - 1) & largest);
      return (values == values ? rising : Keys{} + largest) ^ flip_;
    }
  }

  Items<Key> items() const { return {keys_, places_}; }

  const Place* ordered(Index count) const {
    Place* order = places_ + 2 * room_;
    order_items(items(), items() + room_, count, wanted_, order, in_parallel_);
    return order;
  }

  // Adds the rest of the row to the candidates, and returns their number. Whenever they fill the room, only the
  // wanted ones stay, and the last of those is the bar that later elements must beat. Few vectors hold one that does.
  Index sift(const T* row) const {
    const Items<Key> held = items();
    Index count = room_;
    for (Index start = room_; start < length_;) {
      const Place* order = ordered(count);
      for (count = 0; count < wanted_; ++count)
        held.keys[count] = key_of<Key>(row[order[count]]), held.places[count] = order[count];
      const Key bar = held.keys[count - 1];
      for (; start < length_ && count + std::min(kLanes<T>, length_ - start) <= room_; start += kLanes<T>) {
        const Index lanes = std::min(kLanes<T>, length_ - start);
        const Vector<Key> keys = key_of<Vector<Key>>(load(row + start, lanes));
        if (!any_lane(keys < bar)) continue;
        for (Index lane = 0; lane < lanes; ++lane) {
          held.keys[count] = keys[lane], held.places[count] = start + lane;
          count += keys[lane] < bar;
        }
      }
    }
    return count;
  }

  Index length_, wanted_, room_;
  Key flip_;
  bool in_parallel_;
  Scratch<Key> keys_;
  Scratch<Place> places_;
};

// Operands: the rows, and for each its first values and their indices. Constant: whether the order is descending.
template <class T>
bool sort(const Call& call) {
  const Array<T> input(call, 0), values(call, 1);
  const Array<Index> indices(call, 2);
  const Index rows = input.shape[0], length = input.shape[1], wanted = values.shape[1];
  if (length > std::numeric_limits<Place>::max()) return false;
  const bool splits_rows = 2 * rows <= services->thread_count() && wanted >= kTaskCost;
  for_ranges(!splits_rows, rows, length + 32 * wanted, [&](Index begin, Index end) {
    const Sorter<T> sort_row(length, wanted, call.constants[0], splits_rows);
    for (Index row = begin; row < end; ++row) sort_row(input.row(row), values.row(row), indices.row(row));
  });
  return true;
}

REGISTER_FLOATING(sort);
const Register entries[] = {{"sort:int32", sort<std::int32_t>}, {"sort:int64", sort<std::int64_t>}};

}  // namespace
}  // namespace rushlight
