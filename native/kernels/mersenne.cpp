// The 32-bit Mersenne Twister, MT19937, in loops that the compiler can vectorise.
#include "kernel.h"

namespace rushlight {
namespace {

using Word = std::uint32_t;

constexpr Index kWords = 624, kShift = 397;

Word twisted(Word word, Word next, Word far) {
  const Word joined = (word & 0x80000000) | (next & 0x7fffffff);
  return far ^ (joined >> 1) ^ (-(next & 1) & 0x9908b0df);
}

void refill(Word* state) {
  for (Index i = 0; i < kWords - kShift; ++i) state[i] = twisted(state[i], state[i + 1], state[i + kShift]);
  for (Index i = kWords - kShift; i < kWords - 1; ++i)
    state[i] = twisted(state[i], state[i + 1], state[i + kShift - kWords]);
  state[kWords - 1] = twisted(state[kWords - 1], state[0], state[kShift - 1]);
}

Word tempered(Word word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680;
  word ^= (word << 15) & 0xefc60000;
  return word ^ (word >> 18);
}

// Operands: the state, which is 624 words and then how many of them are spent; the output.
bool mersenne(const Call& call) {
  const Array<Word> state(call, 0), output(call, 1);
  Index spent = state.data[kWords];
  for (Index done = 0; done < output.shape[0];) {
    if (spent >= kWords) {
      refill(state.data);
      spent = 0;
    }
    const Index count = std::min(kWords - spent, output.shape[0] - done);
    std::transform(state.data + spent, state.data + spent + count, output.data + done,
                   [](Word word) { return tempered(word); });
    spent += count;
    done += count;
  }
  state.data[kWords] = spent;
  return true;
}

const Register entry("mersenne", mersenne);

}  // namespace
}  // namespace rushlight
