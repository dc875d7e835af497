// Attention within each segment, made for many short ones. The scores of a block of queries are held
// transposed, a row for each key and a lane for each query. Softmax then folds no lanes and has no
// tails, and the products read keys and values where they lie, so a head needs nothing set up.
// As in attention.cpp, the gradient computes each block's probabilities again.
#include "gemm.h"
#include "rows.h"
#include "segments.h"

namespace rushlight {
namespace {

constexpr Index kBlockQueries = 48, kRunOfKeys = 64;

// Sums term(key) in runs, so that long sums stay accurate.
template <class T, class Term>
INLINE Vector<T> sum_over_keys(Index keys, Term term) {
  Vector<T> total{};
  for (Index first = 0; first < keys; first += kRunOfKeys) {
    Vector<T> run{};
    for (Index key = first; key < std::min(keys, first + kRunOfKeys); ++key) run += term(key);
    total += run;
  }
  return total;
}

// The softmax of each of kLanes columns, in place. A query whose scores are all -inf attends to nothing.
template <class T>
INLINE void softmax_down(T* scores, Index keys, Index stride) {
  Vector<T> largest = splat(std::numeric_limits<T>::lowest());
  for (Index key = 0; key < keys; ++key) {
    const Vector<T> score = load(scores + key * stride);
    largest = score > largest ? score : largest;
  }
  const Vector<T> total = sum_over_keys<T>(keys, [&](Index key) {
    const Vector<T> power = math::exp_nonpositive(load(scores + key * stride) - largest);
    store(scores + key * stride, power);
    return power;
  });
  const Vector<T> factor = total == 0 ? total : 1 / total;
  for (Index key = 0; key < keys; ++key) store(scores + key * stride, load(scores + key * stride) * factor);
}

// Turns the gradient of such a softmax's result into that of its input.
template <class T>
INLINE void softmax_backward_down(T* grads, const T* weights, Index keys, Index stride) {
  const Vector<T> mean =
      sum_over_keys<T>(keys, [&](Index key) { return load(grads + key * stride) * load(weights + key * stride); });
  for (Index at = 0; at < keys * stride; at += stride)
    store(grads + at, load(weights + at) * (load(grads + at) - mean));
}

// Room for scale * keys @ queries.T, with a block of queries filled out to whole vectors.
template <class T>
class Scores {
 public:
  Scores(Index queries, Index keys, Index features)
      : width_(round_up(std::min(queries, kBlockQueries), kLanes<T>)),
        columns_(round_up(features, kLanes<T>) * width_),
        scores_(keys * width_) {}

  Matrix<T> of(Matrix<const T> keys, Matrix<const T> queries, T scale) const {
    constexpr Index n = kLanes<T>;
    const Index width = round_up(queries.rows, n);
    for (Index query = 0; query < queries.rows; query += n) {
      for_each_vector<T>(queries.columns, VECTOR_LAMBDA(feature, lanes) {
        transpose_square<T>(queries.row(query) + feature, queries.row_stride, columns_ + feature * width + query, width,
                            queries.rows - query, lanes);
      });
    }
    multiply_small<T>(
        {keys, {columns_, queries.columns, width, width, 1}, {scores_, keys.rows, width, width, 1}, {}, scale});
    return {scores_, keys.rows, queries.rows, width, 1};
  }

 private:
  Index width_;
  Scratch<T> columns_, scores_;
};

// Operands: the offsets of the queries and of the keys, query, key, value, scale. Constant: is_causal.
template <class T>
struct Batch {
  Segments queries, keys;
  Array<const T> query, key, value;
  T scale;
  bool is_causal;
  Index heads, group;

  explicit Batch(const Call& call)
      : queries(call, 0),
        keys(call, 1),
        query(call, 2),
        key(call, 3),
        value(call, 4),
        scale(number(call, 5)),
        is_causal(call.constants[0]),
        heads(query.shape[1]),
        group(heads / key.shape[1]) {}

  bool is_sound() const { return queries.cut(query.shape[0]) && keys.cut(key.shape[0]); }
  Index blocks(Index segment) const { return divide_up(queries.length(segment), kBlockQueries); }

  // How many keys the queries before `end` can see.
  Index seen(Index segment, Index end) const {
    return is_causal ? std::min({keys.length(segment), queries.length(segment), end}) : keys.length(segment);
  }

  double cost(Index segment) const {
    const Index rows = queries.length(segment), features = key.shape[2] + value.shape[2];
    // Each block also costs about as much as a few more keys, in transposing it and in writing its results.
    const double keys_each = 8 + seen(segment, (rows + kBlockQueries) / 2);
    return keys_each * round_up(rows, kLanes<T>) * heads * (2 + features / 8);
  }

  // The attention of a block of queries, of which the first is number `start`, to the keys that it can see.
  Matrix<T> probabilities(const Scores<T>& room, Matrix<const T> visible, Matrix<const T> block, Index start) const {
    const Matrix<T> scores = room.of(visible, block, scale);
    for (Index column = 0; column < scores.columns; column += kLanes<T>) {
      for (Index row = start + column + 1; is_causal && row < scores.rows; ++row) {
        T* line = scores.row(row) + column;
        store(line, lane_indices<T>() < static_cast<T>(row - start - column) ? splat(-kInfinity<T>) : load(line));
      }
      softmax_down(scores.data + column, scores.rows, scores.row_stride);
    }
    return scores;
  }
};

// One head of one segment of a [rows, heads, features] array.
template <class T>
Matrix<T> head_of(const Array<T>& array, const Segments& segments, Index segment, Index head) {
  return {array.row(segments.start(segment)) + head * array.strides[1], segments.length(segment), array.shape[2],
          array.strides[0], 1};
}

// Operands: as Batch, then the output. A piece of work is one block of one head.
template <class T>
bool segment_attention(const Call& call) {
  const Batch<T> batch(call);
  const Array<T> outputs(call, 6);
  if (!batch.is_sound()) return false;
  const auto measure = [&](Index segment) { return Work{batch.cost(segment), batch.heads * batch.blocks(segment)}; };
  parallel_pieces(batch.queries.count(), measure, [&](Index segment, Index first, Index last) {
    const auto queries = [&](auto array, Index head) { return head_of(array, batch.queries, segment, head); };
    const auto keys = [&](auto array, Index head) { return head_of(array, batch.keys, segment, head / batch.group); };
    const Index blocks = batch.blocks(segment), length = batch.queries.length(segment);
    const Scores<T> room(length, batch.seen(segment, length), batch.key.shape[2]);
    for (Index piece = first; piece < last; ++piece) {
      const Index head = piece / blocks, start = piece % blocks * kBlockQueries;
      const Index seen = batch.seen(segment, start + kBlockQueries);
      const Matrix<T> output = top(queries(outputs, head), start, kBlockQueries);
      if (seen == 0) {
        fill_with_zeros(output);
        continue;
      }
      const Matrix<T> weights = batch.probabilities(room, top(keys(batch.key, head), 0, seen),
                                                    top(queries(batch.query, head), start, kBlockQueries), start);
      multiply_small<T>({weights.transposed(), top(keys(batch.value, head), 0, seen), output});
    }
  });
  return true;
}

// Operands: as Batch, then the output's gradient, and the gradients of query, key and value.
// A piece of work is one head of the keys, whose gradients are thus summed in a fixed order.
template <class T>
bool segment_attention_backward(const Call& call) {
  const Batch<T> batch(call);
  const Array<const T> grads(call, 6);
  const Array<T> query_grads(call, 7), key_grads(call, 8), value_grads(call, 9);
  if (!batch.is_sound()) return false;
  const auto measure = [&](Index segment) { return Work{2.5 * batch.cost(segment), batch.key.shape[1]}; };
  parallel_pieces(batch.queries.count(), measure, [&](Index segment, Index first, Index last) {
    const Index length = batch.queries.length(segment), ever_seen = length ? batch.seen(segment, length) : 0;
    const Scores<T> room(length, ever_seen, batch.key.shape[2]), grad_room(length, ever_seen, batch.value.shape[2]);
    for (Index key_head = first; key_head < last; ++key_head) {
      const auto keys = [&](auto array) { return head_of(array, batch.keys, segment, key_head); };
      const Matrix<const T> key = keys(batch.key), value = keys(batch.value);
      const Matrix<T> key_grad = keys(key_grads), value_grad = keys(value_grads);
      fill_with_zeros(top(key_grad, ever_seen, key.rows));
      fill_with_zeros(top(value_grad, ever_seen, key.rows));
      // The last block sees the most keys. It goes first and sets their gradients, and the others add.
      Matrix<const T> key_sum{}, value_sum{};
      for (Index head = key_head * batch.group; head < (key_head + 1) * batch.group; ++head) {
        for (Index start = (batch.blocks(segment) - 1) * kBlockQueries; start >= 0; start -= kBlockQueries) {
          const auto block = [&](auto array) {
            return top(head_of(array, batch.queries, segment, head), start, kBlockQueries);
          };
          const Index seen = batch.seen(segment, start + kBlockQueries);
          if (seen == 0) {
            fill_with_zeros(block(query_grads));
            continue;
          }
          const Matrix<const T> query = block(batch.query), grad = block(grads);
          const Matrix<T> weights = batch.probabilities(room, top(key, 0, seen), query, start);
          const Matrix<T> changes = grad_room.of(top(value, 0, seen), grad, batch.scale);
          for (Index column = 0; column < changes.columns; column += kLanes<T>) {
            softmax_backward_down<T>(changes.data + column, weights.data + column, seen, changes.row_stride);
          }
          multiply_small<T>({changes.transposed(), top(key, 0, seen), block(query_grads)});
          multiply_small<T>({changes, query, top(key_grad, 0, seen), key_sum});
          multiply_small<T>({weights, grad, top(value_grad, 0, seen), value_sum});
          key_sum = key_grad;
          value_sum = value_grad;
        }
      }
    }
  });
  return true;
}

REGISTER_FLOATING(segment_attention);
REGISTER_FLOATING(segment_attention_backward);

}  // namespace
}  // namespace rushlight
