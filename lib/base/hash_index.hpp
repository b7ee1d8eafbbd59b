#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace warpscope {

/// Finds the number of an entry by its hash. The caller keeps the entries.
///
/// It is one array, since a table with nodes misses the cache several times in each search once it
/// has some hundred thousand entries.
class HashIndex {
 public:
  /// The number with this hash for which `matches(number)` holds.
  template <class Matches>
  std::optional<std::uint32_t> find(std::uint32_t hash, const Matches& matches) const {
    if (slots_.empty()) return std::nullopt;
    const std::uint32_t number = slots_[place_of(hash, matches)].number;
    return number == kEmpty ? std::nullopt : std::optional(number);
  }

  /// Starts to load what a search for this hash will read.
  void prefetch(std::uint32_t hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  }

  /// As find(), but if there is none, `add()` makes the entry and returns its number.
  template <class Matches, class Add>
  std::uint32_t find_or_add(std::uint32_t hash, const Matches& matches, const Add& add) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place_of(hash, matches)];
    if (slot.number == kEmpty) {
      slot = {hash, add()};
      ++size_;
    }
    return slot.number;
  }

 private:
  static constexpr std::uint32_t kEmpty = UINT32_MAX;

  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = kEmpty;
  };

  /// The slot that matches, or else the empty one where it belongs.
  template <class Matches>
  std::size_t place_of(std::uint32_t hash, const Matches& matches) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.number == kEmpty || (slot.hash == hash && matches(slot.number))) return at;
    }
  }

  void grow() {
    const std::size_t size = std::max<std::size_t>(2 * slots_.size(), 64);
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(size))) {
      if (old.number == kEmpty) continue;
      slots_[place_of(old.hash, [](std::uint32_t) { return false; })] = old;
    }
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace warpscope
