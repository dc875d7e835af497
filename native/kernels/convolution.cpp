// The three products of a convolution (see Note [Three products] in Python), over tables: see Note [Regions].
// Channels lie across the lanes, unless there are very few. Each task transposes the parts that it needs,
// which then stay in its cache.
// The constants are the number of groups, and then those of `Windows`.
#include "rows.h"
#include "windows.h"

namespace rushlight {
namespace {

constexpr Index kPanelRows = 576;  // channels times taps, in a panel of weights
constexpr Index kMultiplyAddsPerCost = 4;
constexpr Index kPositionsPerPart = 256;  // fewer would not repay a partial sum of the weight's gradient
constexpr Index kLeastGradientTasks = 8;

// How many of the source's channels a panel of weights takes.
template <class T>
Index panel_depth(Index channels, Index taps) {
  const Index most = std::clamp<Index>(kPanelRows / taps, 1, kMostChannels);
  if (2 * most < kLanes<T>) return piece_size(channels, most, 1);
  return std::min(channels, piece_size(channels, std::max<Index>(most / kLanes<T>, 1) * kLanes<T>, kLanes<T>));
}

// Unless it is depthwise, a product reads its source an element at a time, so any layout would do.
// But many channels that lie far apart would waste the cache.
template <class S>
Staging staging_of(const Image<const S>& source, bool is_depthwise) {
  const bool suits = is_depthwise ? source.has_whole_vectors() : source.is_channels_last();
  const bool has_few_channels = !is_depthwise && source.channels() < kLanes<Wide<S>>;
  return (suits && !kIsHalf<S>) || has_few_channels ? Staging::InPlace : Staging::ChannelsLast;
}

// Each tap of each of the source's channels, in the source and in a panel of weights.
template <class T>
Walks taps_and_channels(const Region& region, const Image<const T>& source, const Image<const T>& panel) {
  Walks walks = scaled(region.taps, source.strides, panel.strides);
  walks[0] = {panel.shape[0], {0, 0}, {source.strides[kChannels], panel.strides[0]}};
  return walks;
}

// What the products share. In a depthwise convolution a block spans groups, and each lane has its own source.
template <class S>
struct Convolution {
  Windows windows;
  Index groups;
  bool is_depthwise;

  Convolution(const Call& call, const Image<const S>& image, const Image<const S>& responses)
      : windows(image.shape, responses.shape, call.constants + 1),
        groups(call.constants[0]),
        is_depthwise(groups > 1 && groups == image.channels() && groups == responses.channels()) {}

  Blocks blocks_of(const Image<const S>& outputs, Index most) const {
    if (is_depthwise) return separate_channels(outputs);
    const Index channels = outputs.channels() / groups;
    return {groups, channels, piece_size(channels, most, kTileColumns<Wide<S>>)};
  }
};

// The responses from an image, or the image from responses.
template <class S>
class Correlation : Convolution<S> {
  using T = Wide<S>;
  using Convolution<S>::windows, Convolution<S>::groups, Convolution<S>::is_depthwise;

 public:
  Correlation(const Call& call, Direction direction)
      : Convolution<S>(call, Image<const S>::of(call, direction == Direction::ToWindows ? 0 : 3),
                       Image<const S>::of(call, direction == Direction::ToWindows ? 3 : 0)),
        direction_(direction),
        source_(Image<const S>::of(call, 0)),
        weight_(Image<const S>::of(call, 1)),
        bias_(Array<const S>(call, 2).data),
        outputs_(Image<S>::of(call, 3)),
        group_width_(outputs_.channels() / groups),
        group_depth_(source_.channels() / groups),
        depth_(panel_depth<T>(group_depth_, windows.taps())) {}

  void run() const {
    const bool is_narrow = has_few_channels();
    const Blocks blocks = is_narrow
                              ? Blocks{groups, group_width_, piece_size(group_width_, RowsInLanes::kMostColumns, 1)}
                              : this->blocks_of(outputs_, kMostChannels);
    const Index width = std::min(blocks.width, round_up(blocks.channels, kLanes<T>));
    const Index positions =
        positions_in_cache(windows, direction_, (is_depthwise ? width : depth_) * sizeof(T), width * sizeof(T));
    const Index cost = 1 + group_depth_ * windows.taps() / kMultiplyAddsPerCost;
    Tasks(windows, direction_, positions, blocks, kTileColumns<T>, cost).run([&](const Box& box, Range channels) {
      const Box reach = windows.source_of(box, direction_);
      const Regions regions(
          direction_ == Direction::ToWindows ? windows.cropped(reach, box) : windows.cropped(box, reach), direction_);
      Band band{regions, source_.part(reach, {0, source_.channels()}), outputs_.part(box, channels), channels, {}};
      if (bias_) std::copy_n(bias_ + channels.start, channels.count, band.bias);
      is_narrow ? compute_along_rows(band) : compute_across_channels(band);
    });
  }

 private:
  struct Band {
    const Regions& regions;
    Image<const S> source;
    Image<S> outputs;
    Range channels;  // of the outputs
    T bias[kMostChannels];
  };

  // Whether vectors along the source's rows would be fuller than vectors of channels. Each output near
  // an end of a row is a region, and so takes a vector to itself.
  bool has_few_channels() const {
    const Axis& axis = windows.axes[kAxes - 1];
    if (source_.strides[kAxes - 1] != 1 || (direction_ == Direction::ToWindows && axis.stride != 1)) return false;
    const Index vectors = divide_up(axis.windows, kLanes<T>) + (axis.kernel - 1) * axis.dilation / axis.stride;
    return 1.5 * vectors * (is_depthwise ? groups : group_width_) < axis.windows;
  }

  // The weights between some of a group's source channels, as samples, and some output channels.
  Image<const S> weights(Index group, Range sources, Range outputs) const {
    if (direction_ == Direction::ToWindows || is_depthwise) {
      return weight_.transposed().slice(0, sources).slice(kChannels, outputs);
    }
    return weight_.slice(0, {group * group_depth_ + sources.start, sources.count})
        .slice(kChannels, {outputs.start - group * group_width_, outputs.count});
  }

  void compute_across_channels(const Band& band) const {
    const Range channels = band.channels;
    const Index group = channels.start / group_width_;
    const Stage<S> outputs(band.outputs);
    const TableSpace rows(outputs.positions()), steps(depth_ * windows.taps());
    for (Index done = 0; done < group_depth_; done += depth_) {
      const Range sources{done, std::min(depth_, group_depth_ - done)};
      const Image<const S> part =
          band.source.slice(kChannels, is_depthwise ? channels : Range{group * group_depth_ + done, sources.count});
      const Stage<const S> source(part, staging_of(part, is_depthwise));
      for (Index column = 0; column < channels.count; column += kTileColumns<T>) {
        const Index columns = std::min(kTileColumns<T>, channels.count - column);
        const Stage<const S> panel(weights(group, sources, {channels.start + column, columns}), Staging::ChannelsLast);
        band.regions.for_each([&](const Region& region) {
          multiply(IndirectProduct<T>{source.data + (is_depthwise ? column : 0), panel.data, outputs.data + column,
                                      done == 0 ? band.bias + column : nullptr,
                                      rows.fill(scaled(region.outputs, source.strides, outputs.strides)),
                                      steps.fill(taps_and_channels<T>(region, source, panel)), columns, is_depthwise});
        });
      }
    }
    outputs.finish();
  }

  // Every operand is used where it lies.
  void compute_along_rows(const Band& band) const {
    const Index group = band.channels.start / group_width_;
    const Stage<S> outputs(band.outputs, Staging::InPlace);
    const TableSpace rows(outputs.positions()), step_space(depth_ * windows.taps());
    for (Index done = 0; done < group_depth_; done += depth_) {
      const Range sources{done, std::min(depth_, group_depth_ - done)};
      const Stage<const S> source(band.source.slice(kChannels, {group * group_depth_ + done, sources.count}),
                                  Staging::InPlace);
      const Stage<const S> panel(weights(group, sources, band.channels), Staging::InPlace);
      band.regions.for_each([&](const Region& region) {
        const Table steps = step_space.fill(taps_and_channels<T>(region, source, panel));
        Walks walks = scaled(region.outputs, source.strides, outputs.strides);
        const Walk row = walks.back();
        const auto compute = [&](Index first, Index vectors, Index lanes) {
          walks.back() = row.part(first, vectors, lanes);
          multiply(IndirectProduct<T>{source.data, panel.data, outputs.data, done == 0 ? band.bias : nullptr,
                                      rows.fill(walks), steps, band.channels.count, false},
                   {lanes, panel.strides[kChannels], outputs.strides[kChannels], row.step.second});
        };
        const Index whole = row.count / kLanes<T>, rest = row.count % kLanes<T>;
        if (whole) compute(0, whole, kLanes<T>);
        if (rest) compute(row.count - rest, 1, rest);
      });
    }
    outputs.finish();
  }

  Direction direction_;
  Image<const S> source_, weight_;
  const S* bias_;
  Image<S> outputs_;
  Index group_width_;          // the outputs' channels in a group
  Index group_depth_, depth_;  // the source's channels in a group, and in a panel
};

// The same product with its tables exchanged: taps are the rows, and the sum runs over the windows.
// How that sum is split depends on the sizes alone.
template <class S>
class WeightGradient : Convolution<S> {
  using T = Wide<S>;
  using Convolution<S>::windows, Convolution<S>::groups, Convolution<S>::is_depthwise;

 public:
  explicit WeightGradient(const Call& call)
      : Convolution<S>(call, Image<const S>::of(call, 1), Image<const S>::of(call, 0)),
        responses_(Image<const S>::of(call, 0)),
        image_(Image<const S>::of(call, 1)),
        weight_(Image<S>::of(call, 2)) {}

  void run() const {
    const Index taps = windows.taps(), total = responses_.positions(), size = weight_.positions() * weight_.channels();
    const Index cost = total * (1 + size / kMultiplyAddsPerCost);
    const Blocks filters = this->blocks_of(responses_, taps == 1 ? kMostChannels : kTileColumns<T>);
    Blocks sources{1, weight_.channels(), panel_depth<T>(weight_.channels(), taps)};

    const Index wanted = std::min(divide_up(partial_count(cost, 1), filters.count() * sources.count()),
                                  std::max<Index>(total / kPositionsPerPart, 1));
    const Index fitting =
        positions_in_cache(windows, Direction::ToWindows, (is_depthwise ? filters.width : sources.width) * sizeof(T),
                           filters.width * sizeof(T));
    const Bands bands(windows, Direction::ToWindows, std::min(fitting, divide_up(total, wanted)));
    const Index parts = bands.count() < 2 * wanted ? bands.count() : wanted;
    const auto tasks = [&] { return parts * filters.count() * sources.count(); };
    while (sources.width > kLanes<T> && tasks() < std::min(kLeastGradientTasks, cost / kTaskCost)) {
      sources.width = round_up(sources.width / 2, kLanes<T>);
    }

    // The weight is dense, and each of several parts has a twin of it.
    const Scratch<T> twins(parts > 1 ? parts * size : 0);
    parallel_for(tasks(), cost / tasks(), [&](Index task, Index end) {
      for (; task < end; ++task) {
        const Index block = task / sources.count() % filters.count(), part = task / sources.count() / filters.count();
        const Index first = bands.count() * part / parts, stop = bands.count() * (part + 1) / parts;
        const auto compute_into = [&](const auto& sums) {
          compute(bands, {first, stop - first}, filters.group(block), filters[block], sources[task % sources.count()],
                  sums);
        };
        parts == 1 ? compute_into(weight_)
                   : compute_into(Image<T>{twins + part * size, weight_.shape, weight_.strides});
      }
    });
    if (parts == 1) return;
    parallel_for(size, parts, [&](Index begin, Index end) {
      for_each_vector<T>(end - begin, VECTOR_LAMBDA(i, lanes) {
        Vector<T> sum = load(twins + begin + i, lanes);
        for (Index twin = 1; twin < parts; ++twin) sum += load(twins + twin * size + begin + i, lanes);
        store(weight_.data + begin + i, sum, lanes);
      });
    });
  }

 private:
  template <class Sum>
  void compute(const Bands& bands, Range some, Index group, Range filters, Range sources,
               const Image<Sum>& weight) const {
    const Stage<Sum> sums(weight.transposed().slice(0, sources).slice(kChannels, filters), Staging::ChannelsLast);
    sums.clear();
    const Range channels = is_depthwise ? filters : Range{group * weight.channels() + sources.start, sources.count};
    for (Index band = some.start; band < some.start + some.count; ++band) {
      const Box box = bands[band], reach = windows.source_of(box, Direction::ToWindows);
      const Image<const S> part = image_.part(reach, channels);
      const Stage<const S> image(part, staging_of(part, is_depthwise)), responses(responses_.part(box, filters));
      const TableSpace row_space(sums.positions()), step_space(responses.positions());
      Regions(windows.cropped(reach, box), Direction::ToWindows).for_each([&](const Region& region) {
        // With the channels innermost, the rows of a tile share a line of the cache.
        const Walks taps = taps_and_channels<T>(region, image, sums);
        const Table rows = row_space.fill({taps[1], taps[2], taps[3], taps[0]});
        const Table steps = step_space.fill(scaled(region.outputs, image.strides, responses.strides));
        for (Index column = 0; column < filters.count; column += kTileColumns<T>) {
          multiply(IndirectProduct<T>{image.data + (is_depthwise ? column : 0), responses.data + column,
                                      sums.data + column, nullptr, rows, steps,
                                      std::min(kTileColumns<T>, filters.count - column), is_depthwise});
        }
      });
    }
    sums.finish();
  }

  Image<const S> responses_, image_;
  Image<S> weight_;
};

// Operands: image, weight, bias?, responses.
template <class S>
bool convolution_responses(const Call& call) {
  Correlation<S>(call, Direction::ToWindows).run();
  return true;
}

// Operands: responses, weight, bias?, image.
template <class S>
bool convolution_image(const Call& call) {
  Correlation<S>(call, Direction::ToImage).run();
  return true;
}

// Operands: responses, image, weight.
template <class S>
bool convolution_weight(const Call& call) {
  WeightGradient<S>(call).run();
  return true;
}

REGISTER_EVERY_FLOATING(convolution_responses);
REGISTER_EVERY_FLOATING(convolution_image);
REGISTER_EVERY_FLOATING(convolution_weight);

}  // namespace
}  // namespace rushlight
