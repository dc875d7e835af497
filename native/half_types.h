// The two half-precision types. They only store numbers: every calculation on them is done in float.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#define INLINE inline __attribute__((always_inline))

namespace rushlight {

template <class To, class From>
INLINE To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  std::memcpy(&result, &value, sizeof result);
  return result;
}

struct BFloat16 {
  std::uint16_t bits;

  static BFloat16 from(float value) {
    const auto wide = bits_as<std::uint32_t>(value);
    return {static_cast<std::uint16_t>(value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  }
  operator float() const { return value(); }
  float value() const { return bits_as<float>(std::uint32_t{bits} << 16); }
};

struct Float16 {
  std::uint16_t bits;

  static Float16 from(float value) {
    const auto wide = bits_as<std::uint32_t>(value), size = wide & 0x7fffffff;
    // Adding 0.5 shifts a subnormal's digits to the bottom of the mantissa, rounding to even.
    const std::uint32_t subnormal = bits_as<std::uint32_t>(std::fabs(value) + 0.5f) - bits_as<std::uint32_t>(0.5f);
    const std::uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const std::uint32_t huge = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    const std::uint32_t magnitude = size >= 143u << 23 ? huge : size < 113u << 23 ? subnormal : normal;
    return {static_cast<std::uint16_t>((wide >> 16 & 0x8000) | magnitude)};
  }
  operator float() const { return value(); }
  float value() const {
    const std::uint32_t size = bits & 0x7fffu, shifted = size << 13;
    const float finite = size < 0x400 ? static_cast<float>(size) * 0x1p-24f : bits_as<float>(shifted + (112u << 23));
    const std::uint32_t magnitude = size >= 0x7c00 ? shifted | 0x7f800000 : bits_as<std::uint32_t>(finite);
    return bits_as<float>((bits & 0x8000u) << 16 | magnitude);
  }
};

}  // namespace rushlight
