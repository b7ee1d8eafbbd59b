// Puts the tracer, the counters and the samplers behind the Source interface.
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <set>

#include "base/host.hpp"
#include "cupti_backend/backend/cupti_interpreter.hpp"
#include "cupti_backend/backend/gpu_describer.hpp"
#include "cupti_backend/backend/tracer.hpp"
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/region_probe.hpp"
#include "cupti_backend/sampling/samplers.hpp"
#include "guest/fork_guard.hpp"
#include "guest/mutex.hpp"
#include "sources/gpu_source.hpp"

namespace warpscope::cupti {
namespace {

using namespace std::chrono_literals;

/// Finishing counters or samples waits for the GPU, so it gets little time if the GPU is stuck.
constexpr auto kFinishPatience = 120s;
constexpr auto kFinishPatienceIfBusy = 2s;
constexpr auto kDescriberPatience = 2s;
constexpr auto kSettlingTime = 10ms;
/// The sampled GPU is idle then, but another may not be.
constexpr auto kSavePatience = 200ms;
/// A release of the primary context is seldom the last, and must not become a synchronisation.
constexpr auto kReleasePatience = 20ms;

class CuptiSource final : public GpuSource, private Lifecycle {
 public:
  explicit CuptiSource(const Sinks& sinks) : cuda_(sinks) {}

  unsigned claims(const RecordingOptions& options) const override {
    const bool counts =
        options.wants_counters() || options.gpu_metrics || options.source || options.instructions;
    return kCuptiSubscription | (counts ? kGpuCounters : kNoHardware);
  }

  void check(const RecordingOptions& options) override {
    if (!options.wants_counters()) return;
    initialize_cuda();
    try {
      cuda_.chip(0);
    } catch (const CuptiError&) {
      return;  // denied counters are no mistake of the caller's, and are noted at the first launch
    }
    counters_.setup(0, metric_request(options));
  }

  void stand_by(const RecordingOptions&) override { tracer_.stand_by(); }

  void start(const SourceContext& context) override {
    const RecordingOptions& options = context.options;
    // Now too, since the driver may not answer while CUPTI waits to start.
    std::set<std::uint32_t> devices = devices_in_use(context);
    tracer_.attach_recording(context);
    drain_timeout_ns_ = options.drain_timeout_ns;
    clock_ = find_clock();
    const auto describer = std::make_shared<GpuDescriber>(cuda_, context.gpus);
    {
      // First, so that a context that another thread creates now is seen one way or the other.
      const std::lock_guard lock(mutex_);
      describer_ = describer;
    }
    if (cuda_.has_subscribed) devices.merge(devices_in_use(context));
    for (const std::uint32_t device : devices) describer->on_device_used(device);
    try {
      std::shared_ptr<LaunchObserver> observer = make_observer(options);
      if (observer) counters_.release(nullptr);
      callbacks().recording_observer.exchange(std::move(observer));
      if (options.wants_counters() || options.instructions) callbacks().graphs.follow(true);
    } catch (const Failure& failure) {
      cuda_.diagnostics.note(
          {"counters-unavailable", std::string(failure.what()) + ". Tracing goes on"});
    }
    // Time for calls that are under way to end, and for a stream capture to show itself.
    if (callbacks().recording_observer.occupied() && !context.cuda_is_starting) {
      std::this_thread::sleep_for(kSettlingTime);
    }
  }

  void set_active(bool active) override {
    tracer_.set_recording_active(active);
    if (!active) callbacks().recording_observer.tell(&LaunchObserver::pause);
  }

  void step(bool begins) override {
    if (begins && !callbacks().recording_active) return;
    callbacks().recording_observer.tell(&LaunchObserver::step, begins);
  }

  void flush(Deadline deadline) override {
    tracer_.drain(deadline);
    if (const auto current = describer()) current->flush(after(kDescriberPatience));
  }

  bool catch_up(std::chrono::nanoseconds patience, bool by_force) override {
    return tracer_.catch_up(patience, by_force);
  }

  std::chrono::nanoseconds longest_wait() const override { return tracer_.buffers.longest_loan(); }

  void stop(Deadline deadline, bool process_exits) override {
    if (process_exits) {
      thread_calls.runs_exit_handlers = true;
      callbacks().exiting = true;
    }
    const bool idle = tracer_.drain(deadline);
    finish_observer(idle);
    stop_describer();
    if (!process_exits) return tracer_.detach_recording(deadline);
    tracer_.stop_periodic_flushes();
    tracer_.drain(std::min(deadline, after(50ms)));
    tracer_.force_out();
    // Also a barrier: no flush may be under way while CUPTI is torn down.
    tracer_.call([] {}, after(1s));
    late_deadline_ = idle ? std::nullopt : std::optional(deadline);
  }

  void abandon() override { callbacks().exiting = cupti_abandoned = true; }

  Collected collect() override { return tracer_.buffers.collect(); }

  std::unique_ptr<Interpreter> make_interpreter() override {
    return std::make_unique<CuptiInterpreter>(clock_);
  }

  std::optional<std::uint32_t> object_id(LabelKind kind, void* handle) override {
    if (!describer() || !cuda_.has_subscribed || cupti_abandoned) return std::nullopt;
    const OwnCalls own_calls;
    std::uint32_t id = 0;
    const CUptiResult result =
        kind == LabelKind::kContext
            ? cuda_.cupti.GetContextId(static_cast<CUcontext>(handle), &id)
            : cuda_.cupti.GetStreamIdEx(stream_context(handle), static_cast<CUstream>(handle), 0,
                                        &id);
    return result == CUPTI_SUCCESS ? std::optional(id) : std::nullopt;
  }

  std::unique_ptr<Probe> probe(const ProbeRequest& request) override {
    initialize_cuda();
    if (probing_.exchange(true)) throw Misuse("another measurement is under way");
    auto handle = std::make_unique<ProbeHandle>(*this);
    if (callbacks().recording_observer.occupied()) {
      throw Misuse(
          "the recording already uses the GPU's counters, so measure cannot. Record "
          "without --metrics, --set, --gpu-metrics, --source and --instructions");
    }
    try {
      tracer_.set_probing(true);
    } catch (const Failure& failure) {
      throw NoGpu(failure.what());
    }
    try {
      handle->probe = std::make_shared<RegionProbe>(counters_, request);
    } catch (const CuptiError& error) {
      // A Failure would blame the caller's arguments for counters that are denied.
      throw std::runtime_error(error.what());
    }
    callbacks().probe_observer.exchange(handle->probe);
    if (!request.metrics.empty() || !request.set.empty()) callbacks().graphs.follow(true);
    return handle;
  }

  void watch_graphs() override {
    initialize_cuda();
    if (probing_.exchange(true)) throw Misuse("a measurement is under way");
    const ProbeHandle subscribed(*this);
    try {
      tracer_.set_probing(true);
    } catch (const Failure& failure) {
      throw NoGpu(failure.what());
    }
    watches_graphs_ = true;
    callbacks().graphs.follow(true);
  }

  void release_probe_setup() override {
    if (probing_) throw Misuse("a measurement is under way");
    counters_.release(nullptr);
    watches_graphs_ = false;
    if (!callbacks().recording_observer.occupied()) callbacks().graphs.follow(false);
    tracer_.leave_if_idle();
  }

 private:
  /// The caller's end of a probe, which callbacks on other threads may still hold.
  struct ProbeHandle final : Probe {
    CuptiSource& source;
    std::shared_ptr<RegionProbe> probe;

    explicit ProbeHandle(CuptiSource& owner) : source(owner) {}
    ~ProbeHandle() override { source.end_probe(probe.get()); }
    bool wants_run() const override { return probe->wants_run(); }
    void begin_run() override { probe->begin_run(); }
    void end_run() override { probe->end_run(); }
    ProbeResult result() override { return probe->result(); }
  };

  Callbacks& callbacks() { return tracer_.callbacks; }

  std::shared_ptr<GpuDescriber> describer() {
    const std::lock_guard lock(mutex_);
    return describer_;
  }

  void initialize_cuda() {
    try {
      const OwnCalls own_calls;
      cuda_.driver.initialize();
    } catch (const Failure& failure) {
      throw NoGpu(failure.what());
    }
  }

  /// On WSL2 it is not the wall clock. A timestamp callback could choose the clock instead, but
  /// before CUDA 13.1 that can leave kernels with no times.
  GpuClock find_clock() const {
    const OwnCalls own_calls;
    std::uint64_t stamp = 0;
    timespec raw{};
    if (cuda_.cupti.GetTimestamp(&stamp) != CUPTI_SUCCESS) return GpuClock::kWall;
    clock_gettime(CLOCK_MONOTONIC_RAW, &raw);
    const auto distance = [&](std::int64_t ns) {
      return std::abs(ns - static_cast<std::int64_t>(stamp));
    };
    return distance(raw.tv_sec * 1'000'000'000 + raw.tv_nsec) < distance(realtime_ns())
               ? GpuClock::kMonotonicRaw
               : GpuClock::kWall;
  }

  /// Only the default streams need one.
  CUcontext stream_context(void* stream) const {
    CUcontext context = nullptr;
    if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
      cuda_.driver.current_context(&context);
    }
    return context;
  }

  std::set<std::uint32_t> devices_in_use(const SourceContext& context) {
    const OwnCalls own_calls;
    int count = 0;
    if (context.cuda_is_starting || cuda_.driver.device_count(&count) != CUDA_SUCCESS) return {};
    tracer_.on_driver_ready();
    std::set<std::uint32_t> devices;
    if (CUdevice current = 0; cuda_.driver.context_device(&current) == CUDA_SUCCESS) {
      devices.insert(static_cast<std::uint32_t>(current));
    }
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      unsigned flags = 0;
      int active = 0;
      cuda_.driver.primary_state(ordinal, &flags, &active);
      if (active != 0) devices.insert(static_cast<std::uint32_t>(ordinal));
    }
    return devices;
  }

  std::shared_ptr<LaunchObserver> make_observer(const RecordingOptions& options) {
    if (options.gpu_metrics) return sample_gpu_metrics(cuda_, options);
    if (options.source) {
      return sample_source_lines(cuda_, options, [this] {
        tracer_.drain(after(kSavePatience));
        cuda_.control.write_through();
      });
    }
    if (options.instructions) return observe_instructions(counters_, options);
    if (!options.wants_counters()) return nullptr;
    if (options.replay == ReplayMode::kStep) return observe_steps(counters_, options);
    if (options.replay == ReplayMode::kLoop) return observe_loops(counters_, options);
    if (options.replay == ReplayMode::kApplication) return observe_application(counters_, options);
    return observe_kernels(counters_, options);
  }

  void finish_observer(bool gpu_is_idle) {
    if (!callbacks().recording_observer.occupied()) return;
    const auto finish = [this] {
      callbacks().recording_observer.tell(&LaunchObserver::finish);
      counters_.release(nullptr);
    };
    if (!cupti_abandoned &&
        !tracer_.call(finish, after(gpu_is_idle ? kFinishPatience : kFinishPatienceIfBusy))) {
      cuda_.diagnostics.note(
          {"counters-unfinished",
           "the GPU was still busy at the end, so the last counters or samples are lost"});
    }
    callbacks().recording_observer.exchange(nullptr);
    callbacks().graphs.follow(watches_graphs_);
    tracer_.buffers.awaited.clear();
  }

  void stop_describer() {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<GpuDescriber> stopping = std::move(describer_);
    lock.unlock();
    stopping->stop(after(kDescriberPatience));
  }

  void end_probe(RegionProbe* ended) noexcept {
    try {
      callbacks().probe_observer.exchange(nullptr);
      if (ended != nullptr) ended->finish();
      if (ended != nullptr) tracer_.buffers.awaited.clear();
      const bool keeps_profiler = counters_.holds_profiler();
      tracer_.keep_subscribed(keeps_profiler || watches_graphs_);
      tracer_.set_probing(false);
      // Later, in the runtime's own teardown, the libraries behind the profiler are already gone.
      static CuptiSource* const self = this;
      static std::atomic<bool> registered{false};
      if (keeps_profiler && !registered.exchange(true)) {
        run_at_exit([] {
          if (getpid() == self->owner_) self->counters_.release(nullptr);
        });
      }
    } catch (const std::exception& error) {
      cuda_.diagnostics.note({"probe-failed", error.what()});
    }
    probing_ = false;
  }

  void on_driver_ready() override {
    tracer_.on_driver_ready();
    cuda_.control.renew_exit_handler();
  }

  void on_context_created(std::uint32_t device) override {
    if (const auto current = describer()) current->on_device_used(device);
    cuda_.control.renew_exit_handler();
  }

  void before_context_ends(CUcontext context, bool certain) override {
    // CUPTI frees a context's records along with it.
    const auto patience = certain ? std::chrono::nanoseconds(drain_timeout_ns_) : kReleasePatience;
    if (!tracer_.drain(after(patience)) && certain) tracer_.force_out();
    callbacks().recording_observer.tell(&LaunchObserver::before_context_ends, context);
    if (certain) callbacks().probe_observer.tell(&LaunchObserver::before_context_ends, context);
    counters_.release(context);
  }

  void before_peer_is_added() override { tracer_.expect_peer_copies(); }

  void after_late_call() override {
    if (tracer_.buffers.lent_bytes() == 0) return;
    // Once the GPU has failed to finish in time, exit does not wait for it again.
    const Deadline deadline =
        late_deadline_.value_or(after(std::chrono::nanoseconds(drain_timeout_ns_)));
    if (!tracer_.drain(deadline)) late_deadline_ = deadline;
    tracer_.force_out();
    cuda_.control.write_through();
  }

  Cuda cuda_;
  Tracer tracer_{cuda_, *this};
  CounterHardware counters_{cuda_, tracer_.buffers};
  GpuClock clock_ = GpuClock::kWall;
  const pid_t owner_ = getpid();
  std::atomic<std::int64_t> drain_timeout_ns_{0};
  std::atomic<bool> probing_{false};
  std::atomic<bool> watches_graphs_{false};
  std::optional<Deadline> late_deadline_;

  Mutex mutex_;
  std::shared_ptr<GpuDescriber> describer_;
};

}  // namespace
}  // namespace warpscope::cupti

std::unique_ptr<warpscope::GpuSource> warpscope::make_gpu_source(const Sinks& sinks) {
  return std::make_unique<cupti::CuptiSource>(sinks);
}
