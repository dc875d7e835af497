// Passes over the indices and keys of sparse tensors. Which way two keys compare is random, so that is never a branch.
#include <atomic>
#include <cstring>

#include "kernel.h"

namespace rushlight {
namespace {

// Operands: sorted keys, and where each came from. Results: the distinct keys, the first source of each, and for each
// source its key's place among them. The first two end in zeros.
bool key_runs(const Call& call) {
  const Array<const Index> sorted(call, 0), order(call, 1);
  Index *const keys = Array<Index>(call, 2).data, *const firsts = Array<Index>(call, 3).data;
  Index* const places = Array<Index>(call, 4).data;
  const Index count = sorted.shape[0];
  std::fill_n(places, count, 0);
  Index runs = 0;
  for (Index i = 0; i < count; ++i) {
    const Index key = sorted.data[i], source = order.data[i];
    if (source < 0 || source >= count) return false;
    keys[runs] = key, firsts[runs] = source;
    runs += !i || key != sorted.data[i - 1];
    places[source] = runs - 1;
  }
  std::fill(keys + runs, keys + count, 0);
  std::fill(firsts + runs, firsts + count, 0);
  return true;
}

// Operands: two runs of rising keys. Results: their union, which ends in zeros, and for each key of the second its
// place in the first, or else the first's length.
bool merge_keys(const Call& call) {
  const Array<const Index> first(call, 0), second(call, 1);
  Index *const keys = Array<Index>(call, 2).data, *const places = Array<Index>(call, 3).data;
  const Index length = first.shape[0], other_length = second.shape[0];
  Index i = 0, j = 0, count = 0;
  while (i < length && j < other_length) {
    const Index a = first.data[i], b = second.data[j];
    keys[count++] = std::min(a, b);
    places[j] = length + (a == b) * (i - length);
    i += a <= b, j += b <= a;
  }
  std::fill(places + j, places + other_length, length);
  Index* const end = std::copy(second.data + j, second.data + other_length,
                               std::copy(first.data + i, first.data + length, keys + count));
  std::fill(end, keys + length + other_length, 0);
  return true;
}

// Operands: two runs of elements, and whether they are the same.
bool same_bytes(const Call& call) {
  std::atomic<bool> is_same = true;
  const Index bytes = call.geometry[0].shape[0] * item_size(call.geometry[0].dtype);
  parallel_for(divide_up(bytes, 64), 8, [&](Index begin, Index end) {
    if (std::memcmp(call.data[0] + 64 * begin, call.data[1] + 64 * begin, std::min(64 * end, bytes) - 64 * begin))
      is_same = false;
  });
  *call.data[2] = is_same;
  return true;
}

const Register entries[] = {{"same_bytes", same_bytes}, {"key_runs", key_runs}, {"merge_keys", merge_keys}};

}  // namespace
}  // namespace rushlight
