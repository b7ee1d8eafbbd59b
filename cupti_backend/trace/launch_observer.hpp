// How counters and samplers hear of launches.
#pragma once

#include <cuda.h>
#include <warpscope/records.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string_view>

#include "cupti_backend/trace/launch_gate.hpp"
#include "cupti_backend/trace/launch_mutex.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {

/// A kernel's launch as the program made it. What it points to lasts only as long as that call.
struct KernelCall {
  CUfunction function = nullptr;  ///< or a CUkernel, which the driver accepts in its place
  CUlaunchConfig config{};
  void** arguments = nullptr;
  void** extra = nullptr;
  bool cooperative = false;
};

/// Whether a kernel waits for its like on other GPUs, and would hang if it ran alone or twice.
inline bool runs_with_peers(std::string_view name) {
  return name.find("nccl") != name.npos || name.find("nvshmem") != name.npos;
}

/// Tells one launch from all others. A graph's nodes share its correlation id.
struct LaunchId {
  std::uint32_t correlation = 0;
  std::uint64_t node = 0;  ///< 0 unless it is a graph's node

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const LaunchId&) const = default;
};

class GraphLaunch;

/// GPU work that the driver is about to queue.
struct Launch {
  enum class Kind { kKernel, kGraph, kCopy };

  Kind kind = Kind::kKernel;
  CUcontext context = nullptr;
  std::uint32_t device = 0;
  std::uint32_t correlation = 0;
  const char* name = "";  ///< of a kernel, mangled
  Shape shape;            ///< only grid, block and dynamic shared memory
  /// Some stream of the process is being captured: the launch may not run now, and synchronising
  /// would break that capture.
  bool during_capture = false;
  /// Or on another thread than the one that is exiting.
  bool began_in_pause = false;
  /// Whether the recording is on. Null for `measure`, which knows no pauses.
  const std::atomic<bool>* recording = nullptr;
  KernelCall call;               ///< of a kernel
  GraphLaunch* graph = nullptr;  ///< of a graph, unless it began in a pause
  /// Of a graph's node that runs as a plain launch, and otherwise 0.
  std::uint32_t graph_id = 0;
  std::uint64_t node = 0;

  LaunchId id() const { return {correlation, node}; }
  bool in_pause() const { return began_in_pause || (recording != nullptr && !*recording); }

  void set_kernel(const char* mangled, const KernelCall& made) {
    kind = Kind::kKernel;
    name = mangled;
    call = made;
    shape = {.grid_x = made.config.gridDimX,
             .grid_y = made.config.gridDimY,
             .grid_z = made.config.gridDimZ,
             .block_x = made.config.blockDimX,
             .block_y = made.config.blockDimY,
             .block_z = made.config.blockDimZ,
             .dynamic_shared_bytes = made.config.sharedMemBytes};
  }
};

class IgnoredLaunches;
class LaunchObserver;

/// What an observer holds during one driver call, from its entry to its exit.
struct HeldCall {
  CriticalSection critical;
  std::uint32_t callback = 0;  ///< the driver call's id
  std::shared_ptr<LaunchObserver> observer;
  /// Keeps other threads' graphs from coming between one graph's nodes.
  std::shared_lock<LaunchMutex> graph_order;
  std::unique_lock<LaunchMutex> exclusive;
  std::shared_lock<LaunchMutex> shared;
  /// Keeps other threads' calls out of a launch's own range. The launch itself passes.
  std::optional<LaunchGate::Closed> alone;
  std::function<void(bool succeeded)> after;
  /// Set for a graph with no obstacle, with neither lock held, to have its nodes run as plain
  /// launches. The observer then hears of each, before `after` is called.
  bool wants_nodes = false;
  /// Null for a graph's node.
  IgnoredLaunches* ignored = nullptr;
  /// Set for a kernel, to add its like to `ignored`.
  bool ignores_alike = false;

  /// For a call that no profiler may see: shares `mutex` at a moment when none runs. `stop` is
  /// called with the mutex held alone. That breaks no stream capture, since a profiler can be
  /// running only while a capture has yet to begin.
  void pass_unmeasured(LaunchMutex& mutex, auto is_measuring, auto stop) {
    exclusive = {};
    for (shared = std::shared_lock(mutex); is_measuring(); shared.lock()) {
      shared.unlock();
      const std::unique_lock lock(mutex);
      if (is_measuring()) stop();
    }
  }
};

/// Methods are called on any of the program's threads. If one throws, give_up() follows.
class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;

  /// It is told while recording is paused, too.
  virtual void before(const Launch& launch, HeldCall& held) = 0;
  /// A driver call may change the program's memory. It is told while recording is paused, too.
  /// `parameters` are the call's, and last until the call ends.
  virtual void before_memory_call(std::string_view /*name*/, const void* /*parameters*/,
                                  HeldCall&) {}
  /// A stream is about to be held up until something outside the GPU lets it go on.
  virtual void before_stream_blocks(HeldCall&) {}
  /// These two come from resource callbacks, where CUDA may not be called.
  virtual void context_created(CUcontext /*context*/) {}
  virtual void code_loaded(std::string_view /*cubin*/) {}
  virtual void step(bool /*begins*/) {}
  /// A stream capture is about to begin.
  virtual void before_capture() {}
  /// An executable graph is about to be made or updated. It is told while recording is paused, too.
  virtual void before_graph_is_built(CUcontext /*context*/) {}
  /// Recording pauses. The next launch that is not in a pause resumes.
  virtual void pause() {}
  virtual void before_unloading_code() {}
  /// Null stands for any context.
  virtual void before_context_ends(CUcontext context) = 0;
  /// Delivers what is left and lets go of the hardware.
  virtual void finish() = 0;
  /// Lets go of the hardware and reports `reason`. Does not throw, and holds no HeldCall's lock.
  virtual void give_up(const char* reason) = 0;
};

}  // namespace warpscope::cupti
