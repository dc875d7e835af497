// One step of an LSTM or a GRU, in one pass over its gates, and all the steps of an LSTM. A step's first
// operands are the two products [N, gates * H], and then a state [N, H]. The gradients compute the gates again.
#include <array>
#include <functional>

#include "gemm.h"
#include "rows.h"

namespace rushlight {
namespace {

constexpr Index kCostOfAnElement = 24;

template <class V>
INLINE V sigmoid(V x) {
  return 1 / (1 + math::exp(-x));
}

template <class T>
using Rows = std::array<T*, 7>;  // one sequence's, in each operand of a step

// One vector of one sequence's state, and the same place in every operand and gate.
template <class T>
struct Place {
  const Rows<T>& rows;
  Index column, lanes, width;

  INLINE T* at(int operand, int gate) const { return rows[operand] + gate * width + column; }
  INLINE Vector<T> read(int operand, int gate = 0) const { return load(at(operand, gate), lanes); }
  INLINE Vector<T> both_products(int gate) const { return read(0, gate) + read(1, gate); }
  INLINE void write(int operand, int gate, Vector<T> value) const { store(at(operand, gate), value, lanes); }
};

template <class T, void (*step)(const Place<T>&)>
void step_row(const Rows<T> rows, Index width) {
  for_each_vector<T>(width, VECTOR_LAMBDA(column, lanes) { step({rows, column, lanes, width}); });
}

template <class T, void (*step)(const Place<T>&)>
bool step_all(const Call& call) {
  const Index width = call.geometry[2].shape[1];
  parallel_for(call.geometry[2].shape[0], width * kCostOfAnElement, [&](Index begin, Index end) {
    Rows<T> rows{};
    for (Index row = begin; row < end; ++row) {
      for (int operand = 0; operand < call.count; ++operand) rows[operand] = Array<T>(call, operand).row(row);
      step_row<T, step>(rows, width);
    }
  });
  return true;
}

template <class T>
struct LstmGates {
  Vector<T> admit, keep, candidate, emit, next_cell;

  INLINE explicit LstmGates(const Place<T>& place)
      : admit(sigmoid(place.both_products(0))),
        keep(sigmoid(place.both_products(1))),
        candidate(math::tanh(place.both_products(2))),
        emit(sigmoid(place.both_products(3))),
        next_cell(keep * place.read(2) + admit * candidate) {}
};

// Operands: the products, the cell state; the next hidden and cell states.
template <class T>
INLINE void lstm_step(const Place<T>& place) {
  const LstmGates<T> gates(place);
  place.write(3, 0, gates.emit * math::tanh(gates.next_cell));
  place.write(4, 0, gates.next_cell);
}

// Operands: the products, the cell state, the gradients of the next hidden and cell
// states; the gradients of the gates and of the cell state.
template <class T>
INLINE void lstm_step_backward(const Place<T>& place) {
  const auto [admit, keep, candidate, emit, next_cell] = LstmGates<T>(place);
  const Vector<T> squashed = math::tanh(next_cell), hidden_grad = place.read(3);
  const Vector<T> grad = place.read(4) + hidden_grad * emit * (1 - squashed * squashed);
  place.write(5, 0, grad * candidate * (1 - admit) * admit);
  place.write(5, 1, grad * place.read(2) * (1 - keep) * keep);
  place.write(5, 2, grad * admit * (1 - candidate * candidate));
  place.write(5, 3, hidden_grad * squashed * (1 - emit) * emit);
  place.write(6, 0, grad * keep);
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
INLINE void gru_step(const Place<T>& place) {
  const GruGates<T> gates(place);
  place.write(3, 0, gates.candidate + gates.keep * (place.read(2) - gates.candidate));
}

// Operands: the products, the hidden state, the next one's gradient; the gradients of the first three.
template <class T>
INLINE void gru_step_backward(const Place<T>& place) {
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
}

// Sequences never meet, so each thread takes some of them through all the steps, and waits for no other.
// Calls body(first, count) for each share. The operands' rows are [steps * N]. Constant: whether to run in reverse.
template <class Body>
bool share_sequences(const Call& call, Index sequences, Body body) {
  const double cost = static_cast<double>(call.geometry[0].shape[0]) * call.geometry[0].shape[1] * kCostOfAnElement;
  const Index shares = cost < 2 * kTaskCost ? 1 : std::min<Index>(sequences, services->thread_count());
  run_tasks(shares, [&](Index share) {
    const Index first = sequences * share / shares;
    body(first, sequences * (share + 1) / shares - first);
  });
  return true;
}

template <class T>
Matrix<T> rows_of(const Array<T>& array, Index first, Index count) {
  return {array.row(first), count, array.shape[1], array.strides[0], 1};
}

// Operands: the inputs' products, the first hidden and cell states, the transposed weight, its bias?;
// the hidden states' products, the hidden states, the cell states.
template <class T>
bool lstm(const Call& call) {
  const Array<T> driven(call, 0), weight(call, 3), recurrent(call, 5), hiddens(call, 6), cells(call, 7);
  const Index sequences = call.geometry[1].shape[0], steps = driven.shape[0] / sequences, width = hiddens.shape[1];
  return share_sequences(call, sequences, [&](Index first, Index count) {
    Matrix<T> hidden = rows_of(Array<T>(call, 1), first, count), cell = rows_of(Array<T>(call, 2), first, count);
    const Matrix<const T> bias{Array<T>(call, 4).data, count, 4 * width, 0, 1};
    for (Index turn = 0; turn < steps; ++turn) {
      const Index at = (call.constants[0] ? steps - 1 - turn : turn) * sequences + first;
      multiply<T>({hidden, rows_of(weight, 0, width), rows_of(recurrent, at, count), bias}, Method::Tiles);
      for (Index i = 0; i < count; ++i) {
        step_row<T, lstm_step>(
            {driven.row(at + i), recurrent.row(at + i), cell.row(i), hiddens.row(at + i), cells.row(at + i)}, width);
      }
      hidden = rows_of(hiddens, at, count), cell = rows_of(cells, at, count);
    }
  });
}

// Operands: the two products, the first cell state, the others, the weight, the gradients? of the hidden and of the
// cell states; the gradients of the gates, and of the first hidden and cell states, which carry those of each step.
template <class T>
bool lstm_backward(const Call& call) {
  const Array<T> driven(call, 0), recurrent(call, 1), first_cells(call, 2), cells(call, 3), weight(call, 4);
  const Array<T> gate_grads(call, 7), hidden_grad(call, 8), cell_grad(call, 9);
  const Index sequences = first_cells.shape[0], steps = driven.shape[0] / sequences, width = cells.shape[1];
  return share_sequences(call, sequences, [&](Index first, Index count) {
    for (const Array<T>& carried : {hidden_grad, cell_grad}) std::fill_n(carried.row(first), count * width, T{0});
    for (Index turn = steps - 1; turn >= 0; --turn) {
      const Index at = (call.constants[0] ? steps - 1 - turn : turn) * sequences + first;
      const Index before = call.constants[0] ? at + sequences : at - sequences;
      for (Index i = 0; i < count; ++i) {
        T* carried[] = {hidden_grad.row(first + i), cell_grad.row(first + i)};
        for (const int part : {0, 1}) {
          const Array<T> given(call, 5 + part);
          if (given)
            std::transform(carried[part], carried[part] + width, given.row(at + i), carried[part], std::plus<T>());
        }
        step_row<T, lstm_step_backward>(
            {driven.row(at + i), recurrent.row(at + i), turn ? cells.row(before + i) : first_cells.row(first + i),
             carried[0], carried[1], gate_grads.row(at + i), carried[1]},
            width);
      }
      multiply<T>({rows_of(gate_grads, at, count), rows_of(weight, 0, 4 * width), rows_of(hidden_grad, first, count)},
                  Method::Tiles);
    }
  });
}

template <class T>
constexpr Kernel lstm_cell = step_all<T, lstm_step>;
template <class T>
constexpr Kernel lstm_cell_backward = step_all<T, lstm_step_backward>;
template <class T>
constexpr Kernel gru_cell = step_all<T, gru_step>;
template <class T>
constexpr Kernel gru_cell_backward = step_all<T, gru_step_backward>;

REGISTER_FLOATING(lstm);
REGISTER_FLOATING(lstm_backward);
REGISTER_FLOATING(lstm_cell);
REGISTER_FLOATING(lstm_cell_backward);
REGISTER_FLOATING(gru_cell);
REGISTER_FLOATING(gru_cell_backward);

}  // namespace
}  // namespace rushlight
