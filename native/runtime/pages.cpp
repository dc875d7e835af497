#include "pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <iterator>
#include <new>

namespace rushlight::memory {
namespace {

constexpr Index kHugePageBytes = Index{2} << 20;
constexpr Index kRegionBytes = Index{64} << 20;
constexpr Index kMostOwnMaps = 2048;

char* map(void* place, Index bytes, int flags) {
  void* start = mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<char*>(start);
}

char* map_block(Index bytes) {
  char* start = map(nullptr, bytes, 0);
#ifdef MADV_HUGEPAGE
  if (start && bytes >= kHugePageBytes) madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

char* map_region() {
  char* start = map(nullptr, kRegionBytes, MAP_NORESERVE);
#ifdef MADV_NOHUGEPAGE
  if (start) madvise(start, kRegionBytes, MADV_NOHUGEPAGE);  // A huge page would make the gaps resident too.
#endif
  return start;
}

void discard(char* start, Index bytes) {
#ifdef __linux__
  madvise(start, bytes, MADV_DONTNEED);
#else
  map(start, bytes, MAP_FIXED | MAP_NORESERVE);  // Other systems take that advice as a mere hint.
#endif
}

}  // namespace

Span Pages::take(Index bytes) {
  const Index page = getpagesize();
  bytes = (bytes + page - 1) / page * page;

  // A map of its own lets a block have huge pages. Those that outgrow a region are too large to be many.
  const bool wants_own_map = bytes >= kRegionBytes || (bytes >= kHugePageBytes && own_maps_ < kMostOwnMaps);
  if (!wants_own_map) {
    if (char* start = cut(bytes)) return {start, bytes, false};
  }
  char* start = map_block(bytes);  // A limit on addresses may allow the block where it refused a region.
  if (start) ++own_maps_;
  return {start, bytes, true};
}

void Pages::give(Span span) {
  if (span.has_own_map) {
    munmap(span.start, span.bytes);
    --own_maps_;
    return;
  }
  discard(span.start, span.bytes);

  char *start = span.start, *end = span.start + span.bytes;
  if (const auto after = gaps_by_start_.find(end); after != gaps_by_start_.end()) {
    end += after->second;
    remove_gap(after->first, after->second);
  }
  if (const auto next = gaps_by_start_.lower_bound(start); next != gaps_by_start_.begin()) {
    const auto [before, bytes] = *std::prev(next);
    if (before + bytes == start) {
      start = before;
      remove_gap(before, bytes);
    }
  }
  if (end - start >= kRegionBytes) {
    munmap(start, end - start);
  } else {
    add_gap(start, end - start);
  }
}

// Takes the front of the smallest gap that fits, or else of a new region.
char* Pages::cut(Index bytes) {
  const auto gap = gaps_by_size_.lower_bound({bytes, nullptr});
  const bool fits = gap != gaps_by_size_.end();
  char* const start = fits ? gap->second : map_region();
  if (!start) return nullptr;
  const Index room = fits ? gap->first : kRegionBytes;
  if (fits) remove_gap(start, room);
  if (room > bytes) add_gap(start + bytes, room - bytes);
  return start;
}

void Pages::add_gap(char* start, Index bytes) {
  try {
    gaps_by_start_.emplace(start, bytes);
    gaps_by_size_.emplace(bytes, start);
  } catch (const std::bad_alloc&) {
    // Freeing a block must not fail, so a gap that cannot be listed goes back to the system.
    remove_gap(start, bytes);
    munmap(start, bytes);
  }
}

void Pages::remove_gap(char* start, Index bytes) {
  gaps_by_start_.erase(start);
  gaps_by_size_.erase({bytes, start});
}

}  // namespace rushlight::memory
