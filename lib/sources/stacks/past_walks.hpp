#pragma once

#include <array>
#include <vector>

#include "sources/stacks/address_cache.hpp"
#include "sources/stacks/frame_list.hpp"

namespace warpscope::stacks {

/// A word of the machine stack, and what a walk found in it.
struct StackWord {
  std::uintptr_t address;
  std::uintptr_t value;
};

/// Other functions' frames are no sanitiser's business.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline std::uintptr_t word_at(
    std::uintptr_t address) {
  return *reinterpret_cast<const std::uintptr_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// One thread's recent walks. A walk that starts at the same depth and would read the same words
/// gives the same frames. Comparing those words is several times quicker than walking, where each
/// read depends on the one before.
class PastWalks {
 public:
  /// Gives the frames of a walk from `start` whose words are unchanged. False if there is none.
  bool repeat(std::uint64_t start, FrameList& out);

  /// `words` all lie in the part of the stack that is in use whenever a walk begins at `start`.
  void add(std::uint64_t start, std::span<const StackWord> words,
           std::span<const PlacedFrame> frames);

  void clear();

 private:
  /// Lines of one function call from the same depth. The bounds keep a thread to a few megabytes.
  static constexpr std::size_t kWalksOfAStart = 8, kMostStarts = 256;

  struct Walk {
    std::vector<StackWord> words;
    std::vector<PlacedFrame> frames;
  };
  /// The one that was last used comes first, and unused ones have no words.
  using Walks = std::array<Walk, kWalksOfAStart>;

  AddressCache<std::size_t> positions_;
  std::vector<Walks> by_start_;
};

}  // namespace warpscope::stacks
