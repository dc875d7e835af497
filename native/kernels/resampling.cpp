// Resizing by a sparse matrix, and adaptive max pooling.
#include "reduce.h"

namespace rushlight {
namespace {

// Operands: input [outer, old, inner]; the matrix as offsets, columns and weights; output [outer, new, inner].
// With integer weights, in units of 2^-22, the values are those of bytes, and the sums are exact until they are
// rounded.
template <class T, class W = T>
bool resample(const Call& call) {
  constexpr Index n = kLanes<T>;
  const Array<T> input(call, 0), output(call, 4);
  const Array<W> weights(call, 3);
  const Index *offsets = Array<Index>(call, 1).data, *columns = Array<Index>(call, 2).data;
  const Index outers = input.shape[0], old = input.shape[1], size = output.shape[1], inner = input.shape[2];
  const Index taps = 1 + weights.shape[0] / size;
  // A weight of 1 alone must keep the sign of a zero.
  const auto blend = [&](Index row, auto line_at) __attribute__((always_inline)) {
    Vector<W> total = offsets[row] < offsets[row + 1] ? splat<W>(-0.0) : Vector<W>{};
    for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      total += weights.data[entry] * __builtin_convertvector(line_at(columns[entry]), Vector<W>);
    if constexpr (std::is_integral_v<W>) {
      total = (total + (1 << 21)) >> 22;
      total = total < 0 ? 0 : total > 255 ? 255 : total;
    }
    return __builtin_convertvector(total, Vector<T>);
  };
  if (inner > 1) {
    parallel_for(outers * size, inner * taps, [&](Index begin, Index end) {
      for (Index job = begin; job < end; ++job) {
        const T* plane = input.row(job / size);
        for_each_vector<T>(inner, VECTOR_LAMBDA(i, lanes) {
          const auto line_at = [&](Index column) { return load(plane + column * inner + i, lanes); };
          store(output.data + job * inner + i, blend(job % size, line_at), lanes);
        });
      }
    });
    return true;
  }
  // Along the last dimension, several lines are transposed so that each has a lane.
  parallel_for(divide_up(outers, n), n * (old + size * taps), [&](Index begin, Index end) {
    const Scratch<T> before(old * n), after(size * n);
    std::fill_n(before + 0, old * n, T{0});
    for (Index first = begin * n; first < std::min(outers, end * n); first += n) {
      const Index lines = std::min(n, outers - first);
      copy_matrix<T>({input.row(first), old, lines, 1, old}, Matrix<T>{before, old, lines, n, 1});
      for (Index row = 0; row < size; ++row) {
        store(after + row * n, blend(row, [&](Index column) { return load(before + column * n); }));
      }
      copy_matrix<T>({after, lines, size, 1, n}, packed_matrix(output.row(first), lines, size));
    }
  });
  return true;
}

// Operands, all contiguous [planes, depth, height, width]: input, the maxima, their indices.
// The first of equals wins, and the last NaN.
template <class T>
bool adaptive_max_pool(const Call& call) {
  const Array<T> input(call, 0), maxima(call, 1);
  const Array<Index> indices(call, 2);
  const Index height = input.shape[2], width = input.shape[3], volume = input.shape[1] * height * width;
  const Index windows = maxima.shape[1] * maxima.shape[2] * maxima.shape[3];
  parallel_for(input.shape[0], 4 * (volume + windows), [&](Index begin, Index end) {
    for (Index job = begin * windows; job < end * windows; ++job) {
      const T* plane = input.data + job / windows * volume;
      Index first[4], stop[4];
      for (Index dim = 3, rest = job; dim; rest /= maxima.shape[dim--]) {
        const Index window = rest % maxima.shape[dim];
        first[dim] = window * input.shape[dim] / maxima.shape[dim];
        stop[dim] = divide_up((window + 1) * input.shape[dim], maxima.shape[dim]);
      }
      Index winner = (first[1] * height + first[2]) * width + first[3];
      T best = plane[winner];
      for (Index z = first[1]; z < stop[1]; ++z) {
        for (Index row = (z * height + first[2]) * width; row < (z * height + stop[2]) * width; row += width) {
          const Index length = stop[3] - first[3];
          if (length >= kLanes<T> && reduce_row<T, Largest>(plane + row + first[3], length) <= best) continue;
          for (Index place = row + first[3]; place < row + stop[3]; ++place) {
            if (__builtin_expect(plane[place] > best || plane[place] != plane[place], 0)) best = plane[winner = place];
          }
        }
      }
      maxima.data[job] = best, indices.data[job] = winner;
    }
  });
  return true;
}

REGISTER_FLOATING(resample);
const Register resample_bytes("resample_bytes:float32", resample<float, std::int32_t>);
REGISTER_FLOATING(adaptive_max_pool);

}  // namespace
}  // namespace rushlight
