#include "storage.h"

#include <structmember.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "memory.h"

namespace rushlight {

PyTypeObject* storage_type = nullptr;

namespace {

Storage* as_storage(PyObject* object) { return reinterpret_cast<Storage*>(object); }

Storage* wrap(char* data, Index nbytes, PyObject* lender, bool readonly) {
  Storage* storage = PyObject_New(Storage, storage_type);
  if (!storage) return nullptr;
  storage->data = data;
  storage->nbytes = nbytes;
  storage->keep_alive = Py_XNewRef(lender);
  storage->weak_references = nullptr;
  storage->owns_data = !lender;
  storage->readonly = readonly;
  return storage;
}

void destroy(PyObject* self) {
  if (as_storage(self)->weak_references) PyObject_ClearWeakRefs(self);
  if (as_storage(self)->owns_data) memory::release(as_storage(self)->data);
  Py_XDECREF(as_storage(self)->keep_alive);
  PyObject_Free(self);
  Py_DECREF(storage_type);
}

PyObject* allocate(PyObject*, PyObject* size) {
  const Index nbytes = PyLong_AsLongLong(size);
  return nbytes == -1 && PyErr_Occurred() ? nullptr : reinterpret_cast<PyObject*>(new_storage(nbytes));
}

// Borrows the bytes from an array's lowest element to its highest.
PyObject* borrow(PyObject*, PyObject* array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_STRIDES) < 0) return nullptr;
  Index low = 0, high = view.len ? view.itemsize : 0;
  for (int dim = 0; view.len && dim < view.ndim; ++dim) {
    (view.strides[dim] < 0 ? low : high) += (view.shape[dim] - 1) * view.strides[dim];
  }
  Storage* storage = wrap(static_cast<char*>(view.buf) + low, high - low, array, view.readonly);
  PyBuffer_Release(&view);
  return reinterpret_cast<PyObject*>(storage);
}

// Copies the bytes to a new block of `capacity` bytes. An array or a running kernel may still point at the old
// memory, so it stays alive.
bool move_to_new_block(Storage* storage, Index capacity) {
  Storage* other = new_storage(capacity);
  if (!other) return false;
  std::memcpy(other->data, storage->data, storage->nbytes);
  std::swap(storage->data, other->data);
  std::swap(storage->owns_data, other->owns_data);
  other->keep_alive = std::exchange(storage->keep_alive, reinterpret_cast<PyObject*>(other));
  storage->readonly = false;
  return true;
}

// Doubling keeps all that was outgrown smaller than what is in use.
PyObject* grow(PyObject* self, PyObject* size) {
  Storage* storage = as_storage(self);
  const Index nbytes = PyLong_AsLongLong(size);
  if (nbytes == -1 && PyErr_Occurred()) return nullptr;
  const Index capacity = storage->owns_data ? memory::capacity(storage->data) : storage->nbytes;
  if (nbytes > capacity && !move_to_new_block(storage, std::max(nbytes, 2 * storage->nbytes))) return nullptr;
  storage->nbytes = std::max(storage->nbytes, nbytes);
  Py_RETURN_NONE;
}

PyObject* make_writable(PyObject* self, PyObject*) {
  Storage* storage = as_storage(self);
  if (storage->readonly && !move_to_new_block(storage, storage->nbytes)) return nullptr;
  Py_RETURN_NONE;
}

int export_buffer(PyObject* self, Py_buffer* view, int flags) {
  const Storage* storage = as_storage(self);
  return PyBuffer_FillInfo(view, self, storage->data, storage->nbytes, storage->readonly, flags);
}

PyMethodDef methods[] = {
    {"allocate", allocate, METH_O | METH_STATIC, nullptr},
    {"borrow", borrow, METH_O | METH_STATIC, nullptr},
    {"grow", grow, METH_O, nullptr},
    {"make_writable", make_writable, METH_NOARGS, nullptr},
    {},
};

PyMemberDef members[] = {
    {"nbytes", T_LONGLONG, offsetof(Storage, nbytes), READONLY, nullptr},
    {"readonly", T_BOOL, offsetof(Storage, readonly), READONLY, nullptr},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Storage, weak_references), READONLY, nullptr},
    {},
};

PyGetSetDef properties[] = {
    {"address", [](PyObject* self, void*) { return PyLong_FromVoidPtr(as_storage(self)->data); }, nullptr, nullptr,
     nullptr},
    {"memory", [](PyObject* self, void*) { return Py_NewRef(self); }, nullptr, nullptr, nullptr},
    {},
};

}  // namespace

PyObject* make_storage_type() {
  PyType_Slot slots[] = {
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
      {Py_bf_getbuffer, reinterpret_cast<void*>(export_buffer)},
      {Py_tp_methods, methods},
      {Py_tp_members, members},
      {Py_tp_getset, properties},
      {},
  };
  PyType_Spec spec = {"rushlight._native._runtime.Storage", sizeof(Storage), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  storage_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return reinterpret_cast<PyObject*>(storage_type);
}

Storage* new_storage(Index nbytes) {
  try {
    char* data = static_cast<char*>(memory::allocate(nbytes));
    Storage* storage = wrap(data, nbytes, nullptr, false);
    if (!storage) memory::release(data);
    return storage;
  } catch (const std::bad_alloc&) {
    PyErr_Format(PyExc_RuntimeError, "can't allocate memory: %lld bytes were asked for",
                 static_cast<long long>(nbytes));
    return nullptr;
  }
}

}  // namespace rushlight
