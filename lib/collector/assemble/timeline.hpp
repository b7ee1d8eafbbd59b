#pragma once

#include "collector/assemble/graph_paths.hpp"
#include "collector/assemble/intervals.hpp"
#include "collector/assemble/launch_table.hpp"
#include "collector/assemble/name_cache.hpp"
#include "collector/assemble/timebase.hpp"
#include "collector/assemble/trace_output.hpp"

namespace warpscope::collector {

/// The writer thread's knowledge of one recording. HostEvents keeps it up to date, and GpuRecords
/// looks things up in it.
struct Timeline {
  TraceOutput output;
  Timebase time;
  Intervals window;
  Intervals disturbance;
  LaunchTable launches;
  /// The lowest correlation id submitted since the window last opened, or 0.
  std::uint64_t first_in_window = 0;
  /// Whether CUDA calls may have been under way at that moment, as they are not when CUDA starts.
  bool opened_late = false;
  std::int64_t window_opened_ns = 0;
  GraphPaths graph_paths;
  NameCache names;

  Timeline(const RecordingOptions& options, const ClockReading& start)
      : output(options), time(start) {}
  /// Whether a launch that was never announced was under way when tracing came on.
  bool began_before_window(std::uint64_t correlation) const {
    constexpr std::uint64_t kMostIdsSince = 1U << 16;
    return opened_late && correlation != 0 && correlation < first_in_window &&
           first_in_window - correlation < kMostIdsSince;
  }
};

}  // namespace warpscope::collector
