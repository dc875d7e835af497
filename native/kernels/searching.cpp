// Binary searches in sorted rows.
#include "kernel.h"

namespace rushlight {
namespace {

// Searches take turns, so that each waits for memory while the others do.
constexpr Index kAtOnce = 16;

// Operands: the sequences [rows, length], the values [rows, count], their places. Constant: whether a value goes after
// its equals. A search steps past a NaN in the sequence.
template <class T>
bool search(const Call& call) {
  const Array<T> sequences(call, 0), values(call, 1);
  const Array<Index> places(call, 2);
  const Index count = values.shape[1];
  const bool is_right = call.constants[0];
  parallel_for(values.shape[0] * count, 16, [&](Index begin, Index end) {
    for (Index row = begin / count; row * count < end; ++row) {
      const T* sequence = sequences.row(row);
      const Index stop = std::min(count, end - row * count);
      for (Index first = std::max<Index>(begin - row * count, 0); first < stop; first += kAtOnce) {
        const Index size = std::min(kAtOnce, stop - first);
        Index low[kAtOnce] = {}, length[kAtOnce];
        std::fill_n(length, size, sequences.shape[1]);
        for (Index longest = sequences.shape[1]; longest > 0; longest /= 2) {
          for (Index i = 0; i < size; ++i) {
            if (!length[i]) continue;
            const T value = values.row(row)[first + i], middle = sequence[low[i] + length[i] / 2];
            const Index goes_on = !((middle > value) | (!is_right & (middle == value)));
            low[i] += -goes_on & (length[i] / 2 + 1);
            length[i] = (length[i] - goes_on) / 2;
          }
        }
        std::copy_n(low, size, places.row(row) + first);
      }
    }
  });
  return true;
}

REGISTER_FLOATING(search);
const Register entry("search:int64", search<Index>);

}  // namespace
}  // namespace rushlight
