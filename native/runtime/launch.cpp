#include "launch.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>
#include <stdexcept>

#include "storage.h"

namespace nb = nanobind;

namespace rushlight {
namespace {

// Below this many elements a kernel ends sooner than another thread could use the GIL.
constexpr double kElementsToReleaseGil = 16384;

struct Operand {
  Role role;
  int position;
  Index low, high;  // the bytes that it touches, counted from its first element
};

struct Launch {
  Kernel kernel;
  std::vector<Geometry> geometry;
  std::vector<Operand> operands;
  std::vector<Index> constants;
  nb::object fallback;
  Py_ssize_t argument_count = 0;
  bool releases_gil = false;
};

union Number {
  Index integer;
  double real;
  float single;
};

bool read_number(PyObject* object, DType dtype, Number& number) {
  if (dtype == DType::Int64) {
    number.integer = PyLong_AsLongLong(object);
    return number.integer != -1 || !PyErr_Occurred();
  }
  number.real = PyFloat_AsDouble(object);
  if (number.real == -1 && PyErr_Occurred()) return false;
  if (dtype == DType::Float64) return true;
  const double real = number.real;
  number.single = static_cast<float>(real);
  // The reference kernel decides what a number means that overflows, or that vanishes.
  return std::isfinite(number.single) == std::isfinite(real) && (number.single == 0) == (real == 0);
}

// The last line of defence: whatever Python planned, no kernel is pointed outside a storage.
bool locate(PyObject* object, PyObject* byte_offset, const Operand& operand, DType dtype, char*& data) {
  if (Py_TYPE(object) != storage_type) return false;
  const Storage* storage = reinterpret_cast<Storage*>(object);
  const Index offset = PyLong_AsLongLong(byte_offset);
  if (offset < -operand.low || offset > storage->nbytes - operand.high) return false;
  data = storage->data + offset;
  const bool is_aligned = (reinterpret_cast<std::uintptr_t>(data) & (item_size(dtype) - 1)) == 0;
  return is_aligned && !(operand.role == Role::Write && storage->readonly);
}

bool run(const Launch& launch, char* const* data) {
  const Call call{static_cast<int>(launch.operands.size()), launch.geometry.data(), data, launch.constants.data()};
  if (!launch.releases_gil) return launch.kernel(call);
  // Not a scope guard: at exit Python ends a daemon thread inside the restore, which must not be in a destructor.
  PyThreadState* thread = PyEval_SaveThread();
  bool accepted = false;
  try {
    accepted = launch.kernel(call);
  } catch (const std::bad_alloc&) {
    PyEval_RestoreThread(thread);
    throw;
  }
  PyEval_RestoreThread(thread);
  return accepted;
}

class Results {
 public:
  ~Results() {
    for (int i = 0; i < count_; ++i) Py_DECREF(storages_[i]);
  }

  bool allocate(const Operand& operand, char*& data) {
    Storage* storage = new_storage(operand.high);
    if (!storage) return false;
    storages_[count_++] = reinterpret_cast<PyObject*>(storage);
    data = storage->data;
    return true;
  }

  PyObject* to_python() const {
    if (count_ <= 1) return Py_NewRef(count_ ? storages_[0] : Py_None);
    PyObject* tuple = PyTuple_New(count_);
    for (int i = 0; tuple && i < count_; ++i) PyTuple_SET_ITEM(tuple, i, Py_NewRef(storages_[i]));
    return tuple;
  }

 private:
  PyObject* storages_[kMaxOperands];
  int count_ = 0;
};

PyObject* call_launch(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  const Launch& launch = *static_cast<Launch*>(PyCapsule_GetPointer(capsule, nullptr));
  char* data[kMaxOperands];
  Number numbers[kMaxOperands];
  Results results;
  bool ready = count >= launch.argument_count;
  for (std::size_t i = 0; ready && i < launch.operands.size(); ++i) {
    const Operand& operand = launch.operands[i];
    PyObject* const* given = arguments + operand.position;
    if (operand.role == Role::Result) {
      if (!results.allocate(operand, data[i])) return nullptr;
    } else if (operand.role == Role::Number) {
      ready = read_number(*given, launch.geometry[i].dtype, numbers[i]);
      data[i] = reinterpret_cast<char*>(&numbers[i]);
    } else {
      data[i] = nullptr;
      ready = operand.role == Role::Absent || locate(given[0], given[1], operand, launch.geometry[i].dtype, data[i]);
    }
  }
  try {
    if (ready && run(launch, data)) return results.to_python();
  } catch (const std::bad_alloc&) {
    return PyErr_Format(PyExc_RuntimeError, "can't allocate memory for a kernel's scratch space");
  }
  PyErr_Clear();
  return PyObject_Vectorcall(launch.fallback.ptr(), arguments, count, nullptr);
}

// The interpreter has a short cut for built-in functions of this kind, which no callable object gets.
PyMethodDef launch_method = {"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_launch)),
                             METH_FASTCALL, nullptr};

}  // namespace

nb::object make_launch(Kernel kernel, const std::vector<OperandSpec>& operands, std::vector<Index> constants,
                       nb::object fallback) {
  if (operands.size() > kMaxOperands) throw std::invalid_argument("a launch has too many operands");
  auto launch = std::make_unique<Launch>();
  double elements = 0;
  for (const auto& [role, position, dtype, shape, strides] : operands) {
    if (shape.size() > kMaxDims || shape.size() != strides.size()) throw std::invalid_argument("bad operand rank");
    Geometry geometry{static_cast<DType>(dtype), static_cast<int>(shape.size()), {}, {}};
    Operand operand{static_cast<Role>(role), position, 0, item_size(geometry.dtype)};
    double size = 1;
    for (int dim = 0; dim < geometry.ndim; ++dim) {
      size *= geometry.shape[dim] = shape[dim];
      geometry.strides[dim] = strides[dim];
      (strides[dim] < 0 ? operand.low : operand.high) += (shape[dim] - 1) * strides[dim] * item_size(geometry.dtype);
    }
    if (size == 0) operand.low = operand.high = 0;
    elements += size;
    const int taken = operand.role == Role::Read || operand.role == Role::Write ? 2 : operand.role == Role::Number;
    launch->argument_count = std::max<Py_ssize_t>(launch->argument_count, position + taken);
    launch->geometry.push_back(geometry);
    launch->operands.push_back(operand);
  }
  launch->kernel = kernel;
  launch->constants = std::move(constants);
  launch->fallback = std::move(fallback);
  launch->releases_gil = elements >= kElementsToReleaseGil;

  const auto destroy = [](PyObject* capsule) { delete static_cast<Launch*>(PyCapsule_GetPointer(capsule, nullptr)); };
  const nb::object capsule = nb::steal(PyCapsule_New(launch.get(), nullptr, destroy));
  if (!capsule) throw nb::python_error();
  launch.release();
  nb::object function = nb::steal(PyCFunction_New(&launch_method, capsule.ptr()));
  if (!function) throw nb::python_error();
  return function;
}

}  // namespace rushlight
