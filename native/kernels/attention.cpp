// Scaled dot-product attention, a block of queries at a time, so that the scores stay in the cache.
// The gradient computes each block's probabilities again and needs nothing saved but the inputs.
#include "gemm.h"
#include "rows.h"

namespace rushlight {
namespace {

constexpr Index kBlockRows = 48;

// Rows hold whole vectors, and one more so that they do not all fall in one cache set.
template <class T>
constexpr Index padded(Index keys) {
  return round_up(keys, kLanes<T>) + kLanes<T>;
}

// A head's keys or values as the columns of a product.
template <class S, class T = Wide<S>>
class Columns {
 public:
  // With several blocks of queries, transposing once is cheaper than letting the product of every block do it.
  Columns(Matrix<const S> sample, Index queries)
      : is_copied_(queries > kBlockRows),
        scratch_(is_copied_ ? sample.columns * padded<T>(sample.rows) : 0),
        copy_{scratch_, sample.columns, sample.rows, padded<T>(sample.rows), 1} {}

  void hold(Matrix<const S> rows) {
    // Heads that share their keys follow each other.
    if (is_copied_ && rows.data != stored_.data) copy_matrix(rows.transposed(), copy_);
    stored_ = rows.transposed();
  }

  // c = scale * a @ the first of the columns + addend
  void multiply_into(Matrix<T> c, Matrix<const T> a, Matrix<const T> addend = {}, T scale = 1) const {
    if (is_copied_) return multiply<T, T>({a, copy_.block(0, 0, a.columns, c.columns), c, addend, scale});
    multiply<T, S>({a, stored_.block(0, 0, a.columns, c.columns), c, addend, scale});
  }

 private:
  bool is_copied_;
  Scratch<T> scratch_;
  Matrix<T> copy_;
  Matrix<const S> stored_ = {};
};

// Rows of an operand as they are calculated. Only half precision needs the scratch memory.
template <class S, class T = Wide<S>>
class WideRows {
 public:
  WideRows(Index rows, Index columns) : scratch_(kIsHalf<S> ? rows * columns : 0) {}

  Matrix<const T> read(Matrix<const S> stored) const { return widened(stored, scratch_); }

  // Where to calculate what `finish` then puts in `stored`.
  Matrix<T> begin(Matrix<S> stored) const {
    if constexpr (kIsHalf<S>) {
      return packed_matrix<T>(scratch_, stored.rows, stored.columns);
    } else {
      return stored;
    }
  }

  void finish(Matrix<S> stored) const {
    if constexpr (kIsHalf<S>) copy_matrix<T>(begin(stored), stored);
  }

 private:
  Scratch<T> scratch_;
};

// One head of one batch element. Operands, from `first`: query, key, value, additive mask?, scale.
// Beside half precision the mask may be float.
template <class S, class T = Wide<S>>
struct Head {
  Matrix<const S> query, key, value, half_mask = {};
  Matrix<const T> mask = {};
  T scale;
  bool is_causal;

  Head(const Call& call, int first, Index index)
      : query(matrix_at(Array<const S>(call, first), index)),
        key(matrix_at(Array<const S>(call, first + 1), index)),
        value(matrix_at(Array<const S>(call, first + 2), index)),
        scale(number(call, first + 4)),
        is_causal(call.constants[0]) {
    if (call.geometry[first + 3].dtype == kDType<T>) {
      mask = matrix_at(Array<const T>(call, first + 3), index);
    } else {
      half_mask = matrix_at(Array<const S>(call, first + 3), index);
    }
  }

  Index block_rows() const { return std::min(kBlockRows, query.rows); }
  Index scratch_size() const { return block_rows() * padded<T>(key.rows); }

  // The attention of the block of queries from `start` to the keys that any of them can see.
  Matrix<T> probabilities(Index start, Matrix<const T> queries, const Columns<S>& key_columns, T* scratch) const {
    const Index keys = is_causal ? std::min(key.rows, start + queries.rows) : key.rows;
    const Matrix<T> scores{scratch, queries.rows, keys, padded<T>(keys), 1};
    if (half_mask.data) copy_matrix(half_mask.block(start, 0, kBlockRows, keys), scores);
    key_columns.multiply_into(scores, queries,
                              half_mask.data ? Matrix<const T>(scores) : mask.block(start, 0, kBlockRows, keys), scale);
    for (Index row = 0; row < scores.rows; ++row) {
      T* line = scores.row(row);
      const Index visible = is_causal ? std::min(keys, start + row + 1) : keys, whole = round_up(visible, kLanes<T>);
      store(line + visible, splat(-kInfinity<T>));
      const T largest = largest_in_row(line, whole);
      // A query that may see no key attends to nothing, rather than to NaN.
      const double total = exp_row(line, line, whole, largest == -kInfinity<T> ? 0 : largest);
      scale_row(line, line, whole, total == 0 ? 0 : 1 / total);
      std::fill(line + whole, line + padded<T>(keys), T{0});
    }
    return scores;
  }
};

// Operands: as Head, then the output. Constant: is_causal.
template <class S>
bool attention(const Call& call) {
  using T = Wide<S>;
  const Array<S> outputs(call, 5);
  const Head<S> sample(call, 0, 0);
  const Index heads = outputs.count(outputs.ndim - 2), blocks = divide_up(sample.query.rows, kBlockRows);
  // With few heads, threads share one. They take its blocks in turn, since causal blocks grow.
  const Index shares = std::min(blocks, divide_up(2 * services->thread_count(), heads));
  const Index cost = sample.query.rows * sample.key.rows * (4 + sample.key.columns / 4) / shares;
  parallel_for(heads * shares, cost, [&](Index begin, Index end) {
    const Scratch<T> scores(sample.scratch_size());
    const WideRows<S> queries(sample.block_rows(), sample.query.columns),
        results(sample.block_rows(), sample.value.columns);
    Columns<S> keys(sample.key, sample.query.rows);
    for (Index task = begin; task < end; ++task) {
      const Head<S> head(call, 0, task / shares);
      keys.hold(head.key);
      for (Index start = task % shares * kBlockRows; start < head.query.rows; start += shares * kBlockRows) {
        const Matrix<T> weights =
            head.probabilities(start, queries.read(top(head.query, start, kBlockRows)), keys, scores);
        const Matrix<S> output = top(matrix_at(outputs, task / shares), start, kBlockRows);
        multiply<T, S>({weights, top(head.value, 0, weights.columns), results.begin(output)});
        results.finish(output);
      }
    }
  });
  return true;
}

// Operands: the output's gradient, as Head, then the gradients of query, key and value.
template <class S>
bool attention_backward(const Call& call) {
  using T = Wide<S>;
  const Array<const S> grads(call, 0);
  const Head<S> sample(call, 1, 0);
  const Index rows = sample.block_rows(), depth = sample.key.columns, width = sample.value.columns;
  const Index cost = sample.query.rows * sample.key.rows * (8 + depth / 2);
  parallel_for(grads.count(grads.ndim - 2), cost, [&](Index begin, Index end) {
    const Scratch<T> scores(sample.scratch_size()), score_grads(sample.scratch_size());
    const WideRows<S> query_rows(rows, depth), grad_rows(rows, width), query_sums(rows, depth);
    const WideRows<S> key_sums(sample.key.rows, depth), value_sums(sample.key.rows, width);
    Columns<S> keys(sample.key, sample.query.rows), values(sample.value, sample.query.rows);
    for (Index index = begin; index < end; ++index) {
      const Head<S> head(call, 1, index);
      keys.hold(head.key);
      values.hold(head.value);
      const auto result = [&](int operand) { return matrix_at(Array<S>(call, operand), index); };
      const Matrix<T> key_grad = key_sums.begin(result(7)), value_grad = value_sums.begin(result(8));
      fill_with_zeros(key_grad);
      fill_with_zeros(value_grad);
      for (Index start = 0; start < head.query.rows; start += kBlockRows) {
        const Matrix<const T> queries = query_rows.read(top(head.query, start, kBlockRows));
        const Matrix<const T> grad = grad_rows.read(top(matrix_at(grads, index), start, kBlockRows));
        const Matrix<T> weights = head.probabilities(start, queries, keys, scores);
        const Index seen = weights.columns;
        const Matrix<T> changes{score_grads, weights.rows, seen, weights.row_stride, 1};
        values.multiply_into(changes, grad);
        for (Index row = 0; row < changes.rows; ++row) {
          store(changes.row(row) + seen, Vector<T>{});
          softmax_backward_row(changes.row(row), weights.row(row), changes.row(row), round_up(seen, kLanes<T>),
                               head.scale);
        }
        const Matrix<S> query_grad = top(result(6), start, kBlockRows);
        multiply<T, S>({changes, top(head.key, 0, seen), query_sums.begin(query_grad)});
        query_sums.finish(query_grad);
        multiply<T>({changes.transposed(), queries, top(key_grad, 0, seen), key_grad});
        multiply<T>({weights.transposed(), grad, top(value_grad, 0, seen), value_grad});
      }
      key_sums.finish(result(7));
      value_sums.finish(result(8));
    }
  });
  return true;
}

REGISTER_EVERY_FLOATING(attention);
REGISTER_EVERY_FLOATING(attention_backward);

}  // namespace
}  // namespace rushlight
