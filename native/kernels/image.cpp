// A copy between images is a few loops around a copy between matrices, which may transpose.
#include "image.h"

#include "rows.h"

namespace rushlight {
namespace {

struct Loop {
  Index count = 1, from = 0, to = 0;
};

using Loops = std::array<Loop, kAxes + 1>;

// As few as will do. The first runs along the destination's memory, and the second, if another does, the source's.
Loops loops_for(const Extents& shape, const Extents& from, const Extents& to) {
  Loops sorted, merged;
  int count = 0, last = -1;
  for (int dim = 0; dim <= kChannels; ++dim) {
    if (shape[dim] == 1) continue;
    int place = count++;
    for (; place > 0 && sorted[place - 1].to > to[dim]; --place) sorted[place] = sorted[place - 1];
    sorted[place] = {shape[dim], from[dim], to[dim]};
  }
  for (int i = 0; i < count; ++i) {
    const Loop inner = merged[std::max(last, 0)];
    if (last >= 0 && sorted[i].from == inner.count * inner.from && sorted[i].to == inner.count * inner.to) {
      merged[last].count *= sorted[i].count;
    } else {
      merged[++last] = sorted[i];
    }
  }
  for (int i = 2; i <= last; ++i) {
    if (merged[i].from == 1) std::swap(merged[1], merged[i]);
  }
  return merged;
}

// The source's columns are contiguous, and the destination's rows. Squares follow the longer side,
// so that few streams of memory are open at once.
template <class T>
void transpose(Matrix<const T> source, Matrix<T> destination) {
  constexpr Index n = kLanes<T>;
  const bool is_tall = source.rows > source.columns;
  for (Index outer = 0; outer < std::min(source.rows, source.columns); outer += n) {
    for (Index inner = 0; inner < std::max(source.rows, source.columns); inner += n) {
      const Index row = is_tall ? inner : outer, column = is_tall ? outer : inner;
      const Matrix<T> square = destination.block(row, column, n, n);
      const auto cut_short = [&](Index columns) __attribute__((always_inline)) {
        alignas(64) T whole[n * n];
        transpose_square(&source(row, column), source.column_stride, whole, n, columns, square.rows);
        for (Index i = 0; i < square.rows; ++i) store(square.row(i), load(whole + i * n), columns);
      };
      if (square.columns < n) {
        cut_short(square.columns);
      } else if (square.rows < n) {
        cut_short(n);  // as with the few taps of a weight
      } else {
        transpose_square(&source(row, column), source.column_stride, square.data, square.row_stride);
      }
    }
  }
}

template <class T>
void copy_plane(Matrix<const T> source, Matrix<T> destination) {
  if (destination.column_stride == 1 && source.column_stride == 1) {
    for (Index row = 0; row < source.rows; ++row) {
      const T* from = source.row(row);
      T* to = destination.row(row);
      for_each_vector<T>(source.columns, VECTOR_LAMBDA(i, lanes) { store(to + i, load(from + i, lanes), lanes); });
    }
  } else if (destination.column_stride == 1 && source.row_stride == 1) {
    transpose(source, destination);
  } else {
    copy_elements(source, destination, [](T value) { return value; });
  }
}

}  // namespace

template <class T>
void copy_image(const Image<const T>& source, const Image<T>& destination) {
  if (source.positions() == 0) return;
  const auto [columns, rows, a, b, c] = loops_for(source.shape, source.strides, destination.strides);
  for (Index k = 0; k < c.count; ++k) {
    for (Index j = 0; j < b.count; ++j) {
      for (Index i = 0; i < a.count; ++i) {
        const T* from = source.data + i * a.from + j * b.from + k * c.from;
        T* to = destination.data + i * a.to + j * b.to + k * c.to;
        copy_plane<T>({from, rows.count, columns.count, rows.from, columns.from},
                      {to, rows.count, columns.count, rows.to, columns.to});
      }
    }
  }
}

template void copy_image(const Image<const float>&, const Image<float>&);
template void copy_image(const Image<const double>&, const Image<double>&);
template void copy_image(const Image<const Index>&, const Image<Index>&);

}  // namespace rushlight
