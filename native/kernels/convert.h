// How each real dtype is stored, and how one becomes another.
#pragma once

#include <cmath>

#include "half.h"

namespace rushlight {

// A byte of any value may be viewed as a bool, which C++'s own bool does not allow.
struct Bool {
  std::uint8_t byte;
  static Bool from(bool value) { return {value}; }
  std::uint8_t value() const { return byte < 1 ? byte : 1; }  // GCC would not vectorise `byte != 0`
};

template <class To, class From>
INLINE To convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return convert<To>(value.value());
  } else if constexpr (std::is_class_v<To>) {
    return To::from(value);
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // Out of range is undefined in C++. Wrap as integers do, and give NaN the lowest int64.
    if (std::is_same_v<To, std::uint64_t> && value >= From(0x1p63) && value < From(0x1p64))
      return static_cast<To>(value);
    return static_cast<To>(std::fabs(value) < From(0x1p63) ? static_cast<Index>(value)
                                                           : std::numeric_limits<Index>::min());
  } else {
    return static_cast<To>(value);
  }
}

// Calls visit(T{}) with the type that stores `dtype`, which Python has checked is real.
template <class Visit>
void with_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Bool:
      return visit(Bool{});
    case DType::UInt8:
      return visit(std::uint8_t{});
    case DType::UInt16:
      return visit(std::uint16_t{});
    case DType::UInt32:
      return visit(std::uint32_t{});
    case DType::UInt64:
      return visit(std::uint64_t{});
    case DType::Int8:
      return visit(std::int8_t{});
    case DType::Int16:
      return visit(std::int16_t{});
    case DType::Int32:
      return visit(std::int32_t{});
    case DType::Int64:
      return visit(std::int64_t{});
    case DType::Float16:
      return visit(Float16{});
    case DType::BFloat16:
      return visit(BFloat16{});
    case DType::Float32:
      return visit(float{});
    case DType::Float64:
      return visit(double{});
    default:
      return;
  }
}

template <class T>
constexpr DType kDType = std::is_same_v<T, float>          ? DType::Float32
                         : std::is_same_v<T, double>       ? DType::Float64
                         : std::is_same_v<T, std::int32_t> ? DType::Int32
                         : std::is_same_v<T, std::int16_t> ? DType::Int16
                         : std::is_same_v<T, std::int8_t>  ? DType::Int8
                         : std::is_same_v<T, std::uint8_t> ? DType::UInt8
                                                           : DType::Int64;

}  // namespace rushlight
