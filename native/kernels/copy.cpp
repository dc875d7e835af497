// Strided copies that keep the dtype, and so need know only its size.
#include <array>

#include "tiles.h"

namespace rushlight {
namespace {

template <class T>
bool copy(const Call& call) {
  const Tiling tiling(call);
  tiling.run(1, [&](auto next) {
    for (Tiling::Tile tile; next(tile);) copy_matrix<T>(tiling.part<const T>(0, tile), tiling.part<T>(1, tile));
  });
  return true;
}

const Register entries[] = {
    {"copy:1", copy<std::uint8_t>},
    {"copy:2", copy<std::uint16_t>},
    {"copy:4", copy<std::uint32_t>},
    {"copy:8", copy<std::uint64_t>},
    {"copy:16", copy<std::array<std::uint64_t, 2>>},
};

}  // namespace
}  // namespace rushlight
