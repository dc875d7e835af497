#include "kernel.h"

namespace rushlight {
namespace {
const KernelEntry* table = nullptr;
}

const Services* services = nullptr;

Register::Register(const char* name, Kernel kernel) : KernelEntry{name, kernel, table} { table = this; }

extern "C" __attribute__((visibility("default"))) const KernelEntry* rushlight_kernels(const Services* runtime) {
  services = runtime;
  return table;
}

}  // namespace rushlight
