// The functions that a scalar expression may call, on vectors. NaN and infinities behave as in libm.
// The float32 approximations are minimax fits, and the tests hold each to its stated bound.
#pragma once

#include <cmath>

#include "vector.h"

namespace rushlight::math {

using Floats = Vector<float>;
using Doubles = Vector<double>;

// Coefficients run from the constant term up.
template <class V, class... Rest>
INLINE V polynomial(V x, Lane<V> first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return polynomial(x, rest...) * x + first;
  }
}

template <class V>
INLINE V copysign(V magnitude, V sign) {
  const auto sign_bit = bits_as<Mask<V>>(splat<Lane<V>>(-0.0));
  return bits_as<V>((bits_as<Mask<V>>(magnitude) & ~sign_bit) | (bits_as<Mask<V>>(sign) & sign_bit));
}

template <class V>
INLINE V fabs(V x) {
  if constexpr (std::is_integral_v<Lane<V>>) {
    return x < 0 ? -x : x;
  } else {
    return copysign(x, V{});
  }
}

// NaN stays NaN.
template <class V>
INLINE V limit(V x, Lane<V> low, Lane<V> high) {
  x = splat(low) > x ? splat(low) : x;
  return splat(high) < x ? splat(high) : x;
}

template <class V>
INLINE V sqrt(V x) {
  Lane<V> lanes[kLanes<Lane<V>>];  // a loop over an array, which compilers turn into one instruction
  store(lanes, x);
#pragma GCC unroll 1
  for (auto& lane : lanes) lane = std::sqrt(lane);
  return load(lanes);
}

// Splits x into n ln 2 + r and returns exp(r). Adding a huge number rounds, and leaves n in the low bits.
INLINE Floats exp_reduced(Floats x, Mask<Floats>& n) {
  const Floats rounder = splat(0x1.8p23f), shifted = x * 1.44269504f + rounder, whole = shifted - rounder;
  const Floats r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  n = bits_as<Mask<Floats>>(shifted) - bits_as<Mask<Floats>>(rounder);
  return polynomial(r, 0.500000009f, 0.166665194f, 0.0416662084f, 0.00836884087f, 0.00139503691f) * (r * r) + r + 1;
}

INLINE Doubles exp_reduced(Doubles x, Mask<Doubles>& n) {
  const Doubles rounder = splat(0x1.8p52), shifted = x * 1.4426950408889634 + rounder, whole = shifted - rounder;
  const Doubles r = x - whole * 0x1.62e42feep-1 - whole * 0x1.a39ef35793c76p-33;
  n = bits_as<Mask<Doubles>>(shifted) - bits_as<Mask<Doubles>>(rounder);
  const Doubles taylor = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
                                    1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  return taylor * (r * r) + r + 1;
}

template <class V>
INLINE V power_of_two(Mask<V> n) {
  using Limits = std::numeric_limits<Lane<V>>;
  return bits_as<V>((n + (Limits::max_exponent - 1)) << (Limits::digits - 1));
}

// Within 2 ulp. Scaling in two halves reaches both the subnormals and infinity.
template <class V>
INLINE V exp(V x) {
  constexpr Lane<V> bound = sizeof(Lane<V>) == 4 ? 110 : 760;
  Mask<V> n;
  const V reduced = exp_reduced(limit(x, -bound, bound), n);
  return reduced * power_of_two<V>(n >> 1) * power_of_two<V>(n - (n >> 1));
}

// exp for x <= 0, as softmax has it. Results too small for a normal number are zero.
template <class V>
INLINE V exp_nonpositive(V x) {
  constexpr Lane<V> lowest = sizeof(Lane<V>) == 4 ? -87.3 : -708.3;
  Mask<V> n;
  const V reduced = exp_reduced(x, n);
  return x < lowest ? V{} : reduced * power_of_two<V>(n);
}

// Within 2 ulp.
INLINE Floats log(Floats x) {
  const auto is_subnormal = x < std::numeric_limits<float>::min();
  const auto bits = bits_as<Mask<Floats>>(is_subnormal ? x * 0x1p23f : x);
  const auto exponent = (bits - bits_as<std::int32_t>(0.70710678f)) >> 23;
  const Floats f = bits_as<Floats>(bits - (exponent << 23)) - 1, s = f / (f + 2), z = s * s;
  const Floats n = __builtin_convertvector(exponent - (is_subnormal & 23), Floats);
  const Floats correction = s * (f - z * polynomial(z, 0.666667753f, 0.399776383f, 0.298696286f));
  const Floats result = n * 0.693359375f + (f - (correction + n * 2.12194440e-4f));
  const Floats special = x == 0 ? splat(-kInfinity<float>) : x > 0 ? x : splat(NAN);
  return (x > 0) & (x < kInfinity<float>) ? result : special;
}

// Within 2 ulp.
INLINE Floats tanh(Floats x) {
  const Floats size = fabs(x), z = x * x;
  const Floats near =
      size + size * z * polynomial(z, -0.333332851f, 0.133315152f, -0.0537451464f, 0.0206552237f, -0.00572163527f);
  const Floats decay = exp_nonpositive(-2 * size);
  return copysign(size < 0.625f ? near : 1 - 2 * decay / (1 + decay), x);
}

// Within 8 ulp.
INLINE Floats erf(Floats x) {
  const Floats z = x * x;
  const Floats above =
      polynomial(z, 1.12837915f, 0.190406853f, 0.05274879f, 0.0037656375f, 0.000284883768f, 2.05009155e-06f);
  const Floats below = polynomial(z, 1.0f, 0.502076421f, 0.114109285f, 0.0149692579f, 0.00116254157f, 3.80918153e-05f);
  return z > 15.36f ? copysign(splat(1.0f), x) : limit(x * above / below, -1, 1);
}

// The rest go to libm, one lane at a time.
#define FROM_LIBM(name)                                                              \
  template <class V, class... More>                                                  \
  INLINE V name(V x, More... more) {                                                 \
    return map_lanes([](auto... lanes) { return std::name(lanes...); }, x, more...); \
  }
// clang-format off
FROM_LIBM(log) FROM_LIBM(log2) FROM_LIBM(log10) FROM_LIBM(log1p) FROM_LIBM(exp2) FROM_LIBM(expm1) FROM_LIBM(pow)
FROM_LIBM(sin) FROM_LIBM(cos) FROM_LIBM(tan) FROM_LIBM(asin) FROM_LIBM(acos) FROM_LIBM(atan) FROM_LIBM(atan2)
FROM_LIBM(sinh) FROM_LIBM(cosh) FROM_LIBM(tanh) FROM_LIBM(asinh) FROM_LIBM(acosh) FROM_LIBM(atanh)
FROM_LIBM(floor) FROM_LIBM(ceil) FROM_LIBM(trunc) FROM_LIBM(rint) FROM_LIBM(fmod) FROM_LIBM(nextafter)
FROM_LIBM(erf) FROM_LIBM(erfc) FROM_LIBM(hypot)
// clang-format on
#undef FROM_LIBM

}  // namespace rushlight::math
