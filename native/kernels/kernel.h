// What every kernel file uses: its operands, threads, scratch memory, and a place in the table.
#pragma once

#include <algorithm>
#include <array>

#include "abi.h"

namespace rushlight {

extern const Services* services;

// `const Register entry("name", kernel);` lists a kernel in the library's table.
struct Register : KernelEntry {
  Register(const char* name, Kernel kernel);
};

// Lists kernel<float> and kernel<double>, as "kernel:float32" and "kernel:float64".
#define REGISTER_FLOATING(kernel)                                     \
  const Register kernel##_float32(#kernel ":float32", kernel<float>); \
  const Register kernel##_float64(#kernel ":float64", kernel<double>)

// Lists a kernel that reads and writes half precision where it lies. For any other, Python makes float32 copies.
#define REGISTER_HALVES(kernel)                                            \
  const Register kernel##_bfloat16(#kernel ":bfloat16", kernel<BFloat16>); \
  const Register kernel##_float16(#kernel ":float16", kernel<Float16>)

#define REGISTER_EVERY_FLOATING(kernel) \
  REGISTER_FLOATING(kernel);            \
  REGISTER_HALVES(kernel)

// Lists a kernel that only moves elements once for each size of them, as "kernel:1" to "kernel:16".
#define REGISTER_SIZES(kernel)                               \
  const Register kernel##_sizes[] = {                        \
      {#kernel ":1", kernel<std::uint8_t>},                  \
      {#kernel ":2", kernel<std::uint16_t>},                 \
      {#kernel ":4", kernel<std::uint32_t>},                 \
      {#kernel ":8", kernel<std::uint64_t>},                 \
      {#kernel ":16", kernel<std::array<std::uint64_t, 2>>}, \
  }

template <class T>
struct Array {
  T* data;
  const Index* shape;
  const Index* strides;
  int ndim;

  Array(const Call& call, int operand)
      : data(reinterpret_cast<T*>(call.data[operand])),
        shape(call.geometry[operand].shape),
        strides(call.geometry[operand].strides),
        ndim(call.geometry[operand].ndim) {}

  explicit operator bool() const { return data != nullptr; }
  T* row(Index index) const { return data + index * strides[0]; }

  // How many sub-arrays the first `dims` dimensions hold.
  Index count(int dims) const {
    Index product = 1;
    for (int dim = 0; dim < dims; ++dim) product *= shape[dim];
    return product;
  }

  // The distance to the `index`-th of them, in row-major order.
  Index offset(int dims, Index index) const {
    Index total = 0;
    for (int dim = dims - 1; dim >= 0 && index; --dim) {
      total += index % shape[dim] * strides[dim];
      index /= shape[dim];
    }
    return total;
  }
};

inline double number(const Call& call, int operand) { return *Array<const double>(call, operand).data; }

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return divide_up(value, multiple) * multiple; }

// The size of a core's second-level cache. It may decide how work is blocked, but never the order of a sum.
extern const Index kCacheBytes;

template <class Task>
void run_tasks(Index count, Task task) {
  if (count == 1) return task(0);
  services->run_tasks(count, [](void* context, Index index) { (*static_cast<Task*>(context))(index); }, &task);
}

// The least work worth handing to another thread, in units of one cheap operation on one element.
constexpr Index kTaskCost = 32768;

// Calls body(begin, end) on ranges that cover [0, count), where one item costs `cost`.
template <class Body>
void parallel_for(Index count, Index cost, Body body) {
  if (count * cost < 2 * kTaskCost) return body(Index{0}, count);
  const Index tasks = std::min({count, count * cost / kTaskCost, Index{8} * services->thread_count()});
  run_tasks(tasks, [&](Index task) { body(count * task / tasks, count * (task + 1) / tasks); });
}

// How many partial sums to split a sum into. It ignores the thread count, and so do the results.
constexpr Index partial_count(Index count, Index cost) {
  return std::clamp<Index>(std::min(count, count * cost / kTaskCost), 1, 32);
}

// Uninitialised working memory: on the stack when it is small.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count)
      : data_(count <= kLocalCount ? local_ : static_cast<T*>(services->allocate(count * sizeof(T)))) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != local_) services->release(data_);
  }
  operator T*() const { return data_; }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr Index kLocalCount = 1;
#else
  static constexpr Index kLocalCount = 4096 / sizeof(T);  // A kernel has several, and on musl a thread has 128 KB.
#endif
  alignas(64) T local_[kLocalCount];
  T* data_;
};

}  // namespace rushlight
