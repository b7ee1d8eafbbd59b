#include "cupti_backend/counters/kernel_replay.hpp"

#include <algorithm>

#include "cupti_backend/graphs/graph_launch.hpp"

namespace warpscope::cupti {
namespace {

/// A start and a stop cost about 15 ms, so single-pass launches share them. A batch is also what a
/// crash can lose.
constexpr std::size_t kBatchLaunches = 128;
constexpr std::chrono::milliseconds kBatchTime{500};
/// One is expected; room for more shows when CUPTI has measured something else as well.
constexpr std::size_t kReplayedRanges = 4;

}  // namespace

bool KernelReplay::may_measure(const Launch& launch) const {
  return !stopped_ && hardware_.may_measure(launch);
}

void KernelReplay::let_pass(const Launch& launch, HeldCall& held) {
  if (abandoned_) return;
  guard_.pass(launch);
  if (launch.kind != Launch::Kind::kCopy) return pass_between_batches(held);
  // A replay would undo it, and a kernel's own range would count it.
  if (may_replay_ || !hardware_.has_automatic_ranges()) held.shared = std::shared_lock(mutex_);
}

void KernelReplay::before(const Launch& launch, HeldCall& held) {
  if (!may_measure(launch)) return let_pass(launch, held);
  if (may_replay_ && !selector_.exhausted()) {
    const std::lock_guard lock(contexts_mutex_);
    contexts_.insert(launch.context);
  }
  if (launch.kind == Launch::Kind::kCopy) return let_pass(launch, held);
  // CUPTI's guide offers kernel replay of graph nodes, but 13.0 then runs some nodes twice and
  // others not at all, with no error. So the nodes run as plain launches, or the profiler stops.
  if (launch.kind == Launch::Kind::kGraph) {
    held.wants_nodes = !selector_.exhausted() && guard_.allows_nodes(launch) &&
                       selector_.selects_any(launch.graph->kernels());
    if (!held.wants_nodes) pass_between_batches(held);
    return;
  }
  if (const std::string key = selector_.key_of(launch.name, launch.shape); selector_.select(key)) {
    if (guard_.allows(launch) && try_to_measure(launch, held)) return;
    selector_.put_back(key);
  }
  pass_between_batches(held);
  guard_.let_through(launch);
  if (!may_replay_ || selector_.exhausted()) return;
  // This kernel may hand the address of one of its module's variables to a later one.
  held.after = [this, call = launch.call](bool launched) {
    const OwnCalls own_calls;
    if (launched) memory.add_variables(call);
  };
}

void KernelReplay::before_memory_call(std::string_view name, const void* parameters,
                                      HeldCall& held) {
  if (abandoned_ || !may_replay_) return;
  held.shared = std::shared_lock(mutex_);
  held.after = [this, name, parameters](bool succeeded) {
    const OwnCalls own_calls;
    if (succeeded) memory.called(name, parameters);
  };
}

void KernelReplay::before_stream_blocks(HeldCall& held) {
  if (abandoned_ || hardware_.cuda().captures > 0) return;
  pass_between_batches(held);
  guard_.stream_blocks();
}

void KernelReplay::pass_between_batches(HeldCall& held) {
  held.pass_unmeasured(
      mutex_, [&] { return open_batches_ != 0; }, [&] { end_all_batches(); });
}

bool KernelReplay::all_become_idle(const Launch& launch) {
  std::unique_lock lock(contexts_mutex_);
  std::set<CUcontext> contexts = may_replay_ ? contexts_ : std::set<CUcontext>();
  lock.unlock();
  contexts.insert(launch.context);
  return guard_.become_idle(contexts);
}

bool KernelReplay::try_to_measure(const Launch& launch, HeldCall& held) {
  Cuda& cuda = hardware_.cuda();
  auto status = std::make_shared<Progress::Status>(output_.progress, launch.name);
  std::optional<Disturbance> waiting(cuda.events);
  status->stage("waiting for earlier GPU work");
  // Another thread may be inside a call that waits for what this one does next, so only a
  // measurement, which ends by itself, is waited for without limit.
  std::unique_lock lock(mutex_, std::defer_lock);
  for (std::uint64_t seen = measurements_; !lock_within(lock, guard_.patience());) {
    const std::uint64_t now = measurements_;
    if (now % 2 == 0 && now == std::exchange(seen, now)) break;
  }
  if (lock && !may_measure(launch)) return false;
  // In an open batch, each launch has left the GPU idle.
  Batch* batch = lock ? &batches_[launch.device] : nullptr;
  const bool continues = lock && batch->disturbance && batch->context == launch.context;
  if (!lock || !(continues || all_become_idle(launch))) {
    guard_.note_busy();
    return false;
  }

  ++measurements_;
  const std::shared_ptr<void> counted(nullptr, [this](void*) { ++measurements_; });
  if (!continues) {
    end_batch(launch.device);
    begin_batch(*batch, launch, *status);
  }
  if (batch->profiler) cuda.events.disturb_work(launch.correlation);
  hardware_.awaited().expect(launch.id());
  status->kernel_runs(batch->replayer == Replayer::kCupti ? "CUPTI saves GPU memory and replays it"
                                                          : "");
  if (batch->profiler) batch->profiler->before_kernel();
  held.exclusive = std::move(lock);
  held.after = [this, batch, launch, status, counted](bool launched) {
    after_launch(*batch, launch, launched, *status);
  };
  return true;
}

void KernelReplay::after_launch(Batch& batch, const Launch& launch, bool launched,
                                Progress::Status& status) {
  if (batch.profiler && !hardware_.has_automatic_ranges()) {
    batch.profiler->after_kernel();
    batch.ends_in_failure = !launched;
    // An automatic range would have waited too.
    hardware_.cuda().synchronize(batch.context);
  }
  if (launched) {
    batch.pending.emplace_back(launch);
  } else {
    hardware_.awaited().take(launch.id());
  }
  if (batch.replayer != Replayer::kNobody || batch.pending.size() == kBatchLaunches ||
      batch.ends_in_failure || passed(batch.end)) {
    end_batch(launch.device, [&](RangeProfiler& profiler) {
      return launched && own_replay_.replay(launch, profiler, status);
    });
  }
  if (selector_.exhausted()) let_go_locked(nullptr);
}

KernelReplay::Replayer KernelReplay::choose_replayer(const Launch& launch) {
  const Driver& driver = hardware_.cuda().driver;
  const InContext current(driver, launch.context);
  memory.add_variables(launch.call);
  if (!hardware_.has_automatic_ranges() || memory.has_other_writers(launch.context)) {
    return Replayer::kWarpscope;
  }
  // With no room on the GPU, CUPTI saves to the host and then to disk, for minutes and in silence.
  std::size_t free_bytes = 0, total_bytes = 0;
  const bool crowded =
      driver.memory_info(&free_bytes, &total_bytes) == CUDA_SUCCESS && free_bytes < total_bytes / 2;
  return crowded && memory.why_incomplete(launch.context) == nullptr ? Replayer::kWarpscope
                                                                     : Replayer::kCupti;
}

void KernelReplay::begin_batch(Batch& batch, const Launch& launch, Progress::Status& status) {
  status.stage("setting up the counters");
  batch.disturbance.emplace(hardware_.cuda().events);
  ++open_batches_;
  batch.context = launch.context;
  batch.setup = hardware_.setup(launch.device, request_);
  const bool replays = batch.setup->passes() > 1;
  may_replay_ = replays;
  batch.replayer = replays ? choose_replayer(launch) : Replayer::kNobody;
  if (batch.replayer == Replayer::kWarpscope) {
    batch.setup = hardware_.setup(launch.device, request_, CountOutsideAccesses::kYes);
  }
  if (batch.setup->passes() != 0) {
    const bool automatic = hardware_.has_automatic_ranges();
    if (!automatic) output_.note(no_automatic_ranges_note());
    hardware_.give_back(launch.device, std::move(batch.profiler));
    batch.profiler = hardware_.acquire(
        launch.device, {launch.context, batch.setup, automatic ? CUPTI_AutoRange : CUPTI_UserRange,
                        batch.replayer == Replayer::kCupti ? CUPTI_KernelReplay : CUPTI_UserReplay,
                        replays ? kReplayedRanges : kBatchLaunches});
    if (batch.replayer == Replayer::kWarpscope) {
      own_replay_.begin(launch,
                        automatic ? "other threads or processes may write the program's memory"
                                  : "CUPTI and the driver are of different CUDA versions",
                        status);
    }
    batch.profiler->start();
  }
  batch.end = after(kBatchTime);
}

void KernelReplay::end_batch(std::uint32_t device,
                             const std::function<bool(RangeProfiler&)>& replay) {
  Batch& batch = batches_[device];
  if (!batch.disturbance) return;
  bool complete = !batch.profiler || batch.profiler->stop();
  if (!batch.profiler) hardware_.cuda().synchronize(batch.context);
  const std::size_t ranges = batch.profiler ? batch.profiler->decode() : batch.pending.size();
  const std::size_t empty_ranges = std::exchange(batch.ends_in_failure, false) ? 1 : 0;
  const bool matched =
      ranges == batch.pending.size() || ranges == batch.pending.size() + empty_ranges;
  hardware_.fetch_records(batch.pending, batch.replayer == Replayer::kCupti);
  if (batch.replayer == Replayer::kWarpscope) {
    complete = complete || (matched && replay && replay(*batch.profiler));
    own_replay_.end();
  }
  for (std::size_t i = 0; i < batch.pending.size(); ++i) {
    TracedKernel kernel = hardware_.take_kernel(batch.pending[i]);
    if (!matched) continue;
    output_.measured({std::move(kernel), batch.setup,
                      batch.profiler ? batch.profiler->values(i) : std::vector<double>()});
  }
  if (!matched) output_.note(unmatched_ranges_note(ranges, batch.pending.size()));
  batch.pending.clear();
  // The pass advances inside the profiler, so only a new one starts from the first again.
  if (batch.replayer == Replayer::kWarpscope && !complete) batch.profiler = nullptr;
  if (batch.profiler) batch.profiler->reset();
  batch.disturbance.reset();
  --open_batches_;
}

void KernelReplay::end_all_batches() {
  for (const auto& [device, batch] : batches_) end_batch(device);
}

void KernelReplay::let_go_locked(CUcontext context) {
  for (auto& [device, batch] : batches_) {
    if (context != nullptr && batch.context != context) continue;
    end_batch(device);
    hardware_.give_back(device, std::move(batch.profiler));
  }
  own_replay_.let_go(context);
}

/// A call that does not return, as behind a kernel that never ends, holds the lock for ever.
std::unique_lock<LaunchMutex> KernelReplay::lock_unless_stuck() {
  std::unique_lock lock(mutex_, std::defer_lock);
  lock_within(lock, kLaunchLockPatience);
  return lock;
}

void KernelReplay::end_batches() {
  const CriticalSection critical;
  // This also waits for a replay on another thread.
  if (std::shared_lock shared(mutex_, std::defer_lock);
      !lock_within(shared, kLaunchLockPatience) || open_batches_ == 0) {
    return;
  }
  if (const auto lock = lock_unless_stuck()) end_all_batches();
}

void KernelReplay::let_go(CUcontext context) {
  const CriticalSection critical;
  if (const auto lock = lock_unless_stuck()) let_go_locked(context);
  memory.code_unloaded();
  const std::lock_guard lock(contexts_mutex_);
  std::erase_if(contexts_, [&](CUcontext known) { return context == nullptr || known == context; });
}

void KernelReplay::finish() {
  stopped_ = true;
  let_go(nullptr);
}

void KernelReplay::abandon() {
  const CriticalSection critical;
  stopped_ = true;
  const auto lock = lock_unless_stuck();
  if (lock) {
    batches_.clear();
    open_batches_ = 0;
    own_replay_.let_go(nullptr);
  }
  abandoned_ = true;
}

}  // namespace warpscope::cupti
