// The distributions that take a varying count of random numbers. `_operators/creation/rejection.py` names the
// algorithms.
#include "twister.h"

namespace rushlight {
namespace {

constexpr double kFewEvents = 10;

double draw_gamma(Twister& stream, double shape) {
  if (!(shape > 0 && shape < INFINITY)) return shape >= 0 ? shape : NAN;
  if (shape < 1) {
    const double scale = std::pow(1 - stream.uniform(), 1 / shape);
    return scale * draw_gamma(stream, shape + 1);
  }
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = stream.normal(), y = 1 + c * x, v = y * y * y;
    if (v <= 0) continue;
    const double u = 1 - stream.uniform(), square = x * x;
    if (u < 1 - 0.0331 * square * square || std::log(u) < square / 2 + d * (1 - v + std::log(v))) return d * v;
  }
}

double draw_poisson(Twister& stream, double rate) {
  if (rate == 0 || rate == INFINITY) return rate;
  if (rate < kFewEvents) {
    const double limit = std::exp(-rate);
    double events = 0;
    for (double product = stream.uniform(); product > limit; product *= stream.uniform()) ++events;
    return events;
  }
  const double b = 0.931 + 2.53 * std::sqrt(rate), a = 0.02483 * b - 0.059;
  while (true) {
    const double u = stream.uniform() - 0.5, v = stream.uniform(), edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / edge + b) * u + rate + 0.43);
    if (k < 0 || (edge < 0.013 && v > edge)) continue;
    if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    const double height = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    if (std::log(v * height) <= k * std::log(rate) - rate - std::lgamma(k + 1)) return k;
  }
}

double draw_binomial(Twister& stream, double count, double p) {
  if (count <= 0 || p <= 0) return 0;
  if (p > 0.5) return count - draw_binomial(stream, count, 1 - p);
  if (!std::isfinite(count * p)) return count * p;
  if (count * p < kFewEvents) {
    const double log_failure = std::log1p(-p);
    double successes = -1;
    for (double trials = 0; trials <= count; ++successes) trials += std::ceil(std::log(stream.uniform()) / log_failure);
    return successes;
  }
  const double deviation = std::sqrt(count * p * (1 - p)), mode = std::floor((count + 1) * p);
  const double b = 1.15 + 2.53 * deviation, a = 0.0248 * b + 0.01 * p - 0.0873;
  const auto log_mass = [=](double k) {
    return k * std::log(p / (1 - p)) - std::lgamma(k + 1) - std::lgamma(count - k + 1);
  };
  while (true) {
    const double u = stream.uniform() - 0.5, v = stream.uniform(), edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / edge + b) * u + count * p + 0.5);
    if (k < 0 || k > count) continue;
    if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    const double height = (2.83 + 5.1 / b) * deviation / (a / (edge * edge) + b);
    if (std::log(v * height) <= log_mass(k) - log_mass(mode)) return k;
  }
}

// Operands: the state, the shapes, the output.
template <class T>
bool gamma(const Call& call) {
  const Array<T> shapes(call, 1), output(call, 2);
  Twister stream(call);
  for (Index i = 0; i < output.shape[0]; ++i)
    output.data[i] = std::max<T>(draw_gamma(stream, shapes.data[i]), std::numeric_limits<T>::min());
  return true;
}

// Operands: the state, the rates, the output.
template <class T>
bool poisson(const Call& call) {
  const Array<T> rates(call, 1), output(call, 2);
  if (!std::all_of(rates.data, rates.data + rates.shape[0], [](T rate) { return rate >= 0; })) return false;
  Twister stream(call);
  for (Index i = 0; i < output.shape[0]; ++i) output.data[i] = draw_poisson(stream, rates.data[i]);
  return true;
}

// Operands: the state, the counts, the probabilities, the output.
template <class T>
bool binomial(const Call& call) {
  const Array<T> counts(call, 1), chances(call, 2), output(call, 3);
  Twister stream(call);
  for (Index i = 0; i < output.shape[0]; ++i) output.data[i] = draw_binomial(stream, counts.data[i], chances.data[i]);
  return true;
}

REGISTER_FLOATING(gamma);
REGISTER_FLOATING(poisson);
REGISTER_FLOATING(binomial);

}  // namespace
}  // namespace rushlight
