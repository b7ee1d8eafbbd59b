// Sections, which are labelled lists of metrics, and the sets that are made of them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpscope::metrics {

struct SectionEntry {
  std::string_view label;
  /// Any name that --metrics takes, or kLimiterEntry.
  std::string_view metric;
  /// Whether it is among the counters that fit one pass together.
  bool quick = false;
};

/// The one entry that is a word and not a number: what limits occupancy.
inline constexpr std::string_view kLimiterEntry = "launch__occupancy_limiter";

struct Section {
  std::string_view name;   ///< as --section takes it, such as "speed-of-light"
  std::string_view title;  ///< such as "Speed of light"
  std::string_view description;
  std::span<const SectionEntry> entries;
};

struct Set {
  std::string_view name;
  std::string_view description;
  std::string_view sections;  ///< a list, as --section takes it
  /// Takes only launch values and quick entries, and no more of those than fit one pass.
  bool one_pass = false;
};

/// In the order in which they are shown.
std::span<const Section> sections();
std::span<const Set> sets();

/// Letter case, dashes and underscores do not matter. These throw Failure, listing the names.
const Section& find_section(std::string_view name);
const Set& find_set(std::string_view name);
std::vector<const Section*> find_sections(std::string_view list);

}  // namespace warpscope::metrics
