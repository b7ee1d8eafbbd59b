#pragma once

#include <atomic>
#include <optional>
#include <set>

#include "cupti_backend/counters/counter_hardware.hpp"
#include "cupti_backend/counters/counter_output.hpp"
#include "cupti_backend/counters/launch_selector.hpp"
#include "cupti_backend/counters/own_replay.hpp"
#include "cupti_backend/counters/wait_guard.hpp"

namespace warpscope::cupti {

/// Measures each selected launch as it happens. Counters that fit one pass are read in batches with
/// no replay. For more, memory is saved and the kernel runs again: by CUPTI where that is safe, and
/// otherwise by OwnReplay. Safe on any thread.
class KernelReplay {
 public:
  KernelReplay(CounterHardware& hardware, metrics::Request request, LaunchSelector& selector,
               CounterOutput& output)
      : memory(hardware.cuda().driver),
        hardware_(hardware),
        request_(std::move(request)),
        selector_(selector),
        output_(output) {}

  ProgramMemory memory;

  void before(const Launch& launch, HeldCall& held);
  /// Keeps work that is not to be measured out of any replay or batch.
  void let_pass(const Launch& launch, HeldCall& held);
  void before_memory_call(std::string_view name, const void* parameters, HeldCall& held);
  void before_stream_blocks(HeldCall& held);
  /// Delivers what has been measured so far, and leaves the GPU running at full speed.
  void end_batches();
  /// Also hands back what it holds for `context` or, with null, for all.
  void let_go(CUcontext context);
  /// Also measures nothing more.
  void finish();
  /// Delivers nothing more.
  void abandon();

 private:
  enum class Replayer { kNobody, kCupti, kWarpscope };

  /// The launches of one device that share a start and a stop of its profiler.
  struct Batch {
    CUcontext context = nullptr;
    Replayer replayer = Replayer::kNobody;
    std::shared_ptr<const CounterSetup> setup;
    std::unique_ptr<RangeProfiler> profiler;
    std::optional<Disturbance> disturbance;  ///< while it is open
    Deadline end;
    std::vector<PendingLaunch> pending;
    /// Its last launch was refused, which may have left a range with no kernel.
    bool ends_in_failure = false;
  };

  bool may_measure(const Launch& launch) const;
  bool try_to_measure(const Launch& launch, HeldCall& held);
  bool all_become_idle(const Launch& launch);
  /// Takes the lock for a call that must not run under any profiler.
  void pass_between_batches(HeldCall& held);
  void after_launch(Batch& batch, const Launch& launch, bool launched, Progress::Status& status);
  Replayer choose_replayer(const Launch& launch);
  void begin_batch(Batch& batch, const Launch& launch, Progress::Status& status);
  /// `replay` supplies the passes after the first, and returns whether it could.
  void end_batch(std::uint32_t device, const std::function<bool(RangeProfiler&)>& replay = {});
  void end_all_batches();
  void let_go_locked(CUcontext context);
  std::unique_lock<LaunchMutex> lock_unless_stuck();

  CounterHardware& hardware_;
  const metrics::Request request_;
  LaunchSelector& selector_;
  CounterOutput& output_;
  WaitGuard guard_{hardware_.cuda(), selector_, output_};
  OwnReplay own_replay_{hardware_.cuda(), memory, output_};

  /// A measured launch holds it alone. Other calls share it, so that none of their work runs
  /// under the profiler, and none changes memory during a replay. That goes for every GPU, since
  /// one can write another's memory.
  LaunchMutex mutex_;
  std::map<std::uint32_t, Batch> batches_;
  std::size_t open_batches_ = 0;
  /// False once the counters are known to fit one pass.
  std::atomic<bool> may_replay_{true};
  /// Counts up as a measured launch begins, and again as it ends.
  std::atomic<std::uint64_t> measurements_{0};
  std::atomic<bool> stopped_{false};
  /// From now on calls pass without the lock.
  std::atomic<bool> abandoned_{false};

  Mutex contexts_mutex_;
  std::set<CUcontext> contexts_;
};

}  // namespace warpscope::cupti
