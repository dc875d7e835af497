// The product of matrices in half precision. Blocks of a and b are staged as words that the register tile takes, the
// sums stay in float, and c is rounded once. So only a cache's worth of an operand is ever wide.
#pragma once

#include "gemm_thin.h"

namespace rushlight {

// A word is one number as a float, or two as a pair where the processor multiplies those.
template <class S>
using Word = std::conditional_t<kHasPairs<S>, std::uint32_t, float>;

template <class S>
constexpr Index kPerWord = kHasPairs<S> ? 2 : 1;

// Each column of `source` runs along the depth, and becomes a column of words.
template <class S>
void stage(Matrix<const S> source, Matrix<float> words) {
  words.row_stride == 1 ? copy_matrix(source.transposed(), words.transposed()) : copy_matrix(source, words);
}

#if defined(__AVX512BF16__)
// The columns of `words` are contiguous only if those of the source are. They have room for whole vectors.
inline void stage(Matrix<const BFloat16> source, Matrix<Pair> words) {
  constexpr Index n = kLanes<Pair>;
  const auto along_depth = [&](Index word, Index column) __attribute__((always_inline)) {
    return load_pairs(&source(2 * word, std::min(column, source.columns - 1)), source.rows - 2 * word);
  };
  if (words.row_stride == 1) {
    for (Index column = 0; column < words.columns; ++column) {
      for (Index word = 0; word < words.rows; word += n) store(&words(word, column), along_depth(word, column));
    }
  } else if (source.row_stride == 1) {
    for (Index column = 0; column < words.columns; column += n) {
      for (Index word = 0; word < words.rows; word += n) {
        Vector<Pair> square[n];
#pragma GCC unroll 16
        for (Index i = 0; i < n; ++i) square[i] = along_depth(word, column + i);
        transpose_lanes(square);
#pragma GCC unroll 16
        for (Index i = 0; i < n; ++i) store(&words(word + i, column), square[i]);
      }
    }
  } else {
    for (Index word = 0; word < words.rows; ++word) {
      const bool has_second = 2 * word + 1 < source.rows;
      for_each_vector<Pair>(words.columns, VECTOR_LAMBDA(column, lanes) {
        const auto across = [&](Index row) __attribute__((always_inline)) {
          if (source.column_stride == 1) return zero_extend(load_shorts(&source(row, column), lanes));
          Words gathered{};
          for (Index lane = 0; lane < lanes; ++lane) gathered[lane] = source(row, column + lane).bits;
          return gathered;
        };
        store(&words(word, column), across(2 * word) | (has_second ? across(2 * word + 1) << 16 : Words{}));
      });
    }
  }
}
#endif

template <class S>
class StagedProduct {
  static constexpr Index kPanelWidth = kTileColumns<float>, kBandRows = 8 * kTileRows, kMostRows = 10 * kBandRows;
  static constexpr Index kMostWords = 384;

 public:
  // The strides of c and the addend may be any.
  explicit StagedProduct(const Product<S>& product)
      : product_(product),
        words_(piece_size(divide_up(product.a.columns, kPerWord<S>), kMostWords, kLanes<float>)),
        depth_(words_ * kPerWord<S>),
        is_one_pass_(depth_ >= product.a.columns),
        height_(is_one_pass_ ? product.c.rows : piece_size(product.c.rows, kMostRows, kBandRows)),
        width_(piece_size(product.c.columns, kCacheBytes / 2 / sizeof(float) / std::max(words_, kMostWords / 2),
                          kPanelWidth)),
        panels_(words_ * width_),
        band_((words_ + kLanes<float>)*kBandRows),
        sums_((is_one_pass_ ? kBandRows : height_) * width_) {}

  void run() const {
    const auto& [a, b, c, addend, alpha, beta] = product_;
    for (Index column = 0; column < c.columns; column += width_) {
      for (Index first = 0; first < c.rows; first += height_) {
        for (Index start = 0; start < a.columns; start += depth_) {
          stage_panels(b.block(start, column, depth_, width_));
          for (Index row = first; row < std::min(c.rows, first + height_); row += kBandRows) {
            const Matrix<S> target = c.block(row, column, kBandRows, width_);
            const Matrix<float> sums{sums_ + (is_one_pass_ ? 0 : row - first) * width_, target.rows, target.columns,
                                     width_, 1};
            if (start == 0 && addend.data) copy_matrix(addend.block(row, column, kBandRows, width_), sums);
            multiply_band(row, start, sums);
            if (start + depth_ >= a.columns) round_into(sums, target);
          }
        }
      }
    }
  }

 private:
  Matrix<Word<S>> panel(Index column, Index depth, Index columns) const {
    return {panels_ + column * words_, divide_up(depth, kPerWord<S>), columns, kPanelWidth, 1};
  }

  void stage_panels(Matrix<const S> block) const {
    for (Index column = 0; column < block.columns; column += kPanelWidth) {
      const Matrix<const S> part = block.block(0, column, block.rows, kPanelWidth);
      const Matrix<Word<S>> words = panel(column, part.rows, part.columns);
      if (part.columns % kLanes<float>) std::fill_n(words.data, words_ * kPanelWidth, 0);
      stage(part, words);
    }
  }

  void multiply_band(Index first, Index start, Matrix<float> sums) const {
    const Matrix<const S> a = product_.a.block(first, start, sums.rows, depth_);
    const Index words = divide_up(a.columns, kPerWord<S>);
    // Rows that are contiguous are staged a strip at a time, just before the tiles read them.
    const bool by_strip = a.column_stride == 1;
    const Matrix<Word<S>> band = by_strip ? Matrix<Word<S>>{band_, kTileRows, words, words_ + kLanes<float>, 1}
                                          : Matrix<Word<S>>{band_, a.rows, words, 1, kBandRows};
    if (!by_strip) stage(a.transposed(), band.transposed());
    for (Index row = 0; row < a.rows; row += kTileRows) {
      const Matrix<Word<S>> strip = top(band, by_strip ? 0 : row, std::min<Index>(kTileRows, a.rows - row));
      if (by_strip) {
        stage(top(a, row, kTileRows).transposed(), strip.transposed());
        prefetch(product_.a.block(std::min(first + row + kTileRows, product_.a.rows - 1), start, kTileRows, depth_));
      }
      for (Index column = 0; column < sums.columns; column += kPanelWidth) {
        const Matrix<float> tile = sums.block(row, column, kTileRows, kPanelWidth);
        const Matrix<const float> so_far =
            start > 0 || product_.addend.data ? Matrix<const float>(tile) : Matrix<const float>{};
        multiply_tile<float, Word<S>>({strip, panel(column, a.columns, tile.columns), tile, so_far, product_.alpha,
                                       start == 0 ? product_.beta : 1});
      }
    }
  }

  static void round_into(Matrix<const float> sums, Matrix<S> target) {
    target.column_stride == 1 ? copy_matrix(sums, target) : copy_matrix(sums.transposed(), target.transposed());
  }

  Product<S> product_;
  Index words_, depth_;  // of a block, in words and in numbers
  bool is_one_pass_;     // whether a block has the whole depth, so that no sums wait for the next
  Index height_, width_;
  Scratch<Word<S>> panels_, band_;
  Scratch<float> sums_;
};

template <class S>
void multiply_halves(const Product<S>& product, Method method) {
  if (method == Method::Dots) return multiply_by_dots(product);
  if (method == Method::Stream) return multiply_by_streaming(product);
  // A linear layer's weights are the columns of b. As the rows of a in the transposed product, they are read in
  // order and need no transposing. The sums are the same either way.
  const bool has_fewer_rows = product.c.rows < product.c.columns && product.c.rows < product.a.columns;
  StagedProduct<S>(product.b.row_stride == 1 && has_fewer_rows ? product.transposed() : product).run();
}

}  // namespace rushlight
