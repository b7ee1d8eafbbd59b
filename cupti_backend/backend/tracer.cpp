#include "cupti_backend/backend/tracer.hpp"

#include "base/host.hpp"
#include "cupti_backend/load/visible_gpus.hpp"
#include "cupti_backend/trace/flush_lock.hpp"

namespace warpscope::cupti {
namespace {

using namespace std::chrono_literals;

/// A buffer with running work in it is set aside by one flush and delivered by a later one.
constexpr auto kFlushPeriod = 100ms;
constexpr auto kForcedFlushPatience = 5s;
/// A flush is left out if a launch keeps it waiting this long.
constexpr auto kFlushLockPatience = 1s;
/// A stream's queue holds about a thousand launches, so of more than this, most have finished.
constexpr std::uint64_t kMostHeldBack = 2048;
constexpr auto kAttachPatience = 1s;
constexpr auto kSnapshotFlushPatience = 1s;
constexpr auto kSnapshotFlushPeriod = 10ms;

}  // namespace

Tracer::Tracer(Cuda& cuda, Lifecycle& lifecycle)
    : buffers(cuda), callbacks(cuda, buffers.decoder, lifecycle), cuda_(cuda) {}

/// CUPTI's first start waits for the GPU, whose work may be waiting for the caller. So another
/// thread starts it. Asking first whether the GPU is idle would break a stream capture under way.
bool Tracer::may_subscribe() {
  if (cupti_is_ready_ || cuda_.has_subscribed || cuda_is_starting_ || probing_) return true;
  const std::int64_t asked_ns = realtime_ns();
  if (!starter_) {
    const std::vector<CUcontext> contexts = cuda_.driver.known_contexts();
    if (contexts.empty()) return true;
    // CUPTI's threads inherit this name.
    starter_.emplace("warpscope-cupti", 1h, [] {});
    const auto start = [this, context = contexts.front()] {
      std::uint32_t ignored = 0;
      cuda_.cupti.GetDeviceId(context, &ignored);
      cupti_is_ready_ = true;
    };
    if (starter_->call(start, after(kAttachPatience))) return starter_->stop(kNoDeadline);
    starter_->call([this] { subscribe_late(); }, after({}));
    starter_->retire();
  }
  if (!put_off_since_ns_) put_off_since_ns_ = asked_ns;
  cuda_.diagnostics.note(
      {"untraced-start",
       "the GPU was busy when recording began, and CUPTI cannot start until it is idle. Until then "
       "it holds up further launches, and GPU work and CUDA calls are missing. Begin the first "
       "session while the GPU is idle, or use `warpscope run`"});
  return false;
}

void Tracer::stop_putting_off() {
  if (!put_off_since_ns_) return;
  const PauseRecord pause{{*put_off_since_ns_, realtime_ns() - *put_off_since_ns_}};
  put_off_since_ns_.reset();
  cuda_.events.post([pause](RecordOutput& output) { output.pause(pause); });
}

void Tracer::apply() {
  if (cupti_abandoned) return;
  const OwnCalls own_calls;
  const bool tracing = active_ || traces_throughout_ || probing_ || ticks_since_pause_ >= 0;
  if (!tracing && subscription_ && subscription_->tracing()) subscription_->stop_tracing();
  callbacks.tracing = tracing && subscription_;
  if (!recording_ && !probing_ && !keep_subscribed_ && !stands_by_) {
    // Leaving has the same trap as switching a callback off: see Subscription::stop_tracing().
    if (callbacks.only_this_thread_calls()) subscription_.reset();
    return;
  }
  if (!subscription_) {
    if (!may_subscribe()) return;
    if (callbacks.apis.driver.empty()) {
      callbacks.apis.runtime = load_api_table(cuda_.cupti, CUPTI_CB_DOMAIN_RUNTIME_API);
      callbacks.apis.driver = load_api_table(cuda_.cupti, CUPTI_CB_DOMAIN_DRIVER_API);
    }
    callbacks.graphs.forget(nullptr);  // they may have changed since the last subscription
    subscription_.emplace(cuda_, callbacks.apis, buffers, Callbacks::dispatch, &callbacks,
                          cuda_is_starting_);
    subscription_->place_timestamps(selection_.device_timestamps);
  }
  stop_putting_off();
  // A launch that began unseen could run into the first measurement.
  if (recording_ && measures_) subscription_->watch_level(selection_.api);
  if (!tracing) return;
  subscription_->start_tracing(selection_);
  choose_delivery();
  callbacks.tracing = true;
  if (selection_.peer_copies) subscription_->trace_peer_copies();
  if (selection_.unified_memory && driver_ready_) subscription_->trace_unified_memory();
}

void Tracer::choose_delivery() {
  subscription_->deliver_on_timer(periodic_ && !measures_ && recording_ && !probing_);
}

void Tracer::attach_recording(const SourceContext& context) {
  const RecordingOptions& options = context.options;
  const std::lock_guard lock(mutex_);
  if (cupti_abandoned) throw Failure("CUPTI has stopped after an earlier error");
  // An exit leaves the last recording attached, since CUPTI may be torn down at any moment.
  if (callbacks.exiting) throw Failure("the process is exiting");
  if (probing_) throw Failure("a measurement is under way");
  recording_ = true;
  traces_throughout_ = options.source;
  measures_ =
      options.wants_counters() || options.instructions || options.source || options.gpu_metrics;
  cuda_is_starting_ = context.cuda_is_starting;
  selection_ = {.api = options.api,
                .whole_graphs = options.whole_graphs,
                .memory = options.memory,
                .unified_memory = options.unified_memory,
                // Once CUDA has started, there is no telling what the program has imported.
                .peer_copies = !(context.cuda_is_starting && sees_one_gpu()),
                .device_timestamps = options.device_timestamps};
  if (subscription_) subscription_->place_timestamps(options.device_timestamps);
  try {
    apply();
  } catch (const Failure&) {
    recording_ = traces_throughout_ = cuda_is_starting_ = false;
    selection_ = {};
    throw;
  }
  cuda_is_starting_ = false;
  callbacks.level = options.api;
  callbacks.whole_graphs = options.whole_graphs;
  callbacks.announces = options.keep_ns.has_value();
  lent_limit_bytes_ = context.budget->limit_bytes();
  hold_limit_ns_ = options.drain_timeout_ns;
  buffers.set_budget(context.budget);
  periodic_ = true;
  flusher_ = std::make_shared<Worker>("warpscope-flush", kFlushPeriod, [this] { tick(); });
}

void Tracer::set_recording_active(bool active) {
  const std::lock_guard lock(mutex_);
  if (!recording_ || active == active_) return;
  active_ = active;
  ticks_since_pause_ = active ? -1 : 0;
  try {
    apply();
  } catch (const Failure&) {
    callbacks.tracing = active_ = false;
    throw;
  }
  callbacks.recording_active = active;
}

void Tracer::set_probing(bool probing) {
  const std::lock_guard lock(mutex_);
  if (probing && cupti_abandoned) throw Failure("CUPTI has stopped after an earlier error");
  probing_ = probing;
  try {
    // With no recording nobody else flushes, and a later one must not get these buffers.
    if (!probing && !recording_) flush(true);
    apply();
  } catch (const Failure&) {
    probing_ = false;
    apply();
    throw;
  }
}

void Tracer::keep_subscribed(bool keep) {
  const std::lock_guard lock(mutex_);
  keep_subscribed_ = keep && subscription_;
  apply();
}

void Tracer::stand_by() {
  const std::lock_guard lock(mutex_);
  stands_by_ = cuda_is_starting_ = true;
  try {
    apply();
  } catch (const Failure&) {
    stands_by_ = cuda_is_starting_ = false;
    throw;
  }
  cuda_is_starting_ = false;
}

void Tracer::leave_if_idle() {
  const std::lock_guard lock(mutex_);
  keep_subscribed_ = stands_by_ = false;
  const OwnCalls own_calls;
  if (!cupti_abandoned && !recording_ && !probing_) subscription_.reset();
}

void Tracer::on_driver_ready() {
  if (driver_ready_.exchange(true)) return;
  const std::lock_guard lock(mutex_);
  if (subscription_ && selection_.unified_memory) subscription_->trace_unified_memory();
}

void Tracer::expect_peer_copies() {
  const std::lock_guard lock(mutex_);
  selection_.peer_copies = true;
  const OwnCalls own_calls;
  if (subscription_ && !cupti_abandoned) subscription_->trace_peer_copies();
}

void Tracer::detach_recording(Deadline deadline) {
  periodic_ = false;
  {
    const std::lock_guard lock(mutex_);
    callbacks.recording_active = active_ = traces_throughout_ = false;
    ticks_since_pause_ = -1;
    apply();
  }
  // Other threads may have launched more since the drain. Their records are not wanted, but forcing
  // out a buffer that the GPU has yet to write to is best kept for when there is no other way.
  drain(std::min(deadline, after(50ms)));
  force_out();
  buffers.set_budget(nullptr);

  std::unique_lock lock(mutex_);
  const std::shared_ptr<Worker> flusher = std::move(flusher_);
  recording_ = false;
  stop_putting_off();
  callbacks.level = ApiLevel::kNone;
  callbacks.whole_graphs = callbacks.announces = false;
  selection_ = {};
  apply();
  lock.unlock();
  flusher->stop(after(kForcedFlushPatience));
}

void Tracer::stop_periodic_flushes() {
  periodic_ = false;
  const std::lock_guard lock(mutex_);
  const OwnCalls own_calls;
  if (subscription_) choose_delivery();
}

void Tracer::flush(bool forced) {
  if (cupti_abandoned || buffers.lent_bytes() == 0) return;
  const FlushLock alone(cuda_, kFlushLockPatience);
  if (!alone.is_held() || cupti_abandoned) return;
  const OwnCalls own_calls;
  buffers.forcing = forced;
  const CUptiResult result =
      cuda_.cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  buffers.forcing = false;
  try {
    cuda_.cupti.check(result, "collect CUPTI's records");
  } catch (const CuptiError& error) {
    cuda_.diagnostics.note({"flush-failed", error.what()});
  }
}

/// CUPTI leaves a choice between the time of a long kernel and the records that its thread made
/// later: they wait in memory, where a crash loses them, unless that kernel's is forced out
/// untimed.
void Tracer::release_held_buffers() {
  const std::chrono::nanoseconds hold_limit(hold_limit_ns_);
  if (buffers.lent_bytes() <= lent_limit_bytes_ &&
      buffers.submissions_held_back(std::max<std::chrono::nanoseconds>(hold_limit, 1s)) <=
          kMostHeldBack) {
    return;
  }
  flush(true);
  cuda_.diagnostics.note(
      {"untraced-long-kernel",
       "a long kernel was holding back the records of later work, so they were taken from CUPTI "
       "early, and what had not ended then has no time. A larger --drain-timeout and "
       "--buffer-limit wait longer"});
}

void Tracer::subscribe_late() {
  const std::lock_guard lock(mutex_);
  if (!put_off_since_ns_ || callbacks.exiting) return;
  try {
    apply();
  } catch (const Failure& failure) {
    stop_putting_off();
    cuda_.diagnostics.note(
        {"no-gpu-tracing", std::string("GPU work is not recorded: ") + failure.what()});
  }
}

void Tracer::tick() {
  if (!periodic_) return;
  flush(false);
  release_held_buffers();

  const std::lock_guard lock(mutex_);
  if (ticks_since_pause_ < 0) return;
  // By the second tick, calls that were under way at the pause have taken their buffers.
  if (ticks_since_pause_ < 2 && ++ticks_since_pause_ == 2) pause_mark_ = buffers.mark();
  if (ticks_since_pause_ < 2 || !buffers.returned_up_to(pause_mark_)) return;
  ticks_since_pause_ = -1;
  apply();
}

bool Tracer::call(std::function<void()> task, Deadline deadline) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Worker> flusher = flusher_;
  lock.unlock();
  return flusher && flusher->call(std::move(task), deadline);
}

bool Tracer::drain(Deadline deadline) {
  const std::uint64_t mark = buffers.mark();
  // At least one flush, however short the timeout.
  for (auto pause = 50us; !cupti_abandoned && !buffers.returned_up_to(mark);
       pause = std::min(pause * 2, 5000us)) {
    if (!call([this] { flush(false); }, std::max(deadline, after(20ms)))) return false;
    if (buffers.returned_up_to(mark)) break;
    if (passed(deadline)) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

bool Tracer::catch_up(std::chrono::nanoseconds patience, bool by_force) {
  const std::uint64_t mark = buffers.mark();
  const auto flushed = [this](bool forced) {
    // Once the periodic flushes have stopped, CUPTI may be torn down at any moment.
    const auto task = [this, forced] { periodic_ ? flush(forced) : void(); };
    return call(task, after(kSnapshotFlushPatience)) && periodic_ && !cupti_abandoned;
  };
  // A forced flush is never queued behind one that is blocked. It would run much later, and cost
  // other work its times.
  while (flushed(false) && !buffers.returned_up_to(mark)) {
    if (buffers.longest_loan() >= patience) {
      if (by_force && flushed(true)) buffers.stop_waiting_up_to(mark);
      break;
    }
    std::this_thread::sleep_for(kSnapshotFlushPeriod);
  }
  return buffers.returned_up_to(mark);
}

void Tracer::force_out() {
  const std::uint64_t mark = buffers.mark();
  if (buffers.lent_bytes() != 0 && call([this] { flush(true); }, after(kForcedFlushPatience))) {
    buffers.stop_waiting_up_to(mark);
  }
}

}  // namespace warpscope::cupti
