// Copies for packed components: a table of strided blocks, and rows repeated over their segments.
#include <cstdlib>

#include "segments.h"

namespace rushlight {
namespace {

constexpr Index kPieceElements = 4096, kTransposedTile = 64, kBytesWorthACall = 32, kEnoughSlices = 64;

struct Dim {
  Index size, to, from;  // and the strides of the destination and the source
};

template <class T>
void copy_plane(const T* from, T* to, Dim inner, Dim outer) {
  if (inner.to == 1 && inner.from == 1 && inner.size * Index{sizeof(T)} >= kBytesWorthACall) {
    for (Index row = 0; row < outer.size; ++row) {
      std::memcpy(to + row * outer.to, from + row * outer.from, inner.size * sizeof(T));
    }
    return;
  }
  const Matrix<const T> source{from, outer.size, inner.size, outer.from, inner.from};
  const Matrix<T> destination{to, outer.size, inner.size, outer.to, inner.to};
  if (outer.size == 1 || std::abs(inner.from) <= 1) return copy_elements(source, destination, [](T x) { return x; });
  for (Index row = 0; row < outer.size; row += kTransposedTile) {
    for (Index column = 0; column < inner.size; column += kTransposedTile) {
      copy_matrix<T>(source.block(row, column, kTransposedTile, kTransposedTile),
                     destination.block(row, column, kTransposedTile, kTransposedTile));
    }
  }
}

template <class T>
void copy_dims(const T* from, T* to, const Dim* dims, Index ndim) {
  if (ndim <= 2) return copy_plane(from, to, dims[0], dims[1]);
  const Dim outer = dims[ndim - 1];
  for (Index i = 0; i < outer.size; ++i) copy_dims(from + i * outer.from, to + i * outer.to, dims, ndim - 1);
}

// A row of the table: the offsets of destination and source, n sizes, and n strides for each of the two.
struct Block {
  const Index* row;
  Index n;

  Dim dim(Index index) const {
    const Index size = row[2 + index], to = row[2 + n + index], from = row[2 + 2 * n + index];
    return {to || from ? size : std::min<Index>(size, 1), to, from};  // the same copy again changes nothing
  }

  // How many elements it copies, or -1 if it leaves a buffer or must write some element twice.
  Index checked_count(Index to_limit, Index from_limit) const {
    if (!lies_within(to_limit, row[0], row + 2, row + 2 + n, n)) return -1;
    if (!lies_within(from_limit, row[1], row + 2, row + 2 + 2 * n, n)) return -1;
    double count = 1;
    bool repeats = false;
    for (Index index = 0; index < n; ++index) {
      count *= dim(index).size;
      repeats |= dim(index).size > 1 && dim(index).to == 0;
    }
    return count > to_limit || (repeats && count > 0) ? -1 : count;
  }

  // Gives the fewest dimensions that walk the destination in order, innermost first, and their number.
  // Where the source is transposed, its own innermost dimension comes second, so that tiles serve both.
  Index simplify(Dim* dims) const {
    Index count = 0, merged = 0;
    for (Index index = n - 1; index >= 0; --index) {
      const Dim next = dim(index);
      if (next.size == 1) continue;
      Index place = count++;
      for (; place && std::abs(dims[place - 1].to) > std::abs(next.to); --place) dims[place] = dims[place - 1];
      dims[place] = next;
    }
    for (Index index = 1; index < count; ++index) {
      Dim& last = dims[merged];
      if (dims[index].to == last.to * last.size && dims[index].from == last.from * last.size) {
        last.size *= dims[index].size;
      } else {
        dims[++merged] = dims[index];
      }
    }
    count = std::min(count, merged + 1);
    for (Index index = 2; index < count; ++index) {
      if (dims[index].from == 1 && std::abs(dims[0].from) > 1) std::swap(dims[1], dims[index]);
    }
    for (Index index = count; index < 2; ++index) dims[index] = {1, 1, 1};
    return std::max<Index>(count, 1);
  }
};

// Operands: table, source, destination.
template <class T>
bool segment_copy(const Call& call) {
  const Array<const Index> table(call, 0);
  const Array<T> source(call, 1), destination(call, 2);
  const Index blocks = table.shape[0], n = table.shape[1] / 3;
  if (n > kMaxDims) return false;
  const Scratch<Index> counts(blocks);
  for (Index index = 0; index < blocks; ++index) {
    counts[index] = Block{table.row(index), n}.checked_count(destination.shape[0], source.shape[0]);
    if (counts[index] < 0) return false;
  }
  const auto measure = [&](Index index) { return Work{1.0 * counts[index], divide_up(counts[index], kPieceElements)}; };
  parallel_pieces(blocks, measure, [&](Index index, Index first, Index last) {
    if (first == last) return;
    const Block block{table.row(index), n};
    Dim dims[kMaxDims];
    const Index ndim = block.simplify(dims), pieces = measure(index).pieces;
    Index to = block.row[0], from = block.row[1];
    if (last - first < pieces) {  // threads share it, in slices of the outermost dimension that has enough
      Dim* cut = dims + ndim - 1;
      while (cut != dims && cut->size < std::min(pieces, kEnoughSlices)) --cut;
      const Index begin = cut->size * first / pieces;
      to += begin * cut->to;
      from += begin * cut->from;
      cut->size = cut->size * last / pieces - begin;
    }
    copy_dims(source.data + from, destination.data + to, dims, ndim);
  });
  return true;
}

// Operands: offsets, a row for each segment, output.
template <class T>
bool segment_spread(const Call& call) {
  const Segments segments(call, 0);
  const Array<T> values(call, 1), output(call, 2);
  if (!segments.cut(output.shape[0])) return false;
  const Dim across{output.shape[1], 1, values.strides[1]};
  const auto measure = [&](Index index) {
    return Work{1.0 * segments.length(index) * across.size, segments.length(index)};
  };
  parallel_pieces(segments.count(), measure, [&](Index index, Index first, Index last) {
    T* to = output.data + (segments.start(index) + first) * across.size;
    if (across.size == 1) {
      std::fill_n(to, last - first, *values.row(index));
    } else {
      copy_plane<T>(values.row(index), to, across, {last - first, across.size, 0});
    }
  });
  return true;
}

REGISTER_SIZES(segment_copy);
REGISTER_SIZES(segment_spread);

}  // namespace
}  // namespace rushlight
