// A register tile of c is summed from a strip of a, which stays in the first-level cache, and
// panels of b, packed so that they stream from the second.
#include "gemm.h"

#include "gemm_thin.h"

namespace rushlight {
namespace {

constexpr Index kStripsPerPack = 8;
constexpr Index kBlockDepth = 256;
constexpr Index kUnpackedBytes = 32 << 10;
constexpr Index kStripsUnpacked = 4;  // with no more strips than this, packing b costs more than it saves
constexpr Index kBandRows = 16 * kTileRows, kMostRowsTransposed = 96;

template <class T, class B>
void pack_panel(Matrix<const B> source, T* panel) {
  constexpr Index width = kTileColumns<T>;
  if (source.columns == width && source.column_stride == 1) {
    for (Index row = 0; row < source.rows; ++row) {
#pragma GCC unroll 4
      for (Index i = 0; i < width; i += kLanes<T>) store(panel + row * width + i, load(source.row(row) + i));
    }
    return;
  }
  if (source.columns < width) std::fill_n(panel, source.rows * width, T{0});
  copy_matrix<B, T>(source, {panel, source.rows, source.columns, width, 1});
}

// Copies a's columns into strips of kTileRows. Each vector stored runs over into the next column's
// place, which the next store mends.
template <class T>
void pack_strips(Matrix<const T> a, T* strips, Index strip_size, Index rows_readable) {
  constexpr Index wide = round_up(kTileRows, kLanes<T>);
  const Index whole = a.row_stride == 1 ? std::min(a.rows, rows_readable - wide + kTileRows) / kTileRows : 0;
  for (Index column = 0; column < a.columns; ++column) {
    const T* source = &a(0, column);
    T* destination = strips + column * kTileRows;
    for (Index strip = 0; strip < whole; ++strip) {
      std::memcpy(destination + strip * strip_size, source + strip * kTileRows, wide * sizeof(T));
    }
    for (Index row = std::max<Index>(whole, 0) * kTileRows; row < a.rows; ++row) {
      destination[row / kTileRows * strip_size + row % kTileRows] = source[row * a.row_stride];
    }
  }
}

// One block: a is at most kBlockDepth deep, and b fits `panels`.
template <class T, class B>
void multiply_block(const Product<T, T, B>& block, T* panels, T* strips) {
  constexpr Index width = kTileColumns<T>;
  const Index rows = block.c.rows, columns = block.c.columns, depth = block.a.columns;
  const Index columns_in_place = !kIsHalf<B> && rows <= kStripsUnpacked * kTileRows && block.b.column_stride == 1
                                     ? (columns % kLanes<T> ? columns / width * width : columns)
                                     : 0;
  for (Index column = columns_in_place; column < columns; column += width) {
    pack_panel(block.b.block(0, column, depth, width), panels + column * depth);
  }

  const bool packs_a = block.a.column_stride != 1 && columns > width;
  const Index strip_size = depth * kTileRows + kLanes<T>;
  Product<T> tile{{}, {}, {}, {}, block.alpha, block.beta};
  for (Index row = 0; row < rows; row += kTileRows) {
    tile.a = block.a.block(row, 0, kTileRows, depth);
    if (packs_a) {
      const Index strip = row / kTileRows % kStripsPerPack;
      if (strip == 0)
        pack_strips(block.a.block(row, 0, kStripsPerPack * kTileRows, depth), strips, strip_size, rows - row);
      tile.a = {strips + strip * strip_size, tile.a.rows, depth, 1, kTileRows};
    }
    for (Index column = 0; column < columns; column += width) {
      tile.b = {panels + column * depth, depth, width, width, 1};
      if constexpr (!kIsHalf<B>) {
        if (column < columns_in_place) tile.b = block.b.block(0, column, depth, width);
      }
      tile.c = block.c.block(row, column, kTileRows, width);
      tile.addend = block.addend.block(row, column, kTileRows, width);
      multiply_tile(tile);
    }
  }
}

// A linear layer's weights are the columns of b, and packing them would transpose them all at every call. With few
// rows it is cheaper to calculate the transpose of c, since the weights are then a, which is read where it lies.
// It adds in the same order as the other way does.
template <class T>
void multiply_transposed(const Product<T>& product, Index depth) {
  constexpr Index width = kTileColumns<T>;
  const Matrix<const T> a = product.b.transposed(), b = product.a.transposed();
  const Index stride = round_up(b.columns, width);
  const Scratch<T> panels(a.columns * stride), band(kBandRows * stride);
  const auto panel_at = [&](Index start, Index column) { return panels + column * a.columns + start * width; };
  for (Index column = 0; column < b.columns; column += width) {
    pack_panel(b.block(0, column, b.rows, width), panel_at(0, column));
  }

  for (Index first = 0; first < a.rows; first += kBandRows) {
    const Matrix<T> target = product.c.block(0, first, b.columns, kBandRows);
    const Matrix<T> sums{band, target.columns, target.rows, stride, 1};
    if (product.addend.data) copy_matrix<T>(product.addend.block(0, first, b.columns, kBandRows).transposed(), sums);
    for (Index start = 0; start < a.columns; start += depth) {
      for (Index row = 0; row < sums.rows; row += kTileRows) {
        const Matrix<const T> strip = a.block(first + row, start, kTileRows, depth);
        prefetch(a.block(std::min(first + row + kTileRows, a.rows - 1), start, kTileRows, depth));
        for (Index column = 0; column < sums.columns; column += width) {
          const Matrix<T> tile = sums.block(row, column, kTileRows, width);
          const Matrix<const T> so_far = start > 0 || product.addend.data ? Matrix<const T>(tile) : Matrix<const T>{};
          const Matrix<const T> panel{panel_at(start, column), strip.columns, tile.columns, width, 1};
          multiply_tile<T>({strip, panel, tile, so_far, product.alpha, start == 0 ? product.beta : 1});
        }
      }
    }
    copy_matrix<T>(Matrix<const T>(sums).transposed(), target);
  }
}

}  // namespace

template <class T, class B>
void multiply(const Product<T, T, B>& product, Method method) {
  if (method == Method::Dots) return multiply_by_dots(product);
  if (method == Method::Stream) return multiply_by_streaming(product);

  const auto& [a, b, c, addend, alpha, beta] = product;
  const Index depth = piece_size(a.columns, kBlockDepth, 1);
  if constexpr (!kIsHalf<B>) {
    const bool has_few_rows = c.rows <= std::min({kMostRowsTransposed, a.columns / 3, c.columns / 2});
    if (b.row_stride == 1 && b.column_stride != 1 && has_few_rows) return multiply_transposed(product, depth);
  }

  const Index width = piece_size(c.columns, kCacheBytes / 2 / sizeof(T) / depth, kTileColumns<T>);
  const Scratch<T> panels(depth * width);
  const Scratch<T> strips(a.column_stride == 1 ? 0 : kStripsPerPack * (depth * kTileRows + kLanes<T>));
  for (Index column = 0; column < c.columns; column += width) {
    const Matrix<T> target = c.block(0, column, c.rows, width);
    for (Index start = 0; start < a.columns; start += depth) {
      const Matrix<const T> so_far = start == 0 ? addend.block(0, column, c.rows, width) : Matrix<const T>(target);
      const Product<T, T, B> block{a.block(0, start, c.rows, depth),
                                   b.block(start, column, depth, width),
                                   target,
                                   so_far,
                                   alpha,
                                   start == 0 ? beta : 1};
      multiply_block<T>(block, panels, strips);
    }
  }
}

template <class T>
void multiply_small(const Product<T>& product) {
  const auto& [a, b, c, addend, alpha, beta] = product;
  const bool is_small = b.rows <= kBlockDepth && b.rows * b.columns * Index{sizeof(T)} <= kUnpackedBytes;
  if (!is_small || b.column_stride != 1 || b.columns % kLanes<T>) return multiply(product);

  Product<T> tile = product;
  for (Index row = 0; row < c.rows; row += tile.c.rows) {
    // The last two strips share their rows evenly: a sliver has too few sums to hide the latency of an add.
    const Index left = c.rows - row, height = left > kTileRows && left < 2 * kTileRows ? left / 2 : kTileRows;
    tile.a.data = a.row(row);
    for (Index column = 0; column < c.columns; column += kTileColumns<T>) {
      tile.b.data = b.data + column;
      tile.c = c.block(row, column, height, kTileColumns<T>);
      tile.addend.data = addend.data ? addend.row(row) + column : nullptr;
      multiply_tile(tile);
    }
  }
}

template void multiply(const Product<float>&, Method);
template void multiply(const Product<double>&, Method);
template void multiply(const Product<float, float, BFloat16>&, Method);
template void multiply(const Product<float, float, Float16>&, Method);
template void multiply_small(const Product<float>&);
template void multiply_small(const Product<double>&);

}  // namespace rushlight
