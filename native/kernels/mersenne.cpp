// The 32-bit Mersenne Twister, MT19937, and the distributions that are drawn straight into a tensor.
// Each kernel's first operand is the state: 624 words, and then how many of them are spent.
#include "elementary.h"
#include "rows.h"

namespace rushlight {
namespace {

using Word = std::uint32_t;
using Words = Vector<Word>;

// Works on an aligned copy of the state, and writes it back when it ends.
class Twister {
 public:
  explicit Twister(const Call& call) : home_(Array<Word>(call, 0).data), spent_(home_[kWords]) {
    std::copy_n(home_, kWords, state_);
  }
  Twister(const Twister&) = delete;
  ~Twister() {
    std::copy_n(state_, kWords, home_);
    home_[kWords] = spent_;
  }

  void draw(Word* output, Index count) {
    while (count) {
      if (spent_ >= kWords) refill();
      const Index taken = std::min(kWords - spent_, count);
      const Word* words = state_ + spent_;
      for_each_vector<Word>(taken, VECTOR_LAMBDA(i, lanes) { store(output + i, tempered(load(words + i, lanes)), lanes); });
      spent_ += taken, output += taken, count -= taken;
    }
  }

  // Fills `output` with convert(bits), where the bits are as many as the mantissa of Real holds.
  // A float takes the low bits of one word, and a double those of two, with the first on top.
  template <class Real, class T, class Convert>
  void fill(T* output, Index count, Convert convert) {
    using Bits = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
    constexpr Index batch = 1024;
    constexpr Bits mask = (Bits{1} << std::numeric_limits<Real>::digits) - 1;
    alignas(64) std::make_unsigned_t<Bits> drawn[batch];
    for (Index start = 0; start < count; start += batch) {
      const Index size = std::min(batch, count - start);
      draw(reinterpret_cast<Word*>(drawn), size * (sizeof(Bits) / sizeof(Word)));  // `store` may alias any type
      for (Index i = 0; i < size; ++i) {
        auto bits = drawn[i];
        if constexpr (sizeof(Bits) == 8) bits = bits << 32 | bits >> 32;
        output[start + i] = convert(static_cast<Bits>(bits & mask));
      }
    }
  }

 private:
  static constexpr Index kWords = 624, kShift = 397, kStep = kLanes<Word>;

  static INLINE Words tempered(Words word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680;
    word ^= (word << 15) & 0xefc60000;
    return word ^ (word >> 18);
  }

  INLINE void twist(Index place, Index far) {
    const Words next = load(state_ + place + 1), joined = (load(state_ + place) & 0x80000000) | (next & 0x7fffffff);
    store(state_ + place, load(state_ + far) ^ (joined >> 1) ^ (-(next & 1) & 0x9908b0df));
  }

  // The first new vector is repeated past the end, so that the loads which wrap around are whole vectors too.
  void refill() {
    twist(0, kShift);
    store(state_ + kWords, load(state_));
    Index place = kStep;
    for (; place + kShift < kWords; place += kStep) twist(place, place + kShift);
    for (; place < kWords; place += kStep) twist(place, place + kShift - kWords);
    spent_ = 0;
  }

  alignas(64) Word state_[kWords + kStep];
  Word* home_;
  Index spent_;
};

// The step between the numbers in [0, 1) that are drawn.
template <class T>
constexpr T kSpacing = std::numeric_limits<T>::epsilon() / 2;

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

const Register entries[] = {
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
