// A map for what there may be millions of, such as names and launch shapes.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/hash.hpp"
#include "base/hash_index.hpp"

namespace warpscope::analysis {

/// Of an integer, an enumeration, a string_view, a pair, tuple or array of those, or a struct whose
/// `fields()` gives such a tuple.
template <class Key>
std::uint64_t hash_of(const Key& key, std::uint64_t seed = 0) {
  if constexpr (std::is_same_v<Key, std::string_view>) {
    return hash_bytes(key, seed);
  } else if constexpr (std::is_integral_v<Key> || std::is_enum_v<Key>) {
    constexpr std::uint64_t kScatter = 0x9E3779B97F4A7C15;
    const __uint128_t product = __uint128_t{seed ^ static_cast<std::uint64_t>(key)} * kScatter;
    return static_cast<std::uint64_t>(product ^ product >> 64U) * kScatter;
  } else if constexpr (requires { key.fields(); }) {
    return hash_of(key.fields(), seed);
  } else {
    std::apply([&](const auto&... parts) { ((seed = hash_of(parts, seed)), ...); }, key);
    return seed;
  }
}

/// For a key with an id that mostly counts up. Keys that differ only in its last bits lie side by
/// side in an index, so a large one is not read at a new place for each.
template <class Rest>
std::uint32_t hash_with_running_id(std::uint32_t id, const Rest& rest) {
  constexpr std::uint32_t kNeighbours = 16;
  return static_cast<std::uint32_t>(hash_of(std::pair(id / kNeighbours, rest)) >> 32U) +
         id % kNeighbours;
}

/// A hash map whose entries lie in the order in which their keys first came, and never move. So
/// a key's position is a small number for it, and going through the entries reads memory in order.
/// A key is one that hash_of() takes, or has a `hash()`. Not thread-safe, even when const.
template <class Key, class Value>
class DenseMap {
 public:
  using Entry = std::pair<Key, Value>;

  /// Adds the key, with an empty value, if it is new.
  std::uint32_t position_of(const Key& key) {
    if (is_next(key)) return next_++;
    const std::uint32_t position = index_.find_or_add(hash(key), matcher(key), [&] {
      entries_.emplace_back(key, Value());
      return size_++;
    });
    next_ = position + 1;
    return position;
  }
  Value& operator[](const Key& key) { return entries_[position_of(key)].second; }

  std::optional<std::uint32_t> find_position(const Key& key) const {
    if (is_next(key)) return next_++;
    const auto position = index_.find(hash(key), matcher(key));
    if (position) next_ = *position + 1;
    return position;
  }
  /// Null if the key is not there.
  const Value* find(const Key& key) const {
    const auto position = find_position(key);
    return position ? &entries_[*position].second : nullptr;
  }
  bool contains(const Key& key) const { return find(key) != nullptr; }

  // None of these may be used to change a key.
  Entry& entry(std::uint32_t position) { return entries_[position]; }
  const Entry& entry(std::uint32_t position) const { return entries_[position]; }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  std::uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  // These two leave the map empty.
  std::deque<Entry> take_entries() { return std::exchange(*this, {}).entries_; }
  std::vector<Value> take_values() {
    std::vector<Value> values;
    values.reserve(size_);
    for (Entry& taken : take_entries()) values.push_back(std::move(taken.second));
    return values;
  }

 private:
  static std::uint32_t hash(const Key& key) {
    if constexpr (requires { key.hash(); }) {
      return key.hash();
    } else {
      return static_cast<std::uint32_t>(hash_of(key) >> 32U);
    }
  }
  /// Keys often come in the same order again: from a program's loop, or from a like map.
  bool is_next(const Key& key) const { return next_ < size_ && entries_[next_].first == key; }
  auto matcher(const Key& key) const {
    return [this, &key](std::uint32_t position) { return entries_[position].first == key; };
  }

  std::deque<Entry> entries_;
  HashIndex index_;
  std::uint32_t size_ = 0;
  mutable std::uint32_t next_ = 0;  ///< the position after the last one found
};

}  // namespace warpscope::analysis
