// The rows of a sparse matrix, as its kernels take them. Python has checked only the shapes of the operands, so a
// kernel checks each offset and column that it follows, and declines if one is wrong.
#pragma once

#include <atomic>

#include "segments.h"

namespace rushlight {

// Two operands: where each row's entries start, and the column of each entry. A negative column is huge here.
struct SparseRows {
  Segments rows;
  const std::uint32_t* columns;
  Index entries;

  SparseRows(const Call& call, int operand)
      : rows(call, operand),
        columns(Array<const std::uint32_t>(call, operand + 1).data),
        entries(call.geometry[operand + 1].shape[0]) {}

  Index begin(Index row) const { return rows.start(row); }
  Index end(Index row) const { return rows.start(row + 1); }
  bool has_valid_offsets() const { return rows.cut(entries); }

  bool is_valid(Index width) const {
    std::uint32_t largest = 0;
    for (Index entry = 0; entry < entries; ++entry) largest = std::max(largest, columns[entry]);
    return has_valid_offsets() && largest < column_limit(width);
  }

  static Index column_limit(Index width) { return std::min(width, Index{1} << 31); }
};

}  // namespace rushlight
