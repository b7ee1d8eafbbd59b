// PC samples, added up by kernel and source line.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/selection.hpp"

namespace warpscope::analysis {

struct StallCount {
  std::string_view stall;  ///< such as "long_scoreboard"
  std::uint64_t samples = 0;
};

/// A source line, or one instruction where the code has no line information.
struct HotLine {
  std::string_view file;  ///< empty without line information
  std::uint32_t line = 0;
  std::uint64_t offset = 0;  ///< of the instruction; of the hottest one if this is a line
  std::uint64_t samples = 0;
  std::vector<StallCount> stalls;  ///< most first, and never empty
};

struct KernelLines {
  std::string_view kernel;  ///< demangled
  std::uint64_t samples = 0;
  std::vector<HotLine> lines;  ///< hottest first, and never empty
};

/// The kernel with most samples first. Names point into the trace's symbols.
std::vector<KernelLines> summarize_lines(const Selection& selection);

}  // namespace warpscope::analysis
