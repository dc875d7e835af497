#include "kernel.h"

#include <unistd.h>

namespace rushlight {
namespace {
const KernelEntry* table = nullptr;
}

const Services* services = nullptr;

#ifdef _SC_LEVEL2_CACHE_SIZE
const Index kCacheBytes = std::clamp<Index>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 << 10, 1 << 20);
#else
const Index kCacheBytes = 512 << 10;
#endif

Register::Register(const char* name, Kernel kernel) : KernelEntry{name, kernel, table} { table = this; }

extern "C" __attribute__((visibility("default"))) const KernelEntry* rushlight_kernels(const Services* runtime) {
  services = runtime;
  return table;
}

}  // namespace rushlight
