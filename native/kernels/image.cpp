// A copy between images is a few loops around a copy between matrices, which may transpose.
#include "image.h"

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

template <class From, class To>
void copy_plane(Matrix<const From> source, Matrix<To> destination) {
  if (destination.column_stride == 1 && source.column_stride == 1) return copy_rows(source, destination);
  if (destination.column_stride == 1 && source.row_stride == 1) return transpose(source, destination);
  copy_matrix(source, destination);
}

}  // namespace

template <class From, class To>
void copy_image(const Image<const From>& source, const Image<To>& destination) {
  if (source.positions() == 0) return;
  const auto [columns, rows, a, b, c] = loops_for(source.shape, source.strides, destination.strides);
  for (Index k = 0; k < c.count; ++k) {
    for (Index j = 0; j < b.count; ++j) {
      for (Index i = 0; i < a.count; ++i) {
        const From* from = source.data + i * a.from + j * b.from + k * c.from;
        To* to = destination.data + i * a.to + j * b.to + k * c.to;
        copy_plane<From, To>({from, rows.count, columns.count, rows.from, columns.from},
                             {to, rows.count, columns.count, rows.to, columns.to});
      }
    }
  }
}

template void copy_image(const Image<const float>&, const Image<float>&);
template void copy_image(const Image<const double>&, const Image<double>&);
template void copy_image(const Image<const Index>&, const Image<Index>&);
template void copy_image(const Image<const BFloat16>&, const Image<float>&);
template void copy_image(const Image<const Float16>&, const Image<float>&);
template void copy_image(const Image<const float>&, const Image<BFloat16>&);
template void copy_image(const Image<const float>&, const Image<Float16>&);

}  // namespace rushlight
