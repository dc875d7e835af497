// The functions that a scalar expression may call, beyond those of vector_math.h. Each is within 4 ulp
// unless it says otherwise, and the tests hold it to that. NaN and infinities behave as in libm.
#pragma once

#include "vector_math.h"

namespace rushlight::math {

constexpr double kPi = 3.141592653589793, kLn2 = 0.6931471805599453;

template <class V>
INLINE V constant(double value) {
  return splat(static_cast<Lane<V>>(value));
}

// A float's function, worked out in double and so rounded only once.
template <class Function, class... More>
INLINE Floats in_double(Function function, More... operands) {
  float results[kLanes<float>];
  const auto half = [](Floats whole, Index start) {
    float lanes[kLanes<float>];
    store(lanes, whole);
    return load_widened(lanes + start);
  };
  for (const Index start : {Index{0}, kLanes<double>})
    store_narrowed(results + start, function(half(operands, start)...));
  return load(results);
}

// These four are exact. Adding a huge number rounds to even, and anything larger is whole already.
template <class V>
INLINE V rint(V x) {
  constexpr Lane<V> huge = Index{1} << (std::numeric_limits<Lane<V>>::digits - 1);
  return fabs(x) < huge ? copysign(fabs(x) + huge - huge, x) : x;
}

template <class V>
INLINE V floor(V x) {
  const V nearest = rint(x);
  return nearest > x ? nearest - 1 : nearest;
}

template <class V>
INLINE V ceil(V x) {
  return -floor(-x);
}

template <class V>
INLINE V trunc(V x) {
  return copysign(floor(fabs(x)), x);
}

// Exact at whole numbers, as `log2` is at their powers.
template <class V>
INLINE V exp2(V x) {
  constexpr Lane<V> bound = sizeof(Lane<V>) == 4 ? 160 : 1100,
                    rounder = Index{3} << (std::numeric_limits<Lane<V>>::digits - 2);
  const V kept = limit(x, -bound, bound), shifted = kept + rounder;
  const Mask<V> n = bits_as<Mask<V>>(shifted) - bits_as<Mask<V>>(splat(rounder));
  return exp((kept - (shifted - rounder)) * constant<V>(kLn2)) * power_of_two<V>(n >> 1) *
         power_of_two<V>(n - (n >> 1));
}

template <class V>
INLINE V log2(V x) {
  const auto [n, f, correction] = Logarithm<V>(x);
  return Logarithm<V>::or_special(x, n + (f - correction) * constant<V>(1 / kLn2));
}

// The second term is what rounding 1 + x lost.
template <class V>
INLINE V log1p(V x) {
  const V sum = 1 + x;
  return sum == 1 ? x : log(sum) + ((sum > 0) & (sum < kInfinity<Lane<V>>) ? (x - (sum - 1)) / sum : V{});
}

// These two are within 1 ulp, and exact where the result can be.
INLINE Floats log10(Floats x) {
  return in_double([](Doubles wide) { return log(wide) * 0.4342944819032518; }, x);
}

INLINE Floats pow(Floats base, Floats exponent) {
  const Floats size = in_double([](Doubles x, Doubles y) { return exp(y * log(x)); }, fabs(base), exponent);
  const auto is_whole = rint(exponent) == exponent, is_odd = is_whole & (rint(exponent / 2) != exponent / 2);
  const Floats result = (fabs(base) == 1) & (exponent == exponent) ? splat(1.0f) : size;
  const auto is_complex = (base < 0) & (base > -kInfinity<float>)&~is_whole;
  return (exponent == 0) | (base == 1) ? splat(1.0f)
         : is_complex                  ? splat(NAN)
         : is_odd                      ? copysign(result, base)
                                       : result;
}

// Where exp(x) has overflowed, half of it may not have.
template <class V>
INLINE V sinh(V x) {
  const auto is_large = fabs(x) > 40;
  const V grown = expm1(is_large ? fabs(x) / 2 : fabs(x));
  return copysign(is_large ? (grown + 1) / 2 * (grown + 1) : (grown + grown / (grown + 1)) / 2, x);
}

template <class V>
INLINE V cosh(V x) {
  const auto is_large = fabs(x) > 40;
  const V grown = exp(is_large ? fabs(x) / 2 : fabs(x));
  return is_large ? grown / 2 * grown : (grown + 1 / grown) / 2;
}

template <class V>
INLINE V asinh(V x) {
  const V size = fabs(x), square = size * size;
  const auto is_large = size > 1e9f;
  return copysign(
      log1p(is_large ? size - 1 : size + square / (1 + sqrt(1 + square))) + (is_large ? constant<V>(kLn2) : V{}), x);
}

template <class V>
INLINE V atanh(V x) {
  return copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x);
}

// x less the nearest multiple of pi / 2, which is in three parts so that the first products are exact.
INLINE Doubles beyond_quarter_turns(Doubles x, Doubles turns) {
  return x - turns * 0x1.921fb544p+0 - turns * 0x1.0b4611a6p-34 - turns * 0x1.3198a2e037073p-69;
}

INLINE Floats beyond_quarter_turns(Floats x, Floats turns) {
  return in_double([](Doubles a, Doubles b) { return beyond_quarter_turns(a, b); }, x, turns);
}

template <class V>
struct Angle {
  static constexpr Lane<V> kLargest = 1e5;  // libm takes the lanes beyond
  V sine, cosine;

  INLINE explicit Angle(V x) {
    const V rounder = splat<Lane<V>>(Index{3} << (std::numeric_limits<Lane<V>>::digits - 2));
    const V shifted = x * constant<V>(2 / kPi) + rounder, r = beyond_quarter_turns(x, shifted - rounder), z = r * r;
    constexpr int terms = sizeof(Lane<V>) == 4 ? 5 : 8;
    const V odd = r + r * z * series<terms>(z, [](int k) { return taylor(2 * k + 3); });
    const V even = 1 + z * series<terms>(z, [](int k) { return taylor(2 * k + 2); });
    const Mask<V> turns = bits_as<Mask<V>>(shifted);
    const V first = (turns & 1) != 0 ? even : odd, second = (turns & 1) != 0 ? odd : even;
    sine = x == 0 ? x : (turns & 2) != 0 ? -first : first;
    cosine = ((turns + 1) & 2) != 0 ? -second : second;
  }

  // The coefficient of x^power in the sine or the cosine.
  static constexpr double taylor(int power) { return power < 2 ? 1 : -taylor(power - 2) / (power * (power - 1)); }

  template <class Exact>
  static INLINE V checked(V x, V result, Exact exact) {
    if (!any_lane(fabs(x) > kLargest)) return result;
    return fabs(x) > kLargest ? map_lanes(exact, x) : result;
  }
};

template <class V>
INLINE V sin(V x) {
  return Angle<V>::checked(x, Angle<V>(x).sine, [](auto lane) { return std::sin(lane); });
}

template <class V>
INLINE V cos(V x) {
  return Angle<V>::checked(x, Angle<V>(x).cosine, [](auto lane) { return std::cos(lane); });
}

template <class V>
INLINE V tan(V x) {
  const Angle<V> angle(x);
  return Angle<V>::checked(x, angle.sine / angle.cosine, [](auto lane) { return std::tan(lane); });
}

// Turning by a multiple of pi / 4 brings the tangent within tan(pi / 8), where its series is short.
template <class V>
INLINE V atan2(V y, V x) {
  const V rise = fabs(y), run = fabs(x);
  const V slope = rise != run ? rise / run : rise == 0 ? V{} : constant<V>(1);
  const auto is_steep = slope > 2.4142135f, is_middling = slope > 0.41421357f;
  const V t = (is_steep      ? constant<V>(-1)
               : is_middling ? slope - 1
                             : slope) /
              (is_steep      ? slope
               : is_middling ? slope + 1
                             : constant<V>(1));
  const V tail = t * (t * t) *
                 series<sizeof(Lane<V>) == 4 ? 8 : 20>(t * t, [](int k) { return (k % 2 ? 1.0 : -1.0) / (2 * k + 3); });
  const V angle = (is_steep ? constant<V>(kPi / 2) : is_middling ? constant<V>(kPi / 4) : V{}) + (t + tail);
  return copysign(copysign(constant<V>(1), x) < 0 ? constant<V>(kPi) - angle : angle, y);
}

template <class V>
INLINE V atan(V x) {
  return atan2(x, constant<V>(1));
}

template <class V>
INLINE V asin(V x) {
  return atan2(x, sqrt((1 - x) * (1 + x)));
}

template <class V>
INLINE V acos(V x) {
  return atan2(sqrt((1 - x) * (1 + x)), x);
}

// Exact. In double, a float's quotient below 2^24 is cut to the right whole number, whose product is exact too.
INLINE Floats fmod(Floats x, Floats y) {
  if (any_lane(~((fabs(x) < fabs(y) * 0x1p24f) & (fabs(y) < kInfinity<float>)))) {
    return map_lanes([](float a, float b) { return std::fmod(a, b); }, x, y);
  }
  return copysign(in_double([](Doubles a, Doubles b) { return a - trunc(a / b) * b; }, x, y), x);
}

// Exact. Rounding can make the quotient one too large, and with a fused multiply-add the rest is exact either way.
INLINE Doubles fmod(Doubles x, Doubles y) {
#if defined(__FMA__) || defined(__aarch64__)
  const Doubles size = fabs(x), divisor = fabs(y);
  if (!any_lane(~((size < divisor * 0x1p51) & (divisor < kInfinity<double>)))) {
    const auto less_product = [](double a, double b, double c) { return std::fma(-b, c, a); };
    const Doubles rest = map_lanes(less_product, size, floor(size / divisor), divisor);
    return copysign(rest < 0 ? rest + divisor : rest, x);
  }
#endif
  return map_lanes([](double a, double b) { return std::fmod(a, b); }, x, y);
}

// The exponent that `frexp` gives, which is 0 for zero and for what is not finite.
template <class V>
INLINE V binary_exponent(V x) {
  using Limits = std::numeric_limits<Lane<V>>;
  const V size = fabs(x), whole = splat<Lane<V>>(Index{1} << (Limits::digits - 1));
  const auto is_subnormal = size < Limits::min();
  const Mask<V> field = bits_as<Mask<V>>(is_subnormal ? size * whole : size) >> (Limits::digits - 1);
  const V exponent = bits_as<V>(field | bits_as<Mask<V>>(whole)) - whole - Lane<V>{Limits::max_exponent - 2};
  const V found = is_subnormal ? exponent - Lane<V>{Limits::digits - 1} : exponent;
  return (size > 0) & (size < kInfinity<Lane<V>>) ? found : V{};
}

// Exact. The scaling is in two halves, since the whole power of two may overflow.
template <class V>
INLINE V mantissa(V x) {
  const V exponent = binary_exponent(x), half = floor(exponent / 2);
  return x * exp2(-half) * exp2(half - exponent);
}

INLINE Floats hypot(Floats x, Floats y) {
  const Floats length = in_double([](Doubles a, Doubles b) { return sqrt(a * a + b * b); }, x, y);
  return (fabs(x) == kInfinity<float>) | (fabs(y) == kInfinity<float>) ? splat(kInfinity<float>) : length;
}

// Both are scaled by a power of two, so that the squares neither overflow nor vanish.
INLINE Doubles hypot(Doubles x, Doubles y) {
  const Doubles larger = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
  const Doubles scale = larger > 0x1p500 ? splat(0x1p-600) : larger < 0x1p-500 ? splat(0x1p600) : splat(1.0);
  const Doubles length = sqrt((x * scale) * (x * scale) + (y * scale) * (y * scale)) / scale;
  return (fabs(x) == kInfinity<double>) | (fabs(y) == kInfinity<double>) ? splat(kInfinity<double>) : length;
}

// Within 1e-9 of its value, and so enough for a float. Beyond 11 that is zero.
INLINE Doubles rough_erfc(Doubles x) {
  const Doubles size = limit(fabs(x), 0, 11);
  const Doubles tail =
      exp_nonpositive(-size * size) *
      polynomial((size - 3) / (size + 3), 0.179001151177, -0.326233560205, 0.245603802518, -0.150115928671,
                 0.0716658177111, -0.0243926138163, 0.0042692860814, 0.000708498427925, -0.000597450424855,
                 4.28079163946e-5, 6.39719584048e-5, -9.11209139392e-6, -6.48747805963e-6);
  return x < 0 ? 2 - tail : tail;
}

INLINE Floats erfc(Floats x) {
  return in_double([](Doubles wide) { return rough_erfc(wide); }, x);
}

// The rest go to libm, one lane at a time: all of these, but for the floats above.
#define FROM_LIBM(name)                                                              \
  template <class V, class... More>                                                  \
  INLINE V name(V x, More... more) {                                                 \
    return map_lanes([](auto... lanes) { return std::name(lanes...); }, x, more...); \
  }
// clang-format off
FROM_LIBM(log10) FROM_LIBM(pow) FROM_LIBM(acosh) FROM_LIBM(nextafter) FROM_LIBM(erfc)
// clang-format on
#undef FROM_LIBM

    // The plain function also writes a global, the sign.
    template <class V>
    INLINE V lgamma(V x) {
  int sign;
  return map_lanes([&](Lane<V> lane) { return sizeof lane == 4 ? lgammaf_r(lane, &sign) : lgamma_r(lane, &sign); }, x);
}

}  // namespace rushlight::math
