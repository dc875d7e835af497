// The Python object that owns or borrows a run of host memory.
// It is written on the C API because one is made for every result, and each nanosecond shows.
#pragma once

#include <Python.h>

#include "abi.h"

namespace rushlight {

struct Storage {
  PyObject_HEAD
  char* data;
  Index nbytes;
  PyObject* keep_alive;  // the lender of borrowed memory, or memory outgrown by `grow`
  PyObject* weak_references;
  bool owns_data;
  bool readonly;
};

extern PyTypeObject* storage_type;

PyObject* make_storage_type();

// Null, with a Python error set, when there is no such memory.
Storage* new_storage(Index nbytes);

}  // namespace rushlight
