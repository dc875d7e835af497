// Where sliding windows lie, for convolution and pooling, and how they are shared among tasks.
//
// Note [Regions]
// A kernel computes outputs from the taps of a source. The outputs fall into regions, within each of which
// the same taps land inside the source: the interior, the edges and corners, and, going from windows back
// to an image, the phases of the stride. So nothing is padded and no zero is multiplied. A region is two
// tables of offsets, one of outputs and one of taps, and the loop that walks them knows nothing of strides,
// padding, dilation or the number of dimensions.
#pragma once

#include <vector>

#include "gemm.h"
#include "image.h"

namespace rushlight {

// Tap t of window w is the element w * stride + t * dilation - padding.
struct Axis {
  Index size, kernel, stride, padding, dilation, windows;
};

// Whether the outputs are the windows and the source the image, or the reverse.
enum class Direction { ToWindows, ToImage };

// Progressions in the source and in something else, taken in step.
struct Walk {
  Index count;
  Offsets start, step;

  // Some of the terms, from the `first` and `apart` from each other.
  Walk part(Index first, Index terms, Index apart = 1) const {
    return {terms,
            {start.first + first * step.first, start.second + first * step.second},
            {apart * step.first, apart * step.second}};
  }
};

using Walks = std::array<Walk, kAxes>;

// The axes of a call, or of a part of one. The first is the batch, whose kernel is 1.
struct Windows {
  std::array<Axis, kAxes> axes;

  // The constants are the kernel's size, stride, padding and dilation along each axis of space.
  Windows(const Extents& image, const Extents& windows, const Index* constants);

  Box source_of(const Box& outputs, Direction direction) const;
  Windows cropped(const Box& image, const Box& windows) const;
  Index taps() const { return axes[1].kernel * axes[2].kernel * axes[3].kernel; }
};

// See Note [Regions]. Positions are in the source and among the outputs, and taps in the source and the kernel.
struct Region {
  Walks outputs, taps;
};

class Regions {
 public:
  Regions(const Windows& windows, Direction direction);

  template <class Body>
  void for_each(Body body) const {
    for (const Run& a : runs_[0]) {
      for (const Run& b : runs_[1]) {
        for (const Run& c : runs_[2]) {
          for (const Run& d : runs_[3]) {
            body(Region{{a.outputs, b.outputs, c.outputs, d.outputs}, {a.taps, b.taps, c.taps, d.taps}});
          }
        }
      }
    }
  }

 private:
  struct Run {
    Walk outputs, taps;
  };

  void add_runs(int axis, Run whole, Index source_size);

  std::vector<Run> runs_[kAxes];
};

// From coordinates to offsets in memory.
Walks scaled(Walks walks, const Extents& source_strides, const Extents& other_strides);

// Room for a table.
class TableSpace {
 public:
  explicit TableSpace(Index capacity) : entries_(capacity) {}

  // Every sum of one term from each walk. The last walk is the innermost.
  Table fill(const Walks& walks) const;

 private:
  Scratch<Offsets> entries_;
};

// The outputs, cut into even boxes.
class Bands {
 public:
  // A band has about `positions`, but is long enough that the source which it shares with others is the lesser part.
  Bands(const Windows& windows, Direction direction, Index positions);

  Index count() const { return pieces_[0] * pieces_[1] * pieces_[2] * pieces_[3]; }
  Box operator[](Index index) const;

 private:
  std::array<Index, kAxes> sizes_, pieces_;
};

// How many outputs fit the second-level cache together with their source, given the bytes at a position of each.
Index positions_in_cache(const Windows& windows, Direction direction, Index source_bytes, Index output_bytes);

constexpr Index kMostChannels = 256;  // in a block, so that a kernel may keep a value for each on its stack

// The channels of each group, cut into blocks.
struct Blocks {
  Index groups, channels, width;

  Index count() const { return groups * divide_up(channels, width); }
  Index group(Index index) const { return index / divide_up(channels, width); }

  Range operator[](Index index) const {
    const Index start = index % divide_up(channels, width) * width;
    return {group(index) * channels + start, std::min(width, channels - start)};
  }
};

// For kernels that keep channels apart. They read a wide block in place, or else transpose a few long rows.
template <class T>
Blocks separate_channels(const Image<T>& image) {
  const Index most = std::min(kMostChannels, (image.is_channels_last() ? 16 : 2) * kLanes<T>);
  return {1, image.channels(), piece_size(image.channels(), most, kLanes<T>)};
}

// A task for each band and block, both made smaller if the threads need it. `cost` is that of one output.
class Tasks {
 public:
  Tasks(const Windows& windows, Direction direction, Index positions, Blocks blocks, Index least_width, Index cost);

  // Calls body(box, channels).
  template <class Body>
  void run(Body body) const {
    parallel_for(count(), cost_ / count(), [&](Index task, Index end) {
      for (; task < end; ++task) body(bands_[task / blocks_.count()], blocks_[task % blocks_.count()]);
    });
  }

 private:
  Index count() const { return bands_.count() * blocks_.count(); }

  Bands bands_;
  Blocks blocks_;
  Index cost_;
};

}  // namespace rushlight
