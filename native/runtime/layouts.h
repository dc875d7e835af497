// Makes and interns instances of the Python class `Layout`, since a new shape needs a few for every operator.
#pragma once

#include <nanobind/nanobind.h>

#include "abi.h"

namespace rushlight {

// The slots of a Layout.
// clang-format off
enum class Slot {
  DType, Shape, Strides, Size, NDim, Numel, Low, High, NumberType,
  IsContiguous, IsDense, MayOverlap, IsDifferentiable, IsHalf, Count,
};
// clang-format on

extern PyTypeObject* layout_type;

PyObject*& slot_of(PyObject* layout, Slot slot);

// Gives the native `strided` and `contiguous`. They leave to the Python ones all that is not a valid dense layout.
// `scalars` has a 0-d layout for each dtype, in the order of `DType`.
nanobind::tuple bind_layouts(nanobind::tuple scalars, nanobind::object strided, nanobind::object contiguous);

}  // namespace rushlight
