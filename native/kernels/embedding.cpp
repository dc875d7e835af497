// Rows of a table, picked by index, and the sums of gradients that flow back to them.
#include "rows.h"

namespace rushlight {
namespace {

bool all_within(const Array<const Index>& indices, Index limit) {
  return std::all_of(indices.data, indices.data + indices.shape[0],
                     [=](Index index) { return index >= 0 && index < limit; });
}

// Operands: table, indices, output.
template <class T>
bool embedding(const Call& call) {
  const Array<T> table(call, 0), output(call, 2);
  const Array<const Index> indices(call, 1);
  if (!all_within(indices, table.shape[0])) return false;
  parallel_for(indices.shape[0], table.shape[1], [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      std::copy_n(table.row(indices.data[row]), table.shape[1], output.row(row));
  });
  return true;
}

// Operands: grad, indices, the table's gradient. Constant: the padding row, which gets none.
// Each task owns a range of the table's rows, so no two add to the same one.
template <class T>
bool embedding_backward(const Call& call) {
  const Array<T> grad(call, 0), table(call, 2);
  const Array<const Index> indices(call, 1);
  const Index rows = table.shape[0], columns = table.shape[1], count = indices.shape[0];
  if (!all_within(indices, rows)) return false;
  parallel_for(rows, columns * (1 + count / rows), [&](Index begin, Index end) {
    std::fill(table.row(begin), table.row(begin) + (end - begin) * columns, T{0});
    for (Index position = 0; position < count; ++position) {
      const Index index = indices.data[position];
      if (index < begin || index >= end || index == call.constants[0]) continue;
      T *sum = table.row(index), *term = grad.row(position);
      for_each_vector<T>(
          columns, VECTOR_LAMBDA(i, lanes) { store(sum + i, load(sum + i, lanes) + load(term + i, lanes), lanes); });
    }
  });
  return true;
}

REGISTER_FLOATING(embedding);
REGISTER_FLOATING(embedding_backward);

}  // namespace
}  // namespace rushlight
