// Scaled dot-product attention, a block of queries at a time, so that the scores stay in the cache.
// The gradient computes each block's probabilities again and needs nothing saved but the inputs.
#include "gemm.h"
#include "rows.h"

namespace rushlight {
namespace {

constexpr Index kBlockRows = 48;

// One head of one batch element. Operands, from `first`: query, key, value, additive mask?, scale.
template <class T>
struct Head {
  Matrix<const T> query, key, value, mask;
  T scale;
  bool is_causal;

  Head(const Call& call, int first, Index index)
      : query(matrix_at(Array<const T>(call, first), index)),
        key(matrix_at(Array<const T>(call, first + 1), index)),
        value(matrix_at(Array<const T>(call, first + 2), index)),
        mask(matrix_at(Array<const T>(call, first + 3), index)),
        scale(number(call, first + 4)),
        is_causal(call.constants[0]) {}

  Index scratch_size() const { return std::min(kBlockRows, query.rows) * padded(key.rows); }

  // Rows hold whole vectors, and one more so that they do not all fall in one cache set.
  static Index padded(Index keys) { return round_up(keys, kLanes<T>) + kLanes<T>; }

  // The attention of the queries from `start` to the keys that any of them can see.
  Matrix<T> probabilities(Index start, Matrix<const T> key_columns, T* scratch) const {
    const Matrix<const T> queries = query.block(start, 0, kBlockRows, query.columns);
    const Index keys = is_causal ? std::min(key.rows, start + queries.rows) : key.rows;
    const Matrix<T> scores{scratch, queries.rows, keys, padded(keys), 1};
    multiply<T>(
        {queries, key_columns.block(0, 0, key.columns, keys), scores, mask.block(start, 0, kBlockRows, keys), scale});
    for (Index row = 0; row < scores.rows; ++row) {
      T* line = scores.row(row);
      const Index visible = is_causal ? std::min(keys, start + row + 1) : keys, whole = round_up(visible, kLanes<T>);
      store(line + visible, splat(-kInfinity<T>));
      const T largest = largest_in_row(line, whole);
      // A query that may see no key attends to nothing, rather than to NaN.
      const double total = exp_row(line, line, whole, largest == -kInfinity<T> ? 0 : largest);
      scale_row<T>(line, whole, total == 0 ? 0 : 1 / total);
      std::fill(line + whole, line + padded(keys), T{0});
    }
    return scores;
  }

  // Transposing once is cheaper than letting the product of every block do it.
  Index transposed_size(Matrix<const T> matrix) const {
    return query.rows > kBlockRows ? matrix.columns * padded(matrix.rows) : 0;
  }

  Matrix<const T> transposed(Matrix<const T> matrix, T* scratch) const {
    if (transposed_size(matrix) == 0) return matrix.transposed();
    const Matrix<T> copy{scratch, matrix.columns, matrix.rows, padded(matrix.rows), 1};
    copy_matrix<T>(matrix.transposed(), copy);
    return copy;
  }
};

// Operands: as Head, then the output. Constant: is_causal.
template <class T>
bool attention(const Call& call) {
  const Array<T> outputs(call, 5);
  const Head<T> sample(call, 0, 0);
  const Index heads = outputs.count(outputs.ndim - 2), blocks = divide_up(sample.query.rows, kBlockRows);
  // With few heads, threads share one. They take its blocks in turn, since causal blocks grow.
  const Index shares = std::min(blocks, divide_up(2 * services->thread_count(), heads));
  const Index cost = sample.query.rows * sample.key.rows * (4 + sample.key.columns / 4) / shares;
  parallel_for(heads * shares, cost, [&](Index begin, Index end) {
    const Scratch<T> scores(sample.scratch_size()), keys(sample.transposed_size(sample.key));
    for (Index task = begin; task < end; ++task) {
      const Head<T> head(call, 0, task / shares);
      const Matrix<const T> key_columns = head.transposed(head.key, keys);
      for (Index start = task % shares * kBlockRows; start < head.query.rows; start += shares * kBlockRows) {
        const Matrix<T> weights = head.probabilities(start, key_columns, scores);
        multiply<T>(
            {weights, top(head.value, 0, weights.columns), top(matrix_at(outputs, task / shares), start, kBlockRows)});
      }
    }
  });
  return true;
}

// Operands: the output's gradient, as Head, then the gradients of query, key and value.
template <class T>
bool attention_backward(const Call& call) {
  const Array<const T> grads(call, 0);
  const Head<T> sample(call, 1, 0);
  const Index cost = sample.query.rows * sample.key.rows * (8 + sample.key.columns / 2);
  parallel_for(grads.count(grads.ndim - 2), cost, [&](Index begin, Index end) {
    const Scratch<T> scores(sample.scratch_size()), score_grads(sample.scratch_size());
    const Scratch<T> keys(sample.transposed_size(sample.key)), values(sample.transposed_size(sample.value));
    for (Index index = begin; index < end; ++index) {
      const Head<T> head(call, 1, index);
      const Matrix<const T> key_columns = head.transposed(head.key, keys),
                            value_columns = head.transposed(head.value, values);
      const Matrix<T> query_grad = matrix_at(Array<T>(call, 6), index), key_grad = matrix_at(Array<T>(call, 7), index),
                      value_grad = matrix_at(Array<T>(call, 8), index);
      fill_with_zeros(key_grad);
      fill_with_zeros(value_grad);
      for (Index start = 0; start < head.query.rows; start += kBlockRows) {
        const Matrix<const T> grad = top(matrix_at(grads, index), start, kBlockRows);
        const Matrix<T> weights = head.probabilities(start, key_columns, scores);
        const Index seen = weights.columns;
        const Matrix<T> changes{score_grads, weights.rows, seen, weights.row_stride, 1};
        multiply<T>({grad, value_columns.block(0, 0, grad.columns, seen), changes});
        for (Index row = 0; row < changes.rows; ++row) {
          store(changes.row(row) + seen, Vector<T>{});
          softmax_backward_row(changes.row(row), weights.row(row), changes.row(row), round_up(seen, kLanes<T>),
                               head.scale);
        }
        multiply<T>({changes, top(head.key, 0, seen), top(query_grad, start, kBlockRows)});
        multiply<T>({changes.transposed(), top(head.query, start, kBlockRows), top(key_grad, 0, seen), key_grad});
        multiply<T>({weights.transposed(), grad, top(value_grad, 0, seen), value_grad});
      }
    }
  });
  return true;
}

REGISTER_FLOATING(attention);
REGISTER_FLOATING(attention_backward);

}  // namespace
}  // namespace rushlight
