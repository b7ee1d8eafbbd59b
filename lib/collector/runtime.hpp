#pragma once

#include <array>
#include <atomic>

#include "base/failure.hpp"
#include "collector/control/controller.hpp"
#include "collector/live/live_service.hpp"
#include "guest/mutex.hpp"
#include "sources/gpu_source.hpp"
#include "sources/nvml/nvml_source.hpp"
#include "sources/nvtx/nvtx_source.hpp"
#include "sources/torch/torch_source.hpp"

namespace warpscope::collector {

/// The library's one process-wide object. It holds the controller and the list of sources, and ties
/// them to fork and exit. It is never destroyed, and a forked child gets a new one. Safe on any
/// thread.
class Runtime final : private ProcessHooks {
 public:
  static Runtime& get() { return instance != nullptr ? *instance : create(); }

  Controller& controller() { return controller_; }
  EventHub& hub() { return controller_.hub(); }
  TorchSource& torch() { return torch_; }
  bool mirrors_scopes() const { return mirrors_scopes_.load(std::memory_order_relaxed); }

  /// Loads it if need be. Throws NoGpu.
  GpuSource& gpu_source() override;
  GpuSource* gpu_source_if_loaded() { return gpu_; }
  /// As the library is unloaded: completes the trace, and lets an attached client take it.
  void finish_at_exit();

 private:
  Runtime();
  static Runtime& create();
  static void after_fork_in_child();
  /// Allocates nothing, so a signal handler may use it.
  auto own_sources() {
    return std::to_array<Source*>(
        {&hub().stack_source(), &hub().thread_source(), &nvtx_, &nvml_, &torch_});
  }

  std::vector<Source*> host_sources() override {
    const auto all = own_sources();
    return {all.begin(), all.end()};
  }
  void abandon_sources() override;
  void publish(bool wants_ranges, const RecordingOptions* options) override;
  void add_exit_handler() override;
  bool is_forked() const override { return is_forked_; }
  void listen() override;

  static Runtime* instance;

  Controller controller_{*this};
  std::atomic<GpuSource*> gpu_{nullptr};
  nvtx::NvtxSource nvtx_{hub(), hub(), gpu_, driver_object_id};
  nvml::NvmlSource nvml_{hub()};
  TorchSource torch_{hub()};
  std::atomic<LiveService*> live_{nullptr};
  RecursiveMutex loading_;
  bool is_forked_ = false;
  bool cuda_belongs_to_parent_ = false;
  std::atomic<bool> mirrors_scopes_{false};
};

}  // namespace warpscope::collector
