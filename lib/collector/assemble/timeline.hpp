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
  /// The lowest correlation id submitted since the window  last opened, or 0.
  std::uint64_t first_in_window = 0;
  /// Whether CUDA calls may have been under way at that moment, as they are not when CUDA starts.
  bool opened_late = false;
  GraphPaths graph_paths;
  NameCache names;

  Timeline(const RecordingOptions& options, const ClockReading& start)
      : output(options), time(start) {}
};

}  // namespace warpscope::collector
