// Layer, root-mean-square and group normalisation of contiguous rows. The gradient finds each row's moments again,
// which is cheap while the row is in the cache. Weights, biases and their gradients are never in half precision.
#include "rows.h"

namespace rushlight {
namespace {

template <class S, class T = Wide<S>>
struct Normaliser {
  const S* row;
  T mean = 0, inverse_deviation;

  INLINE Normaliser(const S* values, Index count, double epsilon, bool is_centred = true) : row(values) {
    // Summing distances from the first element keeps a large common offset from costing digits.
    const T first = row[0];
    if (is_centred)
      mean = first + sum_row<T>(count, VECTOR_LAMBDA(i, lanes) { return load(row + i, lanes) - first; }) / count;
    const double squares = sum_row<T>(count, VECTOR_LAMBDA(i, lanes) {
      const Vector<T> centred = load(row + i, lanes) - mean;
      return centred * centred;
    });
    inverse_deviation = 1 / std::sqrt(static_cast<T>(squares / count + epsilon));
  }

  INLINE Vector<T> operator()(Index start, Index lanes) const {
    return (load(row + start, lanes) - mean) * inverse_deviation;
  }
};

// Operands: input, weight?, bias?, epsilon, output. Constant: whether the mean is taken away.
template <class S>
bool layer_norm(const Call& call) {
  using T = Wide<S>;
  const Array<S> input(call, 0), output(call, 4);
  const T *weight = Array<T>(call, 1).data, *bias = Array<T>(call, 2).data;
  const Index columns = input.shape[1];
  parallel_for(input.shape[0], 3 * columns, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Normaliser<S> normalised(input.row(row), columns, number(call, 3), call.constants[0]);
      S* result = output.row(row);
      for_each_vector<T>(columns, VECTOR_LAMBDA(i, lanes) {
        Vector<T> value = normalised(i, lanes);
        if (weight) value *= load(weight + i, lanes);
        if (bias) value += load(bias + i, lanes);
        store(result + i, value, lanes);
      });
    }
  });
  return true;
}

// Operands: grad, input, weight?, epsilon, then the gradients of input, weight and bias. The constant is as above.
template <class S>
bool layer_norm_backward(const Call& call) {
  using T = Wide<S>;
  const Array<S> grads(call, 0), input(call, 1), input_grad(call, 4);
  const Array<T> weight_grad(call, 5), bias_grad(call, 6);
  const T* weight = Array<T>(call, 2).data;
  const Index rows = input.shape[0], columns = input.shape[1], width = round_up(columns, kLanes<T>);
  const Index parts = partial_count(rows, 6 * columns);
  const Scratch<T> partial_sums(parts * 2 * width);

  run_tasks(parts, [&](Index part) {
    T *weight_sum = partial_sums + part * 2 * width, *bias_sum = weight_sum + width;
    std::fill_n(weight_sum, 2 * width, T{0});
    for (Index row = rows * part / parts; row < rows * (part + 1) / parts; ++row) {
      const Normaliser<S> normalised(input.row(row), columns, number(call, 3), call.constants[0]);
      const S* grad = grads.row(row);
      const auto scaled = VECTOR_LAMBDA(i, lanes) {
        return weight ? load(grad + i, lanes) * load(weight + i, lanes) : load(grad + i, lanes);
      };
      const T mean = call.constants[0] ? sum_row<T>(columns, scaled) / columns : 0;
      const T slope =
          sum_row<T>(columns, VECTOR_LAMBDA(i, lanes) { return scaled(i, lanes) * normalised(i, lanes); }) / columns;
      S* result = input_grad.row(row);
      for_each_vector<T>(columns, VECTOR_LAMBDA(i, lanes) {
        const Vector<T> x = normalised(i, lanes), g = load(grad + i, lanes);
        store(result + i, (scaled(i, lanes) - mean - x * slope) * normalised.inverse_deviation, lanes);
        store(weight_sum + i, load(weight_sum + i) + g * x);
        store(bias_sum + i, load(bias_sum + i) + g);
      });
    }
  });

  for_each_vector<T>(columns, VECTOR_LAMBDA(i, lanes) {
    Vector<T> weight_total{}, bias_total{};
    for (Index part = 0; part < parts; ++part) {
      weight_total += load<T>(partial_sums + part * 2 * width + i);
      bias_total += load<T>(partial_sums + (part * 2 + 1) * width + i);
    }
    store(weight_grad.data + i, weight_total, lanes);
    store(bias_grad.data + i, bias_total, lanes);
  });
  return true;
}

// The input is [samples, groups, channels, places]. Calls body(group's row, its first channel, its number).
template <class S, class Body>
bool for_each_group(const Call& call, int operand, double epsilon, Body body) {
  const Array<S> input(call, operand);
  const Index groups = input.shape[1], length = input.shape[2] * input.shape[3];
  parallel_for(input.shape[0] * groups, 4 * length, [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) {
      body(Normaliser<S>(input.data + index * length, length, epsilon), index % groups * input.shape[2], index);
    }
  });
  return true;
}

// Operands: input, weight?, bias?, epsilon, output.
template <class S>
bool group_norm(const Call& call) {
  using T = Wide<S>;
  const T *weight = Array<T>(call, 1).data, *bias = Array<T>(call, 2).data;
  const Index channels = call.geometry[0].shape[2], places = call.geometry[0].shape[3];
  return for_each_group<S>(call, 0, number(call, 3), [&](const Normaliser<S> normalised, Index first, Index index) {
    S* result = Array<S>(call, 4).data + index * channels * places;
    for (Index channel = 0, at = 0; channel < channels; ++channel, at += places) {
      const T scale = weight ? weight[first + channel] : 1, shift = bias ? bias[first + channel] : 0;
      for_each_vector<T>(
          places, VECTOR_LAMBDA(i, lanes) { store(result + at + i, normalised(at + i, lanes) * scale + shift, lanes); });
    }
  });
}

// Operands: grad, input, weight?, epsilon, then the gradients of input, and of weight and bias for each sample.
template <class S>
bool group_norm_backward(const Call& call) {
  using T = Wide<S>;
  const T* weight = Array<T>(call, 2).data;
  const Index channels = call.geometry[0].shape[2], places = call.geometry[0].shape[3], length = channels * places;
  return for_each_group<S>(call, 1, number(call, 3), [&](const Normaliser<S> normalised, Index first, Index index) {
    const S* grad = Array<S>(call, 0).data + index * length;
    S* result = Array<S>(call, 4).data + index * length;
    T *moments = Array<T>(call, 5).data + index * channels, *totals = Array<T>(call, 6).data + index * channels;
    double level_sum = 0, slope_sum = 0;
    for (Index channel = 0, at = 0; channel < channels; ++channel, at += places) {
      totals[channel] = sum_row<T>(places, VECTOR_LAMBDA(i, lanes) { return load(grad + at + i, lanes); });
      moments[channel] =
          sum_row<T>(places, VECTOR_LAMBDA(i, lanes) { return load(grad + at + i, lanes) * normalised(at + i, lanes); });
      level_sum += totals[channel] * (weight ? weight[first + channel] : 1);
      slope_sum += moments[channel] * (weight ? weight[first + channel] : 1);
    }
    const T level = level_sum / length, slope = slope_sum / length;
    for (Index channel = 0, at = 0; channel < channels; ++channel, at += places) {
      const T scale = weight ? weight[first + channel] : 1;
      for_each_vector<T>(places, VECTOR_LAMBDA(i, lanes) {
        const Vector<T> centred = load(grad + at + i, lanes) * scale - level - normalised(at + i, lanes) * slope;
        store(result + at + i, centred * normalised.inverse_deviation, lanes);
      });
    }
  });
}

REGISTER_EVERY_FLOATING(group_norm);
REGISTER_EVERY_FLOATING(group_norm_backward);
REGISTER_EVERY_FLOATING(layer_norm);
REGISTER_EVERY_FLOATING(layer_norm_backward);

}  // namespace
}  // namespace rushlight
