#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sources/stacks/stack_table.hpp"

namespace warpscope::stacks {

/// The part of a thread's machine stack that is in use, all of which can be read.
struct StackBounds {
  std::uintptr_t low = 0;
  std::uintptr_t high = 0;

  bool holds(std::uintptr_t address, std::size_t bytes) const {
    return address >= low && address < high && high - address >= bytes;
  }
};

/// A frame, and where it lies in the machine stack. That orders Python's frames among native ones.
struct PlacedFrame {
  FrameHandle frame;
  std::uintptr_t position;
};

/// The frames of one walk, innermost first.
class FrameList {
 public:
  static constexpr std::size_t kCapacity = 256;

  void clear() { size_ = 0; }
  void drop_outermost(std::size_t count) { size_ -= std::min(size_, count); }
  bool full() const { return size_ == kCapacity; }
  void add(PlacedFrame frame) { frames_[size_++] = frame; }
  void assign(std::span<const PlacedFrame> frames) {
    std::ranges::copy(frames, frames_.begin());
    size_ = frames.size();
  }
  std::span<PlacedFrame> frames() { return {frames_.data(), size_}; }
  std::vector<FrameHandle> handles() const {
    std::vector<FrameHandle> all(size_);
    std::ranges::transform(frames_.data(), frames_.data() + size_, all.begin(),
                           &PlacedFrame::frame);
    return all;
  }

 private:
  std::array<PlacedFrame, kCapacity> frames_;
  std::size_t size_ = 0;
};

/// Why a walk stopped.
enum class WalkEnd : std::uint8_t { kWhole, kTooDeep, kUnknownCode, kUnknownStack, kBroken };

}  // namespace warpscope::stacks
