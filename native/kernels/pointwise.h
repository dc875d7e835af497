// The engine behind every pointwise operator. It meets strides, broadcasting and mixed dtypes once,
// for all of them, so that an operator's own code is one loop over contiguous vectors.
#pragma once

#include "kernel.h"
#include "special.h"

namespace rushlight {

// A cheap expression takes this many vectors a turn, or finding their addresses would cost more than the arithmetic.
constexpr Index kVectorsPerTurn = 4;

// An input whose step is 0 is one number that fills a turn's vectors, which are read again and again.
template <class T>
using Loop = void (*)(const T* const* inputs, const Index* steps, T* output, Index count);

template <class T>
bool run_pointwise(const Call& call, Loop<T> loop, Index cost);

// As `load` and `store`, which take 16 bits for half precision.
template <class T>
INLINE Vector<T> load_lanes(const T* source, Index count) {
  if constexpr (sizeof(T) >= 4) {
    return load(source, count, T{1});
  } else {
    Vector<T> lanes{};
    std::memcpy(&lanes, source, count * sizeof(T));
    return lanes;
  }
}

template <class T>
INLINE void store_lanes(T* destination, Vector<T> lanes, Index count) {
  if constexpr (sizeof(T) >= 4) {
    store(destination, lanes, count);
  } else {
    std::memcpy(destination, &lanes, count * sizeof(T));
  }
}

template <class T, class Expression, std::size_t... I>
INLINE void evaluate(const T* const* inputs, const Index* steps, T* output, Index count, std::index_sequence<I...>) {
  const T* const sources[] = {inputs[I]...};
  const Index masks[] = {-steps[I]...};
  const auto evaluate_vector = [&](Index turn, Index offset, auto lanes) __attribute__((always_inline)) {
    const auto value = Expression::template apply<T>(load_lanes(sources[I] + (turn & masks[I]) + offset, lanes)...);
    if constexpr (Expression::is_predicate) {
      store_lanes(output + turn + offset, value ? splat<T>(1) : splat<T>(0), lanes);
    } else {
      store_lanes(output + turn + offset, value, lanes);
    }
  };
  Index done = 0;
  if constexpr (Expression::cost == 1 && std::is_floating_point_v<T>) {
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
void loop(const T* const* inputs, const Index* steps, T* output, Index count) {
  evaluate<T, Expression>(inputs, steps, output, count, std::make_index_sequence<Expression::arity>{});
}

template <class T, class Expression>
bool pointwise(const Call& call) {
  return run_pointwise<T>(call, loop<T, Expression>, Expression::cost);
}

// The table lists the bare loops too, for the programs of fused.cpp to call.
template <class T>
Kernel as_entry(Loop<T> loop) {
  return reinterpret_cast<Kernel>(reinterpret_cast<void*>(loop));
}

}  // namespace rushlight
