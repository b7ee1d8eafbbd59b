// What had not finished when a snapshot was asked for, or when a recording ended or was cut short.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/selection.hpp"
#include "records/api_calls.hpp"

namespace warpscope::analysis {

struct Pending {
  enum class Kind : std::uint8_t { kKernel, kCopy, kCall, kThread, kRange };
  /// In the order in which they help to explain a hang.
  enum class State : std::uint8_t {
    /// Or the first on its stream, where it may wait for another stream's event.
    kRunning,
    kInCall,
    kSampled,  ///< of a thread that is in no CUDA call
    kOpen,
    /// Launched, but there is no record that says on which stream, or whether it ended.
    kUnreported,
    kQueued
  };

  const Process* process = nullptr;
  Kind kind = Kind::kKernel;
  State state = State::kRunning;
  /// It points into the trace's symbols. For a thread, what it was doing, in words.
  std::string_view name;
  /// Of queued work, its launch. Of running work, the earliest that it can have started.
  std::int64_t start_ns = 0;
  std::int64_t moment_ns = 0;  ///< of the snapshot, or the recording's end
  bool ended_later = false;    ///< of GPU work: whether its times are known
  bool is_whole_graph = false;
  StackId stack = 0;
  PathId path = 0;
  std::optional<std::uint32_t> thread;
  std::optional<std::uint32_t> stream;
};

inline bool never_ended(const GpuWork& work) {
  return (work.flags & GpuWork::kUnfinished) != 0 && (work.flags & GpuWork::kUntimed) != 0;
}

/// Whether CUPTI gave a record of it. A snapshot also lists launches that have none yet.
inline bool was_reported(const KernelRecord& kernel, const Symbols& symbols) {
  return symbols.shape(kernel.shape).grid_x != 0 || kernel.graph != 0;
}

/// Whether the end of this wait shows that all of a process's earlier work has ended. With several
/// GPUs it does not, since a call does not tell its GPU.
inline bool waits_for_all_work(const Process& process, std::string_view call) {
  return process.devices.size() <= 1 && waits_for_whole_gpu(call);
}

/// Whether a wait is too long for a healthy program. One that is killed loses up to a second of its
/// records, and a step may wait for long. `step_ns` is 0 if it is not known.
inline constexpr std::int64_t kShortestHangNs = 1'500'000'000;
inline bool is_hang(std::int64_t ns, double step_ns) {
  return ns >= kShortestHangNs && static_cast<double>(ns) >= 3 * step_ns;
}

/// By process, then by state, and then the oldest first. Launches without a record that their
/// thread has waited for since come last.
std::vector<Pending> find_pending(const Selection& selection);

}  // namespace warpscope::analysis
