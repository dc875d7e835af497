// Vectors from memory and back. Half precision is widened by the load and rounded by the store, so a loop that is
// written over these serves every floating type.
#pragma once

#include "half.h"

namespace rushlight {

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

INLINE Shorts load_shorts(const void* source, Index count) {
  Shorts bits{};
#if defined(__AVX512F__)
  if (count != kLanes<float>) return bits_as<Shorts>(_mm256_maskz_loadu_epi16((1u << count) - 1, source));
#elif defined(__AVX2__)  // A short copy into `bits` would pass through memory, and stall the load that follows.
  if (count == kLanes<double>) return bits_as<Shorts>(_mm_loadl_epi64(static_cast<const __m128i*>(source)));
#endif
  std::memcpy(&bits, source, 2 * count);
  return bits;
}

INLINE void store_shorts(void* destination, Index count, Shorts bits) {
#if defined(__AVX512F__)
  if (count != kLanes<float>) return _mm256_mask_storeu_epi16(destination, (1u << count) - 1, bits_as<__m256i>(bits));
#endif
  std::memcpy(destination, &bits, 2 * count);
}

// Lanes past `count` hold `padding`. Memory past `count` is not touched, here or by `store`.
template <class S>
INLINE Vector<Wide<S>> load(const S* source, Index count = kLanes<Wide<S>>, Wide<S> padding = 0) {
  if constexpr (sizeof(S) == 2) {
    return keep_first(widen<S>(load_shorts(source, count)), count, padding);
  } else {
    static_assert(sizeof(S) % 4 == 0);
    if (count != kLanes<S>) return load_words(source, count * (sizeof(S) / 4), splat(padding));
    Vector<S> result;
    std::memcpy(&result, source, sizeof result);
    return result;
  }
}

template <class S>
INLINE void store(S* destination, Vector<Wide<S>> value, Index count = kLanes<Wide<S>>) {
  if constexpr (sizeof(S) == 2) {
    store_shorts(destination, count, narrow<S>(value));
  } else {
    static_assert(sizeof(S) % 4 == 0);
    if (count != kLanes<S>) return store_words(destination, count * (sizeof(S) / 4), value);
    std::memcpy(destination, &value, sizeof value);
  }
}

// As many floats as a vector holds doubles.
typedef float HalfFloats __attribute__((vector_size(RUSHLIGHT_VECTOR_BYTES / 2)));

template <class S>
INLINE Vector<double> load_widened(const S* source, Index count = kLanes<double>) {
  if constexpr (std::is_same_v<S, double>) {
    return load(source, count);
  } else {
    HalfFloats floats;
    if (count == kLanes<double> && !kIsHalf<S>) {
      std::memcpy(&floats, source, sizeof floats);
    } else {
      const Vector<float> padded = load(source, count);
      std::memcpy(&floats, &padded, sizeof floats);
    }
#if defined(__AVX512F__)  // GCC would convert in two halves
    return _mm512_maskz_cvtps_pd(0xff, floats);
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(floats);
#else
    return __builtin_convertvector(floats, Vector<double>);
#endif
  }
}

INLINE void store_narrowed(float* destination, Vector<double> value) {
  const HalfFloats floats = __builtin_convertvector(value, HalfFloats);
  std::memcpy(destination, &floats, sizeof floats);
}

// Writes the transpose of a square of kLanes rows.
// A source of a smaller `height` is filled out with its last row, and one of a smaller `width` with zeros.
template <class From, class To>
INLINE void transpose_square(const From* source, Index source_stride, To* destination, Index destination_stride,
                             Index height = kLanes<Wide<From>>, Index width = kLanes<Wide<From>>) {
  constexpr Index n = kLanes<Wide<From>>;
  Vector<Wide<From>> rows[n];
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) rows[i] = load(source + std::min(i, height - 1) * source_stride, width);
  transpose_lanes(rows);
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) store(destination + i * destination_stride, rows[i]);
}

}  // namespace rushlight
