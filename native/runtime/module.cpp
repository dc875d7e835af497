// The extension module. It is built for the plainest processor, and loads the kernels for the best.
#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "guards.h"
#include "launch.h"
#include "layouts.h"
#include "memory.h"
#include "pool.h"
#include "processor.h"
#include "storage.h"
#include "templates.h"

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
    kernels[each->name] = reinterpret_cast<Index>(each->kernel);
  }
  return kernels;
}

}  // namespace

NB_MODULE(_runtime, module) {
  module.attr("Storage") = nb::borrow(make_storage_type());
  module.attr("MAX_DIMS") = kMaxDims;
  module.attr("MAX_OPERANDS") = kMaxOperands;
  module.attr("MAX_BUFFERS") = kMaxBuffers;
  module.attr("MAX_REGISTERS") = kMaxRegisters;
  module.attr("MAX_OBJECTS") = kMaxObjects;
  module.def("instruction_sets", instruction_sets);
  module.def("load_kernels", load_kernels);
  module.def("thread_count", pool::thread_count);
  module.def("set_thread_count", pool::set_thread_count);
  module.def("flush_denormals", pool::flush_denormals);
  module.def("cached_bytes", memory::cached_bytes);
  module.def("empty_cache", memory::empty_cache);
  module.def("bind_layouts", bind_layouts);
  module.def("make_planner", make_planner);
  module.attr("same_items") = nb::steal(PyCFunction_New(&same_items_function, nullptr));
  module.attr("make_launch") = nb::steal(PyCFunction_New(&make_launch_function, nullptr));
}
