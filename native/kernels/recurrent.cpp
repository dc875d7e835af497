// One step of an LSTM or a GRU, in one pass over its gates. The first operands are always the two
// products [N, gates * H], and then a state [N, H]. The gradients compute the gates again.
#include "rows.h"

namespace rushlight {
namespace {

constexpr Index kCostOfAnElement = 24;

template <class V>
INLINE V sigmoid(V x) {
  return 1 / (1 + math::exp(-x));
}

// One vector of one sequence's state, and the same place in every operand and gate.
template <class T>
struct Place {
  const Call& call;
  Index row, column, lanes, width;

  INLINE T* at(int operand, int gate) const { return Array<T>(call, operand).row(row) + gate * width + column; }
  INLINE Vector<T> read(int operand, int gate = 0) const { return load(at(operand, gate), lanes); }
  INLINE Vector<T> both_products(int gate) const { return read(0, gate) + read(1, gate); }
  INLINE void write(int operand, int gate, Vector<T> value) const { store(at(operand, gate), value, lanes); }
};

template <class T, class Body>
INLINE bool for_each_place(const Call& call, Body body) {
  const Index rows = call.geometry[2].shape[0], width = call.geometry[2].shape[1];
  parallel_for(rows, width * kCostOfAnElement, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index column = 0; column < width; column += kLanes<T>) {
        body(Place<T>{call, row, column, std::min(kLanes<T>, width - column), width});
      }
    }
  });
  return true;
}

template <class T>
struct LstmGates {
  Vector<T> admit, keep, candidate, emit;

  INLINE explicit LstmGates(const Place<T>& place)
      : admit(sigmoid(place.both_products(0))),
        keep(sigmoid(place.both_products(1))),
        candidate(math::tanh(place.both_products(2))),
        emit(sigmoid(place.both_products(3))) {}
};

// Operands: the products, the cell state; the next hidden and cell states.
template <class T>
bool lstm_cell(const Call& call) {
  return for_each_place<T>(call, [](const Place<T>& place) {
    const LstmGates<T> gates(place);
    const Vector<T> cell = gates.keep * place.read(2) + gates.admit * gates.candidate;
    place.write(3, 0, gates.emit * math::tanh(cell));
    place.write(4, 0, cell);
  });
}

// Operands: the products, the cell state, the next one, the gradients of the next hidden and cell
// states; the gradients of the gates and of the cell state.
template <class T>
bool lstm_cell_backward(const Call& call) {
  return for_each_place<T>(call, [](const Place<T>& place) {
    const auto [admit, keep, candidate, emit] = LstmGates<T>(place);
    const Vector<T> squashed = math::tanh(place.read(3)), hidden_grad = place.read(4);
    const Vector<T> grad = place.read(5) + hidden_grad * emit * (1 - squashed * squashed);
    place.write(6, 0, grad * candidate * (1 - admit) * admit);
    place.write(6, 1, grad * place.read(2) * (1 - keep) * keep);
    place.write(6, 2, grad * admit * (1 - candidate * candidate));
    place.write(6, 3, hidden_grad * squashed * (1 - emit) * emit);
    place.write(7, 0, grad * keep);
  });
}

template <class T>
struct GruGates {
  Vector<T> reset, keep, recalled, candidate;

  INLINE explicit GruGates(const Place<T>& place)
      : reset(sigmoid(place.both_products(0))),
        keep(sigmoid(place.both_products(1))),
        recalled(place.read(1, 2)),
        candidate(math::tanh(place.read(0, 2) + reset * recalled)) {}
};

// Operands: the products, the hidden state; the next one.
template <class T>
bool gru_cell(const Call& call) {
  return for_each_place<T>(call, [](const Place<T>& place) {
    const GruGates<T> gates(place);
    place.write(3, 0, gates.candidate + gates.keep * (place.read(2) - gates.candidate));
  });
}

// Operands: the products, the hidden state, the next one's gradient; the gradients of the first three.
template <class T>
bool gru_cell_backward(const Call& call) {
  return for_each_place<T>(call, [](const Place<T>& place) {
    const auto [reset, keep, recalled, candidate] = GruGates<T>(place);
    const Vector<T> grad = place.read(3), hidden_grad = grad * keep;
    const Vector<T> candidate_grad = (grad - hidden_grad) * (1 - candidate * candidate);
    for (const int product : {4, 5}) {
      place.write(product, 0, candidate_grad * recalled * (1 - reset) * reset);
      place.write(product, 1, grad * (place.read(2) - candidate) * (1 - keep) * keep);
    }
    place.write(4, 2, candidate_grad);
    place.write(5, 2, candidate_grad * reset);
    place.write(6, 0, hidden_grad);
  });
}

REGISTER_FLOATING(lstm_cell);
REGISTER_FLOATING(lstm_cell_backward);
REGISTER_FLOATING(gru_cell);
REGISTER_FLOATING(gru_cell_backward);

}  // namespace
}  // namespace rushlight
