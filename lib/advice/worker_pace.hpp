// Where workers, and not the program, decide when the next step begins.
#pragma once

#include "advice/facts.hpp"

namespace warpscope::advice {

/// A shorter wait for workers found its batch ready.
inline constexpr double kShortestWaitForWorkersNs = 2e6;

/// Whether it is a wait that would end no sooner if it began sooner.
bool awaits_their_pace(const analysis::Activity& activity, const Facts& facts);

/// Whether such waits are the rule in these gaps, whatever else the host does in them.
bool is_paced_by_workers(const analysis::HostGapTotals& gaps, const Facts& facts);

}  // namespace warpscope::advice
