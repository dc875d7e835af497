// A register tile of c is summed from a strip of a, which stays in the first-level cache, and
// panels of b, packed so that they stream from the second.
#include "gemm.h"

#include "rows.h"

namespace rushlight {
namespace {

constexpr int kTileRows = 6;
constexpr Index kStripsPerPack = 8;
constexpr Index kBlockDepth = 256;
constexpr Index kPackedBytes = 256 << 10;
constexpr Index kUnpackedBytes = 32 << 10;
constexpr Index kStripsUnpacked = 4;  // with no more strips than this, packing b costs more than it saves
constexpr Index kMostRowsStreamed = 8, kLeastColumnsStreamed = 256, kStreamedColumns = 2048;
constexpr int kStreams = 8;
constexpr Index kBandRows = 16 * kTileRows, kMostRowsTransposed = 96;

// Adding zero leaves the compiler one product to fuse with the last add, so every way through this file rounds alike.
template <class T>
INLINE Vector<T> weighted_sum(T alpha, Vector<T> sum, T beta, Vector<T> addend) {
  return (alpha * sum + T{0}) + beta * addend;
}

// The rows of b hold `Vectors` whole vectors, however few columns c has.
template <class T, int Rows, int Vectors>
void multiply_tile(const Product<T>& tile) {
  Vector<T> sums[Rows][Vectors] = {};
  const T *a = tile.a.data, *b = tile.b.data;
  const Index a_row = tile.a.row_stride, a_step = tile.a.column_stride, b_step = tile.b.row_stride;
  for (int row = 0; row < Rows; ++row) __builtin_prefetch(tile.c.row(row) + tile.c.columns - 1, 1);
#pragma GCC unroll 4
  for (Index left = tile.a.columns; left > 0; --left, a += a_step, b += b_step) {
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[row][v] += a[row * a_row] * load(b + v * kLanes<T>);
    }
  }

  const Matrix<T> c = tile.c;
  const Matrix<const T> addend = tile.addend;
  const T alpha = tile.alpha, beta = tile.beta;
  const auto finish = [&](int row, Index column, Vector<T> sum, Index lanes) __attribute__((always_inline)) {
    sum = addend.data ? weighted_sum(alpha, sum, beta, load(addend.row(row) + column, lanes)) : sum * alpha;
    store(c.row(row) + column, sum, lanes);
  };
  Vector<T> partial[Rows];
  const Index last = (Vectors - 1) * kLanes<T>, last_lanes = c.columns - last;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors - 1; ++v) finish(row, v * kLanes<T>, sums[row][v], kLanes<T>);
    if (last_lanes == kLanes<T>) {
      finish(row, last, sums[row][Vectors - 1], kLanes<T>);
    } else {
      partial[row] = sums[row][Vectors - 1];
    }
  }
  if (last_lanes == kLanes<T>) return;
#pragma GCC unroll 1
  for (int row = 0; row < Rows; ++row) finish(row, last, partial[row], last_lanes);
}

template <class T, std::size_t... I>
void multiply_any_tile(const Product<T>& tile, std::index_sequence<I...>) {
  static constexpr void (*shapes[])(const Product<T>&) = {
      multiply_tile<T, I / kTileVectors + 1, I % kTileVectors + 1>...};
  shapes[(tile.c.rows - 1) * kTileVectors + (tile.c.columns - 1) / kLanes<T>](tile);
}

template <class T>
void pack_panel(Matrix<const T> source, T* panel) {
  constexpr Index width = kTileColumns<T>;
  if (source.columns == width && source.column_stride == 1) {
    for (Index row = 0; row < source.rows; ++row) std::memcpy(panel + row * width, source.row(row), width * sizeof(T));
    return;
  }
  if (source.columns < width) std::fill_n(panel, source.rows * width, T{0});
  copy_matrix<T>(source, {panel, source.rows, source.columns, width, 1});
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
template <class T>
void multiply_block(const Product<T>& block, T* panels, T* strips) {
  constexpr Index width = kTileColumns<T>;
  const Index rows = block.c.rows, columns = block.c.columns, depth = block.a.columns;
  const Index columns_in_place = rows <= kStripsUnpacked * kTileRows && block.b.column_stride == 1
                                     ? (columns % kLanes<T> ? columns / width * width : columns)
                                     : 0;
  for (Index column = columns_in_place; column < columns; column += width) {
    pack_panel(block.b.block(0, column, depth, width), panels + column * depth);
  }

  const bool packs_a = block.a.column_stride != 1 && columns > width;
  const Index strip_size = depth * kTileRows + kLanes<T>;
  Product<T> tile = block;
  for (Index row = 0; row < rows; row += kTileRows) {
    tile.a = block.a.block(row, 0, kTileRows, depth);
    if (packs_a) {
      const Index strip = row / kTileRows % kStripsPerPack;
      if (strip == 0)
        pack_strips(block.a.block(row, 0, kStripsPerPack * kTileRows, depth), strips, strip_size, rows - row);
      tile.a = {strips + strip * strip_size, tile.a.rows, depth, 1, kTileRows};
    }
    for (Index column = 0; column < columns; column += width) {
      const bool in_place = column < columns_in_place;
      tile.b.data = in_place ? &block.b(0, column) : panels + column * depth;
      tile.b.row_stride = in_place ? block.b.row_stride : width;
      tile.c = block.c.block(row, column, kTileRows, width);
      tile.addend = block.addend.block(row, column, kTileRows, width);
      multiply_any_tile(tile, std::make_index_sequence<kTileRows * kTileVectors>{});
    }
  }
}

template <class T>
void multiply_by_dots(const Product<T>& product) {
  const auto& [a, b, c, addend, alpha, beta] = product;
  for (Index column = 0; column < c.columns; ++column) {
    for (Index row = 0; row < c.rows; ++row) {
      const T sum = alpha * static_cast<T>(dot_row(product.a.row(row), &product.b(0, column), a.columns));
      c(row, column) = addend.data ? sum + beta * addend(row, column) : sum;
    }
  }
}

template <class T>
void prefetch(Matrix<const T> matrix) {
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index column = 0; column < matrix.columns; column += 64 / sizeof(T))
      __builtin_prefetch(&matrix(row, column), 0, 2);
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
          multiply_any_tile<T>({strip, panel, tile, so_far, product.alpha, start == 0 ? product.beta : 1},
                               std::make_index_sequence<kTileRows * kTileVectors>{});
        }
      }
    }
    copy_matrix<T>(Matrix<const T>(sums).transposed(), target);
  }
}

// sums += the first `Steps` of a's elements times as many rows of b.
template <class T, int Steps>
INLINE void add_rows(const T* a, Index a_step, Matrix<const T> b, T* sums) {
  Vector<T> factors[Steps];
  for (int step = 0; step < Steps; ++step) factors[step] = splat(a[step * a_step]);
  for_each_vector<T>(b.columns, VECTOR_LAMBDA(column, lanes) {
    Vector<T> sum = load(sums + column);
    for (int step = 0; step < Steps; ++step) sum += factors[step] * load(b.row(step) + column, lanes);
    store(sums + column, sum);
  });
}

// A tile walks down a narrow strip of b, which the prefetcher cannot follow in a large matrix. This walks along the
// rows instead, and keeps the sums in the cache. It adds in the same order as the tiles do.
template <class T>
void stream_block(const Product<T>& block, T* sums) {
  const Matrix<const T> a = block.a, b = block.b, addend = block.addend;
  const Matrix<T> c = block.c;
  const Index stride = round_up(c.columns, kLanes<T>);
  std::fill_n(sums, c.rows * stride, T{0});
  for (Index start = 0; start < a.columns;) {
    const bool is_whole = start + kStreams <= a.columns;
    const Matrix<const T> rows = b.block(start, 0, kStreams, c.columns);
    for (Index row = 0; row < c.rows; ++row) {
      (is_whole ? add_rows<T, kStreams> : add_rows<T, 1>)(&a(row, start), a.column_stride, rows, sums + row * stride);
    }
    start += is_whole ? kStreams : 1;
  }
  for (Index row = 0; row < c.rows; ++row) {
    for_each_vector<T>(c.columns, VECTOR_LAMBDA(column, lanes) {
      Vector<T> sum = load(sums + row * stride + column);
      sum = addend.data ? weighted_sum(block.alpha, sum, block.beta, load(addend.row(row) + column, lanes))
                        : sum * block.alpha;
      store(c.row(row) + column, sum, lanes);
    });
  }
}

}  // namespace

template <class T>
void multiply(const Product<T>& product, bool allows_dots) {
  const auto& [a, b, c, addend, alpha, beta] = product;
  if (allows_dots && (c.rows <= kFewRows || c.columns == 1) && a.column_stride == 1 && b.row_stride == 1)
    return multiply_by_dots(product);

  const Index depth = piece_size(a.columns, kBlockDepth, 1);
  const bool has_few_rows = c.rows <= std::min({kMostRowsTransposed, a.columns / 3, c.columns / 2});
  if (b.row_stride == 1 && b.column_stride != 1 && has_few_rows) return multiply_transposed(product, depth);

  const bool streams = c.rows <= kMostRowsStreamed && b.column_stride == 1 && c.columns >= kLeastColumnsStreamed;
  const Index most_columns = streams ? kStreamedColumns : kPackedBytes / sizeof(T) / depth;
  const Index width = piece_size(c.columns, most_columns, kTileColumns<T>);
  const Scratch<T> panels((streams ? c.rows : depth) * width);
  const Scratch<T> strips(a.column_stride == 1 ? 0 : kStripsPerPack * (depth * kTileRows + kLanes<T>));
  for (Index column = 0; column < c.columns; column += width) {
    const Matrix<T> target = c.block(0, column, c.rows, width);
    for (Index start = 0; start < a.columns; start += depth) {
      const Matrix<const T> so_far = start == 0 ? addend.block(0, column, c.rows, width) : Matrix<const T>(target);
      const Product<T> block{a.block(0, start, c.rows, depth),
                             b.block(start, column, depth, width),
                             target,
                             so_far,
                             alpha,
                             start == 0 ? beta : 1};
      streams ? stream_block<T>(block, panels) : multiply_block<T>(block, panels, strips);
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
      multiply_any_tile(tile, std::make_index_sequence<kTileRows * kTileVectors>{});
    }
  }
}

template void multiply(const Product<float>&, bool);
template void multiply(const Product<double>&, bool);
template void multiply_small(const Product<float>&);
template void multiply_small(const Product<double>&);

}  // namespace rushlight
