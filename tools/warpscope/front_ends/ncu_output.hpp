// Measured launches in ncu's layouts.
#pragma once

#include <optional>

#include "analysis/selection.hpp"
#include "front_ends/log.hpp"

namespace warpscope::cli {

struct NcuStyle {
  bool csv = false;
  /// The raw page lists metrics by name; the details page has sections and advice.
  bool raw = false;
  /// Whether text gives bytes, times and rates without prefixes, as CSV always does.
  bool base_units = false;
  /// Which of the selection's launches to print.
  std::uint64_t skip = 0;
  std::optional<std::uint64_t> count;
};

void print_launches(const analysis::Selection& selection, const NcuStyle& style, Log& log);

}  // namespace warpscope::cli
