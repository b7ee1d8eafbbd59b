// Why the GPU was idle.
#pragma once

#include <vector>

#include <compare>
#include "analysis/host_time.hpp"
#include "analysis/numbering.hpp"
#include "analysis/selection.hpp"

namespace warpscope::analysis {

/// What tells one row of idle time from another.
struct IdleReason {
  IdleCause cause = IdleCause::kHostCode;
  /// Of host code: the innermost range of the thread that last gave the GPU work, or else of the
  /// main thread, or else the latest start/end range. Absent outside all ranges.
  std::optional<NameId> range;
  /// Of the call. For host code it was sampled, or else it is that of the next launch or copy.
  StackId stack = 0;
  HostState state = HostState::kUnknown;
  bool stack_is_next = false;  ///< only for a pause, and not for the usual gap before a launch

  auto fields() const {
    return std::tuple(cause, range.has_value(), range.value_or(0), stack, state, stack_is_next);
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const IdleReason&) const = default;
};

struct IdlePart : IdleReason {
  std::int64_t idle_ns = 0;
  /// How much of that lies between the GPU's first and last work.
  std::int64_t between_work_ns = 0;
};

/// `busy_ns` and the parts' `idle_ns` add up to `whole_ns`.
struct GpuGaps {
  Gpu gpu;
  std::size_t processes = 0;  ///< that used it
  /// From the first recorded moment of the processes that used the GPU to their last.
  std::int64_t whole_ns = 0;
  std::int64_t busy_ns = 0;
  std::int64_t unrecorded_ns = 0;  ///< that of the part with kNotRecorded
  std::vector<IdlePart> parts;     ///< longest first, but the time that was not recorded last
  Helpers helpers;                 ///< that were at work meanwhile
};

/// For each GPU that did any work. A filter's window and range narrow the whole to that time; its
/// kernel, file and function are ignored.
std::vector<GpuGaps> find_gaps(const Selection& selection);

/// Makes one of the parts whose stacks have the same user line. A part that is still shorter than
/// `least_ns` loses its line and its state, and joins the others of its cause and range.
void merge_by_line(GpuGaps& gaps, UserLines& lines, std::int64_t least_ns = 0);

}  // namespace warpscope::analysis
