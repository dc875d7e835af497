#include "memory.h"

#include <pthread.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#include "pages.h"

namespace rushlight::memory {
namespace {

constexpr Index kAlignment = 64;
constexpr Index kMiddlingBytes = Index{2} << 10;
constexpr Index kMostShelvedBytes = Index{32} << 20;
constexpr Index kLargeBytes = Index{64} << 10;
constexpr Index kMostCachedBytes = Index{512} << 20;
constexpr Index kLeastSlack = Index{32} << 20;
constexpr Index kMostBytes = Index{1} << 48;

// Stands just before the block that it describes.
struct Header {
  void* start;
  Index capacity;
  Header *newer, *older;  // neighbours in the cache
};

// A large block's pages begin with their own description, which leaves room for the header.
static_assert(sizeof(Span) + sizeof(Header) <= kAlignment);

Header* header_of(const void* block) { return static_cast<Header*>(const_cast<void*>(block)) - 1; }

// Eight sizes to a power of two: at most an eighth is wasted, and near misses share blocks.
Index size_class(Index bytes) {
  const Index step = Index{1} << (60 - __builtin_clzll(bytes));
  return (bytes + step - 1) / step * step;
}

// Freed large blocks, newest first. With the blocks in use they never exceed the most that was
// ever in use by more than a quarter, or by kLeastSlack, so the cache adds little to a program's peak.
class Cache {
 public:
  Header* take(Index capacity) {
    const std::lock_guard lock(mutex);
    Header* header = best_fit(capacity);
    if (header) {
      unlink(header);
    } else {
      const Index peak = std::max(peak_, used_ + capacity);
      header = map(capacity);
      if (!header) {
        shrink_to(0);
        if (!(header = map(capacity))) throw std::bad_alloc();
      }
      shrink_to(peak + std::max(peak / 4, kLeastSlack) - used_ - capacity);
    }
    peak_ = std::max(peak_, used_ += header->capacity);
    return header;
  }

  void give(Header* header) {
    const std::lock_guard lock(mutex);
    used_ -= header->capacity;
    if (header->capacity > kMostCachedBytes) return unmap(header);
    header->newer = nullptr;
    header->older = newest_;
    (newest_ ? newest_->newer : oldest_) = header;
    newest_ = header;
    cached += header->capacity;
    shrink_to(kMostCachedBytes);
  }

  // The old peak is forgotten too, so that it does not excuse a large cache in a smaller job.
  void clear() {
    const std::lock_guard lock(mutex);
    shrink_to(0);
    peak_ = used_;
  }

  std::mutex mutex;
  Index cached = 0;

 private:
  // A block up to half as large again will do, since the sizes of ragged batches never repeat.
  Header* best_fit(Index capacity) const {
    Header* best = nullptr;
    for (Header* header = newest_; header && !(best && best->capacity == capacity); header = header->older) {
      const Index most = best ? best->capacity - 1 : capacity + capacity / 2;
      if (header->capacity >= capacity && header->capacity <= most) best = header;
    }
    return best;
  }

  Header* map(Index capacity) {
    const Span span = pages_.take(capacity + kAlignment);
    if (!span.start) return nullptr;
    return new (header_of(span.start + kAlignment)) Header{new (span.start) Span(span), capacity, nullptr, nullptr};
  }

  void unmap(Header* header) { pages_.give(*static_cast<Span*>(header->start)); }

  void unlink(Header* header) {
    (header->newer ? header->newer->older : newest_) = header->older;
    (header->older ? header->older->newer : oldest_) = header->newer;
    cached -= header->capacity;
  }

  void shrink_to(Index bytes) {
    while (oldest_ && cached > bytes) {
      Header* header = oldest_;
      unlink(header);
      unmap(header);
    }
  }

  Pages pages_;
  Header *newest_ = nullptr, *oldest_ = nullptr;
  Index used_ = 0, peak_ = 0;
};

// Freed blocks of middling size, by size class. malloc hands a graph's worth of them back to the system
// after each backward pass, and the next forward pass would fault them all in again.
class Shelves {
 public:
  Header* take(Index capacity) {
    const std::lock_guard lock(mutex);
    Header* header = shelf(capacity);
    if (header) shelf(capacity) = header->older, shelved -= capacity;
    return header;
  }

  bool give(Header* header) {
    const std::lock_guard lock(mutex);
    if (shelved + header->capacity > kMostShelvedBytes) return false;
    header->older = std::exchange(shelf(header->capacity), header);
    shelved += header->capacity;
    return true;
  }

  void clear() {
    const std::lock_guard lock(mutex);
    for (Header*& newest : newest_) {
      while (Header* header = newest) {
        newest = header->older;
        std::free(header->start);
      }
    }
    shelved = 0;
  }

  std::mutex mutex;
  Index shelved = 0;

 private:
  Header*& shelf(Index capacity) { return newest_[capacity / (kMiddlingBytes / 8)]; }

  Header* newest_[8 * kLargeBytes / kMiddlingBytes] = {};
};

Shelves* const shelves = new Shelves;

// Holding the locks across fork keeps a child from inheriting one from a thread that it lacks.
Cache* const cache = [] {
  const auto unlock = [] { shelves->mutex.unlock(), cache->mutex.unlock(); };
  pthread_atfork([] { cache->mutex.lock(), shelves->mutex.lock(); }, unlock, unlock);
  return new Cache;
}();

}  // namespace

void* allocate(Index bytes) {
  if (bytes < 0 || bytes > kMostBytes) throw std::bad_alloc();
#ifdef __SANITIZE_ADDRESS__  // no slack and no cache, either of which would hide an overrun
  void* exact = nullptr;
  if (posix_memalign(&exact, kAlignment, kAlignment + bytes)) throw std::bad_alloc();
  return new (header_of(static_cast<char*>(exact) + kAlignment)) Header{exact, 0, nullptr, nullptr} + 1;
#endif
  if (bytes >= kMiddlingBytes) {
    bytes = size_class(bytes);
    if (bytes >= kLargeBytes) return cache->take(bytes) + 1;
    if (Header* header = shelves->take(bytes)) return header + 1;
  }

  void* start = std::malloc(sizeof(Header) + kAlignment + bytes);  // quicker than aligned_alloc
  if (!start) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(start) + sizeof(Header) + kAlignment;
  void* block = reinterpret_cast<void*>(address - address % kAlignment);
  new (header_of(block)) Header{start, bytes, nullptr, nullptr};
  return block;
}

void release(void* block) {
  Header* header = header_of(block);
  if (header->capacity >= kLargeBytes) {
    cache->give(header);
  } else if (header->capacity < kMiddlingBytes || !shelves->give(header)) {
    std::free(header->start);
  }
}

Index capacity(const void* block) { return header_of(block)->capacity; }

Index cached_bytes() {
  const std::lock_guard lock(cache->mutex);
  return cache->cached;
}

void empty_cache() {
  cache->clear();
  shelves->clear();
#ifdef __GLIBC__
  malloc_trim(0);  // By itself, free returns only the top of the heap.
#endif
}

}  // namespace rushlight::memory
