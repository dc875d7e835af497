// The contract between the runtime (threads, memory, Python) and a library of kernels.
// A kernel sees pointers and strides. It knows nothing of tensors, and Python has checked its shapes.
// Operands may lie at any address, as weights that are mapped from a file do, so no kernel may assume alignment.
#pragma once

#include <cstdint>

namespace rushlight {

using Index = std::int64_t;

constexpr int kMaxDims = 8;
constexpr int kMaxOperands = 48;

// In the order of `dtype.code` in Python.
// clang-format off
enum class DType : int {
  Bool, UInt8, UInt16, UInt32, UInt64, Int8, Int16, Int32, Int64,
  Float16, BFloat16, Float32, Float64, Complex64, Complex128,
};
// clang-format on

constexpr Index item_size(DType dtype) {
  constexpr Index sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(dtype)];
}

// The part of an operand that is fixed when a call is planned. Strides count elements.
struct Geometry {
  DType dtype;
  int ndim;
  Index shape[kMaxDims];
  Index strides[kMaxDims];
};

struct Call {
  int count;
  const Geometry* geometry;
  char* const* data;  // null for an absent operand
  const Index* constants;
};

// Returns false to decline, before it has written to an operand. The reference kernel then runs.
using Kernel = bool (*)(const Call&);

struct Services {
  void (*run_tasks)(Index count, void (*task)(void* context, Index index), void* context);
  int (*thread_count)();
  void* (*allocate)(Index bytes);  // aligned to 64 bytes; throws std::bad_alloc
  void (*release)(void* block);
};

struct KernelEntry {
  const char* name;
  Kernel kernel;
  const KernelEntry* next;
};

// The one symbol that a library of kernels exports.
using LibraryEntry = const KernelEntry* (*)(const Services*);
constexpr const char* kLibraryEntry = "rushlight_kernels";

}  // namespace rushlight
