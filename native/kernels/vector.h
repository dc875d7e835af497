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

// The first few 32-bit words of a vector. Short rows are all tail, so a mask here saves a call of memcpy for each.
#if defined(__AVX512F__)
template <class V>
INLINE V load_words(const void* source, int words, V padding) {
  return bits_as<V>(_mm512_mask_loadu_epi32(bits_as<__m512i>(padding), (1u << words) - 1, source));
}

template <class V>
INLINE void store_words(void* destination, int words, V value) {
  _mm512_mask_storeu_epi32(destination, (1u << words) - 1, bits_as<__m512i>(value));
}
#elif defined(__AVX2__)
INLINE __m256i first_words(int words) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

template <class V>
INLINE V load_words(const void* source, int words, V padding) {
  const __m256i mask = first_words(words);
  return bits_as<V>(_mm256_maskload_epi32(static_cast<const int*>(source), mask) | (bits_as<__m256i>(padding) & ~mask));
}

template <class V>
INLINE void store_words(void* destination, int words, V value) {
  _mm256_maskstore_epi32(static_cast<int*>(destination), first_words(words), bits_as<__m256i>(value));
}
#else
template <class V>
INLINE V load_words(const void* source, int words, V padding) {
  std::memcpy(&padding, source, 4 * words);
  return padding;
}

template <class V>
INLINE void store_words(void* destination, int words, V value) {
  std::memcpy(destination, &value, 4 * words);
}
#endif

// Lanes past `count` hold `padding`. Memory past `count` is not touched, here or by `store`.
template <class T>
INLINE Vector<T> load(const T* source, Index count = kLanes<T>, T padding = 0) {
  static_assert(sizeof(T) % 4 == 0);
  if (count != kLanes<T>) return load_words(source, count * (sizeof(T) / 4), splat(padding));
  Vector<T> result;
  std::memcpy(&result, source, sizeof result);
  return result;
}

template <class T>
INLINE void store(T* destination, Vector<T> value, Index count = kLanes<T>) {
  static_assert(sizeof(T) % 4 == 0);
  if (count != kLanes<T>) return store_words(destination, count * (sizeof(T) / 4), value);
  std::memcpy(destination, &value, sizeof value);
}

// As many floats as a vector holds doubles.
typedef float HalfFloats __attribute__((vector_size(RUSHLIGHT_VECTOR_BYTES / 2)));

template <class T>
INLINE Vector<double> load_widened(const T* source, Index count = kLanes<double>) {
  if constexpr (std::is_same_v<T, double>) {
    return load(source, count);
  } else {
    HalfFloats narrow;
    if (count == kLanes<double>) {
      std::memcpy(&narrow, source, sizeof narrow);
    } else {
      const Vector<float> padded = load(source, count);
      std::memcpy(&narrow, &padded, sizeof narrow);
    }
#if defined(__AVX512F__)  // GCC would convert in two halves
    return _mm512_maskz_cvtps_pd(0xff, narrow);
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(narrow);
#else
    return __builtin_convertvector(narrow, Vector<double>);
#endif
  }
}

INLINE void store_narrowed(float* destination, Vector<double> value) {
  const HalfFloats narrow = __builtin_convertvector(value, HalfFloats);
  std::memcpy(destination, &narrow, sizeof narrow);
}

// Calls body(start, lanes) across [0, count). For whole vectors `lanes` is a compile-time constant.
template <class T, class Body>
INLINE void for_each_vector(Index count, Body body) {
  Index start = 0;
  for (; start + kLanes<T> <= count; start += kLanes<T>) body(start, std::integral_constant<Index, kLanes<T>>{});
  if (start < count) body(start, count - start);
}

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

// Writes the transpose of a square of kLanes rows. Each perfect shuffle moves one bit of the index.
// A source of a smaller `height` is filled out with its last row, and one of a smaller `width` with zeros.
template <class T>
INLINE void transpose_square(const T* source, Index source_stride, T* destination, Index destination_stride,
                             Index height = kLanes<T>, Index width = kLanes<T>) {
  constexpr Index n = kLanes<T>;
  Vector<T> rows[n], next[n];
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) rows[i] = load(source + std::min(i, height - 1) * source_stride, width);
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
