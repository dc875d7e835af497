// Strided copies that keep the dtype, and so need know only its size.
#include "tiles.h"

namespace rushlight {
namespace {

template <class T>
bool copy(const Call& call) {
  const Tiling tiling(call, /*long_rows=*/true);
  tiling.run(1, [&](auto next) {
    for (Tiling::Tile tile; next(tile);) copy_matrix<T>(tiling.part<const T>(0, tile), tiling.part<T>(1, tile));
  });
  return true;
}

REGISTER_SIZES(copy);

}  // namespace
}  // namespace rushlight
