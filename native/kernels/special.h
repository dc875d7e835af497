// Special functions that a scalar expression may call. `_operators/pointwise/special.py` has the same formulas.
#pragma once

#include "elementary.h"

namespace rushlight::math {

// Floats are within 3 ulp. For doubles, one step of Halley's method gives the remaining digits.
template <class V>
INLINE V erfinv(V signed_x) {
  const V x = fabs(signed_x), w = -log((1 - x) * (1 + x));
  V y = polynomial(w - 3, 1.62354201, 0.241630413, -0.00573817228, -0.000836200889, 0.000195107589, -1.27061457e-05,
                   -1.76933116e-06, 4.48224677e-07, -1.9188178e-08, -5.49539842e-09, 6.64436001e-10, 2.35752598e-12);
  if (any_lane(w >= 6.25f)) {
    const V tail = polynomial(sqrt(w) - 4, 3.83978384, 1.00949344, 0.00125872359, -0.000870348109, 0.000326283824,
                              -0.000115755183, 4.63069613e-05, -3.2508722e-05, 2.60308348e-05, -1.08713631e-05,
                              5.95256397e-07, 8.85322899e-07, -1.87748988e-07);
    y = w >= 6.25f ? tail : y;
  }
  y *= x;
  if constexpr (sizeof(Lane<V>) == 8) {
    const V excess = y < 1 ? (erf_near_zero(y) - x) * exp(y * y) : (1 - x) * exp(y * y) - scaled_erfc(y);
    const V step = excess * 0.886226925452758;
    y -= step / (1 + y * step);
  }
  return copysign(x == 1 ? splat(kInfinity<Lane<V>>) : y, signed_x);
}

// The recurrence moves the argument `Shift` to the right, where the asymptotic series is exact enough.
template <int Shift>
INLINE Doubles shifted_digamma(Doubles x) {
  const Doubles positive = x < 0 ? 1 - x : x, z = positive + Shift, r = 1 / z, square = r * r;
  Doubles result =
      log(z) - r / 2 -
      square * polynomial(square, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12);
  for (int step = Shift - 1; step >= 0; --step) result -= 1 / (positive + static_cast<double>(step));
  if (any_lane(x < 0)) {
    const Doubles offset = x - rint(x);
    const auto is_near_pole = fabs(offset) < 0.25;
    const Doubles tangent = tan(kPi * (is_near_pole ? offset : copysign(splat(0.5), offset) - offset));
    result = x >= 0 ? result : offset == 0 ? splat<double>(NAN) : result - kPi * (is_near_pole ? 1 / tangent : tangent);
  }
  return x == 0 ? -1 / x : result;
}

INLINE Doubles digamma(Doubles x) { return shifted_digamma<12>(x); }
INLINE Floats digamma(Floats x) { return in_double(shifted_digamma<6>, x); }

INLINE Doubles ndtr(Doubles x) { return erfc(x * -0.7071067811865476) / 2; }
INLINE Floats ndtr(Floats x) {
  return in_double([](Doubles wide) { return rough_erfc(wide * -0.7071067811865476) / 2; }, x);
}

// The modified Bessel function of order 0 or 1, perhaps times exp(-|x|). Near zero it is the power series, whose terms
// are all positive, and further out the asymptotic one. It is within 16 ulp.
template <int Order, bool is_scaled, class V>
INLINE V modified_bessel(V signed_x) {
  using T = Lane<V>;
  constexpr bool is_double = sizeof(T) == 8;
  const V x = fabs(signed_x);
  const auto is_near = x <= T{is_double ? 25 : 10};
  V near = splat<T>(1), far = near;
  if (any_lane(is_near)) {
    const V quarter = x * x / 4;
#pragma GCC unroll 42
    for (int k = is_double ? 42 : 18; k > 0; --k) near = 1 + near * (quarter * (T{1} / (k * (k + Order))));
    near *= Order ? x / 2 : splat<T>(1);
    if constexpr (is_scaled) near *= exp(-x);
  }
  if (any_lane(~is_near)) {
    const V eighth = T{0.125} / x;
#pragma GCC unroll 20
    for (int k = is_double ? 20 : 12; k > 0; --k)
      far = 1 + far * (eighth * (static_cast<T>((2 * k - 1) * (2 * k - 1) - 4 * Order) / k));
    far *= static_cast<T>(0.3989422804014327) / sqrt(x);
    if constexpr (!is_scaled) far = far * exp(x / 2) * exp(x / 2);
  }
  return Order ? copysign(is_near ? near : far, signed_x) : is_near ? near : far;
}

template <class V>
INLINE V i0(V x) {
  return modified_bessel<0, false>(x);
}

template <class V>
INLINE V i1(V x) {
  return modified_bessel<1, false>(x);
}

template <class V>
INLINE V i0e(V x) {
  return modified_bessel<0, true>(x);
}

template <class V>
INLINE V i1e(V x) {
  return modified_bessel<1, true>(x);
}

// The polynomial of degree n, from that of degree 1 and from next(k, that of degree k, that of degree k - 1).
// One that has overflowed stays infinite.
template <class Next>
INLINE Doubles by_recurrence(Doubles n, Doubles first, Next next) {
  const Doubles degree = fabs(n) < kInfinity<double> ? trunc(n) : splat(-1.0);
  Doubles before = splat(1.0), current = first, result = degree == 0 ? before : Doubles{};
  for (double k = 1; any_lane(degree >= k); ++k) {
    result = degree == k ? current : result;
    before = std::exchange(current, next(k, current, fabs(current) < kInfinity<double> ? before : Doubles{}));
  }
  return result;
}

// The four kinds differ only in their polynomials of degree 1.
INLINE Doubles chebyshev(Doubles x, Doubles n, Doubles slope, Doubles intercept) {
  return by_recurrence(n, slope * x + intercept, [=](double, Doubles p, Doubles before) { return 2 * x * p - before; });
}

INLINE Doubles shifted_chebyshev(Doubles x, Doubles n, Doubles slope, Doubles intercept) {
  return chebyshev(2 * x - 1, n, slope, intercept);
}

// The physicists' has a scale of 2, and the probabilists' of 1.
INLINE Doubles hermite(Doubles x, Doubles n, Doubles scale) {
  return by_recurrence(n, scale * x, [=](double k, Doubles p, Doubles before) { return scale * (x * p - k * before); });
}

INLINE Doubles laguerre(Doubles x, Doubles n) {
  return by_recurrence(
      n, 1 - x, [=](double k, Doubles p, Doubles before) { return ((2 * k + 1 - x) * p - k * before) / (k + 1); });
}

INLINE Doubles legendre(Doubles x, Doubles n) {
  return by_recurrence(
      n, x, [=](double k, Doubles p, Doubles before) { return ((2 * k + 1) * x * p - k * before) / (k + 1); });
}

#define IN_DOUBLE(name)                                                       \
  template <class... More>                                                    \
  INLINE Floats name(Floats x, More... more) {                                \
    return in_double([](auto... wide) { return name(wide...); }, x, more...); \
  }
IN_DOUBLE(chebyshev);
IN_DOUBLE(shifted_chebyshev);
IN_DOUBLE(hermite);
IN_DOUBLE(laguerre);
IN_DOUBLE(legendre);
#undef IN_DOUBLE

// A count that is negative, or the width or more, shifts every bit out.
template <bool is_left, class V>
INLINE V shifted(V x, V counts) {
  using T = Lane<V>;
  constexpr T width = 8 * sizeof(T);
  const auto is_within = (counts & static_cast<T>(-width)) == 0;
  V result = x;
  if constexpr (sizeof(T) >= 4) {
    result = is_left ? x << (counts & (width - 1)) : x >> (counts & (width - 1));
  } else {  // Few processors can shift narrow lanes each by its own count.
#pragma GCC unroll 4
    for (T bit = 1; bit < width; bit *= 2)
      result = (counts & bit) != 0 ? (is_left ? result << bit : result >> bit) : result;
  }
  return is_within ? result : is_left || std::is_unsigned_v<T> ? V{} : x >> (width - 1);
}

template <class V>
INLINE V shift_left(V x, V counts) {
  using Unsigned = Vector<std::make_unsigned_t<Lane<V>>>;
  return bits_as<V>(shifted<true>(bits_as<Unsigned>(x), bits_as<Unsigned>(counts)));
}

template <class V>
INLINE V shift_right(V x, V counts) {
  return shifted<false>(x, counts);
}

}  // namespace rushlight::math
