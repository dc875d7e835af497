// An accumulator machine for runs of plain arithmetic. Several vectors stay in registers from one link to the next, so
// a link costs one load where an operator's loop costs two and a store. Each link rounds as its own operator would.
#pragma once

#include <array>

#include "vector_math.h"

namespace rushlight {

constexpr int kMostLinks = 64;

// In the order of `LINKS` in Python. With kOfNumber added, the operand is one number.
enum Opcode : int {
  kLoad,
  kAdd,
  kSubtract,
  kSubtractFrom,
  kMultiply,
  kDivide,
  kDivideInto,
  kNegate,
  kSquare,
  kRoot,
  kStore
};
constexpr int kOfNumber = kStore + 1, kEnd = kOfNumber + kNegate;

template <class T>
struct Link {
  int opcode;
  T number;
  T* data;
};

template <int opcode, class T>
INLINE Vector<T> linked(Vector<T> held, T number, T* data, Index lanes) {
  constexpr int operation = opcode % kOfNumber;
  if constexpr (operation == kNegate) return -held;
  if constexpr (operation == kSquare) return held * held;
  if constexpr (operation == kRoot) return math::sqrt(held);
  if constexpr (operation == kStore) return lanes ? store(data, held, lanes) : void(), held;
  const Vector<T> other = opcode >= kOfNumber ? splat(number) : load(data, lanes);
  if constexpr (operation == kAdd) return held + other;
  if constexpr (operation == kSubtract) return held - other;
  if constexpr (operation == kSubtractFrom) return other - held;
  if constexpr (operation == kMultiply) return held * other;
  if constexpr (operation == kDivide) return held / other;
  if constexpr (operation == kDivideInto) return other / held;
  return other;
}

// Takes the elements from `start`: as many vectors as there are `I`, but no more than `rest` unless `is_whole`.
// Each link jumps to the next with the vectors as its arguments. One switch for all would be predicted less well.
template <class T, bool is_whole, std::size_t... I>
struct Chain {
  template <std::size_t>
  using Held = Vector<T>;
  using Handler = void (*)(const Link<T>*, Index start, Index rest, Held<I>...);

  template <int opcode>
  static void handle(const Link<T>* link, Index start, Index rest, Held<I>... held) {
    if constexpr (opcode != kEnd) {
      T* const data = link->data + start;
      const T number = link->number;
      ((held = linked<opcode>(held, number, data + I * kLanes<T>,
                              is_whole ? kLanes<T> : std::clamp<Index>(rest - I * kLanes<T>, 0, kLanes<T>))),
       ...);
      return kHandlers[link[1].opcode](link + 1, start, rest, held...);
    }
  }

  template <int... opcodes>
  static constexpr std::array<Handler, kEnd + 1> handlers(std::integer_sequence<int, opcodes...>) {
    return {handle<opcodes>...};
  }
  static constexpr std::array<Handler, kEnd + 1> kHandlers = handlers(std::make_integer_sequence<int, kEnd + 1>{});

  static INLINE void run(const Link<T>* links, Index start, Index rest) {
    kHandlers[links->opcode](links, start, rest, Held<I>{}...);
  }
};

// The last link is kEnd. Eight vectors are as many as the calling conventions pass in registers.
template <class T>
INLINE void run_chain(const Link<T>* links, Index count) {
  Index start = 0;
  for (; start + 8 * kLanes<T> <= count; start += 8 * kLanes<T>)
    Chain<T, true, 0, 1, 2, 3, 4, 5, 6, 7>::run(links, start, 0);
  if (start + 4 * kLanes<T> <= count)
    Chain<T, true, 0, 1, 2, 3>::run(links, std::exchange(start, start + 4 * kLanes<T>), 0);
  if (count - start > kLanes<T>) return Chain<T, false, 0, 1, 2, 3>::run(links, start, count - start);
  if (start < count) Chain<T, false, 0>::run(links, start, count - start);
}

}  // namespace rushlight
