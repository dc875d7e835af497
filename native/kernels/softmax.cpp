// Softmax and log-softmax along contiguous rows, and their gradients.
#include "rows.h"

namespace rushlight {
namespace {

// Calls body(first, second, output, columns) for each row. With one input, `second` is the output.
template <class T, class Body>
bool for_each_row(const Call& call, Body body) {
  const Array<T> first(call, 0), second(call, 1), output(call, call.count - 1);
  const Index columns = first.shape[1];
  parallel_for(first.shape[0], 6 * columns, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(first.row(row), second.row(row), output.row(row), columns);
  });
  return true;
}

template <class T>
bool softmax(const Call& call) {
  return for_each_row<T>(call, [](const T* input, const T*, T* output, Index n) { softmax_row(input, output, n); });
}

template <class T>
bool softmax_backward(const Call& call) {
  return for_each_row<T>(
      call, [](const T* grad, const T* result, T* output, Index n) { softmax_backward_row(grad, result, output, n); });
}

template <class T>
bool log_softmax(const Call& call) {
  return for_each_row<T>(call, [](const T* input, const T*, T* output, Index n) { log_softmax_row(input, output, n); });
}

template <class T>
bool log_softmax_backward(const Call& call) {
  return for_each_row<T>(call, [](const T* grad, const T* result, T* output, Index n) {
    log_softmax_backward_row(grad, result, output, n);
  });
}

REGISTER_FLOATING(softmax);
REGISTER_FLOATING(softmax_backward);
REGISTER_FLOATING(log_softmax);
REGISTER_FLOATING(log_softmax_backward);

}  // namespace
}  // namespace rushlight
