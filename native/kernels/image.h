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
  bool has_whole_vectors() const { return is_channels_last() && channels() % kLanes<T> == 0; }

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
template <class T>
void copy_image(const Image<const T>& source, const Image<T>& destination);

// Stands in for a part of an operand: either that part, or scratch memory with the channels last.
// There the spare lanes of each position's last vector may be read and written too.
template <class T>
class Stage : public Image<T> {
  using Element = std::remove_const_t<T>;

 public:
  // Of an operand that is read, it holds the values. One that is written gets them from `finish`.
  Stage(const Image<T>& part, bool in_place, Index lanes = kLanes<T>)
      : Image<T>(part),
        part_(part),
        pitch_(pitch_for(round_up(part.channels(), lanes))),
        scratch_(in_place ? 0 : part.positions() * pitch_) {
    if (in_place) return;
    this->data = scratch_;
    this->strides[kChannels] = 1;
    for (Index axis = kAxes - 1, stride = pitch_; axis >= 0; stride *= part.shape[axis--]) this->strides[axis] = stride;
    if constexpr (std::is_const_v<T>) {
      if (part.channels() % lanes) clear();  // stray denormal numbers would be slow
      copy_image<Element>(part, {scratch_, this->shape, this->strides});
    }
  }

  explicit Stage(const Image<T>& part) : Stage(part, part.has_whole_vectors()) {}

  // Not for a stage that is in place.
  void clear() const { std::fill_n(static_cast<Element*>(scratch_), part_.positions() * pitch_, Element{0}); }

  void finish() const {
    if (this->data != part_.data) copy_image<T>(*this, part_);
  }

 private:
  // Positions a large power of two apart would compete for a few sets of the cache.
  static Index pitch_for(Index channels) { return channels * sizeof(T) % 512 ? channels : channels + 64 / sizeof(T); }

  Image<T> part_;
  Index pitch_;
  Scratch<Element> scratch_;
};

}  // namespace rushlight
