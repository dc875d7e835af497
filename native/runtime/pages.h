// Runs of pages from the system, in few of the process's memory maps.
//
// Linux allows a process about 65,000 maps, and each hole that munmap leaves between two blocks costs one.
// So blocks are cut from wide regions, and a freed block gives up its memory but leaves its addresses mapped.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "abi.h"

namespace rushlight::memory {

struct Span {
  char* start;  // null when the system has no such memory
  Index bytes;
  bool has_own_map;
};

// It has no lock, so its owner must hold one.
class Pages {
 public:
  Span take(Index bytes);
  void give(Span span);  // the resident size falls at once

 private:
  char* cut(Index bytes);
  void add_gap(char* start, Index bytes);
  void remove_gap(char* start, Index bytes);

  // The gaps are the addresses in regions that no block has. No memory stands behind them.
  std::map<char*, Index> gaps_by_start_;
  std::set<std::pair<Index, char*>> gaps_by_size_;
  Index own_maps_ = 0;
};

}  // namespace rushlight::memory
