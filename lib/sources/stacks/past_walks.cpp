#include "sources/stacks/past_walks.hpp"

namespace warpscope::stacks {
namespace {

bool are_unchanged(std::span<const StackWord> words) {
  std::uintptr_t differences = 0;
  for (const auto& [address, value] : words) differences |= word_at(address) ^ value;
  return differences == 0;
}

}  // namespace

[[gnu::hot]] bool PastWalks::repeat(std::uint64_t start, FrameList& out) {
  const std::size_t* position = positions_.find(start);
  if (position == nullptr) return false;
  Walks& walks = by_start_[*position];
  for (auto* walk = walks.begin(); walk != walks.end() && !walk->words.empty(); ++walk) {
    if (!are_unchanged(walk->words)) continue;
    out.assign(walk->frames);
    if (walk != walks.begin()) std::rotate(walks.begin(), walk, walk + 1);
    return true;
  }
  return false;
}

void PastWalks::add(std::uint64_t start, std::span<const StackWord> words,
                    std::span<const PlacedFrame> frames) {
  const CriticalSection allocating;
  const std::size_t* position = positions_.find(start);
  if (position == nullptr) {
    if (by_start_.size() == kMostStarts) clear();
    by_start_.emplace_back();
    position = &positions_.add(start, by_start_.size() - 1);
  }
  Walks& walks = by_start_[*position];
  // In this order, a failed allocation leaves an unused walk.
  Walk& oldest = walks.back();
  oldest.words.clear();
  oldest.frames.assign(frames.begin(), frames.end());
  oldest.words.assign(words.begin(), words.end());
  std::rotate(walks.begin(), walks.end() - 1, walks.end());
}

void PastWalks::clear() {
  const CriticalSection freeing;
  positions_.clear();
  by_start_.clear();
}

}  // namespace warpscope::stacks
