// Columns and cells that several reports share.
#pragma once

#include <warpscope/trace.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/distribution.hpp"
#include "analysis/names.hpp"
#include "report/table.hpp"

namespace warpscope::report {

using Columns = std::vector<Column>;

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

/// The note under a table whose times leave out `some`, such as "3 calls".
inline std::string untimed_note(const std::string& times_leave_out, const std::string& some) {
  return times_leave_out + " " + some +
         " that had no valid time or end, or that measuring slowed down.";
}

inline Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value(text); }

inline Value path_cell(const Symbols& symbols, PathId path) {
  return path == 0 ? Value() : analysis::path_text(symbols, path);
}

inline Dims grid_of(const Shape& shape) { return {shape.grid_x, shape.grid_y, shape.grid_z}; }
inline Dims block_of(const Shape& shape) { return {shape.block_x, shape.block_y, shape.block_z}; }

inline Show shown_if(bool informative) { return informative ? Show::kAlways : Show::kData; }

/// These two are shown to people only where there is more than one.
inline Column pid_column(const Trace& trace) {
  return {"pid", "PID", Type::kId, shown_if(trace.processes().size() > 1)};
}

inline Column device_column(const Trace& trace) {
  const bool several = std::ranges::any_of(
      trace.processes(), [](const Process& process) { return process.devices.size() > 1; });
  return {"device", "GPU", Type::kId, shown_if(several)};
}

/// Gives the table a row for each of `entries`, made when it is wanted.
template <class Entries, class Cells>
void set_rows(Table& table, Entries entries, Cells cells) {
  const auto kept = std::make_shared<const Entries>(std::move(entries));
  table.set_rows(kept->size(), [kept, cells](std::size_t i) -> Row { return cells((*kept)[i]); });
}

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
