// Vectors of floats from half precision, and back.
#pragma once

#include "vector.h"

namespace rushlight {

template <class S>
constexpr bool kIsHalf = std::is_same_v<S, BFloat16> || std::is_same_v<S, Float16>;

// The type of the lanes that hold elements stored as S. A plain uint16 is for copies that must keep every bit.
template <class S>
using Wide =
    std::conditional_t<kIsHalf<S>, float, std::conditional_t<std::is_same_v<S, std::uint16_t>, std::uint32_t, S>>;

template <class S>
INLINE S narrowed(Wide<S> value) {
  if constexpr (kIsHalf<S>) {
    return S::from(value);
  } else {
    return value;
  }
}

// As many 16-bit elements as a vector holds floats.
typedef std::uint16_t Shorts __attribute__((vector_size(RUSHLIGHT_VECTOR_BYTES / 2)));
using Words = Vector<std::uint32_t>;

// GCC would convert between the two widths in halves. The words that are truncated fit 16 bits.
#if defined(__AVX512F__)
INLINE Words zero_extend(Shorts bits) {
  return bits_as<Words>(_mm512_maskz_cvtepu16_epi32(0xffff, bits_as<__m256i>(bits)));
}
INLINE Shorts truncate(Words words) {
  return bits_as<Shorts>(_mm512_maskz_cvtepi32_epi16(0xffff, bits_as<__m512i>(words)));
}
INLINE Vector<float> from_float16(Shorts bits) { return _mm512_maskz_cvtph_ps(0xffff, bits_as<__m256i>(bits)); }
INLINE Shorts to_float16(Vector<float> values) {
  return bits_as<Shorts>(_mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__AVX2__)
INLINE Words zero_extend(Shorts bits) { return bits_as<Words>(_mm256_cvtepu16_epi32(bits_as<__m128i>(bits))); }
INLINE Shorts truncate(Words words) {
  const auto whole = bits_as<__m256i>(words);
  return bits_as<Shorts>(_mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}
INLINE Vector<float> from_float16(Shorts bits) { return _mm256_cvtph_ps(bits_as<__m128i>(bits)); }
INLINE Shorts to_float16(Vector<float> values) {
  return bits_as<Shorts>(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
#else
INLINE Words zero_extend(Shorts bits) { return __builtin_convertvector(bits, Words); }
INLINE Shorts truncate(Words words) { return __builtin_convertvector(words, Shorts); }
INLINE Vector<float> from_float16(Shorts bits) {
  Vector<float> values{};
  for (Index lane = 0; lane < kLanes<float>; ++lane) values[lane] = Float16{bits[lane]};
  return values;
}
INLINE Shorts to_float16(Vector<float> values) {
  Shorts bits{};
  for (Index lane = 0; lane < kLanes<float>; ++lane) bits[lane] = Float16::from(values[lane]).bits;
  return bits;
}
#endif

template <class S>
INLINE Vector<Wide<S>> widen(Shorts bits) {
  if constexpr (std::is_same_v<S, Float16>) {
    return from_float16(bits);
  } else if constexpr (std::is_same_v<S, BFloat16>) {
    return bits_as<Vector<float>>(zero_extend(bits) << 16);
  } else {
    return zero_extend(bits);
  }
}

template <class S>
INLINE Shorts narrow(Vector<Wide<S>> values) {
  if constexpr (std::is_same_v<S, Float16>) {
    return to_float16(values);
  } else if constexpr (std::is_same_v<S, BFloat16>) {
    // The processor's own instruction would flush subnormal numbers to zero.
    const Words wide = bits_as<Words>(values);
    return truncate(values != values ? splat<std::uint32_t>(0x7fc0) : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  } else {
    return truncate(values);
  }
}

}  // namespace rushlight
