// Columns and cells that several reports share.
#pragma once

#include <string_view>

#include "analysis/distribution.hpp"
#include "report/table.hpp"

namespace warpscope::report {

template <class Item>
std::vector<Item> operator+(std::vector<Item> first, const std::vector<Item>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// `part / whole * scale`; null if the part is absent or the whole is nothing.
template <class Part, class Whole>
Value ratio(const std::optional<Part>& part, Whole whole, double scale = 1) {
  if (!part || whole <= 0) return {};
  return static_cast<double>(*part) * scale / static_cast<double>(whole);
}

template <class Part, class Whole>
Value ratio(Part part, Whole whole, double scale = 1) {
  return ratio(std::optional(part), whole, scale);
}

inline constexpr double kAsPercent = 100;
inline constexpr double kPerSecond = 1e9;

inline Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value(text); }

/// Average, median, minimum, maximum and deviation.
inline std::vector<Column> spread_columns(Show average, Show median, Show extremes,
                                          Show deviation) {
  return {{"avg_ns", "Avg", Type::kDuration, average},
          {"med_ns", "Median", Type::kDuration, median},
          {"min_ns", "Min", Type::kDuration, extremes},
          {"max_ns", "Max", Type::kDuration, extremes},
          {"stddev_ns", "StdDev", Type::kDuration, deviation}};
}

inline Row spread_cells(const analysis::Distribution& ns) {
  return {ns.mean(), ns.median(), ns.min(), ns.max(), ns.stddev()};
}

}  // namespace warpscope::report
