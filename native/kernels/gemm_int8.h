// The register tile of products of bytes, which is exact for every value.
//
// Note [Quads]
// A lane takes a *quad*: four bytes that are neighbours along the depth. The right operand is packed in panels of 16
// columns, as [panel][quad][column][4], with 128 added to each byte since VNNI wants one side unsigned. Each sum starts
// from a *correction*, -128 times the sum of the left operand's bytes, which takes that away again.
#pragma once

#include "gemm.h"

namespace rushlight {

using Quad = std::int32_t;
using Sums = Vector<std::int32_t>;

constexpr Index kPanelColumns = 16;
constexpr int kQuadRows = 6;

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr int kPlanes = 1;

INLINE Vector<Quad> left_plane(Vector<Quad> quads, int) { return quads; }
INLINE Vector<Quad> right_plane(Vector<Quad> quads, int) { return quads; }

INLINE Sums multiply_add(Sums sums, Vector<Quad> left, Vector<Quad> right) {
  // With the intrinsic, GCC copies each sum to another register and back.
#if defined(__AVX512VNNI__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(right), "v"(left));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(right), "x"(left));
#endif
  return sums;
}
#else
// Without VNNI the instruction for bytes would saturate. So a quad is two planes of 16-bit pairs: the even and the odd.
constexpr int kPlanes = 2;

template <class Short>
INLINE Vector<Quad> plane_of(Vector<Quad> quads, int plane) {
  const auto pairs = bits_as<Vector<Short> >(quads);
  auto high = plane ? pairs : pairs << 8;
#if defined(__AVX2__) && !defined(__AVX512F__)
  asm("" : "+x"(high));  // GCC would make a mask of the two shifts, and a tile has no register to spare for it.
#endif
  return bits_as<Vector<Quad> >(high >> 8);
}

INLINE Vector<Quad> left_plane(Vector<Quad> quads, int plane) { return plane_of<std::int16_t>(quads, plane); }
INLINE Vector<Quad> right_plane(Vector<Quad> quads, int plane) { return plane_of<std::uint16_t>(quads, plane); }

INLINE Sums multiply_add(Sums sums, Vector<Quad> left, Vector<Quad> right) {
#if defined(__AVX512F__)
  sums += bits_as<Sums>(_mm512_madd_epi16(bits_as<__m512i>(left), bits_as<__m512i>(right)));
  asm("" : "+v"(sums));  // or GCC adds the planes to each other first, and runs out of registers
#elif defined(__AVX2__)
  Sums product;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sums), "=x"(product) : "x"(left), "x"(right));
#else
  sums += (left << 16 >> 16) * (right << 16 >> 16) + (left >> 16) * (right >> 16);
#endif
  return sums;
}
#endif

INLINE Vector<Quad> broadcast(const Quad* quad) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  Vector<Quad> lanes;  // On Zen, the instruction for integers takes an arithmetic unit, and this one does not.
  asm("vbroadcastss %1, %0" : "=x"(lanes) : "m"(*quad));
  return lanes;
#else
  return splat(*quad);
#endif
}

// The left operand: rows of quads, each as its planes, and a correction for each block of a row.
class QuadRows {
 public:
  const Index quads, quads_per_block, blocks, plane_stride, row_stride;

  QuadRows(Index rows, Index depth, Index block_depth)
      : quads(divide_up(depth, 4)),
        quads_per_block(divide_up(block_depth, 4)),
        blocks(divide_up(quads, quads_per_block)),
        plane_stride(round_up(quads, kLanes<Quad>)),
        row_stride(kPlanes * plane_stride + kLanes<Quad>),
        quads_(rows * row_stride),
        corrections_(rows * blocks) {}

  Quad* row(Index index) const { return quads_ + index * row_stride; }
  std::int32_t& correction(Index row, Index block) const { return corrections_[row * blocks + block]; }

  // Where a row's bytes are to be written, before `finish`. Those past the depth must be zero.
  std::int8_t* bytes(Index index) const { return reinterpret_cast<std::int8_t*>(row(index)); }

  void finish(Index index) const {
    Quad* line = row(index);
    for (Index block = 0, first = 0; block < blocks; ++block, first += quads_per_block) {
      Sums sums{};
      for_each_vector<Quad>(std::min(quads_per_block, quads - first), VECTOR_LAMBDA(i, lanes) {
        const Vector<Quad> given = load(line + first + i, lanes);
        for (int plane = 0; plane < kPlanes; ++plane) {
          sums = multiply_add(sums, left_plane(given, plane), right_plane(splat<Quad>(0x01010101), plane));
          store(line + plane * plane_stride + first + i, left_plane(given, plane), lanes);
        }
      });
      correction(index, block) = -128 * sum_lanes(sums);
    }
  }

 private:
  Scratch<Quad> quads_;
  Scratch<std::int32_t> corrections_;
};

// Calls take(row, vector, block, sums) for each block of the product of `Rows` rows, from `first`, and the columns of
// `Vectors` vectors, from that at `panels`.
template <int Rows, int Vectors, class Take>
INLINE void multiply_quads(const QuadRows& left, Index first, const Quad* panels, Take take) {
  const Quad* columns[Vectors];
  for (Index v = 0; v < Vectors; ++v) {
    const Index column = v * kLanes<Quad>;
    columns[v] = panels + column / kPanelColumns * left.quads * kPanelColumns + column % kPanelColumns;
  }
  const Quad* const rows = left.row(first);
  const Index row_stride = left.row_stride, plane_stride = left.plane_stride;
  for (Index block = 0, quad = 0; block < left.blocks; ++block) {
    Sums sums[Rows][Vectors];
#pragma GCC unroll 24
    for (int k = 0; k < Rows * Vectors; ++k)
      sums[k / Vectors][k % Vectors] = splat(left.correction(first + k / Vectors, block));
    for (const Index end = std::min(left.quads, quad + left.quads_per_block); quad < end; ++quad) {
      if constexpr (Rows < kQuadRows) {
        // Past the end of its panel, a stream goes on in the next tile's.
        constexpr Index ahead = kPrefetchBytes / 64, panel_count = divide_up(Vectors * kLanes<Quad>, kPanelColumns);
        const Index wanted = quad + ahead + (quad + ahead < left.quads ? 0 : (panel_count - 1) * left.quads);
#pragma GCC unroll 4
        for (Index panel = 0; panel < panel_count; ++panel)
          __builtin_prefetch(panels + (panel * left.quads + wanted) * kPanelColumns);
      }
#pragma GCC unroll 2
      for (int plane = 0; plane < kPlanes; ++plane) {
        Vector<Quad> right[Vectors];
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) right[v] = right_plane(load(columns[v] + quad * kPanelColumns), plane);
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row) {
          const Vector<Quad> factor = broadcast(rows + row * row_stride + plane * plane_stride + quad);
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) sums[row][v] = multiply_add(sums[row][v], factor, right[v]);
        }
      }
    }
#pragma GCC unroll 24
    for (int k = 0; k < Rows * Vectors; ++k) take(k / Vectors, k % Vectors, block, sums[k / Vectors][k % Vectors]);
  }
}

}  // namespace rushlight
