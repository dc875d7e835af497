#include "layouts.h"

#include <structmember.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "c_api.h"

namespace nb = nanobind;

namespace rushlight {

PyTypeObject* layout_type = nullptr;

namespace {

constexpr int kMostDims = 16;  // Python makes the layouts that have more.
constexpr std::size_t kLeastCapacity = 1024;

constexpr const char* kSlotNames[] = {"dtype",
                                      "shape",
                                      "strides",
                                      "size",
                                      "ndim",
                                      "numel",
                                      "low",
                                      "high",
                                      "number_type",
                                      "is_contiguous",
                                      "is_dense",
                                      "may_overlap",
                                      "is_differentiable",
                                      "is_half"};
static_assert(std::size(kSlotNames) == static_cast<int>(Slot::Count));

Py_ssize_t slot_offsets[std::size(kSlotNames)];
PyObject* scalar_layouts = nullptr;

struct Description {
  PyObject* dtype;
  int ndim;
  Index shape[kMostDims], strides[kMostDims];
};

// What `Layout._measure` works out. Spans count elements.
struct Measures {
  Index numel = 1, low = 0, high = 1;
  bool is_contiguous = true, may_overlap = false;
};

bool may_overlap(const Description& layout) {
  std::pair<Index, Index> dims[kMostDims];
  for (int dim = 0; dim < layout.ndim; ++dim) dims[dim] = {std::abs(layout.strides[dim]), layout.shape[dim]};
  std::sort(dims, dims + layout.ndim);
  Index reach = 0;
  for (int dim = 0; dim < layout.ndim; ++dim) {
    const auto [stride, size] = dims[dim];
    if (size > 1 && stride <= reach) return true;
    reach += (size - 1) * stride;
  }
  return false;
}

// False for a negative size, and for numbers so large that only Python can tell whether they overflow.
bool measure(const Description& layout, Measures& found) {
  constexpr double kLarge = 0x1p52;
  double capacity = 1;
  for (int dim = layout.ndim - 1; dim >= 0; --dim) {
    const Index size = layout.shape[dim], stride = layout.strides[dim];
    const double length = std::max<Index>(size, 1);
    capacity *= length;
    if (size < 0 || capacity > kLarge || std::abs(length * stride) > kLarge) return false;
    if (size > 1) {
      found.is_contiguous = found.is_contiguous && stride == found.numel;
      (stride < 0 ? found.low : found.high) += (size - 1) * stride;
    }
    found.numel *= size;
  }
  if (!found.numel) found = {0, 0, 0, true, false};
  found.may_overlap = !found.is_contiguous && may_overlap(layout);
  return true;
}

bool read_sizes(PyObject* sequence, Index* sizes, int& count) {
  if (!PyTuple_Check(sequence) && !PyList_Check(sequence)) return false;
  if (PySequence_Fast_GET_SIZE(sequence) > kMostDims) return false;
  count = static_cast<int>(PySequence_Fast_GET_SIZE(sequence));
  PyObject** items = PySequence_Fast_ITEMS(sequence);
  for (int i = 0; i < count; ++i) {
    if (!read_index(items[i], sizes[i])) return false;
  }
  return true;
}

bool holds(PyObject* tuple, const Index* sizes, int count) {
  if (PyTuple_GET_SIZE(tuple) != count) return false;
  for (int i = 0; i < count; ++i) {
    if (PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, i)) != sizes[i]) return false;
  }
  return true;
}

// What holds only numbers is in no cycle, so the garbage collector need never look at it.
PyObject* untracked(PyObject* object) {
  if (object) PyObject_GC_UnTrack(object);
  return object;
}

// The tuple that was given, if one was, and otherwise a new one.
PyObject* as_tuple(PyObject* given, const Index* sizes, int count) {
  if (given && PyTuple_CheckExact(given)) return untracked(Py_NewRef(given));
  PyObject* tuple = untracked(PyTuple_New(count));
  for (int i = 0; tuple && i < count; ++i) {
    PyTuple_SET_ITEM(tuple, i, PyLong_FromLongLong(sizes[i]));
    if (!PyTuple_GET_ITEM(tuple, i)) Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject* as_size(PyTypeObject* size_type, PyObject* shape) {
  if (!shape) return nullptr;
  const Py_ssize_t count = PyTuple_GET_SIZE(shape);
  PyObject* size = untracked(size_type->tp_alloc(size_type, count));
#if PY_VERSION_HEX >= 0x030E0000
  if (size) reinterpret_cast<PyTupleObject*>(size)->ob_hash = -1;  // A tuple caches its hash, and 0 would be a value.
#endif
  for (Py_ssize_t i = 0; size && i < count; ++i) PyTuple_SET_ITEM(size, i, Py_NewRef(PyTuple_GET_ITEM(shape, i)));
  return size;
}

PyObject* new_layout(const Description& wanted, const Measures& found, int code, PyObject* shape, PyObject* strides) {
  PyObject* scalar = PyTuple_GET_ITEM(scalar_layouts, code);
  PyObject* layout = untracked(layout_type->tp_alloc(layout_type, 0));
  if (!layout) return nullptr;
  bool is_whole = true;
  const auto set = [&](Slot slot, PyObject* value) { is_whole &= (slot_of(layout, slot) = value) != nullptr; };
  for (Slot slot : {Slot::DType, Slot::NumberType, Slot::IsDifferentiable, Slot::IsHalf}) {
    set(slot, Py_NewRef(slot_of(scalar, slot)));
  }
  const Index size = item_size(static_cast<DType>(code));
  const bool has_no_gaps = !found.may_overlap && found.low == 0 && found.high == found.numel;
  set(Slot::Shape, as_tuple(shape, wanted.shape, wanted.ndim));
  set(Slot::Strides, as_tuple(strides, wanted.strides, wanted.ndim));
  set(Slot::Size, as_size(Py_TYPE(slot_of(scalar, Slot::Size)), slot_of(layout, Slot::Shape)));
  set(Slot::NDim, PyLong_FromLong(wanted.ndim));
  set(Slot::Numel, PyLong_FromLongLong(found.numel));
  set(Slot::Low, PyLong_FromLongLong(found.low * size));
  set(Slot::High, PyLong_FromLongLong(found.high * size));
  set(Slot::IsContiguous, PyBool_FromLong(found.is_contiguous));
  set(Slot::IsDense, PyBool_FromLong(found.is_contiguous || has_no_gaps));
  set(Slot::MayOverlap, PyBool_FromLong(found.may_overlap));
  if (!is_whole) Py_CLEAR(layout);
  return layout;
}

// A hash table with open addressing. When it is half full, it lets go of the layouts that nothing else holds.
class Interned {
 public:
  PyObject* find(std::uint64_t hash, const Description& wanted) const {
    for (std::size_t place = first_place(hash); entries_[place].layout; place = next_place(place)) {
      PyObject* layout = entries_[place].layout;
      if (entries_[place].hash == hash && slot_of(layout, Slot::DType) == wanted.dtype &&
          holds(slot_of(layout, Slot::Shape), wanted.shape, wanted.ndim) &&
          holds(slot_of(layout, Slot::Strides), wanted.strides, wanted.ndim)) {
        return layout;
      }
    }
    return nullptr;
  }

  void add(std::uint64_t hash, PyObject* layout) {
    if (2 * count_ >= entries_.size()) sweep();
    insert({hash, Py_NewRef(layout)});
  }

 private:
  struct Entry {
    std::uint64_t hash;
    PyObject* layout;
  };

  std::size_t first_place(std::uint64_t hash) const { return (hash >> 32) & (entries_.size() - 1); }
  std::size_t next_place(std::size_t place) const { return (place + 1) & (entries_.size() - 1); }

  void insert(Entry entry) {
    std::size_t place = first_place(entry.hash);
    while (entries_[place].layout) place = next_place(place);
    entries_[place] = entry;
    ++count_;
  }

  void sweep() {
    std::vector<Entry> kept;
    kept.reserve(count_);
    for (const Entry& entry : entries_) {
      if (entry.layout && Py_REFCNT(entry.layout) > 1) {
        kept.push_back(entry);
      } else {
        Py_XDECREF(entry.layout);
      }
    }
    std::size_t capacity = kLeastCapacity;
    while (capacity < 4 * kept.size()) capacity *= 2;
    entries_.assign(capacity, {});
    count_ = 0;
    for (const Entry& entry : kept) insert(entry);
  }

  std::vector<Entry> entries_{kLeastCapacity};
  std::size_t count_ = 0;
};

Interned interned;

// Null without an error leaves the layout to Python.
PyObject* intern(const Description& wanted, PyObject* shape, PyObject* strides) {
  std::uint64_t hash = mixed(0, reinterpret_cast<Index>(wanted.dtype));
  for (int dim = 0; dim < wanted.ndim; ++dim) hash = mixed(mixed(hash, wanted.shape[dim]), wanted.strides[dim]);
  if (PyObject* found = interned.find(hash, wanted)) return Py_NewRef(found);

  Measures measures;
  if (!measure(wanted, measures)) return nullptr;
  for (int code = 0; code < PyTuple_GET_SIZE(scalar_layouts); ++code) {
    if (slot_of(PyTuple_GET_ITEM(scalar_layouts, code), Slot::DType) != wanted.dtype) continue;
    PyObject* layout = new_layout(wanted, measures, code, shape, strides);
    if (layout) interned.add(hash, layout);
    return layout;
  }
  return nullptr;
}

PyObject* strided(PyObject* in_python, PyObject* const* arguments, Py_ssize_t count) {
  Description wanted;
  int stride_count = 0;
  if (count == 3 && read_sizes(arguments[0], wanted.shape, wanted.ndim) &&
      read_sizes(arguments[1], wanted.strides, stride_count) && stride_count == wanted.ndim) {
    wanted.dtype = arguments[2];
    if (PyObject* layout = intern(wanted, arguments[0], arguments[1]); layout || PyErr_Occurred()) return layout;
  }
  return PyObject_Vectorcall(in_python, arguments, count, nullptr);
}

PyObject* contiguous(PyObject* in_python, PyObject* const* arguments, Py_ssize_t count) {
  Description wanted;
  if (count == 2 && read_sizes(arguments[0], wanted.shape, wanted.ndim)) {
    wanted.dtype = arguments[1];
    std::uint64_t step = 1;  // It may wrap, but then `measure` refuses the shape.
    for (int dim = wanted.ndim - 1; dim >= 0; --dim) {
      wanted.strides[dim] = static_cast<Index>(step);
      step *= std::max<Index>(wanted.shape[dim], 1);
    }
    if (PyObject* layout = intern(wanted, arguments[0], nullptr); layout || PyErr_Occurred()) return layout;
  }
  return PyObject_Vectorcall(in_python, arguments, count, nullptr);
}

PyMethodDef strided_function = fast_function("strided", strided);
PyMethodDef contiguous_function = fast_function("contiguous", contiguous);

}  // namespace

PyObject*& slot_of(PyObject* layout, Slot slot) {
  return *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(layout) + slot_offsets[static_cast<int>(slot)]);
}

nb::tuple bind_layouts(nb::tuple scalars, nb::object strided, nb::object contiguous) {
  const nb::handle type = nb::object(scalars[0]).type();
  if (nb::len(nb::tuple(type.attr("__slots__"))) != std::size(kSlotNames))
    throw nb::type_error("Layout's slots have changed");
  for (std::size_t slot = 0; slot < std::size(kSlotNames); ++slot) {
    const nb::object descriptor = type.attr(kSlotNames[slot]);
    slot_offsets[slot] = reinterpret_cast<PyMemberDescrObject*>(descriptor.ptr())->d_member->offset;
  }
  layout_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  scalar_layouts = scalars.release().ptr();
  return nb::make_tuple(nb::steal(PyCFunction_New(&strided_function, strided.ptr())),
                        nb::steal(PyCFunction_New(&contiguous_function, contiguous.ptr())));
}

}  // namespace rushlight
