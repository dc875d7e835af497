// Walks operands of one shape in tiles that fit the first-level cache, on all threads.
// Python has ordered and merged the dimensions, left at least two, and put the destination last.
#pragma once

#include "matrix.h"

namespace rushlight {

class Tiling {
 public:
  struct Tile {
    Index plane, row, column, rows, columns;
  };

  // A caller that needs no buffer for its tiles may ask for `long_rows` to come many at a time.
  explicit Tiling(const Call& call, bool long_rows = false) : call_(call), inner_(call.geometry[0].ndim - 1) {
    const Array<char> first(call, 0);
    planes_ = first.count(inner_ - 1);
    rows_ = first.shape[inner_ - 1];
    columns_ = first.shape[inner_];
    bool has_transposed = false;
    for (int operand = 0; operand < call.count; ++operand) {
      const Index* strides = call.geometry[operand].strides;
      has_transposed |= rows_ > 1 && strides[inner_ - 1] == 1 && strides[inner_] > 1;
    }
    // Long rows go one at a time, in place. Short and transposed ones are gathered into blocks.
    tile_columns_ = std::min(columns_, has_transposed ? 32 : kTileElements);
    tile_rows_ = tile_columns_ > kTileElements / 4 ? 1 : std::min(rows_, kTileElements / tile_columns_);
    if (long_rows && tile_columns_ > 32) {
      tile_columns_ = std::min(columns_, 8 * kTileElements);
      tile_rows_ = std::min(rows_, 8 * kTileElements / tile_columns_);
    }
  }

  // Calls body(next) once a task, where next(tile) gives its tiles in turn and then returns false.
  template <class Body>
  void run(Index cost, Body body) const {
    const Index across = divide_up(columns_, tile_columns_), down = divide_up(rows_, tile_rows_);
    parallel_for(planes_ * down * across, tile_rows_ * tile_columns_ * cost, [&](Index index, Index end) {
      Tile cursor{};
      if (index)
        cursor = {index / across / down, index / across % down * tile_rows_, index % across * tile_columns_, 0, 0};
      body([&](Tile& tile) {
        if (index++ == end) return false;
        tile = {cursor.plane, cursor.row, cursor.column, std::min(tile_rows_, rows_ - cursor.row),
                std::min(tile_columns_, columns_ - cursor.column)};
        if ((cursor.column += tile_columns_) >= columns_) {
          cursor.column = 0;
          if ((cursor.row += tile_rows_) >= rows_) cursor = {cursor.plane + 1, 0, 0, 0, 0};
        }
        return true;
      });
    });
  }

  template <class T>
  Matrix<T> part(int operand, const Tile& tile) const {
    const Array<T> array(call_, operand);
    const Index row_stride = array.strides[inner_ - 1], column_stride = array.strides[inner_];
    return {array.data + array.offset(inner_ - 1, tile.plane) + tile.row * row_stride + tile.column * column_stride,
            tile.rows, tile.columns, row_stride, column_stride};
  }

  bool is_contiguous(int operand) const {
    const Index* strides = call_.geometry[operand].strides;
    return strides[inner_] == 1 && (tile_rows_ == 1 || strides[inner_ - 1] == tile_columns_) &&
           (tile_rows_ == 1 || tile_columns_ == columns_);
  }

  bool is_constant_in_tile(int operand) const {
    const Index* strides = call_.geometry[operand].strides;
    return strides[inner_] == 0 && (tile_rows_ == 1 || strides[inner_ - 1] == 0);
  }

 private:
  const Call& call_;
  int inner_;
  Index planes_, rows_, columns_, tile_rows_, tile_columns_;
};

}  // namespace rushlight
