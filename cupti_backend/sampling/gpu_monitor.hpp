#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "cupti_backend/load/nvml.hpp"
#include "cupti_backend/trace/cuda.hpp"

namespace warpscope::cupti {

/// Describes the GPUs and versions to the trace, and then follows the condition of those that the
/// program uses. It has its own thread, because NVML can take tens of milliseconds to answer.
class GpuMonitor {
 public:
  /// NVML is loaded into `nvml` if that is empty, and outlives this object.
  GpuMonitor(Cuda& cuda, bool conditions, std::unique_ptr<Nvml>& nvml);

  /// Safe in any callback.
  void on_device_used(std::uint32_t device);
  void set_active(bool active) { active_ = active; }
  /// Makes sure of one reading, and ends the thread. If that fails, the object must be kept.
  bool stop(Deadline deadline);

 private:
  struct Gpu {
    Device device;
    void* handle = nullptr;
    int others = -1;
  };

  void tick();
  void describe();
  void post_versions(const std::string& driver);

  Cuda& cuda_;
  const bool conditions_;
  std::unique_ptr<Nvml>& nvml_;
  std::atomic<std::uint64_t> used_devices_{0};
  std::atomic<bool> active_{false};
  bool described_ = false;
  unsigned readings_ = 0;
  std::vector<Gpu> gpus_;
  std::unique_ptr<Worker> thread_;
};

}  // namespace warpscope::cupti
