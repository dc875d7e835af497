// One step of Adam or AdamW, in one pass over memory.
#include "rows.h"

namespace rushlight {
namespace {

// Operands: parameter, grad, the two moving averages, then the numbers in the order read below.
template <class S>
bool adam(const Call& call) {
  using T = Wide<S>;
  const Array<S> parameters(call, 0), grads(call, 1), means(call, 2), mean_squares(call, 3);
  const double step = number(call, 4), rate = number(call, 5), beta1 = number(call, 6), beta2 = number(call, 7);
  const T shrink = 1 - rate * number(call, 8), epsilon = number(call, 9);
  const T step_size = rate / (1 - std::pow(beta1, step)), unbias = 1 / std::sqrt(1 - std::pow(beta2, step));
  const T mean_gain = 1 - beta1, square_keep = beta2, square_gain = 1 - beta2;

  parallel_for(parameters.shape[0], 4, [=](Index begin, Index end) {
    S *parameter = parameters.data + begin, *mean = means.data + begin, *mean_square = mean_squares.data + begin;
    const S* grad = grads.data + begin;
    for_each_vector<T>(end - begin, VECTOR_LAMBDA(i, lanes) {
      const Vector<T> g = load(grad + i, lanes), old_mean = load(mean + i, lanes);
      const Vector<T> m = old_mean + (g - old_mean) * mean_gain;
      const Vector<T> v = load(mean_square + i, lanes) * square_keep + square_gain * g * g;
      store(mean + i, m, lanes);
      store(mean_square + i, v, lanes);
      store(parameter + i, load(parameter + i, lanes) * shrink - step_size * m / (math::sqrt(v) * unbias + epsilon),
            lanes);
    });
  });
  return true;
}

REGISTER_EVERY_FLOATING(adam);

}  // namespace
}  // namespace rushlight
