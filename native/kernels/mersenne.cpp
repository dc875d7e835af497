// The distributions that take a fixed count of random numbers, drawn straight into a tensor.
#include <numeric>

#include "twister.h"

namespace rushlight {
namespace {

// A float is rounded once, whether or not the processor has a fused multiply-add.
template <class T>
INLINE T rescaled(T value, T scale, T shift) {
  return static_cast<double>(value) * scale + shift;
}

// Operands: the state, the output.
bool mersenne(const Call& call) {
  const Array<Word> output(call, 1);
  Twister(call).draw(output.data, output.shape[0]);
  return true;
}

// Operands: the state, the output, the probability. Constant: the bits of a one in the output's dtype.
template <class T>
bool bernoulli(const Call& call) {
  const Array<T> output(call, 1);
  const double p = number(call, 2);
  if (!(p >= 0 && p <= 1)) return false;
  const Index limit = std::ceil(p / kSpacing<double>);
  const T one = call.constants[0];
  Twister(call).fill<double>(output.data, output.shape[0], [=](Index bits) { return bits < limit ? one : T{0}; });
  return true;
}

// Operands: the state, the output, from, to.
template <class T>
bool uniform(const Call& call) {
  const Array<T> output(call, 1);
  const double from = number(call, 2), to = number(call, 3);
  if (!(from <= to && std::max({-from, to, to - from}) <= std::numeric_limits<T>::max())) return false;
  const T low = from, high = to;
  Twister(call).fill<T>(output.data, output.shape[0], [=](auto bits) {
    const T value = rescaled<T>(bits * kSpacing<T>, high - low, low);
    return value == high ? low : value;
  });
  return true;
}

constexpr Index kBlock = 16, kHalf = kBlock / 2;

// Box-Muller in place: the first half of each block gives the radii, and the second the angles.
// Halves are gathered from several blocks, since a vector may be longer than one.
template <class T>
void to_normals(T* values, Index blocks, T mean, T deviation) {
  constexpr Index batch = 32;
  alignas(64) T halves[2][batch * kHalf] = {};
  for (; blocks > 0; blocks -= batch, values += batch * kBlock) {
    const Index count = std::min(batch, blocks);
    for (Index half = 0; half < 2 * count; ++half)
      std::memcpy(halves[half % 2] + half / 2 * kHalf, values + half * kHalf, sizeof(T[kHalf]));
    for (Index i = 0; i < count * kHalf; i += kLanes<T>) {
      const Vector<T> radius = math::sqrt(-2 * math::log(1 - load(halves[0] + i)));
      const math::Angle<Vector<T>> angle(static_cast<T>(2 * math::kPi) * load(halves[1] + i));
      store(halves[0] + i, radius * angle.cosine * deviation + mean);
      store(halves[1] + i, radius * angle.sine * deviation + mean);
    }
    for (Index half = 0; half < 2 * count; ++half)
      std::memcpy(values + half * kHalf, halves[half % 2] + half / 2 * kHalf, sizeof(T[kHalf]));
  }
}

// Operands: the state, the output, which holds at least one block, the mean, the standard deviation.
// If the blocks do not come out even, the last 16 numbers are drawn again.
template <class T>
bool normal(const Call& call) {
  const Array<T> output(call, 1);
  const Index count = output.shape[0];
  const double mean = number(call, 2), deviation = number(call, 3);
  if (!(deviation >= 0)) return false;
  Twister twister(call);
  const auto fill = [&](T* values, Index size) {
    twister.fill<T>(values, size, [](auto bits) { return bits * kSpacing<T>; });
    parallel_for(size / kBlock, 8 * kBlock,
                 [&](Index begin, Index end) { to_normals<T>(values + begin * kBlock, end - begin, mean, deviation); });
  };
  fill(output.data, count);
  if (count % kBlock) fill(output.data + count - kBlock, kBlock);
  return true;
}

// Operands: the state, the output. Each place in turn is swapped with one that is not before it.
bool permutation(const Call& call) {
  constexpr Index batch = 256;
  const Array<Index> output(call, 1);
  const Index count = output.shape[0];
  std::iota(output.data, output.data + count, 0);
  Twister twister(call);
  Word words[batch];
  for (Index start = 0; start < count - 1; start += batch) {
    const Index size = std::min(batch, count - 1 - start);
    twister.draw(words, size);
    for (Index i = 0; i < size; ++i)
      std::swap(output.data[start + i], output.data[start + i + words[i] % (count - start - i)]);
  }
  return true;
}

const Register entries[] = {
    {"permutation", permutation},
    {"mersenne", mersenne},
    {"bernoulli:1", bernoulli<std::uint8_t>},
    {"bernoulli:2", bernoulli<std::uint16_t>},
    {"bernoulli:4", bernoulli<std::uint32_t>},
    {"bernoulli:8", bernoulli<std::uint64_t>},
};
REGISTER_FLOATING(uniform);
REGISTER_FLOATING(normal);

}  // namespace
}  // namespace rushlight
