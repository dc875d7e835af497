// Runs a fused group: a nest of loops, whose instructions each pass once over a tile that the first-level cache holds.
// The arithmetic is the pointwise operators' own loops, or chain.h. `_compiler/fusion/assembly.py` writes the program.
#include <memory>

#include "chain.h"
#include "pointwise.h"
#include "reduce.h"

namespace rushlight {
namespace {

constexpr int kMostAxes = 32, kMostInputs = 6;

// Sums run this long in their own type, and are then added to totals in double.
constexpr Index kRunLength = 32;

enum class Code : Index { Repeat, Locate, Gather, Scatter, Spread, Cast, Apply, Fold, Accumulate, Finish, Chain, Link };
enum class Combiner : Index { Sum, Max, Min };

// The constants are a Header, the register of each slot, the axes of each operand's dimensions, and the instructions.
struct Header {
  Index register_bytes, register_count, slot_count, instruction_count;
  Index shared_trips, trip_cost;  // of the one loop whose trips the threads share
};

// A value is a slot, which points at a register or at an operand. It is a tile if `is_vector`, and else one element.
struct Instruction {
  Code code;
  Index dtype, is_vector, result, inputs[kMostInputs];
  union {
    struct {
      Index axis, size, step, length;  // The body is the next `length` instructions.
      Index is_shared;                 // Each task takes some of the trips.
      Index part_axis, parts;          // Or the index of another axis says which part of them to take.
    } repeat;
    struct {
      Index operand, stride;  // the stride along the tile
    } access;
    struct {
      Index is_whole;  // Otherwise it fills one turn of a loop.
    } spread;
    struct {
      Index source_dtype;
    } cast;
    struct {
      void* loop;
      Index steps[kMostInputs];
    } apply;
    struct {
      Index length;  // The links are the next instructions.
    } chain;
    struct {
      Index opcode;
    } link;
    struct {
      Combiner combiner;
      Index totals, divisor, takes_root;
    } reduce;
  };
};

template <class Visit>
void with_wide_type(Index dtype, Visit visit) {
  if (dtype == static_cast<Index>(DType::Float32)) return visit(float{});
  if (dtype == static_cast<Index>(DType::Float64)) return visit(double{});
  visit(Index{});
}

// Calls visit(T{}, Reduction{}).
template <class Visit>
void with_reduction(const Instruction& instruction, Visit visit) {
  const auto of_type = [&](auto element) {
    const Combiner combiner = instruction.reduce.combiner;
    if (combiner == Combiner::Sum) return visit(element, Sum{});
    return combiner == Combiner::Max ? visit(element, Largest{}) : visit(element, Smallest{});
  };
  instruction.dtype == static_cast<Index>(DType::Float32) ? of_type(float{}) : of_type(double{});
}

// Calls visit(Bits{}) with an unsigned type of the dtype's size.
template <class Visit>
INLINE void with_bits(Index dtype, Visit visit) {
  const Index size = item_size(static_cast<DType>(dtype));
  if (size == 4) return visit(std::uint32_t{});
  if (size == 8) return visit(std::uint64_t{});
  size == 2 ? visit(std::uint16_t{}) : visit(std::uint8_t{});
}

template <class Bits>
void copy_strided(const char* from, Index from_stride, char* to, Index to_stride, Index count) {
  if (from_stride == 1 && to_stride == 1) return void(std::memmove(to, from, count * sizeof(Bits)));
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride * sizeof(Bits), from + i * from_stride * sizeof(Bits), sizeof(Bits));
  }
}

template <class From, class To>
void cast(const char* from, char* to, Index count) {
  copy_matrix<From>(packed_matrix(reinterpret_cast<const From*>(from), 1, count),
                    packed_matrix(reinterpret_cast<To*>(to), 1, count));
}

class Machine {
 public:
  Machine(const Call& call, Index first_trip, Index end_trip)
      : call_(call),
        header_(*reinterpret_cast<const Header*>(call.constants)),
        axes_(call.constants + sizeof(Header) / sizeof(Index) + header_.slot_count),
        first_trip_(first_trip),
        end_trip_(end_trip),
        registers_(header_.register_bytes * header_.register_count),
        slots_(new Slot[header_.slot_count]) {
    const Index* register_of = axes_ - header_.slot_count;
    for (Index slot = 0; slot < header_.slot_count; ++slot) {
      slots_[slot] = {registers_ + register_of[slot] * header_.register_bytes, 0};
    }
  }

  void run() {
    const auto* first = reinterpret_cast<const Instruction*>(axes_ + call_.count * kMaxDims);
    run(first, first + header_.instruction_count, 1);
  }

 private:
  struct Slot {
    char* data;
    Index terms;  // how many an accumulator has taken
  };

  template <class T = char>
  T* at(Index slot) const {
    return reinterpret_cast<T*>(slots_[slot].data);
  }

  INLINE char* address(const Instruction& instruction) const {
    const Index operand = instruction.access.operand, *axes = axes_ + operand * kMaxDims;
    const Geometry& geometry = call_.geometry[operand];
    Index offset = 0;
    for (int dim = 0; dim < geometry.ndim; ++dim) offset += indices_[axes[dim]] * geometry.strides[dim];
    return call_.data[operand] + offset * item_size(geometry.dtype);
  }

  // `lanes` is the length of the tile of the innermost loop that has tiles.
  void run(const Instruction* next, const Instruction* end, Index lanes) {
    while (next < end) {
      const Instruction& now = *next++;
      const Index count = now.is_vector ? lanes : 1;
      if (now.code == Code::Apply) {
        apply(now, count);
      } else if (now.code == Code::Locate) {
        slots_[now.result].data = address(now);
      } else if (now.code == Code::Chain) {
        now.dtype == static_cast<Index>(DType::Float32) ? chain<float>(now, count) : chain<double>(now, count);
        next += now.chain.length;
      } else if (now.code == Code::Repeat) {
        repeat(now, lanes);
        next += now.repeat.length;
      } else {
        move_or_reduce(now, count, lanes);
      }
    }
  }

  void repeat(const Instruction& now, Index lanes) {
    const auto& loop = now.repeat;
    Index start = 0, end = loop.size;
    if (loop.is_shared) start = first_trip_ * loop.step, end = std::min(end, end_trip_ * loop.step);
    if (loop.parts) {
      const Index part = indices_[loop.part_axis];
      start = loop.size * part / loop.parts, end = loop.size * (part + 1) / loop.parts;
    }
    for (; start < end; start += loop.step) {
      indices_[loop.axis] = start;
      run(&now + 1, &now + 1 + loop.length, now.is_vector ? std::min(loop.step, end - start) : lanes);
    }
  }

  template <class T>
  INLINE void chain(const Instruction& now, Index count) const {
    Link<T> links[kMostLinks];
    for (Index i = 0; i < now.chain.length; ++i) {
      const Instruction& each = (&now)[1 + i];
      T* data = at<T>(each.result);
      links[i] = {static_cast<int>(each.link.opcode), each.link.opcode >= kOfNumber ? *data : 0, data};
    }
    links[now.chain.length].opcode = kEnd;
    run_chain(links, count);
  }

  // The loops of every type take the same pointers.
  INLINE void apply(const Instruction& now, Index count) const {
    const float* inputs[kMostInputs];
    for (int i = 0; i < kMostInputs; ++i) inputs[i] = at<float>(now.inputs[i]);
    reinterpret_cast<Loop<float>>(now.apply.loop)(inputs, now.apply.steps, at<float>(now.result), count);
  }

  void move_or_reduce(const Instruction& now, Index count, Index lanes) {
    char *source = at(now.inputs[0]), *result = at(now.result);
    switch (now.code) {
      case Code::Gather:
        return with_bits(now.dtype, [&](auto bits) {
          copy_strided<decltype(bits)>(address(now), now.access.stride, result, 1, count);
        });
      case Code::Scatter:
        return with_bits(now.dtype, [&](auto bits) {
          copy_strided<decltype(bits)>(source, 1, address(now), now.access.stride, count);
        });
      case Code::Spread:
        return with_bits(now.dtype, [&](auto bits) {
          std::memcpy(&bits, source, sizeof bits);
          auto* vectors = reinterpret_cast<Vector<decltype(bits)>*>(result);
          const Index length = now.spread.is_whole ? divide_up(lanes, kLanes<decltype(bits)>) : kVectorsPerTurn;
          std::fill_n(vectors, length, splat(bits));
        });
      case Code::Cast:
        return convert_tile(now, source, result, count);
      case Code::Fold:
        return with_reduction(now, [&](auto element, auto reduction) {
          using T = decltype(element);
          *at<T>(now.result) = reduce_row<T, decltype(reduction)>(at<T>(now.inputs[0]), lanes);
        });
      case Code::Accumulate:
        return with_reduction(
            now, [&](auto element, auto reduction) { accumulate<decltype(element), decltype(reduction)>(now, count); });
      default:
        return with_reduction(now, [&](auto element, auto) { finish<decltype(element)>(now, count); });
    }
  }

  // One of the two types is one that loops calculate in.
  static void convert_tile(const Instruction& now, const char* source, char* result, Index count) {
    const DType to = static_cast<DType>(now.dtype), from = static_cast<DType>(now.cast.source_dtype);
    const bool widens = to == DType::Float32 || to == DType::Float64 || to == DType::Int64;
    with_wide_type(widens ? now.dtype : now.cast.source_dtype, [&](auto wide) {
      with_type(widens ? from : to, [&](auto other) {
        using Wide = decltype(wide);
        using Other = decltype(other);
        (widens ? cast<Other, Wide> : cast<Wide, Other>)(source, result, count);
      });
    });
  }

  // Registers have room for whole vectors, so only the term needs care at the end of a tile.
  template <class T, class Reduction>
  void accumulate(const Instruction& now, Index count) {
    T* run = at<T>(now.result);
    const T* term = at<T>(now.inputs[0]);
    const Index earlier = slots_[now.result].terms++;
    const bool starts_a_run = Reduction::is_sum ? earlier % kRunLength == 0 : earlier == 0;
    if (starts_a_run && earlier) {
      double* totals = at<double>(now.reduce.totals);
      for (Index i = 0; i < count; ++i) totals[i] = earlier == kRunLength ? run[i] : totals[i] + run[i];
    }
    if (count == 1) {
      *run = !starts_a_run ? Reduction::combine(*run, *term) : Reduction::is_sum ? *term + 0 : *term;
    } else if (starts_a_run) {
      for_each_vector<T>(count, VECTOR_LAMBDA(i, lanes) {
        store(run + i, Reduction::is_sum ? load(term + i, lanes) + 0 : load(term + i, lanes));
      });
    } else {
      for_each_vector<T>(
          count, VECTOR_LAMBDA(i, lanes) { store(run + i, Reduction::combine(load(run + i), load(term + i, lanes))); });
    }
  }

  template <class T>
  void finish(const Instruction& now, Index count) {
    const auto& how = now.reduce;
    T* run = at<T>(now.result);
    const double* totals = at<double>(how.totals);
    const Index terms = std::exchange(slots_[now.result].terms, 0);
    if (terms == 0) {  // One part of a sum may be empty.
      std::fill_n(run, count,
                  how.combiner == Combiner::Sum   ? 0
                  : how.combiner == Combiner::Max ? -kInfinity<T>
                                                  : kInfinity<T>);
    }
    const bool has_totals = how.combiner == Combiner::Sum && terms > kRunLength;
    if (!has_totals && how.divisor == 1 && !how.takes_root) return;
    for (Index i = 0; i < count; ++i) {
      const double total = (has_totals ? totals[i] + run[i] : run[i]) / static_cast<double>(how.divisor);
      run[i] = how.takes_root ? std::sqrt(total) : total;
    }
  }

  const Call& call_;
  const Header& header_;
  const Index* axes_;
  const Index first_trip_, end_trip_;
  const Scratch<char> registers_;
  const std::unique_ptr<Slot[]> slots_;
  Index indices_[kMostAxes] = {};
};

bool fused(const Call& call) {
  const Header& header = *reinterpret_cast<const Header*>(call.constants);
  parallel_for(header.shared_trips, header.trip_cost, [&](Index first, Index end) { Machine(call, first, end).run(); });
  return true;
}

const Register entry("fused", fused);

}  // namespace
}  // namespace rushlight
