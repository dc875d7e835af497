#include "storage.h"

#include <structmember.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "memory.h"

namespace rushlight {

PyTypeObject* storage_type = nullptr;
int access_watchers = 0;

namespace {

PyObject* settler = nullptr;
Index storages_made = 0;

Storage* as_storage(PyObject* object) { return reinterpret_cast<Storage*>(object); }

Storage* wrap(char* data, Index nbytes, PyObject* lender, bool readonly) {
  Storage* storage = PyObject_New(Storage, storage_type);
  if (!storage) return nullptr;
  storage->data = data;
  storage->nbytes = nbytes;
  storage->keep_alive = Py_XNewRef(lender);
  storage->weak_references = nullptr;
  storage->pending = Py_NewRef(Py_None);
  storage->readers = Py_NewRef(Py_None);
  storage->serial = storages_made++;
  storage->leases = 0;
  storage->is_lease = false;
  storage->owns_data = data && !lender;
  storage->readonly = readonly;
  return storage;
}

void destroy(PyObject* self) {
  if (as_storage(self)->weak_references) PyObject_ClearWeakRefs(self);
  if (as_storage(self)->owns_data) memory::release(as_storage(self)->data);
  if (as_storage(self)->is_lease) --as_storage(as_storage(self)->keep_alive)->leases;
  Py_XDECREF(as_storage(self)->keep_alive);
  Py_XDECREF(as_storage(self)->pending);
  Py_XDECREF(as_storage(self)->readers);
  PyObject_Free(self);
  Py_DECREF(storage_type);
}

PyObject* allocate(PyObject*, PyObject* size) {
  const Index nbytes = PyLong_AsLongLong(size);
  return nbytes == -1 && PyErr_Occurred() ? nullptr : reinterpret_cast<PyObject*>(new_storage(nbytes));
}

// A storage with no memory yet. It must be `pending` until it has adopted some.
PyObject* promise(PyObject*, PyObject* size) {
  const Index nbytes = PyLong_AsLongLong(size);
  if (nbytes == -1 && PyErr_Occurred()) return nullptr;
  return reinterpret_cast<PyObject*>(wrap(nullptr, nbytes, nullptr, false));
}

// Takes the memory of a result that nothing else holds.
PyObject* adopt(PyObject* self, PyObject* object) {
  Storage *storage = as_storage(self), *result = as_storage(object);
  if (Py_TYPE(object) != storage_type || storage->data || result->is_lease || result->nbytes < storage->nbytes) {
    return PyErr_Format(PyExc_TypeError, "only a promised storage adopts, and only a result of its size");
  }
  storage->data = std::exchange(result->data, nullptr);
  storage->keep_alive = std::exchange(result->keep_alive, nullptr);
  storage->owns_data = std::exchange(result->owns_data, false);
  result->nbytes = 0;
  Py_RETURN_NONE;
}

// Arrays hold the object that they were made from, so counting these tells whether one is left.
PyObject* lease(PyObject* self, void*) {
  Storage* storage = as_storage(self);
  if (!prepare(storage, true)) return nullptr;
  Storage* made = wrap(storage->data, storage->nbytes, self, storage->readonly);
  if (made) made->is_lease = true, ++storage->leases;
  return reinterpret_cast<PyObject*>(made);
}

// Whether an array, and what it is a view of, are held by nothing but the one reference that led here.
bool is_exclusive(PyObject* lender) {
  if (Py_REFCNT(lender) != 1) return false;
  if (Py_TYPE(lender) == storage_type) return !as_storage(lender)->is_lease;
  PyObject* base = PyObject_GetAttrString(lender, "base");
  if (!base) return PyErr_Clear(), false;
  Py_DECREF(base);  // The array holds it.
  return base == Py_None || is_exclusive(base);
}

// Whether the bytes can be reached other than through this storage.
PyObject* is_shared(PyObject* self, void*) {
  const Storage* storage = as_storage(self);
  return PyBool_FromLong(storage->leases ||
                         (!storage->owns_data && storage->data && !is_exclusive(storage->keep_alive)));
}

PyObject* set_settler(PyObject*, PyObject* function) {
  Py_XSETREF(settler, Py_NewRef(function));
  Py_RETURN_NONE;
}

PyObject* watch_accesses(PyObject*, PyObject* is_on) {
  access_watchers += is_on == Py_True ? 1 : -1;
  Py_RETURN_NONE;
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
  if ((nbytes == -1 && PyErr_Occurred()) || !prepare(storage, true)) return nullptr;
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
  Storage* storage = as_storage(self);
  if (!storage->is_lease && !prepare(storage, true)) return view->obj = nullptr, -1;
  return PyBuffer_FillInfo(view, self, storage->data, storage->nbytes, storage->readonly, flags);
}

PyMethodDef methods[] = {
    {"allocate", allocate, METH_O | METH_STATIC, nullptr},
    {"borrow", borrow, METH_O | METH_STATIC, nullptr},
    {"promise", promise, METH_O | METH_STATIC, nullptr},
    {"set_settler", set_settler, METH_O | METH_STATIC, nullptr},
    {"watch_accesses", watch_accesses, METH_O | METH_STATIC, nullptr},
    {"adopt", adopt, METH_O, nullptr},
    {"grow", grow, METH_O, nullptr},
    {"make_writable", make_writable, METH_NOARGS, nullptr},
    {},
};

PyMemberDef members[] = {
    {"nbytes", T_LONGLONG, offsetof(Storage, nbytes), READONLY, nullptr},
    {"readonly", T_BOOL, offsetof(Storage, readonly), READONLY, nullptr},
    {"serial", T_LONGLONG, offsetof(Storage, serial), READONLY, nullptr},
    {"pending", T_OBJECT_EX, offsetof(Storage, pending), 0, nullptr},
    {"readers", T_OBJECT_EX, offsetof(Storage, readers), 0, nullptr},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Storage, weak_references), READONLY, nullptr},
    {},
};

PyGetSetDef properties[] = {
    {"address", [](PyObject* self, void*) { return PyLong_FromVoidPtr(as_storage(self)->data); }, nullptr, nullptr,
     nullptr},
    {"memory", lease, nullptr, nullptr, nullptr},
    {"is_shared", is_shared, nullptr, nullptr, nullptr},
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

bool settle(Storage* storage, bool may_write) {
  PyObject* outcome = settler ? PyObject_CallFunctionObjArgs(settler, storage, may_write ? Py_True : Py_False, nullptr)
                              : Py_NewRef(Py_None);
  Py_XDECREF(outcome);
  return outcome;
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
