#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "cupti_backend/catalog/chip_catalog.hpp"
#include "cupti_backend/counters/range_profiler.hpp"
#include "cupti_backend/trace/activity_buffers.hpp"
#include "cupti_backend/trace/launch_observer.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {

/// A kernel launch whose counters are on their way.
struct PendingLaunch {
  LaunchId id;
  std::uint32_t graph_id = 0;
  std::uint32_t device = 0;
  std::string name;
  Shape shape;

  explicit PendingLaunch(const Launch& launch)
      : id(launch.id()),
        graph_id(launch.graph_id),
        device(launch.device),
        name(launch.name),
        shape(launch.shape) {}
};

/// Hands out each device's one profiler, and keeps set-ups and idle profilers for reuse, since
/// making either takes tenths of a second. Safe on any thread; methods throw Failure.
class CounterHardware {
 public:
  CounterHardware(Cuda& cuda, ActivityBuffers& buffers) : cuda_(cuda), buffers_(buffers) {}

  Cuda& cuda() { return cuda_; }
  AwaitedRecords& awaited() { return buffers_.awaited; }

  /// A launch that may not be measured must still stay clear of those that are. Ask again after
  /// waiting for a lock, since a pause or a stream capture may have begun meanwhile.
  bool may_measure(const Launch& launch) const {
    return !launch.during_capture && cuda_.captures == 0 && !launch.in_pause();
  }

  /// Whether this CUPTI sees kernels through this driver. If not, each needs a range of its own,
  /// and CUPTI must not be asked to replay one, which would end it with a fatal error.
  bool has_automatic_ranges() const;

  std::shared_ptr<const CounterSetup> setup(
      std::uint32_t device, const metrics::Request& request,
      CountOutsideAccesses outside = CountOutsideAccesses::kNo);

  /// A clean profiler, which is the caller's until it is given back or destroyed.
  std::unique_ptr<RangeProfiler> acquire(std::uint32_t device, ProfilerConfig config);
  /// Keeps it for the next acquire() if it is clean.
  void give_back(std::uint32_t device, std::unique_ptr<RangeProfiler> profiler);
  /// Destroys the idle profilers of a context, or with null, all.
  void release(CUcontext context);
  bool holds_profiler();

  /// Once the GPU has finished them: fetches the launches' records from CUPTI. Under kernel replay
  /// CUPTI never completes a record, so only force does.
  void fetch_records(const std::vector<PendingLaunch>& launches, bool force);
  /// A launch's record, or what its call told us if there is none.
  TracedKernel take_kernel(const PendingLaunch& launch);

 private:
  using SetupKey =
      std::tuple<std::string, std::string, std::string, std::string, CountOutsideAccesses>;

  Cuda& cuda_;
  ActivityBuffers& buffers_;
  Mutex mutex_;
  std::map<std::string, ChipCatalog> catalogs_;
  std::map<SetupKey, std::shared_ptr<const CounterSetup>> setups_;
  std::map<std::uint32_t, std::unique_ptr<RangeProfiler>> idle_;
};

}  // namespace warpscope::cupti
