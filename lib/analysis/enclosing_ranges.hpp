#pragma once

#include <deque>
#include <vector>

#include "analysis/summaries.hpp"

namespace warpscope::analysis {

/// Finds which of the summarised ranges enclose a path.
class EnclosingRanges {
 public:
  /// Knows the paths that have been read by now.
  EnclosingRanges(const Symbols& symbols, const std::deque<RangeSummary>& ranges);

  /// Positions in `ranges`, each once however deeply it recurses.
  std::vector<std::uint32_t> of(PathId path) const;

 private:
  const Symbols& symbols_;
  /// For each path, the nearest one at or above it that counts, or 0; and that one's range.
  std::vector<PathId> nearest_;
  std::vector<std::uint32_t> range_;
};

}  // namespace warpscope::analysis
