// A strided batch of images, and copies of its parts whose channels fill whole vectors.
#pragma once

#include "matrix.h"

namespace rushlight {

// A position has four coordinates: the sample, then three of space. The channel comes after them.
constexpr int kAxes = 4, kChannels = kAxes;

using Extents = std::array<Index, kAxes + 1>;

struct Range {
  Index start, count;
};

using Box = std::array<Range, kAxes>;

template <class T>
struct Image {
  T* data;
  Extents shape, strides;

  // From an operand of the shape (batch, channels, depth, height, width).
  static Image of(const Call& call, int operand) {
    const Array<T> array(call, operand);
    const auto reorder = [](const Index* each) { return Extents{each[0], each[2], each[3], each[4], each[1]}; };
    return {array.data, reorder(array.shape), reorder(array.strides)};
  }

  operator Image<const T>() const { return {data, shape, strides}; }
  Index channels() const { return shape[kChannels]; }
  Index area() const { return shape[1] * shape[2] * shape[3]; }
  Index positions() const { return shape[0] * area(); }
  bool is_channels_last() const { return strides[kChannels] == 1; }
  bool has_whole_vectors() const {
    return is_channels_last() && channels() % kLanes<Wide<std::remove_const_t<T>>> == 0;
  }

  Image slice(int axis, Range range) const {
    Image result = *this;
    result.data += range.start * strides[axis];
    result.shape[axis] = range.count;
    return result;
  }

  Image part(const Box& box, Range channels) const {
    Image result = slice(kChannels, channels);
    for (int axis = 0; axis < kAxes; ++axis) result = result.slice(axis, box[axis]);
    return result;
  }

  // With samples and channels exchanged.
  Image transposed() const {
    Image result = *this;
    std::swap(result.shape[0], result.shape[kChannels]);
    std::swap(result.strides[0], result.strides[kChannels]);
    return result;
  }
};

// The two have the same shape.
template <class From, class To>
void copy_image(const Image<const From>& source, const Image<To>& destination);

// How a stage holds its part of an operand. Half precision cannot stay in place, and gets the columns last instead.
enum class Staging { InPlace, ChannelsLast };

// The type in which a stage holds elements that are stored as S.
template <class S>
using Staged = std::conditional_t<std::is_const_v<S>, const Wide<std::remove_const_t<S>>, Wide<S>>;

// Stands in for a part of an operand: either that part, or scratch memory with the channels last.
// There the spare lanes of each position's last vector may be read and written too.
template <class S>
class Stage : public Image<Staged<S>> {
  using Stored = std::remove_const_t<S>;
  using Element = Wide<Stored>;

 public:
  // Of an operand that is read, it holds the values. One that is written gets them from `finish`.
  Stage(const Image<S>& part, Staging staging, Index lanes = kLanes<Element>)
      : Image<Staged<S>>{nullptr, part.shape, part.strides},
        part_(part),
        is_copy_(kIsHalf<Stored> || staging == Staging::ChannelsLast),
        pitch_(staging == Staging::InPlace ? part.channels() : pitch_for(round_up(part.channels(), lanes))),
        scratch_(is_copy_ ? part.positions() * pitch_ : 0) {
    if constexpr (!kIsHalf<Stored>) this->data = part.data;
    if (!is_copy_) return;
    this->data = scratch_;
    const bool has_channels_last = staging == Staging::ChannelsLast;
    this->strides[kChannels] = has_channels_last ? 1 : part.positions();
    for (Index axis = kAxes - 1, stride = has_channels_last ? pitch_ : 1; axis >= 0; stride *= part.shape[axis--]) {
      this->strides[axis] = stride;
    }
    if constexpr (std::is_const_v<S>) {
      if (has_channels_last && part.channels() % lanes) clear();  // stray denormal numbers would be slow
      copy_image<Stored, Element>(part, {scratch_, this->shape, this->strides});
    }
  }

  // With the channels last, in whole vectors.
  explicit Stage(const Image<S>& part)
      : Stage(part, !kIsHalf<Stored> && part.has_whole_vectors() ? Staging::InPlace : Staging::ChannelsLast) {}

  // Not for a stage that is in place.
  void clear() const { std::fill_n(static_cast<Element*>(scratch_), part_.positions() * pitch_, Element{0}); }

  void finish() const {
    if (is_copy_) copy_image<Element, Stored>(*this, part_);
  }

 private:
  // Positions a large power of two apart would compete for a few sets of the cache.
  static Index pitch_for(Index channels) {
    return channels * sizeof(Element) % 512 ? channels : channels + 64 / sizeof(Element);
  }

  Image<S> part_;
  bool is_copy_;
  Index pitch_;
  Scratch<Element> scratch_;
};

}  // namespace rushlight
