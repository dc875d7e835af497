// Arithmetic progressions, in any real dtype.
#include "matrix.h"

namespace rushlight {
namespace {

// Writes the terms from `begin` to `end` of the progression whose term at `origin` is `anchor`.
template <class S, class T>
[[gnu::noinline]] void fill_terms(S* output, Index begin, Index end, Index origin, T anchor, T gap) {
  T products[kTileElements];
  for (Index done = begin; done < end; done += kTileElements) {
    const int count = std::min(kTileElements, end - done);
    // In a loop of their own, the products are rounded before the sum on every processor.
    for (int i = 0; i < count; ++i) products[i] = (static_cast<T>(done - origin) + i) * gap;
    for (int i = 0; i < count; ++i) output[done + i] = convert<S>(products[i] + anchor);
  }
}

// Operands: the output, the start?, the step?. The two are T, in which the terms are worked out.
template <class T>
bool progression(const Call& call) {
  const Array<T> start(call, 1), step(call, 2);
  const T first = start ? *start.data : 0, gap = step ? *step.data : 1;
  with_type(call.geometry[0].dtype, [&](auto stored) {
    const Array<decltype(stored)> output(call, 0);
    parallel_for(output.shape[0], 1,
                 [&](Index begin, Index end) { fill_terms(output.data, begin, end, 0, first, gap); });
  });
  return true;
}

// Each half is counted from its own end. The ends are first converted to S, and the gap has the precision of its
// arithmetic. Ends that S may not hold are left to the reference kernel, which refuses or wraps them.
template <class S>
bool fill_evenly(const Array<S>& output, double start, double end) {
  using Gap = std::conditional_t<std::is_integral_v<S> || sizeof(S) == 8, double, float>;
  const double first = convert<double>(convert<S>(start)), last = convert<double>(convert<S>(end));
  const auto is_held = [](double given, double held) {
    return std::is_integral_v<S> ? held == given : std::isfinite(convert<double>(convert<S>(2 * given)));
  };
  if (!is_held(start, first) || !is_held(end, last)) return false;
  const Index steps = output.shape[0], middle = steps / 2;
  const double gap = (static_cast<Gap>(last) - static_cast<Gap>(first)) / static_cast<Gap>(steps - 1);
  parallel_for(steps, 1, [&](Index begin, Index stop) {
    fill_terms(output.data, begin, std::min(stop, middle), 0, first, gap);
    fill_terms(output.data, std::max(begin, middle), stop, steps - 1, last, gap);
  });
  return true;
}

// Operands: the output, of at least two elements, and its two ends.
bool evenly_spaced(const Call& call) {
  bool is_done = false;
  with_type(call.geometry[0].dtype, [&](auto stored) {
    is_done = fill_evenly(Array<decltype(stored)>(call, 0), *Array<double>(call, 1).data, *Array<double>(call, 2).data);
  });
  return is_done;
}

const Register entries[] = {{"progression:float64", progression<double>},
                            {"progression:int64", progression<Index>},
                            {"evenly_spaced:float64", evenly_spaced}};

}  // namespace
}  // namespace rushlight
