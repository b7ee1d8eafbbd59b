// The reports of `nsys stats`, made from Warpscope's summaries.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summaries.hpp"
#include "front_ends/log.hpp"

namespace warpscope::cli {

/// Numbers as they are printed, with no separators, and empty if absent; then the texts.
struct NsysTable {
  std::vector<std::string> headings;
  std::size_t number_columns = 0;
  std::vector<std::vector<std::string>> rows;
};

struct NsysReport {
  /// Its name, then those that older versions had.
  std::string_view names;
  std::string_view title;
  NsysTable (*make)(const analysis::Summaries& totals, const Symbols& symbols);

  std::string name() const { return std::string(names.substr(0, names.find(','))); }
};

/// In the order in which they are printed by default.
std::span<const NsysReport> nsys_reports();

/// In the order of kNsysFormats.
enum class NsysFormat : std::uint8_t { kColumn, kTable, kCsv, kTsv, kJson };
inline constexpr std::string_view kNsysFormats = "column,table,csv,tsv,json";

void print_nsys_report(const NsysReport& spec, NsysTable table, NsysFormat format, Log& log);

}  // namespace warpscope::cli
