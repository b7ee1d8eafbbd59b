#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace warpscope::analysis {

/// Sorts positions of entries as order_by_key() does.
template <class Entries, class Before, class KeyOf, class... ForTies>
void sort_positions(std::span<std::uint32_t> positions, const Entries& entries, Before before,
                    KeyOf key_of, ForTies... for_ties) {
  using Key = std::remove_cvref_t<decltype(std::invoke(key_of, *entries.begin()))>;
  using Keyed = std::pair<Key, std::uint32_t>;
  std::vector<Keyed> keyed;
  keyed.reserve(positions.size());
  for (const std::uint32_t i : positions) {
    keyed.emplace_back(std::invoke(key_of, entries.begin()[i]), i);
  }
  if (!std::ranges::is_sorted(keyed, before, &Keyed::first)) {
    std::ranges::stable_sort(keyed, before, &Keyed::first);
    std::ranges::transform(keyed, positions.begin(), &Keyed::second);
  }
  if constexpr (sizeof...(for_ties) != 0) {
    for (std::size_t first = 0, end = 1; first < keyed.size(); first = end++) {
      while (end < keyed.size() && !before(keyed[first].first, keyed[end].first)) ++end;
      if (end - first == 1) continue;
      sort_positions(positions.subspan(first, end - first), entries, before, for_ties...);
    }
  }
}

/// The positions of the entries, in the stable order of their keys. Each key is worked out once.
/// A further key is worked out only for entries that tie, which suits a large one such as a name.
template <class Entries, class Before, class... KeysOf>
std::vector<std::uint32_t> order_by_key(const Entries& entries, Before before, KeysOf... keys_of) {
  std::vector<std::uint32_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  sort_positions(order, entries, before, keys_of...);
  return order;
}

/// As std::ranges::stable_sort, for many large entries. It sorts only their keys, which fit the
/// processor's cache better, and then moves each entry once.
template <class Entries, class Before, class... KeysOf>
void sort_by_key(Entries& entries, Before before, KeysOf... keys_of) {
  std::vector<std::uint32_t> order = order_by_key(entries, before, keys_of...);
  for (std::uint32_t first = 0; first < order.size(); ++first) {
    if (order[first] == first) continue;
    auto displaced = std::move(entries[first]);
    std::uint32_t hole = first;
    for (; order[hole] != first; hole = std::exchange(order[hole], hole)) {
      entries[hole] = std::move(entries[order[hole]]);
    }
    entries[hole] = std::move(displaced);
    order[hole] = hole;
  }
}

}  // namespace warpscope::analysis
