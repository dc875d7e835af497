// One vector type for every instruction set: the compiler's own, at the width that the build gives.
// Arithmetic, comparisons and `?:` work lane by lane, so a kernel is written once.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "abi.h"
#include "half_types.h"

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

template <class T>
INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};  // adding would turn -0.0 into 0.0
}

// Calls body(start, lanes) across [0, count). For whole vectors `lanes` is a compile-time constant.
template <class T, class Body>
INLINE void for_each_vector(Index count, Body body) {
  Index start = 0;
  for (; start + kLanes<T> <= count; start += kLanes<T>) body(start, std::integral_constant<Index, kLanes<T>>{});
  if (start < count) body(start, count - start);
}

#define VECTOR_LAMBDA(start, lanes) [&](Index start, auto lanes) __attribute__((always_inline))

// The lanes I of a followed by b.
template <std::size_t... I, class V>
INLINE V shuffle(V a, V b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, Mask<V>{I...});
#endif
}

template <std::size_t Half, class V, class Combine, std::size_t... I>
INLINE Lane<V> fold_halves(V vector, Combine combine, std::index_sequence<I...> lanes) {
  if constexpr (Half == 0) {
    return vector[0];
  } else {
    return fold_halves<Half / 2>(combine(vector, shuffle<(I ^ Half)...>(vector, vector)), combine, lanes);
  }
}

// `combine` takes vectors.
template <class V, class Combine>
INLINE Lane<V> fold_lanes(V vector, Combine combine) {
  return fold_halves<kLanes<Lane<V>> / 2>(vector, combine, std::make_index_sequence<kLanes<Lane<V>>>{});
}

template <class V>
INLINE Lane<V> sum_lanes(V vector) {
  return fold_lanes(vector, [](auto a, auto b) { return a + b; });
}

template <class M>
INLINE bool any_lane(M mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(bits_as<__m512i>(mask), bits_as<__m512i>(mask));
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(bits_as<__m256i>(mask));
#else
  return fold_lanes(mask, [](auto a, auto b) { return a | b; });
#endif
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
  low = shuffle<(I / 2 + I % 2 * n)...>(a, b);
  high = shuffle<(n / 2 + I / 2 + I % 2 * n)...>(a, b);
}

// Transposes a square in registers. Each perfect shuffle moves one bit of the index.
template <class V, std::size_t N>
INLINE void transpose_lanes(V (&rows)[N]) {
  V next[N];
#pragma GCC unroll 4
  for (std::size_t round = 1; round < N; round *= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < N / 2; ++i) {
      interleave(rows[i], rows[i + N / 2], next[2 * i], next[2 * i + 1], std::make_index_sequence<N>{});
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < N; ++i) rows[i] = next[i];
  }
}

}  // namespace rushlight
