// Why the GPU was idle.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/numbering.hpp"
#include "analysis/selection.hpp"

namespace warpscope::analysis {

/// What the host was doing. When threads do several things at once, the first listed counts.
enum class IdleCause : std::uint8_t {
  kProfiler,  ///< in a call that collected counters
  kStartUp,
  kLoading,
  kAllocating,
  kLaunching,
  kCopying,
  kOtherCall,
  kWaiting,
  kHostCode,  ///< in no recorded call
  kNoProcess  ///< between one process and the next
};

/// "profiler", "start-up", "loading", "allocating", "launching", "copying", "other-call",
/// "waiting", "host-code" or "no-process".
std::string_view name_of(IdleCause cause);

struct IdlePart {
  IdleCause cause = IdleCause::kHostCode;
  /// Of host code: the innermost range of the thread that last gave the GPU work, or else of the
  /// main thread, or else the latest start/end range. Absent outside all ranges.
  std::optional<NameId> range;
  std::int64_t idle_ns = 0;
  /// How much of that lies between the GPU's first and last work.
  std::int64_t between_work_ns = 0;
};

/// `busy_ns` and the parts' `idle_ns` add up to `whole_ns`.
struct GpuGaps {
  Gpu gpu;
  /// From the start of the first recording that used the GPU to the end of the last. A partial
  /// recording counts from its first GPU work to its last.
  std::int64_t whole_ns = 0;
  std::int64_t busy_ns = 0;
  std::vector<IdlePart> parts;  ///< longest first
};

/// Whether only part of the process was recorded, by --capture, --delay or --duration.
bool is_partial(const Process& process);

/// For each GPU that did any work. A filter's window and range narrow the whole to that time; its
/// kernel is ignored.
std::vector<GpuGaps> find_gaps(const Selection& selection);

}  // namespace warpscope::analysis
