// What the rules know of one process. Times are nanoseconds, held as doubles so that the sums of a
// damaged trace cannot overflow.
#pragma once

#include <warpscope/trace.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "advice/fix.hpp"
#include "analysis/host_time.hpp"
#include "analysis/like_launches.hpp"
#include "analysis/selection.hpp"
#include "analysis/source_lines.hpp"
#include "analysis/steps.hpp"
#include "analysis/unseen_work.hpp"
#include "metrics/occupancy.hpp"
#include "metrics/values.hpp"

namespace warpscope::advice {

/// Below this size a copy's fixed cost exceeds the time that its bytes take.
inline constexpr std::uint64_t kSmallCopyBytes = 64 << 10;
/// A longer pause before a kernel is the program's own work, and not the cost of a launch.
inline constexpr double kLongestLaunchGapNs = analysis::kShortestPauseNs;

/// Time by the call stack that it is owed to. It holds only the first few thousand stacks.
struct StackTimes {
  std::map<StackId, double> ns;

  void add(StackId stack, double event_ns);
};

/// Events of one kind: how many, what they cost, and in which ranges and stacks.
struct Tally {
  std::uint64_t count = 0;
  double ns = 0;
  double bytes = 0;
  /// Holds only the first few hundred paths: a loop may name each of its ranges differently.
  std::map<PathId, double> ns_by_path;

  StackTimes stacks;

  /// `record` is a call, a kernel or a copy.
  void add(double event_ns, const auto& record, std::uint64_t event_bytes = 0,
           std::uint64_t events = 1) {
    add_in_range(event_ns, record.path, event_bytes, events);
    stacks.add(record.stack, event_ns);
  }
  void add_in_range(double event_ns, PathId path, std::uint64_t event_bytes, std::uint64_t events);
  /// The path that has most of the time, or 0.
  PathId usual_path() const;
};

/// Calls from one line to one function that made the host wait between two kernels.
struct Waits {
  Tally blocked;
  double idle_ns = 0;  ///< of the GPU, until the next kernel
  /// For each wait, the lesser of the two: neither side can gain more than it lost.
  double recoverable_ns = 0;
  /// Those that came first after a kernel, and so would block if the host were ahead, with the
  /// GPU's idle time until the next kernel.
  Tally drains;
};

struct Throttling {
  double kernel_ns = 0;   ///< while throttled
  double mean_mhz = 0;    ///< over that time; 0 if the clock is unknown
  double normal_mhz = 0;  ///< the device's top clock
  std::uint32_t reasons = 0;
};

struct Timeline {
  /// From the first GPU work to the last, less idle time due to start-up, loading and Warpscope,
  /// and less `unrecorded_ns`. If a loop is most of the program, idle time before its steady steps
  /// is left out too, here and in the tallies of waits, gaps, small copies and allocations.
  double span_ns = 0;
  double unrecorded_ns = 0;
  std::int64_t end_ns = 0;  ///< of the last work
  /// The span with long pauses of the host cut short: what a saving is measured against.
  double working_ns = 0;
  double busy_ns = 0;
  double kernel_ns = 0;  ///< with at least one kernel running

  /// Host-device copies that are not small. The last two count overlap among them once.
  Tally pinned_copies;
  Tally pageable_copies;
  double copy_ns = 0;
  double copy_beside_kernel_ns = 0;
  double pinned_download_ns = 0;  ///< the part of `pinned_copies` that goes to the host
  /// The user line of a large pageable upload, by the stack of the next work from another line.
  std::map<StackId, FrameId> uploads_before;
  /// Their durations, and the pauses between two in a row.
  Tally small_copies;
  std::uint64_t small_downloads = 0;  ///< of those

  std::map<CallSite, Waits> waits;
  /// Short pauses before kernels that the host neither waited for nor replayed from a graph.
  Tally launch_gaps;
  double kernel_ns_after_launch_gaps = 0;
  bool uses_graphs = false;

  /// In the steady steps, or without a loop, between the first work and the last.
  analysis::HostGaps host_gaps;
  /// All the program's idle time there, but for that in launching graphs and their nodes.
  double steady_idle_ns = 0;
  std::map<analysis::IdleCause, double> steady_idle_by_cause;
  StackTimes steady_idle_stacks;  ///< of calls

  /// Calls that allocate or free, by function, once the GPU has begun to work.
  std::map<NameId, Tally> allocations;
  std::uint64_t reallocations = 0;  ///< rounds of free, allocate and GPU work
  double allocation_idle_ns = 0;

  Tally start_up;
  NameId start_up_call = 0;  ///< the longest of them
  Tally loading;
  /// The GPU's idle time in those calls, where the program had settled into launching without any.
  double late_loading_idle_ns = 0;
  /// Only for the names of ranges that enclosed start-up or loading.
  std::map<NameId, Tally> cold_ranges;

  std::map<std::pair<NameId, std::uint32_t>, Tally> failures;  ///< by function and result

  bool uses_managed_memory = false;
  std::uint64_t gpu_faults = 0;
  std::uint64_t cpu_faults = 0;
  double bytes_migrated_on_demand = 0;
  double fault_ns = 0;  ///< overlap counted once

  std::map<std::uint32_t, Throttling> throttling;  ///< by device
};

/// The launches of one kernel with one shape and size on one device.
struct KernelFacts {
  std::string_view name;  ///< demangled
  const Shape* shape = nullptr;
  const Device* device = nullptr;  ///< null if it was not recorded
  analysis::WorkSize size;

  std::uint64_t launches = 0;
  std::uint64_t untimed_launches = 0;
  /// From the timed launches, or else from the counters. Absent with neither.
  std::optional<double> mean_ns;
  /// The share of its time in which no other kernel ran on the device.
  double alone_share = 1;
  double launch_gap_ns = 0;  ///< its part of Timeline::launch_gaps
  double fault_ns = 0;       ///< of page faults while it ran

  StackTimes launched_by;  ///< weighed by the number of launches

  /// Whether Triton compiled it. It then has no launch bounds, and no block size of the user's.
  bool from_triton = false;
  /// Whether it ran only before the steady steps of the program's main loop, as an autotuner's do.
  bool only_at_start = false;
  bool only_in_graphs = false;

  /// Counts are kept by kernel, and its shapes share them by time. Only their ratios are then
  /// exact.
  bool counts_are_shared = false;
  /// Of a mean launch; null unless its instructions were counted.
  std::unique_ptr<const analysis::InstructionCounts> counts;
  /// Each counter's mean over the measured launches; null if there were none.
  std::unique_ptr<const metrics::LaunchMetrics> counters;

  std::optional<metrics::Occupancy> occupancy() const {
    return device != nullptr ? metrics::occupancy(*shape, *device) : std::nullopt;
  }
  /// The SMs that it may use: those of its green context, or all. Needs `device`.
  std::uint32_t sm_count() const {
    return shape->sm_count != 0 ? shape->sm_count : device->sm_count;
  }
  double total_ns() const { return mean_ns.value_or(0) * static_cast<double>(launches); }
  std::optional<double> value(std::string_view metric) const {
    return counters ? counters->value(metric) : std::nullopt;
  }
};

struct Facts {
  const Process* process = nullptr;
  const Symbols* symbols = nullptr;
  const analysis::Selection* selection = nullptr;
  /// The loop's steady steps, if there are any: their span, their number and their mean time.
  std::optional<Span> steady;
  double steps = 0;
  double step_ns = 0;
  /// Whether they are most of the program. What came before `judged_from_ns` is then set apart.
  bool loop_is_dominant = false;
  bool loop_begins_unseen = false;
  std::int64_t judged_from_ns = INT64_MIN;
  bool had_head_start = false;                      ///< as in Loop
  std::optional<std::int64_t> steady_only_from_ns;  ///< as in Loop
  Timeline timeline;
  std::deque<KernelFacts> kernels;  ///< most time first
  double kernel_total_ns = 0;
  std::optional<analysis::UnseenWork> unseen_work;  ///< if it fills gaps
  std::string held_steps;                           ///< as report::held_steps_text()
  /// False with unseen work, or if so many kernels lack undisturbed times, or are filtered out,
  /// that gaps and shares would mislead.
  bool timeline_is_sound = true;
};

bool runs_python(const Process& process);

using TakeFacts = std::function<void(Facts facts, const analysis::Loop& loop)>;

/// Gives `take` those of each selected process, in order. They point into the selection and its
/// trace.
void gather_facts(const analysis::Selection& selection, const TakeFacts& take);

}  // namespace warpscope::advice
