// Warpscope's sections, under the names that ncu's users and their scripts know.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "front_ends/log.hpp"
#include "metrics/values.hpp"

namespace warpscope::cli {

/// Our section for one of ncu's identifiers or our own names. Throws Failure.
std::string section_for(const std::string& identifier);
void list_sections(Log& log);
void list_sets(Log& log);

struct NcuSection {
  std::string_view title;
  std::vector<metrics::SectionRow> rows;
};

/// The sections that the process was asked to collect, then the metrics that were named singly.
std::vector<NcuSection> asked_sections(const Process& process,
                                       const metrics::LaunchMetrics& launch);

}  // namespace warpscope::cli
