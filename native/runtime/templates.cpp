#include "templates.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "c_api.h"
#include "layouts.h"

namespace nb = nanobind;

namespace rushlight {
namespace {

constexpr int kMaxSignature = 1024;
constexpr Index kBatchBytes = 64 * 1024;

// A key in two parts: the signature, which a template takes as given, and the sizes, which are its inputs.
// `Trace.abstracted` in Python walks a key in the same order, and takes the same ints as inputs.
class Reading {
 public:
  Index signature[kMaxSignature], inputs[kMaxSignature];
  int length = 0, input_count = 0;

  // False if the key is too long, or holds what only Python can plan for.
  bool read_key(PyObject* key, const char* exact) {
    if (!PyTuple_CheckExact(key)) return read(key, false);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key); ++i) {
      if (!read(PyTuple_GET_ITEM(key, i), exact[i])) return false;
    }
    return true;
  }

  Index hash() const {
    std::uint64_t hash = 0;
    for (int i = 0; i < length; ++i) hash = mixed(hash, signature[i]);
    return static_cast<Index>(hash >> 34);  // An int of one digit is the quickest to make and to look up.
  }

  // Whether these very sizes were asked for lately. It may err either way, which costs only time.
  bool recurs(std::uint64_t hash) const {
    static std::uint16_t recent[8192];
    for (int i = 0; i < input_count; ++i) hash = mixed(hash, inputs[i]);
    const auto tag = static_cast<std::uint16_t>(hash >> 32);
    return std::exchange(recent[hash >> 51], tag) == tag;
  }

  bool has_signature(PyObject* words) const {
    return word_count(words) == length && std::equal(signature, signature + length, words_of(words));
  }

 private:
  // No object lies at these addresses.
  enum Tag : Index { kTuple = 3, kLayout, kExactInt, kFloat };

  bool add(Index word) { return length < kMaxSignature && (signature[length++] = word, true); }
  bool add(PyObject* object) { return add(reinterpret_cast<Index>(object)); }

  // -1, 0 and 1 decide too much to be inputs. Of any other int, the signature has the sign.
  bool read_size(PyObject* object) {
    Index size;
    if (!read_index(object, size) || !add(std::clamp<Index>(size, -2, 2))) return false;
    if (size < -1 || size > 1) inputs[input_count++] = size;
    return true;
  }

  bool read_layout(PyObject* layout) {
    PyObject *shape = slot_of(layout, Slot::Shape), *strides = slot_of(layout, Slot::Strides);
    Index form = PyTuple_GET_SIZE(shape);
    for (Slot slot : {Slot::IsContiguous, Slot::IsDense, Slot::MayOverlap}) {
      form = 2 * form + (slot_of(layout, slot) == Py_True);
    }
    if (!(add(kLayout) && add(form) && add(slot_of(layout, Slot::DType)) && add(slot_of(layout, Slot::NumberType)))) {
      return false;
    }
    for (PyObject* sizes : {shape, strides}) {
      for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(sizes); ++i) {
        if (!read_size(PyTuple_GET_ITEM(sizes, i))) return false;
      }
    }
    return true;
  }

  bool read(PyObject* object, bool is_exact) {
    Index word;
    if (Py_TYPE(object) == layout_type) return read_layout(object);
    if (PyLong_CheckExact(object)) {
      return is_exact ? read_index(object, word) && add(kExactInt) && add(word) : read_size(object);
    }
    if (PyTuple_Check(object)) {
      bool is_read = add(kTuple) && add(PyTuple_GET_SIZE(object));
      for (Py_ssize_t i = 0; is_read && i < PyTuple_GET_SIZE(object); ++i) {
        is_read = read(PyTuple_GET_ITEM(object, i), is_exact);
      }
      return is_read;
    }
    if (PyFloat_CheckExact(object)) {
      const double value = PyFloat_AS_DOUBLE(object);
      std::memcpy(&word, &value, sizeof word);
      return add(kFloat) && add(word);
    }
    // Any other object counts by its address, which is safe since a template keeps its own key alive.
    return !PyObject_TypeCheck(object, layout_type) && add(object);
  }
};

// In the order of `Op` in Python.
// clang-format off
enum class Op : Index {
  Add, Subtract, Multiply, FloorDivide,  // two registers give the next one
  Equal, Unequal, Less, AtMost,          // guards on two registers
  Integer, Words, Tuple, Call,           // a count, and as many registers or objects, give the next object
};
// clang-format on

// In the order of the fields of `Template` in Python.
enum Field { kSignature, kConstants, kArithmetic, kStatics, kAssembly, kBytes };

// False if a guard fails, or a result is undefined or overflows. Constants lie below register 0.
bool calculate(PyObject* code, Index* registers, int count) {
  for (const Index *at = words_of(code), *end = at + word_count(code); at < end; at += 3) {
    const Index left = registers[at[1]], right = registers[at[2]];
    bool holds = false;
    switch (static_cast<Op>(at[0])) {
      case Op::Add:
        holds = !__builtin_add_overflow(left, right, &registers[count++]);
        break;
      case Op::Subtract:
        holds = !__builtin_sub_overflow(left, right, &registers[count++]);
        break;
      case Op::Multiply:
        holds = !__builtin_mul_overflow(left, right, &registers[count++]);
        break;
      case Op::FloorDivide:
        holds = right != 0 && !(right == -1 && left == INT64_MIN);
        if (holds) registers[count++] = left / right - (left % right != 0 && (left < 0) != (right < 0));
        break;
      case Op::Equal:
        holds = left == right;
        break;
      case Op::Unequal:
        holds = left != right;
        break;
      case Op::Less:
        holds = left < right;
        break;
      case Op::AtMost:
        holds = left <= right;
        break;
      default:
        break;
    }
    if (!holds) return false;
  }
  return true;
}

// Object 0 is the key, the statics lie below it, and the last object is the plan.
PyObject* assemble(PyObject* code, PyObject* statics, PyObject* key, const Index* registers) {
  Owned<kMaxObjects> made;
  made.add(Py_NewRef(key));
  const auto object = [&](Index index) { return index < 0 ? PyTuple_GET_ITEM(statics, ~index) : made[index]; };
  PyObject* last = nullptr;
  for (const Index *at = words_of(code), *end = at + word_count(code); at < end; at += 2 + at[1]) {
    const Index count = at[1], *operands = at + 2;
    const Op op = static_cast<Op>(at[0]);
    if (op == Op::Integer) {
      last = PyLong_FromLongLong(registers[*operands]);
    } else if (op == Op::Words) {
      last = PyBytes_FromStringAndSize(nullptr, count * sizeof(Index));
      for (Index i = 0; last && i < count; ++i) const_cast<Index*>(words_of(last))[i] = registers[operands[i]];
    } else if (op == Op::Tuple) {
      last = PyTuple_New(count);
      for (Index i = 0; last && i < count; ++i) PyTuple_SET_ITEM(last, i, Py_NewRef(object(operands[i])));
    } else {
      PyObject* call[kMaxObjects];
      std::transform(operands, operands + count, call, object);
      last = PyObject_Vectorcall(object(*operands), call + 1, count - 1, nullptr);
    }
    if (!made.add(last)) return nullptr;
  }
  return Py_NewRef(last ? last : object(-1));
}

// Null without an error if the template is not for these sizes.
PyObject* instantiate(PyObject* fields, PyObject* key, const Reading& reading) {
  if (!reading.has_signature(PyTuple_GET_ITEM(fields, kSignature))) return nullptr;
  Index memory[kMaxRegisters];
  PyObject* constants = PyTuple_GET_ITEM(fields, kConstants);
  Index* registers = std::copy_n(words_of(constants), word_count(constants), memory);
  std::copy_n(reading.inputs, reading.input_count, registers);
  if (!calculate(PyTuple_GET_ITEM(fields, kArithmetic), registers, reading.input_count)) return nullptr;
  PyObject* plan = assemble(PyTuple_GET_ITEM(fields, kAssembly), PyTuple_GET_ITEM(fields, kStatics), key, registers);
  // A layout may be refused, and then Python's planning raises that error with the operator's name.
  if (!plan && PyErr_ExceptionMatches(PyExc_RuntimeError)) PyErr_Clear();
  return plan;
}

// In the order of the arguments of `make_planner`.
enum Bound { kPlans, kTemplates, kExact, kInPython, kAccount };

bool store(PyObject* bound, PyObject* key, PyObject* plan, Index nbytes) {
  static PyObject *tables = nullptr, *keys = nullptr;
  static Index batch_bytes = 0;
  if (!tables && !(tables = PyList_New(0))) return false;
  if (!keys && !(keys = PyList_New(0))) return false;
  PyObject* plans = PyTuple_GET_ITEM(bound, kPlans);
  if (PyDict_SetItem(plans, key, plan) < 0 || PyList_Append(tables, plans) < 0 || PyList_Append(keys, key) < 0) {
    return false;
  }
  if ((batch_bytes += nbytes) < kBatchBytes) return true;
  Owned<1> ignored;
  return ignored.add(PyObject_CallFunction(PyTuple_GET_ITEM(bound, kAccount), "NNL", std::exchange(tables, nullptr),
                                           std::exchange(keys, nullptr),
                                           static_cast<long long>(std::exchange(batch_bytes, 0))));
}

PyObject* make_plan(PyObject* bound, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 1) return PyErr_Format(PyExc_TypeError, "make_plan() takes a key");
  PyObject *key = *arguments, *exact = PyTuple_GET_ITEM(bound, kExact), *in_python = PyTuple_GET_ITEM(bound, kInPython);
  Reading reading;
  const bool has_its_parts = !PyTuple_CheckExact(key) || PyTuple_GET_SIZE(key) == PyBytes_GET_SIZE(exact);
  if (!has_its_parts || !reading.read_key(key, PyBytes_AS_STRING(exact))) {
    return PyObject_CallFunctionObjArgs(in_python, key, Py_None, nullptr);
  }

  Owned<3> held;
  PyObject* hash = held.add(PyLong_FromLongLong(reading.hash()));
  if (!hash) return nullptr;
  PyObject* templates = held.add(Py_XNewRef(PyDict_GetItem(PyTuple_GET_ITEM(bound, kTemplates), hash)));
  for (Py_ssize_t i = 0; templates && i < PyTuple_GET_SIZE(templates); ++i) {
    PyObject* fields = PyTuple_GET_ITEM(templates, i);
    if (PyObject* plan = held.add(instantiate(fields, key, reading))) {
      // Most new sizes never come again, and storing and evicting a plan costs as much as making it.
      if (!reading.recurs(mixed(0, reinterpret_cast<Index>(fields)))) return Py_NewRef(plan);
      // Assembly can run Python, and another thread may have cleared the tables meanwhile.
      if (PyDict_GetItem(PyTuple_GET_ITEM(bound, kTemplates), hash) != templates) return Py_NewRef(plan);
      return store(bound, key, plan, PyLong_AsLongLong(PyTuple_GET_ITEM(fields, kBytes))) ? Py_NewRef(plan) : nullptr;
    }
    if (PyErr_Occurred()) return nullptr;
  }
  const char* words = reinterpret_cast<const char*>(reading.signature);
  PyObject* signature = held.add(PyBytes_FromStringAndSize(words, reading.length * sizeof(Index)));
  return signature ? PyObject_CallFunction(in_python, "O(OO)", key, hash, signature) : nullptr;
}

PyMethodDef make_plan_function = fast_function("make_plan", make_plan);

}  // namespace

nb::object make_planner(nb::dict plans, nb::dict templates, nb::bytes exact, nb::object in_python, nb::object account) {
  const nb::tuple bound = nb::make_tuple(plans, templates, exact, in_python, account);
  return nb::steal(PyCFunction_New(&make_plan_function, bound.ptr()));
}

}  // namespace rushlight
