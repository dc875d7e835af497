#include "windows.h"

#include <numeric>

namespace rushlight {
namespace {

constexpr Index kBandBytes = 512 << 10;
constexpr Index kMostPositions = 2048;
constexpr Index kAmplePositions = 256;  // enough to repay what a task sets up
constexpr Index kFewestPositions = 16;

// How many steps cover a distance, but at most `limit`.
Index steps_across(Index distance, Index step, Index limit) {
  return distance <= 0 ? 0 : std::min(divide_up(distance, step), limit);
}

// From the first tap of a window to its last.
Index reach(const Axis& axis) { return (axis.kernel - 1) * axis.dilation; }

Index output_size(const Axis& axis, Direction direction) {
  return direction == Direction::ToWindows ? axis.windows : axis.size;
}

}  // namespace

Windows::Windows(const Extents& image, const Extents& windows, const Index* constants) {
  axes[0] = {image[0], 1, 1, 0, 1, windows[0]};
  for (int axis = 1; axis < kAxes; ++axis, constants += 4) {
    axes[axis] = {image[axis], constants[0], constants[1], constants[2], constants[3], windows[axis]};
  }
}

Box Windows::source_of(const Box& outputs, Direction direction) const {
  Box source;
  for (int i = 0; i < kAxes; ++i) {
    const Axis& axis = axes[i];
    const Index first = outputs[i].start, last = first + outputs[i].count - 1;
    Index start, stop;
    if (direction == Direction::ToWindows) {
      start = std::clamp<Index>(first * axis.stride - axis.padding, 0, axis.size);
      stop = std::clamp<Index>(last * axis.stride - axis.padding + reach(axis) + 1, 0, axis.size);
    } else {
      start = steps_across(first + axis.padding - reach(axis), axis.stride, axis.windows);
      stop = steps_across(last + axis.padding + 1, axis.stride, axis.windows);
    }
    source[i] = {start, stop - start};
  }
  return source;
}

Windows Windows::cropped(const Box& image, const Box& windows) const {
  Windows result = *this;
  for (int i = 0; i < kAxes; ++i) {
    Axis& axis = result.axes[i];
    axis.size = image[i].count;
    axis.windows = windows[i].count;
    axis.padding += image[i].start - windows[i].start * axis.stride;
  }
  return result;
}

Regions::Regions(const Windows& windows, Direction direction) {
  for (int axis = 0; axis < kAxes; ++axis) {
    const auto [size, kernel, stride, padding, dilation, count] = windows.axes[axis];
    if (direction == Direction::ToWindows) {
      add_runs(axis, {{count, {-padding, 0}, {stride, 1}}, {kernel, {0, 0}, {dilation, 1}}}, size);
      continue;
    }
    // Elements a stride apart meet the same taps, of windows one apart. Taken backwards, those taps ascend the windows.
    const Index common = std::gcd(stride, dilation), period = stride / common;
    for (Index phase = 0; phase < std::min(stride, size); ++phase) {
      Index last = kernel - 1;
      while (last >= 0 && (phase + padding - last * dilation) % stride) --last;
      const Walk elements{
          divide_up(size - phase, stride), {(phase + padding - last * dilation) / stride, phase}, {1, stride}};
      add_runs(axis, {elements, {divide_up(last + 1, period), {0, last}, {dilation / common, -period}}}, count);
    }
  }
}

// Cuts `whole` wherever a tap enters or leaves the source.
void Regions::add_runs(int axis, Run whole, Index source_size) {
  const Index step = whole.outputs.step.first, gap = whole.taps.step.first;
  for (Index done = 0, length; done < whole.outputs.count; done += length) {
    const Index origin = whole.outputs.start.first + done * step;
    const Index first = steps_across(-origin, gap, whole.taps.count);
    const Index stop = steps_across(source_size - origin, gap, whole.taps.count);
    length = whole.outputs.count - done;
    if (first > 0) length = steps_across(-origin - (first - 1) * gap, step, length);
    if (stop > 0) length = steps_across(source_size - origin - (stop - 1) * gap, step, length);
    runs_[axis].push_back({whole.outputs.part(done, length), whole.taps.part(first, stop - first)});
  }
}

Walks scaled(Walks walks, const Extents& source_strides, const Extents& other_strides) {
  for (int axis = 0; axis < kAxes; ++axis) {
    for (Offsets* each : {&walks[axis].start, &walks[axis].step}) {
      *each = {each->first * source_strides[axis], each->second * other_strides[axis]};
    }
  }
  return walks;
}

Table TableSpace::fill(const Walks& walks) const {
  Offsets* entries = entries_;
  Offsets start{0, 0};
  for (const Walk& walk : walks) {
    if (walk.count == 0) return {entries, 0};
    start = {start.first + walk.start.first, start.second + walk.start.second};
  }
  entries[0] = start;
  Index size = 1;
  for (int axis = kAxes - 1; axis >= 0; size *= walks[axis--].count) {
    // Each round repeats all that there is so far, further on.
    const auto [count, _, step] = walks[axis];
    for (Index done = 1; done < count; done *= 2) {
      const Offsets shift{done * step.first, done * step.second};
      Offsets* copy = entries + done * size;
      for (Index i = 0, end = std::min(done, count - done) * size; i < end; ++i) {
        copy[i] = {entries[i].first + shift.first, entries[i].second + shift.second};
      }
    }
  }
  return {entries, size};
}

Bands::Bands(const Windows& windows, Direction direction, Index positions) {
  std::array<Index, kAxes> lengths;
  Index volume = 1;
  for (int i = 0; i < kAxes; ++i) {
    const Axis& axis = windows.axes[i];
    sizes_[i] = output_size(axis, direction);
    lengths[i] = std::clamp<Index>(reach(axis) / (direction == Direction::ToWindows ? axis.stride : 1), 1, sizes_[i]);
    volume *= lengths[i];
  }
  for (int i = kAxes - 1; i >= 0; --i) {
    volume /= lengths[i];
    lengths[i] = std::clamp(positions / volume, lengths[i], sizes_[i]);
    volume *= lengths[i];
    pieces_[i] = lengths[i] == sizes_[i] ? 1 : std::min(round_up(divide_up(sizes_[i], lengths[i]), 2), sizes_[i]);
  }
}

Box Bands::operator[](Index index) const {
  Box box;
  for (int i = kAxes - 1; i >= 0; index /= pieces_[i--]) {
    const Index piece = index % pieces_[i], start = sizes_[i] * piece / pieces_[i];
    box[i] = {start, sizes_[i] * (piece + 1) / pieces_[i] - start};
  }
  return box;
}

Index positions_in_cache(const Windows& windows, Direction direction, Index source_bytes, Index output_bytes) {
  double bytes = source_bytes;
  for (const Axis& axis : windows.axes) {
    const double spacing = std::min(axis.stride, axis.size);
    bytes *= direction == Direction::ToWindows ? spacing : 1 / spacing;
  }
  return std::clamp<Index>(kBandBytes / (bytes + output_bytes), 1, kMostPositions);
}

Tasks::Tasks(const Windows& windows, Direction direction, Index positions, Blocks blocks, Index least_width, Index cost)
    : bands_(windows, direction, positions), blocks_(blocks) {
  Index total = 1;
  for (const Axis& axis : windows.axes) total *= output_size(axis, direction);
  cost_ = total * blocks.groups * blocks.channels * cost;
  positions = std::min(positions, total);
  const Index threads = services->thread_count();
  while (threads > 1 && count() < std::min(8 * threads, cost_ / kTaskCost)) {
    const bool is_ample = positions >= 2 * kAmplePositions, is_unbalanced = count() % threads != 0;
    if (!is_ample && is_unbalanced && blocks_.width > least_width) {
      blocks_.width = round_up(blocks_.width / 2, least_width);
    } else if (is_ample || (count() < 2 * threads && is_unbalanced && positions >= 2 * kFewestPositions)) {
      positions = divide_up(positions, 2);
      bands_ = Bands(windows, direction, positions);
    } else {
      break;
    }
  }
}

}  // namespace rushlight
