// The rounds of a program's main loop.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/host_time.hpp"
#include "analysis/selection.hpp"

namespace warpscope::analysis {

/// The longest time in which the GPU was idle for one cause.
struct LongestIdle {
  std::int64_t ns = 0;
  IdleCause cause = IdleCause::kHostCode;
  Activity activity;
};

/// It runs from the end of the previous step's GPU work to the end of its own. The host may be
/// many steps ahead, so its times would not tell.
struct Step : Span {
  std::int64_t busy_ns = 0;
  /// The part of the span that was not recorded, lies outside the filter's ranges, or in which
  /// Warpscope held the program up.
  std::int64_t left_out_ns = 0;
  std::int64_t held_ns = 0;  ///< the last of those alone
  /// Idle while CUDA started or loaded code.
  std::int64_t cold_ns = 0;
  std::uint64_t kernels = 0;
  std::uint64_t copies = 0;
  LongestIdle longest_idle;
  /// Whether counters slowed some of its work, or that has no times.
  bool disturbed = false;

  std::int64_t ns() const { return duration_ns - left_out_ns; }
};

struct Loop {
  const Process* process = nullptr;
  std::vector<Step> steps;  ///< empty if the process has no loop
  /// From the process's first GPU work to its last, in the loop or not.
  Span working{};
  /// The number of the first step, in the whole run.
  std::size_t first_number = 0;
  /// How many of the first steps are warm-up. They may be all.
  std::size_t warm_up = 0;
  /// Whether the last of those were much quicker than steady ones, for the same GPU work. That is
  /// how batches look that workers had prepared during start-up.
  bool had_head_start = false;
  /// Whether most of the process's time before the first step was not recorded.
  bool begins_unseen = false;
  /// If the chosen time ends before the whole run's steady steps, when those begin.
  std::optional<std::int64_t> steady_only_from_ns;
  /// Whether the process launched more than could be looked at. Later steps are missing then.
  bool truncated = false;
  /// Whether the steady steps are most of what the process did with the GPU.
  bool dominant = false;
  /// The share of the process's GPU time that came before them. 0 if a filter chose the times.
  double early_share = 0;

  /// Those after the warm-up, or none if they are too few to judge.
  std::span<const Step> steady() const;
  // These need a steady step.
  Span steady_span() const {
    return {steps[warm_up].start_ns, steps.back().end_ns() - steps[warm_up].start_ns};
  }
  /// A mean and no median, since workers deliver their batches in bursts.
  double mean_ns() const;
  double mean_busy_ns() const;
};

/// The filter's kernel, file and function are ignored.
Loop find_steps(const Selection& selection, const Process& process);

/// The loop of the first process that has steady steps, by rank and then by its number of records.
/// Only the first few are tried.
std::optional<Loop> main_loop(const Selection& selection);

/// The same selection, narrowed to the loop's process and its steady steps.
Selection steady_part(const Selection& selection, const Loop& loop);

}  // namespace warpscope::analysis
