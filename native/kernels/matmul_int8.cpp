// The product of int8 matrices, and the linear layer whose weights are int8. See Note [Quads].
#include "gemm_int8.h"

namespace rushlight {
namespace {

constexpr Index kGroupColumns = kTileColumns<Quad> > kPanelColumns ? kTileColumns<Quad> : kPanelColumns;
constexpr Index kMultiplyAddsPerCost = 32, kLeastRowsCost = 8;

// Calls body(first row, rows, first column, columns) on all threads, for rectangles that cover the result.
template <class Body>
void for_each_part(Index rows, Index columns, Index depth, Body body) {
  // A task keeps its rows in the cache while the columns pass.
  const Index height = piece_size(rows, std::max<Index>(kCacheBytes / 4 / (depth * kPlanes), 4 * kQuadRows), kQuadRows);
  const Index groups = divide_up(columns, kGroupColumns);
  // A product with few rows is bound by reading the columns, as if it had several.
  const Index cost =
      divide_up(std::max(std::min(rows, height), kLeastRowsCost) * kGroupColumns * depth, kMultiplyAddsPerCost);
  parallel_for(divide_up(rows, height) * groups, cost, [&](Index index, Index end) {
    for (; index < end; ++index) {
      const Index row = index / groups * height, column = index % groups * kGroupColumns;
      body(row, std::min(height, rows - row), column, std::min(kGroupColumns, columns - column));
    }
  });
}

// Calls tile.run<Rows, Vectors>(row, column, panels) for the tiles of a part, whose packed columns start at `panels`.
template <class Tile, std::size_t... I>
void run_tiles(const Tile& tile, Index first, Index rows, Index column, Index columns, const Quad* panels,
               std::index_sequence<I...>) {
  static constexpr void (Tile::* shapes[])(Index, Index, const Quad*)
      const = {&Tile::template run<I / kTileVectors + 1, I % kTileVectors + 1>...};
  for (Index row = 0; row < rows; row += kQuadRows) {
    for (Index done = 0; done < columns; done += kTileColumns<Quad>) {
      const Index height = std::min<Index>(kQuadRows, rows - row), width = std::min(kTileColumns<Quad>, columns - done);
      (tile.*shapes[(height - 1) * kTileVectors + (width - 1) / kLanes<Quad>])(first + row, column + done,
                                                                               panels + done);
    }
  }
}

constexpr std::make_index_sequence<kQuadRows * kTileVectors> kTileShapes;

struct IntegerTile {
  const QuadRows& left;
  Matrix<std::int32_t> result;

  template <int Rows, int Vectors>
  void run(Index first, Index column, const Quad* panels) const {
    Sums totals[Rows][Vectors] = {};
    multiply_quads<Rows, Vectors>(left, first, panels,
                                  [&](int row, int v, Index, Sums sums) { totals[row][v] = sums; });
#pragma GCC unroll 1
    for (Index k = 0; k < Rows * Vectors; ++k) {
      const Index start = column + k % Vectors * kLanes<Quad>;
      store(&result(first + k / Vectors, start), totals[k / Vectors][k % Vectors],
            std::min(kLanes<Quad>, result.columns - start));
    }
  }
};

// The panels of at most kGroupColumns columns.
void pack_group(Matrix<const std::int8_t> source, Quad* panels) {
  constexpr Index n = kLanes<Quad>;
  const Index quads = divide_up(source.rows, 4), whole = source.rows / 4;
  const auto place = [&](Index quad, Index column) {
    return panels + (column / kPanelColumns * quads + quad) * kPanelColumns + column % kPanelColumns;
  };
  const Vector<Quad> bias = splat<Quad>(0x80808080);
  Index done = 0;
  if (source.columns == kGroupColumns && source.column_stride == 1) {
    for (; done < whole; ++done) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(source.row(4 * done));
      const Index step = source.row_stride;
      Quad line[kGroupColumns];
      for (Index j = 0; j < kGroupColumns; ++j)
        line[j] = bytes[j] | bytes[step + j] << 8 | bytes[2 * step + j] << 16 | bytes[3 * step + j] << 24;
      for (Index j = 0; j < kGroupColumns; j += n) store(place(done, j), load(line + j) ^ bias);
    }
  } else if (source.row_stride == 1) {
    done = whole / n * n;
    for (Index column = 0; column < source.columns; column += n) {
      for (Index quad = 0; quad < done; quad += n) {
        Vector<Quad> square[n];
#pragma GCC unroll 16
        for (Index i = 0; i < n; ++i)
          square[i] = load(reinterpret_cast<const Quad*>(&source(4 * quad, std::min(column + i, source.columns - 1))));
        transpose_lanes(square);
#pragma GCC unroll 16
        for (Index i = 0; i < n; ++i) store(place(quad + i, column), square[i] ^ bias);
      }
    }
  }
  for (Index quad = done; quad < quads; ++quad) {
    for (Index column = 0; column < source.columns; column += n) store(place(quad, column), bias);
    for (Index k = 4 * quad; k < std::min(4 * quad + 4, source.rows); ++k) {
      for (Index j = 0; j < source.columns; ++j) reinterpret_cast<std::int8_t*>(place(quad, j))[k % 4] ^= source(k, j);
    }
  }
}

// Operands: a, b, the int32 result.
bool integer_matmul(const Call& call) {
  const auto a = matrix_at(Array<const std::int8_t>(call, 0), 0), b = matrix_at(Array<const std::int8_t>(call, 1), 0);
  const QuadRows left(a.rows, a.columns, a.columns);
  parallel_for(a.rows, a.columns, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      left.row(row)[left.quads - 1] = 0;
      copy_matrix<std::int8_t>(top(a, row, 1), packed_matrix(left.bytes(row), 1, a.columns));
      left.finish(row);
    }
  });
  const IntegerTile tile{left, matrix_at(Array<std::int32_t>(call, 2), 0)};
  for_each_part(a.rows, b.columns, a.columns, [&](Index row, Index rows, Index column, Index columns) {
    const Scratch<Quad> panels(kGroupColumns * left.quads);
    pack_group(b.block(0, column, b.rows, columns), panels);
    run_tiles(tile, row, rows, column, columns, panels, kTileShapes);
  });
  return true;
}

INLINE void store_low_bytes(std::int8_t* bytes, Words words) {
#if defined(__AVX512F__)
  const __m128i low = _mm512_maskz_cvtepi32_epi8(0xffff, bits_as<__m512i>(words));
  std::memcpy(bytes, &low, kLanes<float>);
#elif defined(__AVX2__)
  const auto shorts = bits_as<__m128i>(truncate(words & 0xff));
  const __m128i low = _mm_packus_epi16(shorts, shorts);
  std::memcpy(bytes, &low, kLanes<float>);
#else
  for (Index lane = 0; lane < kLanes<float>; ++lane) bytes[lane] = words[lane];
#endif
}

// Writes the bytes that stand for `count` values, and zeros up to a whole vector of them. Returns their scale.
template <class S>
float quantize(const S* values, Index count, std::int8_t* bytes) {
  // Magnitudes are in the order of their bits, with infinity and then NaN on top.
  const auto larger = [](auto a, auto b) { return a > b ? a : b; };
  Sums largest{};
  for_each_vector<float>(
      count,
      VECTOR_LAMBDA(i, lanes) { largest = larger(largest, bits_as<Sums>(load(values + i, lanes)) & 0x7fffffff); });
  const float scale = std::max(bits_as<float>(fold_lanes(largest, larger)) / 127, std::numeric_limits<float>::min());
  for_each_vector<float>(count, VECTOR_LAMBDA(i, lanes) {
    // Adding this leaves the nearest integer in the lowest bits.
    store_low_bytes(bytes + i, bits_as<Words>(load(values + i, lanes) / scale + 0x1.8p23f));
  });
  return scale + (scale - scale);  // NaN if a value is not finite
}

struct LinearTile {
  const QuadRows& left;
  const float *row_scales, *column_scales, *bias;
  const Call& call;

  template <int Rows, int Vectors>
  void run(Index first, Index column, const Quad* panels) const {
    Vector<float> space[Rows][Vectors] = {}, (*totals)[Vectors] = space;
    asm("" : "+r"(totals));  // The registers are taken, and GCC would keep a second copy of these on the stack.
    const float* scales = row_scales + first * left.blocks;
    multiply_quads<Rows, Vectors>(
        left, first, panels, [&](int row, int v, Index block, Sums sums) __attribute__((always_inline)) {
          totals[row][v] += __builtin_convertvector(sums, Vector<float>) * scales[row * left.blocks + block];
        });
    const DType dtype = call.geometry[kOutput].dtype;
    (this->*(dtype == DType::Float32    ? &LinearTile::finish<float>
             : dtype == DType::BFloat16 ? &LinearTile::finish<BFloat16>
                                        : &LinearTile::finish<Float16>))(totals[0], first, Rows, column, Vectors);
  }

 private:
  static constexpr int kOutput = 4;

  template <class S>
  void finish(const Vector<float>* totals, Index first, Index rows, Index column, Index vectors) const {
    const Matrix<S> output = matrix_at(Array<S>(call, kOutput), 0).block(first, column, rows, vectors * kLanes<float>);
    for_each_vector<float>(output.columns, VECTOR_LAMBDA(i, lanes) {
      const Vector<float> scale = load(column_scales + column + i, lanes);
      const Vector<float> shift = bias ? load(bias + column + i, lanes) : Vector<float>{};
      for (Index row = 0; row < rows; ++row)
        store(output.row(row) + i, totals[row * vectors + i / kLanes<float>] * scale + shift, lanes);
    });
  }
};

// Operands: input, the packed weights, their scales, bias?, output. Constant: how many of a row's inputs share a scale.
template <class S>
bool quantized_linear(const Call& call) {
  const Matrix<const S> input = matrix_at(Array<const S>(call, 0), 0);
  const Index depth = input.columns, block_depth = call.constants[0];
  const QuadRows left(input.rows, depth, block_depth);
  const Scratch<float> scales(input.rows * left.blocks);
  parallel_for(input.rows, 2 * depth, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index block = 0, start = 0; start < depth; ++block, start += block_depth) {
        scales[row * left.blocks + block] =
            quantize(input.row(row) + start, std::min(block_depth, depth - start), left.bytes(row) + start);
      }
      left.finish(row);
    }
  });
  const Quad* packed = Array<const Quad>(call, 1).data;
  const LinearTile tile{left, scales, Array<const float>(call, 2).data, Array<const float>(call, 3).data, call};
  for_each_part(input.rows, call.geometry[2].shape[0], depth, [&](Index row, Index rows, Index column, Index columns) {
    run_tiles(tile, row, rows, column, columns, packed + column * left.quads, kTileShapes);
  });
  return true;
}

const Register entries[] = {{"integer_matmul:int8", integer_matmul},
                            {"quantized_linear:float32", quantized_linear<float>}};
REGISTER_HALVES(quantized_linear);

}  // namespace
}  // namespace rushlight
