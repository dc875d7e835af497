// Aligned memory. Large blocks are kept for reuse, because a fresh page costs a fault.
#pragma once

#include "abi.h"

namespace rushlight::memory {

void* allocate(Index bytes);  // throws std::bad_alloc
void release(void* block);

Index capacity(const void* block);
Index cached_bytes();

// Gives the system all the memory that is kept for reuse.
void empty_cache();

}  // namespace rushlight::memory
