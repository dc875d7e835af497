// The functions that kernels are made of, on vectors; elementary.h has the rest. NaN and infinities behave as in libm.
// The float32 approximations are minimax fits, and the tests hold each to its stated bound.
#pragma once

#include <cmath>

#include "loads.h"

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
  if constexpr (std::is_unsigned_v<Lane<V>>) {
    return x;
  } else if constexpr (std::is_integral_v<Lane<V>>) {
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

// Splits x into n ln 2 + r and returns exp(r) - 1. Adding a huge number rounds, and leaves n in the low bits.
INLINE Floats exp_reduced(Floats x, Mask<Floats>& n) {
  const Floats rounder = splat(0x1.8p23f), shifted = x * 1.44269504f + rounder, whole = shifted - rounder;
  const Floats r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  n = bits_as<Mask<Floats>>(shifted) - bits_as<Mask<Floats>>(rounder);
  return polynomial(r, 0.500000009f, 0.166665194f, 0.0416662084f, 0.00836884087f, 0.00139503691f) * (r * r) + r;
}

INLINE Doubles exp_reduced(Doubles x, Mask<Doubles>& n) {
  const Doubles rounder = splat(0x1.8p52), shifted = x * 1.4426950408889634 + rounder, whole = shifted - rounder;
  const Doubles r = x - whole * 0x1.62e42feep-1 - whole * 0x1.a39ef35793c76p-33;
  n = bits_as<Mask<Doubles>>(shifted) - bits_as<Mask<Doubles>>(rounder);
  const Doubles taylor = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880,
                                    1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  return taylor * (r * r) + r;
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
  const V reduced = exp_reduced(limit(x, -bound, bound), n) + 1;
  return reduced * power_of_two<V>(n >> 1) * power_of_two<V>(n - (n >> 1));
}

// exp for x <= 0, as softmax has it. Results too small for a normal number are zero.
template <class V>
INLINE V exp_nonpositive(V x) {
  constexpr Lane<V> lowest = sizeof(Lane<V>) == 4 ? -87.3 : -708.3;
  Mask<V> n;
  const V reduced = exp_reduced(x, n) + 1;
  return x < lowest ? V{} : reduced * power_of_two<V>(n);
}

// Within 4 ulp.
template <class V>
INLINE V expm1(V x) {
  constexpr Lane<V> bound = sizeof(Lane<V>) == 4 ? 110 : 760;
  Mask<V> n;
  const V reduced = exp_reduced(limit(x, -40, bound), n), half = power_of_two<V>(n >> 1),
          rest = power_of_two<V>(n - (n >> 1));
  const V scale = half * rest;
  return x == 0 ? x : x > 40 ? (reduced + 1) * half * rest : reduced * scale + (scale - 1);
}

// The sum of coefficient(k) * z^k for k below Terms.
template <int Terms, class V, class Coefficient>
INLINE V series(V z, Coefficient coefficient) {
  V sum = splat<Lane<V>>(coefficient(Terms - 1));
#pragma GCC unroll 32
  for (int k = Terms - 2; k >= 0; --k) sum = sum * z + static_cast<Lane<V>>(coefficient(k));
  return sum;
}

// A positive, finite x as 2^n (1 + f), where log(1 + f) = f - correction.
template <class V>
struct Logarithm {
  V n, f, correction;

  INLINE explicit Logarithm(V x) {
    using T = Lane<V>;
    constexpr int digits = std::numeric_limits<T>::digits - 1;
    const auto is_subnormal = x < std::numeric_limits<T>::min();
    const auto bits = bits_as<Mask<V>>(is_subnormal ? x * T{Index{1} << digits} : x);
    const auto exponent = (bits - bits_as<Mask<V>>(splat<T>(0.7071067811865476))) >> digits;
    const V rounder = splat(T{Index{3} << (digits - 1)});
    n = bits_as<V>(bits_as<Mask<V>>(rounder) + exponent - (is_subnormal & digits)) - rounder;
    f = bits_as<V>(bits - (exponent << digits)) - 1;
    const V s = f / (f + 2), z = s * s;
    correction = s * (f - z * series<sizeof(T) == 4 ? 4 : 10>(z, [](int k) { return 2.0 / (2 * k + 3); }));
  }

  static INLINE V or_special(V x, V result) {
    const V special = x == 0 ? splat(-kInfinity<Lane<V>>) : x > 0 ? x : splat<Lane<V>>(NAN);
    return (x > 0) & (x < kInfinity<Lane<V>>) ? result : special;
  }
};

// Within 2 ulp. The first part of ln 2 has so few digits that its product is exact.
template <class V>
INLINE V log(V x) {
  constexpr Lane<V> high = 0.693359375, low = 2.1219444005469058277e-4;
  const auto [n, f, correction] = Logarithm<V>(x);
  return Logarithm<V>::or_special(x, n * high + (f - (correction + n * low)));
}

// Within 4 ulp.
INLINE Doubles tanh(Doubles x) {
  const Doubles grown = expm1(2 * limit(fabs(x), 0, 20));
  return copysign(grown / (grown + 2), x);
}

// Within 2 ulp.
INLINE Floats tanh(Floats x) {
  const Floats size = fabs(x), z = x * x;
  const Floats near =
      size + size * z * polynomial(z, -0.333332851f, 0.133315152f, -0.0537451464f, 0.0206552237f, -0.00572163527f);
  const Floats decay = exp_nonpositive(-2 * size);
  return copysign(size < 0.625f ? near : 1 - 2 * decay / (1 + decay), x);
}

// For |x| up to 1.
INLINE Doubles erf_near_zero(Doubles x) {
  return x * polynomial(x * x, 1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
                        0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
                        1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08,
                        -7.795898827002142e-10);
}

// exp(x^2) erfc(x), for x from 1 to 6.
INLINE Doubles scaled_erfc(Doubles x) {
  return polynomial((x - 3) / (x + 3), 0.17900115118138996, -0.3262335600430372, 0.24560380171233487,
                    -0.15011593650077898, 0.07166583719747308, -0.024392499318915004, 0.004269136356961225,
                    0.0007077464666941425, -0.0005970624964924544, 4.525434558991009e-05, 6.406279226046039e-05,
                    -1.2845780030775907e-05, -8.00978093907608e-06, 2.0135111426447427e-06, 1.2755818949624478e-06,
                    3.381355142042904e-09);
}

// Within 4 ulp.
INLINE Doubles erf(Doubles x) {
  const Doubles size = limit(fabs(x), 1, 6);
  return fabs(x) > 1 ? copysign(1 - exp_nonpositive(-size * size) * scaled_erfc(size), x) : erf_near_zero(x);
}

// Within 8 ulp.
INLINE Floats erf(Floats x) {
  const Floats z = x * x;
  const Floats above =
      polynomial(z, 1.12837915f, 0.190406853f, 0.05274879f, 0.0037656375f, 0.000284883768f, 2.05009155e-06f);
  const Floats below = polynomial(z, 1.0f, 0.502076421f, 0.114109285f, 0.0149692579f, 0.00116254157f, 3.80918153e-05f);
  return z > 15.36f ? copysign(splat(1.0f), x) : limit(x * above / below, -1, 1);
}

}  // namespace rushlight::math
