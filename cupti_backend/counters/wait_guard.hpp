#pragma once

#include <atomic>
#include <set>
#include <unordered_map>

#include "cupti_backend/counters/counter_output.hpp"
#include "cupti_backend/counters/launch_selector.hpp"
#include "cupti_backend/trace/cuda.hpp"
#include "cupti_backend/trace/launch_observer.hpp"

namespace warpscope::cupti {

/// Keeps counters from deadlocking the program. A measured launch returns only when its kernel and
/// all earlier work have ended, so neither may wait for what the launching thread does next. Safe
/// on any thread, but not during a stream capture.
class WaitGuard {
 public:
  WaitGuard(Cuda& cuda, LaunchSelector& selector, CounterOutput& output)
      : cuda_(cuda), selector_(selector), output_(output) {}

  /// Whether the kernel is handed pinned memory, through which the host could keep it waiting.
  bool can_hear_host(const Launch& launch) const;
  /// False, with a note, if it can hear the host and --kernel does not ask for it by name.
  bool allows(const Launch& launch);

  /// Whether a graph's nodes may run as plain launches. If not, a note says why.
  bool allows_nodes(const Launch& launch);

  /// Work has been queued without counters.
  void let_through(const Launch& launch);
  /// For one that may not be measured. If it began in a pause, it may still wait when that ends.
  void pass(const Launch& launch) {
    if (launch.began_in_pause) let_through(launch);
  }
  void stream_blocks() { suspicious_ = true; }
  /// Whether anything that is known to wait for others has been queued since the GPU was last idle.
  bool suspicious() const { return suspicious_; }

  /// How long work may take to end before it counts as waiting.
  std::chrono::milliseconds patience() const;
  /// Waits that long for each context to become idle.
  bool become_idle(const std::set<CUcontext>& contexts);
  /// Says that a launch goes without counters because the GPU did not become idle.
  void note_busy();

 private:
  Cuda& cuda_;
  LaunchSelector& selector_;
  CounterOutput& output_;
  std::atomic<bool> suspicious_{false};
  Mutex mutex_;
  std::unordered_map<CUfunction, std::uint64_t> harmless_launches_;
};

}  // namespace warpscope::cupti
