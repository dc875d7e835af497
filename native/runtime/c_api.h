// Helpers for the functions that are written on Python's C API, because every operator call passes through them.
#pragma once

#include <Python.h>

#include "abi.h"

namespace rushlight {

// The interpreter has a short cut for built-in functions of this kind, which no callable object gets.
using FastCall = PyObject* (*)(PyObject* bound, PyObject* const* arguments, Py_ssize_t count);

inline PyMethodDef fast_function(const char* name, FastCall function) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)), METH_FASTCALL, nullptr};
}

// Python packs numbers for the runtime as the bytes of 64-bit words.
inline const Index* words_of(PyObject* bytes) { return reinterpret_cast<const Index*>(PyBytes_AS_STRING(bytes)); }
inline Index word_count(PyObject* bytes) { return PyBytes_GET_SIZE(bytes) / sizeof(Index); }

// False for anything but an `int` itself, and for one that does not fit. It sets no error.
inline bool read_index(PyObject* object, Index& value) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return !overflow;
}

inline std::uint64_t mixed(std::uint64_t hash, Index word) {
  return ((hash << 26 | hash >> 38) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
}

// Up to `capacity` references, which it releases.
template <int capacity>
class Owned {
 public:
  Owned() {}
  Owned(const Owned&) = delete;
  ~Owned() {
    for (int i = 0; i < count_; ++i) Py_DECREF(objects_[i]);
  }

  // Takes over a new reference, and gives it back as a borrowed one. Null passes through.
  PyObject* add(PyObject* object) { return object ? objects_[count_++] = object : nullptr; }
  PyObject* operator[](Index index) const { return objects_[index]; }
  int count() const { return count_; }

 private:
  PyObject* objects_[capacity];
  int count_ = 0;
};

}  // namespace rushlight
