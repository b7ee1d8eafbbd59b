// What a recording lacks, sorted by the kinds of record that it concerns.
#pragma once

#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace warpscope::report {

/// Stands beside the RecordKinds for the call stacks of records. Its caveats are complete only once
/// the records have been read.
inline constexpr std::uint32_t kCallStacks = 1U << 31U;
static_assert((kCallStacks & kAllRecords) == 0);

/// Why a trace has no call stacks, as a sentence without its capital and full stop.
std::string why_no_stacks(const Trace& trace);

/// The notes and losses of the selected processes that concern these RecordKinds in particular. A
/// warning is worded as Trace::warnings() has it. Losses that may be of any kind are not included.
std::vector<std::string> caveats_about(const analysis::Selection& selection, std::uint32_t kinds);

/// A flag with which some process asked for one of these RecordKinds, such as "--source", or "".
std::string flag_that_asked_for(const Trace& trace, std::uint32_t kinds);
/// The flag that left out such records, with its value, or empty.
std::string flag_that_turned_off(const Trace& trace, std::uint32_t kinds);

}  // namespace warpscope::report
