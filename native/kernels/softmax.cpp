// Softmax and log-softmax along contiguous rows, and their gradients.
#include "rows.h"

namespace rushlight {
namespace {

// Calls body(first, second, output, columns) for each row. With one input, `second` is the output.
template <class S, class Body>
bool for_each_row(const Call& call, Body body) {
  const Array<S> first(call, 0), second(call, 1), output(call, call.count - 1);
  const Index columns = first.shape[1];
  parallel_for(first.shape[0], 6 * columns, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) body(first.row(row), second.row(row), output.row(row), columns);
  });
  return true;
}

template <class S>
bool softmax(const Call& call) {
  return for_each_row<S>(call, [](const S* input, const S*, S* output, Index n) {
    softmax_row(input, Unrounded<S>(n)(output), output, n);
  });
}

template <class S>
bool softmax_backward(const Call& call) {
  return for_each_row<S>(
      call, [](const S* grad, const S* result, S* output, Index n) { softmax_backward_row(grad, result, output, n); });
}

template <class S>
bool log_softmax(const Call& call) {
  return for_each_row<S>(call, [](const S* input, const S*, S* output, Index n) { log_softmax_row(input, output, n); });
}

template <class S>
bool log_softmax_backward(const Call& call) {
  return for_each_row<S>(call, [](const S* grad, const S* result, S* output, Index n) {
    log_softmax_backward_row(grad, result, output, n);
  });
}

REGISTER_EVERY_FLOATING(softmax);
REGISTER_EVERY_FLOATING(softmax_backward);
REGISTER_EVERY_FLOATING(log_softmax);
REGISTER_EVERY_FLOATING(log_softmax_backward);

}  // namespace
}  // namespace rushlight
