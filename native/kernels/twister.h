// The 32-bit Mersenne Twister, MT19937. A kernel that draws has the state as its first operand: 624 words,
// how many of them are spent, and a spare normal number, as a flag and two halves.
#pragma once

#include <utility>

#include "elementary.h"
#include "rows.h"

namespace rushlight {

using Word = std::uint32_t;
using Words = Vector<Word>;

// The step between the numbers in [0, 1) that are drawn.
template <class T>
constexpr T kSpacing = std::numeric_limits<T>::epsilon() / 2;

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

  double uniform() {
    const std::uint64_t high = word(), bits = high << 32 | word();
    return (bits & ((std::uint64_t{1} << 53) - 1)) * kSpacing<double>;
  }

  double normal() {
    double spare;
    if (std::exchange(home_[kHasSpare], 0)) {
      std::memcpy(&spare, home_ + kSpare, sizeof spare);
      return spare;
    }
    const double angle = 2 * math::kPi * uniform(), radius = std::sqrt(-2 * std::log1p(-uniform()));
    spare = radius * std::sin(angle);
    std::memcpy(home_ + kSpare, &spare, sizeof spare);
    home_[kHasSpare] = 1;
    return radius * std::cos(angle);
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
  static constexpr Index kWords = 624, kShift = 397, kStep = kLanes<Word>, kHasSpare = kWords + 1, kSpare = kWords + 2;

  Word word() {
    if (spent_ >= kWords) refill();
    return tempered(state_[spent_++]);
  }

  template <class Bits>
  static INLINE Bits tempered(Bits word) {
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

}  // namespace rushlight
