#pragma once

#include <atomic>
#include <optional>

#include "cupti_backend/counters/counter_hardware.hpp"
#include "cupti_backend/counters/counter_output.hpp"
#include "cupti_backend/counters/device_lanes.hpp"
#include "cupti_backend/counters/launch_selector.hpp"

namespace warpscope::cupti {

/// Measures each selected launch as it happens. Counters that fit one pass are read in batches with
/// no replay; for more, CUPTI saves memory and replays each kernel.
class KernelReplay {
 public:
  KernelReplay(CounterHardware& hardware, metrics::Request request, LaunchSelector& selector,
               CounterOutput& output)
      : hardware_(hardware), request_(std::move(request)), selector_(selector), output_(output) {}

  void before(const Launch& launch, Turn& turn);
  /// Delivers what has been measured so far, and leaves the GPU running at full speed.
  void end_batches();
  /// Also hands the profilers back, those of `context` or with null, all.
  void let_go(CUcontext context);
  /// Delivers nothing more.
  void abandon();

 private:
  struct Lane {
    std::uint32_t device = 0;
    LaunchMutex mutex;
    std::shared_ptr<const CounterSetup> setup;
    std::unique_ptr<RangeProfiler> profiler;
    /// Whether CUPTI replays. It then also measures the kernels behind copies and memsets.
    std::atomic<bool> replays{true};
    CUcontext context = nullptr;
    bool in_batch = false;
    std::optional<Disturbance> disturbance;
    Deadline batch_end;
    std::vector<PendingLaunch> pending;
  };

  void begin_batch(Lane& lane, CUcontext context);
  void end_batch(Lane& lane);

  CounterHardware& hardware_;
  const metrics::Request request_;
  LaunchSelector& selector_;
  CounterOutput& output_;
  DeviceLanes<Lane> lanes_;
  std::atomic<bool> abandoned_{false};
};

}  // namespace warpscope::cupti
