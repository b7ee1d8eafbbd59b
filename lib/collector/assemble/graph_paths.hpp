#pragma once

#include <deque>
#include <unordered_map>

#include "collector/assemble/range_path.hpp"

namespace warpscope::collector {

/// The ranges that were open when each graph node was captured or added.
class GraphPaths {
 public:
  /// False if there is no room.
  bool add(std::uint64_t node, const RangePath& path) {
    if (path && paths_.size() >= kMaxNodes) return false;
    if (path) paths_[node] = path;
    return true;
  }

  /// A clone belongs where its original does, not where it was instantiated.
  bool clone(std::uint64_t node, std::uint64_t original) {
    paths_.erase(node);
    return add(node, RangePath(find(original)));
  }

  /// The entry lingers, since a graph may be destroyed before its last records arrive.
  void remove(std::uint64_t node) {
    if (!paths_.contains(node)) return;
    removed_.push_back(node);
    if (removed_.size() <= kMaxLingering) return;
    paths_.erase(removed_.front());
    removed_.pop_front();
  }

  const RangePath& find(std::uint64_t node) const {
    if (node == 0 || paths_.empty()) return none_;
    const auto found = paths_.find(node);
    return found == paths_.end() ? none_ : found->second;
  }

 private:
  static constexpr std::size_t kMaxNodes = 1U << 20;
  static constexpr std::size_t kMaxLingering = 1U << 17;

  std::unordered_map<std::uint64_t, RangePath> paths_;
  std::deque<std::uint64_t> removed_;
  RangePath none_;
};

}  // namespace warpscope::collector
