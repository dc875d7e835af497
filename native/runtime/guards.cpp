#include "guards.h"

#include "c_api.h"

namespace rushlight {
namespace {

bool holds(PyObject* container, PyObject* expected, PyObject* anything) {
  const Py_ssize_t count = PyTuple_GET_SIZE(expected);
  Py_ssize_t next = 0;
  const auto matches = [&](PyObject* found) {
    PyObject* wanted = PyTuple_GET_ITEM(expected, next++);
    return found == wanted || wanted == anything;
  };
  if (PyDict_Check(container)) {
    if (2 * PyDict_GET_SIZE(container) != count) return false;
    PyObject *key, *value;
    for (Py_ssize_t place = 0; next < count && PyDict_Next(container, &place, &key, &value);) {
      if (!matches(key) || !matches(value)) return false;
    }
    return true;
  }
  if (!PyList_Check(container)) return PyObject_Size(container) == 0;
  if (PyList_GET_SIZE(container) != count) return false;
  while (next < count) {
    if (!matches(PyList_GET_ITEM(container, next))) return false;
  }
  return true;
}

PyObject* same_items(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 3 || !PyTuple_CheckExact(arguments[0]) || !PyTuple_CheckExact(arguments[1]) ||
      PyTuple_GET_SIZE(arguments[0]) != PyTuple_GET_SIZE(arguments[1])) {
    return PyErr_Format(PyExc_TypeError, "same_items() takes two tuples of one length, and an object");
  }
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(arguments[0]); ++i) {
    PyObject* expected = PyTuple_GET_ITEM(arguments[1], i);
    if (!PyTuple_CheckExact(expected) || !holds(PyTuple_GET_ITEM(arguments[0], i), expected, arguments[2])) {
      return PyErr_Occurred() ? nullptr : Py_NewRef(Py_False);
    }
  }
  Py_RETURN_TRUE;
}

}  // namespace

PyMethodDef same_items_function = fast_function("same_items", same_items);

}  // namespace rushlight
