#include "launch.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <utility>

#include "c_api.h"
#include "half_types.h"
#include "storage.h"

namespace rushlight {
namespace {

// Below this many elements a kernel ends sooner than another thread could use the GIL.
constexpr double kElementsToReleaseGil = 16384;

// Where an operand's memory comes from. In the order of `Role` in Python.
enum class Role : Index {
  Read,     // two arguments: a storage and a byte offset
  Write,    // likewise
  Item,     // the tensor at index `start` of an argument that is a list, to be read
  Number,   // an argument, as one int64 or floating-point number
  Buffer,   // memory that the launch allocated, from byte `start`
  Absent,   // nothing, and the kernel sees null
  Bounded,  // an argument that must lie in the range of a half-precision dtype, as one float32
};

// The words of a schedule are a Header, each buffer's bytes, each result's buffer, and the steps.
struct Header {
  Index argument_count, buffer_count, result_count, step_count;
};

// Its constants and its operands follow.
struct Step {
  Kernel kernel;
  Index repeats, constant_count, operand_count;
};

// Its shape and its strides follow. At each repeat of the step, `start` grows by `advance`.
struct Operand {
  Role role;
  Index source, start, advance, dtype, ndim;
};

static_assert(sizeof(Kernel) == sizeof(Index));

template <class Record>
const Record& take(const Index*& words) {
  const Record& record = *reinterpret_cast<const Record*>(words);
  words += sizeof(Record) / sizeof(Index);
  return record;
}

union Number {
  Index integer;
  double real;
  float single;
  std::uint16_t half;
};

// The reference kernel decides what a number means that overflows, or that vanishes.
bool survives(double real, float rounded) {
  return std::isfinite(rounded) == std::isfinite(real) && (rounded == 0) == (real == 0);
}

bool is_in_range(float number, DType half) {
  return !std::isfinite(number) || std::fabs(number) <= (half == DType::Float16 ? 65504 : 0x1.fep127f);
}

template <class Half>
bool round_to_half(double real, Number& number) {
  const float single = number.single;
  const Half half = Half::from(single);
  number.half = half.bits;
  // Next to a tie, rounding by way of float could go the other way.
  const auto beside = [&](float toward) { return Half::from(std::nextafter(single, toward)).bits; };
  return survives(real, half) && (single == real || beside(-INFINITY) == beside(INFINITY));
}

// The reference kernel words the error.
bool decline() { return PyErr_Clear(), false; }

bool read_number(PyObject* object, DType dtype, Number& number) {
  if (dtype == DType::Int64) {
    number.integer = PyLong_AsLongLong(object);
    return number.integer != -1 || !PyErr_Occurred() || decline();
  }
  number.real = PyFloat_AsDouble(object);
  if (number.real == -1 && PyErr_Occurred()) return decline();
  if (dtype == DType::Float64) return true;
  const double real = number.real;
  number.single = static_cast<float>(real);
  if (dtype == DType::Float32) return survives(real, number.single);
  return is_in_range(number.single, dtype) &&
         (dtype == DType::Float16 ? round_to_half<Float16> : round_to_half<BFloat16>)(real, number);
}

bool read_bounded(PyObject* object, DType& dtype, Number& number) {
  const DType half = std::exchange(dtype, DType::Float32);
  return read_number(object, dtype, number) && is_in_range(number.single, half);
}

// The last line of defence: whatever Python planned, no kernel is pointed outside a storage.
bool locate(PyObject* object, Index offset, const Geometry& geometry, bool is_written, char*& data) {
  if ((offset == -1 && PyErr_Occurred()) || Py_TYPE(object) != storage_type) return decline();
  Storage* storage = reinterpret_cast<Storage*>(object);
  if (!prepare(storage, is_written) || !storage->data) return false;
  const Index size = item_size(geometry.dtype);
  Index low = 0, high = 1;
  for (int dim = 0; dim < geometry.ndim; ++dim) {
    const Index reach = (geometry.shape[dim] - 1) * geometry.strides[dim];
    low += std::min<Index>(reach, 0);
    high += std::max<Index>(reach, 0);
  }
  if (offset < -low * size || offset > storage->nbytes - high * size) return false;
  data = storage->data + offset;
  return !(is_written && storage->readonly);
}

bool locate_item(PyObject* tensors, Index index, const Geometry& geometry, Owned<kMaxOperands>& held, char*& data) {
  static PyObject* const storage_name = PyUnicode_InternFromString("_storage_");
  static PyObject* const offset_name = PyUnicode_InternFromString("_offset_");
  Owned<2> parts;
  PyObject* tensor = parts.add(PySequence_GetItem(tensors, index));
  PyObject* offset = tensor ? parts.add(PyObject_GetAttr(tensor, offset_name)) : nullptr;
  PyObject* storage = offset ? held.add(PyObject_GetAttr(tensor, storage_name)) : nullptr;
  return storage ? locate(storage, PyLong_AsLongLong(offset), geometry, false, data) : decline();
}

bool run_kernel(Kernel kernel, const Call& call, double elements) {
  if (elements < kElementsToReleaseGil) return kernel(call);
  // Not a scope guard: at exit Python ends a daemon thread inside the restore, which must not be in a destructor.
  PyThreadState* thread = PyEval_SaveThread();
  bool accepted = false;
  try {
    accepted = kernel(call);
  } catch (const std::bad_alloc&) {
    PyEval_RestoreThread(thread);
    throw;
  }
  PyEval_RestoreThread(thread);
  return accepted;
}

using Buffers = Owned<kMaxBuffers>;

// Moves `words` past the step. False if an operand or the kernel declines, or with an error.
bool run_step(const Index*& words, PyObject* const* arguments, const Buffers& buffers) {
  const Step& step = take<Step>(words);
  const Index* const constants = words;
  for (Index repeat = 0; repeat < step.repeats; ++repeat) {
    Geometry geometries[kMaxOperands];
    char* data[kMaxOperands];
    Number numbers[kMaxOperands];
    Owned<kMaxOperands> held;
    double elements = 0;
    words = constants + step.constant_count;
    for (Index i = 0; i < step.operand_count; ++i) {
      const Operand& operand = take<Operand>(words);
      Geometry& geometry = geometries[i];
      geometry.dtype = static_cast<DType>(operand.dtype);
      geometry.ndim = static_cast<int>(operand.ndim);
      std::fill_n(geometry.shape, kMaxDims, 0);
      std::fill_n(geometry.strides, kMaxDims, 0);
      double numel = 1;
      for (int dim = 0; dim < geometry.ndim; ++dim) {
        numel *= geometry.shape[dim] = words[dim];
        geometry.strides[dim] = words[geometry.ndim + dim];
      }
      words += 2 * operand.ndim;
      elements += numel;

      PyObject* const* given = arguments + operand.source;
      const Index start = operand.start + repeat * operand.advance;
      bool is_ready = true;
      switch (operand.role) {
        case Role::Read:
        case Role::Write:
          is_ready = locate(given[0], PyLong_AsLongLong(given[1]), geometry, operand.role == Role::Write, data[i]);
          break;
        case Role::Item:
          is_ready = locate_item(*given, start, geometry, held, data[i]);
          break;
        case Role::Number:
        case Role::Bounded:
          is_ready = operand.role == Role::Number ? read_number(*given, geometry.dtype, numbers[i])
                                                  : read_bounded(*given, geometry.dtype, numbers[i]);
          data[i] = reinterpret_cast<char*>(&numbers[i]);
          break;
        case Role::Buffer:
          is_ready = locate(buffers[operand.source], start, geometry, true, data[i]);
          break;
        case Role::Absent:
          data[i] = nullptr;
      }
      if (!is_ready) return false;
    }
    const Call call{static_cast<int>(step.operand_count), geometries, data, constants};
    if (!run_kernel(step.kernel, call, elements)) return false;
  }
  return true;
}

PyObject* results_of(const Buffers& buffers, const Index* results, Index count) {
  if (count <= 1) return Py_NewRef(count ? buffers[*results] : Py_None);
  PyObject* tuple = PyTuple_New(count);
  for (Index i = 0; tuple && i < count; ++i) PyTuple_SET_ITEM(tuple, i, Py_NewRef(buffers[results[i]]));
  return tuple;
}

// The results, or null with an error, or null without one if the schedule declines.
PyObject* run_schedule(const Index* words, PyObject* const* arguments, Py_ssize_t count) {
  const Header& header = take<Header>(words);
  if (count < header.argument_count) return nullptr;
  Buffers buffers;
  for (Index i = 0; i < header.buffer_count; ++i) {
    if (!buffers.add(reinterpret_cast<PyObject*>(new_storage(*words++)))) return nullptr;
  }
  const Index* const results = words;
  words += header.result_count;
  try {
    for (Index i = 0; i < header.step_count; ++i) {
      if (!run_step(words, arguments, buffers)) return nullptr;
    }
  } catch (const std::bad_alloc&) {
    return PyErr_Format(PyExc_RuntimeError, "can't allocate memory for a kernel's scratch space");
  }
  return results_of(buffers, results, header.result_count);
}

// A launch is bound to the list [words, fallback].
PyObject* call_launch(PyObject* bound, PyObject* const* arguments, Py_ssize_t count) {
  PyObject* results = run_schedule(words_of(PyList_GET_ITEM(bound, 0)), arguments, count);
  if (results || PyErr_Occurred()) return results;
  Owned<2> held;
  PyObject* fallback = held.add(Py_NewRef(PyList_GET_ITEM(bound, 1)));
  if (PyTuple_CheckExact(fallback)) {
    PyObject** recipe = PySequence_Fast_ITEMS(fallback);
    fallback = held.add(PyObject_Vectorcall(recipe[0], recipe + 1, PyTuple_GET_SIZE(fallback) - 1, nullptr));
    if (!fallback || PyList_SetItem(bound, 1, Py_NewRef(fallback)) < 0) return nullptr;
  }
  return PyObject_Vectorcall(fallback, arguments, count, nullptr);
}

PyMethodDef launch_function = fast_function("launch", call_launch);

PyObject* make_launch(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 2 || !PyBytes_CheckExact(arguments[0])) {
    return PyErr_Format(PyExc_TypeError, "make_launch() takes words and a fallback");
  }
  Owned<1> held;
  PyObject* bound = held.add(PyList_New(2));
  if (!bound) return nullptr;
  for (int i = 0; i < 2; ++i) PyList_SET_ITEM(bound, i, Py_NewRef(arguments[i]));
  return PyCFunction_New(&launch_function, bound);
}

}  // namespace

PyMethodDef make_launch_function = fast_function("make_launch", make_launch);

}  // namespace rushlight
