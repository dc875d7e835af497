// Maxima and averages over windows, with channels across the lanes: see Note [Regions].
#include <atomic>

#include "windows.h"

namespace rushlight {
namespace {

// A float sum is set aside after this many terms, which keeps a long one accurate.
constexpr Index kTermsPerSum = 256;

// Calls body(image box, windows box, channels) for bands of the outputs.
template <class T, class Body>
void for_each_band(const Windows& windows, Direction direction, const Image<const T>& source, Body body) {
  const Blocks blocks = separate_channels(source);
  const Index bytes = blocks.width * sizeof(T),
              positions = positions_in_cache(windows, direction, 2 * bytes, 4 * bytes);
  const Index cost = direction == Direction::ToWindows ? std::min(windows.taps(), source.area()) : 2;
  Tasks(windows, direction, positions, blocks, 2 * kLanes<T>, cost).run([&](const Box& box, Range channels) {
    const Box reach = windows.source_of(box, direction);
    direction == Direction::ToWindows ? body(reach, box, channels) : body(box, reach, channels);
  });
}

// The first of equals wins, or the last NaN. `taps` pairs offsets in the image with places in its channel.
template <class T>
INLINE Vector<T> largest_tap(const T* window, Table taps, Mask<Vector<T>>& places) {
  using Place = Lane<Mask<Vector<T>>>;
  Vector<T> best = load(window + taps.entries[0].first);
  places = splat<Place>(taps.entries[0].second);
  for (const Offsets tap : Table{taps.entries + 1, taps.size - 1}) {
    const Vector<T> rival = load(window + tap.first);
    const Vector<Place> place = splat<Place>(tap.second);
    places = rival > best ? place : places;
    best = rival > best ? rival : best;
    places = rival != rival ? place : places;
    best = rival != rival ? rival : best;
  }
  return best;
}

// Operands: image, maxima, indices?. Constants: those of `Windows`. A channel has fewer than 2^31 elements.
template <class T>
bool max_pool(const Call& call) {
  const auto image = Image<const T>::of(call, 0);
  const auto maxima = Image<T>::of(call, 1);
  const auto indices = call.data[2] ? Image<Index>::of(call, 2) : Image<Index>{};
  const Windows windows(image.shape, maxima.shape, call.constants);
  const Extents place_strides{0, image.shape[2] * image.shape[3], image.shape[3], 1};
  Extents tap_strides{};
  for (int axis = 1; axis < kAxes; ++axis) tap_strides[axis] = place_strides[axis] * windows.axes[axis].dilation;

  for_each_band(windows, Direction::ToWindows, image, [&](const Box& reach, const Box& box, Range channels) {
    const Stage<const T> source(image.part(reach, channels));
    const Stage<T> values(maxima.part(box, channels));
    const bool is_in_place = !indices.data || maxima.part(box, channels).has_whole_vectors();
    const Stage<Index> winners(indices.part(box, channels), is_in_place ? Staging::InPlace : Staging::ChannelsLast,
                               kLanes<T>);
    const TableSpace output_space(values.positions()), place_space(values.positions());
    const TableSpace tap_space(std::min(windows.taps(), source.area()));
    Index corner = 0;
    for (int axis = 1; axis < kAxes; ++axis) corner += reach[axis].start * place_strides[axis];

    Regions(windows.cropped(reach, box), Direction::ToWindows).for_each([&](const Region& region) {
      const Table taps = tap_space.fill(scaled(region.taps, source.strides, tap_strides));
      const Table outputs = output_space.fill(scaled(region.outputs, source.strides, values.strides));
      const Offsets* starts =
          indices.data ? place_space.fill(scaled(region.outputs, place_strides, winners.strides)).entries : nullptr;
      const T* const from = source.data;
      T* const to = values.data;
      for (Index i = 0; i < outputs.size; ++i) {
        const Offsets output = outputs.entries[i];
        for (Index lane = 0; lane < channels.count; lane += kLanes<T>) {
          Mask<Vector<T>> places{};
          store(to + output.second + lane,
                taps.size ? largest_tap(from + output.first + lane, taps, places) : splat(-kInfinity<T>));
          if (!starts) continue;
          typedef Index Wide __attribute__((vector_size(kLanes<T> * sizeof(Index))));
          const Wide found = __builtin_convertvector(places, Wide) + (taps.size ? corner + starts[i].first : -1);
          std::memcpy(winners.data + starts[i].second + lane, &found, sizeof found);
        }
      }
    });
    values.finish();
    winners.finish();
  });
  return true;
}

// Operands: grad, indices, image, as (batch, channels, places). The image is dense, and an index of -1 is no place.
// It is also new, so that a bad index, which is never followed, can still be declined.
template <class T>
bool max_pool_backward(const Call& call) {
  const Array<const T> grad(call, 0);
  const Array<const Index> indices(call, 1);
  const Array<T> image(call, 2);
  const bool is_channels_last = image.shape[1] > 1 && image.strides[1] == 1;
  const Blocks blocks{image.shape[0], image.shape[1], is_channels_last ? 256 / Index{sizeof(T)} : 1};
  std::atomic<bool> is_valid{true};
  parallel_for(blocks.count(), blocks.width * (image.shape[2] + 4 * grad.shape[2]), [&](Index block, Index end) {
    for (; block < end; ++block) {
      const Index sample = blocks.group(block), first = blocks[block].start - sample * blocks.channels;
      const auto part = [&](const auto& array) { return top(matrix_at(array, sample), first, blocks.width); };
      const Matrix<const T> shares = part(grad);
      const Matrix<const Index> places = part(indices);
      const Matrix<T> sums = part(image);
      const auto add = [&](Index channel, Index window) __attribute__((always_inline)) {
        const Index place = places(channel, window);
        if (place >= 0 && place < sums.columns) {
          sums(channel, place) += shares(channel, window);
        } else if (place != -1) {
          is_valid.store(false, std::memory_order_relaxed);
        }
      };
      fill_with_zeros(is_channels_last ? sums.transposed() : sums);
      if (is_channels_last) {
        for (Index window = 0; window < shares.columns; ++window) {
          for (Index channel = 0; channel < shares.rows; ++channel) add(channel, window);
        }
      } else {
        for (Index window = 0; window < shares.columns; ++window) add(0, window);
      }
    }
  });
  return is_valid;
}

// Constants: whether padding counts, the divisor or 0, and those of `Windows`.
// A region is either clear of an axis's ends or one window thick, so all its windows have the divisor of its first.
Index divisor_of(const Call& call, const Windows& windows, const Box& box, const Region& region) {
  if (call.constants[1]) return call.constants[1];
  Index divisor = 1;
  for (int i = 1; i < kAxes; ++i) {
    const Axis& axis = windows.axes[i];
    const Index start = (box[i].start + region.outputs[i].start.second) * axis.stride - axis.padding;
    const Index margin = call.constants[0] ? axis.padding : 0;
    divisor *= std::min(start + axis.kernel, axis.size + margin) - std::max(start, -margin);
  }
  return divisor;
}

// Calls body(window, average, taps, divisor) for each vector of channels of each window.
template <class Elements, class Averages, class Body>
INLINE void for_each_average(const Call& call, const Windows& windows, const Box& image_box, const Box& box,
                             const Image<Elements>& image, const Image<Averages>& averages, Body body) {
  const TableSpace output_space(averages.positions()), tap_space(std::min(windows.taps(), image.area()));
  Regions(windows.cropped(image_box, box), Direction::ToWindows).for_each([&](const Region& region) {
    const Table taps = tap_space.fill(scaled(region.taps, image.strides, {}));
    const Elements divisor = divisor_of(call, windows, box, region);
    const Index channels = image.channels();
    for (const Offsets output : output_space.fill(scaled(region.outputs, image.strides, averages.strides))) {
      for (Index lane = 0; lane < channels; lane += kLanes<Elements>) {
        body(image.data + output.first + lane, averages.data + output.second + lane, taps, divisor);
      }
    }
  });
}

// Operands: image, averages.
template <class T>
bool avg_pool(const Call& call) {
  const auto image = Image<const T>::of(call, 0);
  const auto averages = Image<T>::of(call, 1);
  const Windows windows(image.shape, averages.shape, call.constants + 2);
  for_each_band(windows, Direction::ToWindows, image, [&](const Box& reach, const Box& box, Range channels) {
    const Stage<const T> source(image.part(reach, channels));
    const Stage<T> outputs(averages.part(box, channels));
    for_each_average(call, windows, reach, box, source, outputs,
                     [](const T* window, T* average, Table taps, T divisor) {
                       Vector<T> total{};
                       for (Index done = 0; done < taps.size; done += kTermsPerSum) {
                         Vector<T> sum{};
                         for (const Offsets tap : Table{taps.entries + done, std::min(kTermsPerSum, taps.size - done)})
                           sum += load(window + tap.first);
                         total += sum;
                       }
                       store(average, total / divisor);
                     });
    outputs.finish();
  });
  return true;
}

// Operands: grad, image. A task owns a band of the image, and adds to it the shares of the windows that reach it.
template <class T>
bool avg_pool_backward(const Call& call) {
  const auto grad = Image<const T>::of(call, 0);
  const auto image = Image<T>::of(call, 1);
  const Windows windows(image.shape, grad.shape, call.constants + 2);
  for_each_band(windows, Direction::ToImage, grad, [&](const Box& box, const Box& reach, Range channels) {
    const Stage<const T> source(grad.part(reach, channels));
    const Stage<T> sums(image.part(box, channels), Staging::ChannelsLast);
    sums.clear();
    for_each_average(call, windows, box, reach, sums, source, [](T* window, const T* average, Table taps, T divisor) {
      const Vector<T> share = load(average) / divisor;
      for (const Offsets tap : taps) store(window + tap.first, load(window + tap.first) + share);
    });
    sums.finish();
  });
  return true;
}

REGISTER_FLOATING(max_pool);
REGISTER_FLOATING(max_pool_backward);
REGISTER_FLOATING(avg_pool);
REGISTER_FLOATING(avg_pool_backward);

}  // namespace
}  // namespace rushlight
