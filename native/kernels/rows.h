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

template <class S>
INLINE double dot_row(const S* a, const S* b, Index count) {
  return sum_row<Wide<S>>(count, VECTOR_LAMBDA(i, lanes) { return load(a + i, lanes) * load(b + i, lanes); });
}

// Passes over NaN, which its callers meet again in the sum that follows.
template <class S, class T = Wide<S>>
INLINE T largest_in_row(const S* row, Index count) {
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  Vector<T> best = splat(-kInfinity<T>);
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { best = larger(load(row + i, lanes, -kInfinity<T>), best); });
  return fold_lanes(best, larger);
}

template <class S, class T = Wide<S>>
INLINE double sum_of_exp(const S* row, Index count, Wide<S> shift) {
  return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return math::exp_nonpositive(load(row + i, lanes) - shift); });
}

// Writes exp(row - shift) and returns its sum.
template <class S, class T = Wide<S>>
INLINE double exp_row(const S* row, Wide<S>* output, Index count, Wide<S> shift) {
  return sum_row<T>(count, VECTOR_LAMBDA(i, lanes) {
    const Vector<T> value = math::exp_nonpositive(load(row + i, lanes) - shift);
    store(output + i, value, lanes);
    return value;
  });
}

template <class S, class T = Wide<S>>
INLINE void scale_row(const Wide<S>* row, S* output, Index count, Wide<S> factor) {
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { store(output + i, load(row + i, lanes) * factor, lanes); });
}

// Where a row of results is kept between two passes: in its own place, unless that would round it.
template <class S>
class Unrounded {
 public:
  explicit Unrounded(Index count) : scratch_(kIsHalf<S> ? count : 0) {}

  Wide<S>* operator()([[maybe_unused]] S* output) const {
    if constexpr (kIsHalf<S>) {
      return scratch_;
    } else {
      return output;
    }
  }

 private:
  Scratch<Wide<S>> scratch_;
};

// Writes factor * softmax(row), by way of `exps`, which may be the output.
template <class S>
INLINE void softmax_row(const S* row, Wide<S>* exps, S* output, Index count, Wide<S> factor = 1) {
  scale_row(exps, output, count, factor / exp_row(row, exps, count, largest_in_row(row, count)));
}

// Writes factor * the gradient of a softmax's input, from its result and that result's gradient.
template <class S, class T = Wide<S>>
INLINE void softmax_backward_row(const S* grad, const S* result, S* output, Index count, Wide<S> factor = 1) {
  const T mean = dot_row(grad, result, count);
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
    store(output + i, load(result + i, lanes) * (load(grad + i, lanes) - mean) * factor, lanes);
  });
}

template <class S, class T = Wide<S>>
INLINE void log_softmax_row(const S* row, S* output, Index count) {
  const T largest = largest_in_row(row, count), log_sum = std::log(sum_of_exp(row, count, largest));
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) { store(output + i, load(row + i, lanes) - largest - log_sum, lanes); });
}

template <class S, class T = Wide<S>>
INLINE void log_softmax_backward_row(const S* grad, const S* result, S* output, Index count) {
  const T total = sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return load(grad + i, lanes); });
  for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
    store(output + i, load(grad + i, lanes) - math::exp(load(result + i, lanes)) * total, lanes);
  });
}

}  // namespace rushlight
