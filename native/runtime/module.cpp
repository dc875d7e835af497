// The extension module. It is built for the plainest processor, and loads the kernels for the best.
#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "launch.h"
#include "memory.h"
#include "pool.h"
#include "processor.h"
#include "storage.h"

namespace nb = nanobind;
using namespace rushlight;

namespace {

constexpr Services kServices{pool::run_tasks, pool::thread_count, memory::allocate, memory::release};

nb::dict load_kernels(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, kLibraryEntry) : nullptr;
  if (!entry) throw nb::import_error(dlerror());
  nb::dict kernels;
  for (const KernelEntry* each = reinterpret_cast<LibraryEntry>(entry)(&kServices); each; each = each->next) {
    kernels[each->name] = nb::capsule(reinterpret_cast<void*>(each->kernel));
  }
  return kernels;
}

}  // namespace

NB_MODULE(_runtime, module) {
  module.attr("Storage") = nb::borrow(make_storage_type());
  module.attr("MAX_DIMS") = kMaxDims;
  module.def("instruction_sets", instruction_sets);
  module.def("load_kernels", load_kernels);
  module.def("thread_count", pool::thread_count);
  module.def("set_thread_count", pool::set_thread_count);
  module.def("cached_bytes", memory::cached_bytes);
  module.def("empty_cache", memory::empty_cache);
  module.def("make_launch", [](const nb::capsule& kernel, const std::vector<OperandSpec>& operands,
                               std::vector<Index> constants, nb::object fallback) {
    return make_launch(reinterpret_cast<Kernel>(kernel.data()), operands, std::move(constants), std::move(fallback));
  });
}
