// Batches of matrix products, shared out among the threads. The depth is never split, so the
// result is the same however many there are.
#pragma once

#include <numeric>

#include "gemm_half.h"

namespace rushlight {

constexpr Index kMultiplyAddsPerTask = 1 << 18;
constexpr Index kRowGrain = 6, kColumnGrain = 16;

// Operands: a, b, addend?, beta?, alpha?, c.
template <class T>
bool matmul(const Call& call) {
  const Array<const T> a(call, 0), b(call, 1), addend(call, 2);
  const Array<T> c(call, 5);
  const Wide<T> beta = call.data[3] ? number(call, 3) : 1, alpha = call.data[4] ? number(call, 4) : 1;
  const bool has_addend = addend && beta != 0;

  const Index batch = c.count(c.ndim - 2), rows = c.shape[c.ndim - 2], columns = c.shape[c.ndim - 1];
  // A product with few rows is bound by reading b, as if it had several.
  const double cost = static_cast<double>(std::max<Index>(rows, 8)) * columns * a.shape[a.ndim - 1];
  const Index threads = std::clamp<double>(cost * batch / kMultiplyAddsPerTask, 1, services->thread_count());

  // Each piece packs its own operands, so cut no more than the threads need, and keep pieces square.
  Index down = 1, across = 1;
  for (Index pieces = batch >= 4 * threads ? 1 : threads / std::gcd(batch, threads), factor = 2; pieces > 1;) {
    if (pieces % factor) {
      ++factor;
      continue;
    }
    (rows / down >= columns / across ? down : across) *= factor;
    pieces /= factor;
  }
  const Index height = round_up(divide_up(rows, down), kRowGrain),
              width = round_up(divide_up(columns, across), kColumnGrain);
  down = divide_up(rows, height);
  across = divide_up(columns, width);

  const Method method = method_for(Product<T>{matrix_at(a, 0), matrix_at(b, 0), matrix_at(c, 0)});
  const Index pieces = batch * down * across, tasks = threads == 1 ? 1 : std::min(pieces, 8 * threads);
  run_tasks(tasks, [&](Index task) {
    for (Index piece = pieces * task / tasks; piece < pieces * (task + 1) / tasks; ++piece) {
      const Index index = piece / (down * across), row = piece / across % down * height,
                  column = piece % across * width;
      const Matrix<const T> left = matrix_at(a, index), right = matrix_at(b, index);
      const Matrix<const T> extra =
          has_addend ? matrix_at(addend, index).block(row, column, height, width) : Matrix<const T>{};
      const Product<T> product{left.block(row, 0, height, left.columns),
                               right.block(0, column, right.rows, width),
                               matrix_at(c, index).block(row, column, height, width),
                               extra,
                               alpha,
                               beta};
      if constexpr (kIsHalf<T>) {
        multiply_halves(product, method);
      } else {
        multiply(product, method);
      }
    }
  });
  return true;
}

}  // namespace rushlight
