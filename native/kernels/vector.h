// One vector type for every instruction set: the compiler's own, at the width that the build gives.
// Arithmetic, comparisons and `?:` work lane by lane, so a kernel is written once.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "abi.h"

#define INLINE inline __attribute__((always_inline))

namespace rushlight {

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(RUSHLIGHT_VECTOR_BYTES)));
};

template <class T>
using Vector = typename VectorOf<T>::type;

template <class V>
using Lane = std::decay_t<decltype(std::declval<V>()[0])>;

// The integer vector that a comparison of two V gives: all ones where it holds.
template <class V>
using Mask = decltype(V{} < V{});

template <class T>
constexpr Index kLanes = RUSHLIGHT_VECTOR_BYTES / sizeof(T);

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class To, class From>
INLINE To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

template <class T>
INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};  // adding would turn -0.0 into 0.0
}

// Lanes past `count` hold `padding`. Memory past `count` is not touched, here or by `store`.
template <class T>
INLINE Vector<T> load(const T* source, Index count = kLanes<T>, T padding = 0) {
  Vector<T> result = splat(padding);
  std::memcpy(&result, source, count * sizeof(T));
  return result;
}

template <class T>
INLINE void store(T* destination, Vector<T> value, Index count = kLanes<T>) {
  std::memcpy(destination, &value, count * sizeof(T));
}

// Calls body(start, lanes) across [0, count). For whole vectors `lanes` is a compile-time constant.
template <class T, class Body>
INLINE void for_each_vector(Index count, Body body) {
  Index start = 0;
  for (; start + kLanes<T> <= count; start += kLanes<T>) body(start, std::integral_constant<Index, kLanes<T>>{});
  if (start < count) body(start, count - start);
}

template <class V, class Combine>
INLINE Lane<V> fold_lanes(V vector, Combine combine) {
  Lane<V> lanes[kLanes<Lane<V>>];
  store(lanes, vector);
#pragma GCC unroll 4
  for (Index half = kLanes<Lane<V>> / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (Index lane = 0; lane < half; ++lane) lanes[lane] = combine(lanes[lane], lanes[lane + half]);
  }
  return lanes[0];
}

template <class V>
INLINE Lane<V> sum_lanes(V vector) {
  return fold_lanes(vector, [](auto a, auto b) { return a + b; });
}

template <class V, class Function, class... More>
INLINE V map_lanes(Function function, V first, More... more) {
  for (Index lane = 0; lane < kLanes<Lane<V>>; ++lane) first[lane] = function(first[lane], more[lane]...);
  return first;
}

template <class T>
INLINE Vector<T> lane_indices() {
  Vector<T> indices{};
  for (Index lane = 0; lane < kLanes<T>; ++lane) indices[lane] = lane;
  return indices;
}

template <class V>
INLINE V keep_first(V vector, Index count, Lane<V> padding = 0) {
  using T = Lane<V>;
  return count == kLanes<T> ? vector : lane_indices<T>() < static_cast<T>(count) ? vector : splat(padding);
}

template <class V, std::size_t... I>
INLINE void interleave(V a, V b, V& low, V& high, std::index_sequence<I...>) {
  constexpr std::size_t n = sizeof...(I);
#if defined(__clang__)
  low = __builtin_shufflevector(a, b, (I / 2 + I % 2 * n)...);
  high = __builtin_shufflevector(a, b, (n / 2 + I / 2 + I % 2 * n)...);
#else
  low = __builtin_shuffle(a, b, Mask<V>{(I / 2 + I % 2 * n)...});
  high = __builtin_shuffle(a, b, Mask<V>{(n / 2 + I / 2 + I % 2 * n)...});
#endif
}

// Writes the transpose of a square of kLanes rows. Each perfect shuffle moves one bit of the index.
template <class T>
INLINE void transpose_square(const T* source, Index source_stride, T* destination, Index destination_stride) {
  constexpr Index n = kLanes<T>;
  Vector<T> rows[n], next[n];
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) rows[i] = load(source + i * source_stride);
#pragma GCC unroll 4
  for (Index round = 1; round < n; round *= 2) {
#pragma GCC unroll 8
    for (Index i = 0; i < n / 2; ++i) {
      interleave(rows[i], rows[i + n / 2], next[2 * i], next[2 * i + 1], std::make_index_sequence<n>{});
    }
#pragma GCC unroll 16
    for (Index i = 0; i < n; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) store(destination + i * destination_stride, rows[i]);
}

}  // namespace rushlight
