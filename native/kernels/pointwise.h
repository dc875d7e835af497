// The engine behind every pointwise operator. It meets strides, broadcasting and mixed dtypes once,
// for all of them, so that an operator's own code is one loop over contiguous vectors.
#pragma once

#include "elementary.h"
#include "kernel.h"

namespace rushlight {

// A cheap expression takes this many vectors a turn, or finding their addresses would cost more than the arithmetic.
constexpr Index kVectorsPerTurn = 4;

// An input whose step is 0 is one number that fills a turn's vectors, which are read again and again.
template <class T>
using Loop = void (*)(const T* const* inputs, const Index* steps, T* output, Index count);

template <class T>
bool run_pointwise(const Call& call, Loop<T> loop, Index cost);

template <class T, class Expression, std::size_t... I>
INLINE void evaluate(const T* const* inputs, const Index* steps, T* output, Index count, std::index_sequence<I...>) {
  const T* const sources[] = {inputs[I]...};
  const Index masks[] = {-steps[I]...};
  const auto evaluate_vector = [&](Index turn, Index offset, auto lanes) __attribute__((always_inline)) {
    const auto value = Expression::template apply<T>(load(sources[I] + (turn & masks[I]) + offset, lanes, T{1})...);
    if constexpr (Expression::is_predicate) {
      store(output + turn + offset, value ? splat<T>(1) : splat<T>(0), lanes);
    } else {
      store(output + turn + offset, value, lanes);
    }
  };
  Index done = 0;
  if constexpr (Expression::cost == 1) {
    for (; done + kVectorsPerTurn * kLanes<T> <= count; done += kVectorsPerTurn * kLanes<T>) {
#pragma GCC unroll 4
      for (Index vector = 0; vector < kVectorsPerTurn; ++vector) evaluate_vector(done, vector * kLanes<T>, kLanes<T>);
    }
  }
  for_each_vector<T>(count - done, [&](Index start, auto lanes)
                                       __attribute__((always_inline)) { evaluate_vector(done + start, 0, lanes); });
}

// `Expression` is generated from an operator's scalar expression: see generate_loops.py.
template <class T, class Expression>
bool pointwise(const Call& call) {
  const Loop<T> loop = [](const T* const* inputs, const Index* steps, T* output, Index count) {
    evaluate<T, Expression>(inputs, steps, output, count, std::make_index_sequence<Expression::arity>{});
  };
  return run_pointwise<T>(call, loop, Expression::cost);
}

}  // namespace rushlight
