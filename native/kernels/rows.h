// Sums, maxima and softmax over one contiguous row: the steps that several kernels are made of.
#pragma once

#include "kernel.h"
#include "vector_math.h"

namespace rushlight {

// Sums term(start, lanes) over a row, ignoring the lanes past its end. Four accumulators hide the
// latency of an add, and emptying them into a double after each block keeps long rows accurate.
template <class T, class Term>
INLINE double sum_row(Index count, Term term) {
  constexpr Index n = kLanes<T>, block = 256 * n;
  constexpr std::integral_constant<Index, n> whole;
  double total = 0;
  for (Index start = 0; start < count;) {
    const Index end = std::min(count, start + block);
    Vector<T> a{}, b{}, c{}, d{};
    for (; start + 4 * n <= end; start += 4 * n) {
      a += term(start, whole);
      b += term(start + n, whole);
      c += term(start + 2 * n, whole);
      d += term(start + 3 * n, whole);
    }
    for (; start + n <= end; start += n) a += term(start, whole);
    if (start < end) b += keep_first(term(start, end - start), end - start);
    total += sum_lanes((a + b) + (c + d));
    start = end;
  }
  return total;
}

#define VECTOR_LAMBDA(start, lanes) [&](Index start, auto lanes) __attribute__((always_inline))

template <class T>
INLINE double dot_row(const T* a, const T* b, Index count) {
  return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return load(a + i, lanes) * load(b + i, lanes); });
}

// Passes over NaN, which its callers meet again in the sum that follows.
template <class T>
INLINE T largest_in_row(const T* row, Index count) {
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  Vector<T> best = splat(-kInfinity<T>);
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { best = larger(load(row + i, lanes, -kInfinity<T>), best); });
  return fold_lanes(best, larger);
}

template <class T>
INLINE double sum_of_exp(const T* row, Index count, T shift) {
  return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return math::exp_nonpositive(load(row + i, lanes) - shift); });
}

// Writes exp(row - shift) and returns its sum.
template <class T>
INLINE double exp_row(const T* row, T* output, Index count, T shift) {
  return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) {
    const Vector<T> value = math::exp_nonpositive(load(row + i, lanes) - shift);
    store(output + i, value, lanes);
    return value;
  });
}

template <class T>
INLINE void scale_row(T* row, Index count, T factor) {
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { store(row + i, load(row + i, lanes) * factor, lanes); });
}

// Writes factor * softmax(row).
template <class T>
INLINE void softmax_row(const T* row, T* output, Index count, T factor = 1) {
  scale_row<T>(output, count, factor / exp_row(row, output, count, largest_in_row(row, count)));
}

// Writes factor * the gradient of a softmax's input, from its result and that result's gradient.
template <class T>
INLINE void softmax_backward_row(const T* grad, const T* result, T* output, Index count, T factor = 1) {
  const T mean = dot_row(grad, result, count);
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
    store(output + i, load(result + i, lanes) * (load(grad + i, lanes) - mean) * factor, lanes);
  });
}

template <class T>
INLINE void log_softmax_row(const T* row, T* output, Index count) {
  const T largest = largest_in_row(row, count), log_sum = std::log(sum_of_exp(row, count, largest));
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { store(output + i, load(row + i, lanes) - largest - log_sum, lanes); });
}

template <class T>
INLINE void log_softmax_backward_row(const T* grad, const T* result, T* output, Index count) {
  const T total = sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return load(grad + i, lanes); });
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
    store(output + i, load(grad + i, lanes) - math::exp(load(result + i, lanes)) * total, lanes);
  });
}

}  // namespace rushlight
