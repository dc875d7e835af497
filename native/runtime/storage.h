// The Python object that owns or borrows a run of host memory.
// It is written on the C API because one is made for every result, and each nanosecond shows.
#pragma once

#include <Python.h>

#include "abi.h"

namespace rushlight {

// `pending` and `readers` are None, unless work on the bytes has been put off. See Note [Deferring] in Python.
struct Storage {
  PyObject_HEAD
  char* data;  // null until a pending result is computed
  Index nbytes;
  PyObject* keep_alive;  // the lender of borrowed memory, or memory outgrown by `grow`
  PyObject* weak_references;
  PyObject* pending;  // what the bytes are to be
  PyObject* readers;  // what has yet to read them
  Index serial;       // counts the storages that were made before
  Index leases;       // how many of the objects that `memory` gave are alive
  bool is_lease;
  bool owns_data;
  bool readonly;
};

extern PyTypeObject* storage_type;

PyObject* make_storage_type();

// While this is above zero, Python is told of every access to any storage.
extern int access_watchers;

bool settle(Storage* storage, bool may_write);

// Before the bytes are touched, lets Python do the work that it has put off. False with a Python error.
inline bool prepare(Storage* storage, bool may_write) {
  const bool is_ready = storage->pending == Py_None && (!may_write || storage->readers == Py_None);
  return (is_ready && !access_watchers) || settle(storage, may_write);
}

// Null, with a Python error set, when there is no such memory.
Storage* new_storage(Index nbytes);

}  // namespace rushlight
