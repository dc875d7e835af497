#include "pointwise.h"

#include "tiles.h"

namespace rushlight {
namespace {

constexpr int kMostOperands = 8;

// The loops of these meet only their own dtype and masks, which spares the library the code of all other conversions.
template <class T>
constexpr bool kIsNarrowInteger = std::is_integral_v<T> && sizeof(T) < 8;

template <class T, class Visit>
void with_operand_type(DType dtype, Visit visit) {
  if constexpr (kIsNarrowInteger<T>) {
    dtype == DType::Bool ? visit(Bool{}) : visit(T{});
  } else {
    with_type(dtype, visit);
  }
}

template <class T>
void fill_turn(T* buffer, T value) {
  std::fill_n(buffer, kVectorsPerTurn * kLanes<T>, value);
}

// Points at the tile's elements as contiguous T, in `buffer` unless they lie so already.
template <class T>
const T* gather(const Call& call, const Tiling& tiling, int operand, const Tiling::Tile& tile, T* buffer) {
  const DType dtype = call.geometry[operand].dtype;
  if (dtype == kDType<T> && tiling.is_contiguous(operand)) return tiling.part<const T>(operand, tile).data;
  with_operand_type<T>(dtype, [&](auto stored) {
    const auto source = tiling.part<const decltype(stored)>(operand, tile);
    if (tiling.is_constant_in_tile(operand)) {
      fill_turn(buffer, convert<T>(*source.data));
    } else {
      copy_matrix(source, packed_matrix(buffer, tile.rows, tile.columns));
    }
  });
  return buffer;
}

// Whether the loop can take every operand's rows where they lie, or as one number each.
template <class T>
bool has_plain_rows(const Call& call) {
  const int inner = call.geometry[0].ndim - 1;
  const auto is_plain = [&](const Geometry& each) { return each.dtype == kDType<T> && (each.strides[inner] | 1) == 1; };
  return call.geometry[0].shape[inner] > 32 && call.geometry[call.count - 1].strides[inner] == 1 &&
         std::all_of(call.geometry, call.geometry + call.count, is_plain);
}

template <class T>
void run_on_rows(const Call& call, Loop<T> loop, Index cost) {
  const int last = call.count - 1;
  const Tiling tiling(call, /*long_rows=*/true);
  tiling.run(cost, [&](auto next) {
    Matrix<T> parts[kMostOperands];
    alignas(64) T repeated[kMostOperands][kVectorsPerTurn * kLanes<T>];
    const T* inputs[kMostOperands];
    Index steps[kMostOperands];
    for (Tiling::Tile tile; next(tile);) {
      for (int operand = 0; operand <= last; ++operand) {
        parts[operand] = tiling.part<T>(operand, tile);
        steps[operand] = parts[operand].column_stride;
      }
      for (Index row = 0; row < tile.rows; ++row) {
        for (int operand = 0; operand < last; ++operand) {
          if (!steps[operand]) fill_turn(repeated[operand], *parts[operand].row(row));
          inputs[operand] = steps[operand] ? parts[operand].row(row) : repeated[operand];
        }
        loop(inputs, steps, parts[last].row(row), tile.columns);
      }
    }
  });
}

template <class T>
void run_on_tiles(const Call& call, Loop<T> loop, Index cost) {
  const int last = call.count - 1;
  const Tiling tiling(call);
  const bool writes_in_place = call.geometry[last].dtype == kDType<T> && tiling.is_contiguous(last);
  Index steps[kMostOperands];
  for (int operand = 0; operand < last; ++operand) steps[operand] = !tiling.is_constant_in_tile(operand);

  tiling.run(cost, [&](auto next) {
    alignas(64) T buffers[kMostOperands][kTileElements];
    const T* inputs[kMostOperands];
    for (Tiling::Tile tile; next(tile);) {
      for (int operand = 0; operand < last; ++operand)
        inputs[operand] = gather(call, tiling, operand, tile, buffers[operand]);
      loop(inputs, steps, writes_in_place ? tiling.part<T>(last, tile).data : buffers[last], tile.rows * tile.columns);
      if (writes_in_place) continue;
      with_operand_type<T>(call.geometry[last].dtype, [&](auto stored) {
        copy_matrix<T>(packed_matrix(buffers[last], tile.rows, tile.columns),
                       tiling.part<decltype(stored)>(last, tile));
      });
    }
  });
}

template <class T>
bool run(const Call& call, Loop<T> loop, Index cost) {
  has_plain_rows<T>(call) ? run_on_rows(call, loop, cost) : run_on_tiles(call, loop, cost);
  return true;
}

}  // namespace

template <class T>
bool run_pointwise(const Call& call, Loop<T> loop, Index cost) {
  if (call.count > kMostOperands) return false;
  if constexpr (kIsNarrowInteger<T>) {
    // An int64 operand is one number. The reference kernel decides what one means that T cannot hold.
    Geometry geometry[kMostOperands];
    char* data[kMostOperands];
    T numbers[kMostOperands];
    for (int operand = 0; operand < call.count; ++operand) {
      geometry[operand] = call.geometry[operand], data[operand] = call.data[operand];
      if (geometry[operand].dtype != DType::Int64) continue;
      const Index number = *Array<Index>(call, operand).data;
      if ((numbers[operand] = number) != number) return false;
      geometry[operand].dtype = kDType<T>, data[operand] = reinterpret_cast<char*>(numbers + operand);
    }
    return run({call.count, geometry, data, call.constants}, loop, cost);
  } else {
    return run(call, loop, cost);
  }
}

template bool run_pointwise(const Call&, Loop<std::int32_t>, Index);
template bool run_pointwise(const Call&, Loop<std::int16_t>, Index);
template bool run_pointwise(const Call&, Loop<std::int8_t>, Index);
template bool run_pointwise(const Call&, Loop<std::uint8_t>, Index);
template bool run_pointwise(const Call&, Loop<float>, Index);
template bool run_pointwise(const Call&, Loop<double>, Index);
template bool run_pointwise(const Call&, Loop<Index>, Index);

namespace {

// The engine converts on the way in and on the way out, so this alone casts and fills.
struct Identity {
  static constexpr int arity = 1;
  static constexpr Index cost = 1;
  static constexpr bool is_predicate = false;
  template <class T>
  static INLINE auto apply(Vector<T> x) {
    return x;
  }
};

const Register entries[] = {
    {"convert:float32", pointwise<float, Identity>},
    {"convert:float64", pointwise<double, Identity>},
    {"convert:int64", pointwise<Index, Identity>},
};

}  // namespace
}  // namespace rushlight
