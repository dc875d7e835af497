// A launch is a kernel bound to the geometry of its operands: calling it passes only memory.
#pragma once

#include <nanobind/nanobind.h>

#include <tuple>
#include <vector>

#include "abi.h"

namespace rushlight {

// What an operand takes from the arguments of a call. In the order of `Role` in Python.
enum class Role : int {
  Read,    // a storage and a byte offset
  Write,   // likewise
  Absent,  // nothing, and the kernel sees null
  Number,  // a Python number, as one int64, float32 or float64
  Result,  // nothing: it is allocated and returned
};

// Role, position among the arguments, dtype, shape, strides.
using OperandSpec = std::tuple<int, int, int, std::vector<Index>, std::vector<Index>>;

// `fallback` takes the same arguments, and gets the calls that the kernel cannot take.
nanobind::object make_launch(Kernel kernel, const std::vector<OperandSpec>& operands, std::vector<Index> constants,
                             nanobind::object fallback);

}  // namespace rushlight
