// --replay application: this run of the program supplies one pass.
#include <algorithm>

#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/launch_sequence.hpp"
#include "cupti_backend/counters/pass_store.hpp"
#include "cupti_backend/counters/per_device.hpp"
#include "cupti_backend/counters/wait_guard.hpp"
#include "cupti_backend/graphs/graph_launch.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {
namespace {

constexpr std::uint64_t kDefaultLaunches = 1024;
constexpr std::uint64_t kMaxLaunches = 100'000;
constexpr const char* kFirstPause = "the first pause in recording";

/// A pass is one start and one stop, from the first selected launch on each device.
class ApplicationObserver final : public CounterObserver {
 public:
  ApplicationObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options),
        capacity_(std::clamp<std::uint64_t>(selector_.limit().value_or(kDefaultLaunches), 1,
                                            kMaxLaunches)),
        own_ranges_(selector_.filters_names() || options.count_per_kernel ||
                    !hardware.has_automatic_ranges()) {}

  void before(const Launch& launch, HeldCall& held) override {
    if (launch.kind == Launch::Kind::kCopy) return;
    GpuState& gpu = gpus_.at(launch.device);
    if (hardware_.may_measure(launch)) held.exclusive = std::unique_lock(gpu.mutex);
    if (!held.exclusive || !hardware_.may_measure(launch)) {
      guard_.pass(launch);
      return held.pass_unmeasured(
          gpu.mutex, [&] { return !own_ranges_ && !gpu.over && gpu.context != nullptr; },
          [&] { end_early(gpu, launch.in_pause() ? kFirstPause : kStreamCapture); });
    }
    launched_ = true;
    if (gpu.over) return held.exclusive.unlock();
    const bool is_graph = launch.kind == Launch::Kind::kGraph;
    if (gpu.context != nullptr && gpu.context != launch.context) {
      return output_.note({"one-context", "only the first context of each GPU was measured"});
    }
    if (is_graph && guard_.allows_nodes(launch) && selector_.selects_any(launch.graph->kernels())) {
      held.wants_nodes = true;
      return held.exclusive.unlock();
    }
    if (!is_graph && selector_.select(launch.name)) {
      const bool allowed = guard_.allows(launch);
      if (allowed && guard_.become_idle({launch.context})) return measure(gpu, launch, held);
      if (allowed) guard_.note_busy();
      selector_.put_back(launch.name);
    }
    guard_.let_through(launch);
    // Automatic ranges would take this launch in too.
    if (own_ranges_) return;
    end_early(
        gpu,
        "a graph that runs untouched, or a kernel that may wait. With --kernel it would go on");
  }

  void before_stream_blocks(HeldCall&) override {
    if (hardware_.cuda().captures > 0) return;
    guard_.stream_blocks();
    if (own_ranges_) return;
    gpus_.for_each([&](GpuState& gpu) {
      end_early(gpu, "a call that holds a stream up. With --kernel it would go on");
    });
  }

  void before_capture() override {
    gpus_.for_each([&](GpuState& gpu) { end_early(gpu, kStreamCapture); });
  }
  void pause() override {
    if (own_ranges_) return;
    gpus_.for_each([&](GpuState& gpu) { end_early(gpu, kFirstPause); });
  }
  void before_context_ends(CUcontext context) override {
    gpus_.for_each([&](GpuState& gpu) {
      if (context == nullptr || context == gpu.context) end_pass(gpu);
    });
  }

  void finish() override {
    before_context_ends(nullptr);
    output_.progress.end();
    if (launched_ && selector_.selected() == 0) note_nothing_measured(selector_.explain_none());
  }

  void give_up(const char* reason) override {
    gpus_.for_each([](GpuState& gpu) { gpu.close(); });
    output_.unavailable(reason);
  }

 private:
  struct GpuState {
    std::uint32_t device = 0;
    LaunchMutex mutex;
    CUcontext context = nullptr;
    std::shared_ptr<const CounterSetup> setup;
    std::unique_ptr<RangeProfiler> profiler;
    std::optional<Disturbance> disturbance;
    std::vector<std::string> expected;
    std::vector<std::string> signatures;
    std::vector<PendingLaunch> pending;
    bool over = false;

    void close() {
      over = true;
      profiler = nullptr;
      disturbance.reset();
    }
  };

  void save(const GpuState& gpu, const EarlierPasses& passes) {
    const std::lock_guard lock(store_mutex_);
    store_.save(gpu.device, passes);
  }

  /// Later runs, which other processes may still need, report the same.
  void fail(GpuState& gpu, const std::string& reason) {
    gpu.close();
    save(gpu, {{}, {}, reason});
    note_nothing_measured(reason);
  }

  bool departs(GpuState& gpu, std::size_t index, const std::string* signature) {
    if (store_.pass() == 0) return false;
    const auto departure = find_departure(gpu.expected, index, signature);
    if (departure) {
      fail(gpu, "run " + std::to_string(store_.pass() + 1) +
                    " of the program differed from the one before: " + *departure +
                    ". Passes of unlike runs are not mixed; use --replay kernel");
    }
    return departure.has_value();
  }

  void begin_pass(GpuState& gpu, CUcontext context) {
    std::unique_lock lock(store_mutex_);
    EarlierPasses earlier = store_.load(gpu.device);
    lock.unlock();
    if (!earlier.ended.empty()) return fail(gpu, earlier.ended);
    gpu.disturbance.emplace(hardware_.cuda().events);
    gpu.context = context;
    gpu.expected = std::move(earlier.signatures);
    gpu.setup = hardware_.setup(gpu.device, request_);
    if (gpu.setup->passes() == 0) return;
    gpu.profiler = hardware_.acquire(
        gpu.device, {context, gpu.setup, own_ranges_ ? CUPTI_UserRange : CUPTI_AutoRange,
                     CUPTI_ApplicationReplay, capacity_, store_.pass(), std::move(earlier.data)});
    gpu.profiler->start();
    if (!own_ranges_) return;
    output_.note(hardware_.has_automatic_ranges()
                     ? padded_note("application replay leaves some kernels out")
                     : no_automatic_ranges_note());
  }

  void measure(GpuState& gpu, const Launch& launch, HeldCall& held) {
    if (gpu.context == nullptr) begin_pass(gpu, launch.context);
    if (gpu.pending.size() == capacity_) {
      end_early(gpu, std::to_string(capacity_) + " launches. --launch-count asks for more");
    }
    std::string signature = signature_of(launch);
    if (gpu.over || departs(gpu, gpu.pending.size(), &signature)) return;
    if (gpu.profiler) hardware_.cuda().events.disturb_work(launch.correlation);
    hardware_.awaited().expect(launch.id());
    if (!hardware_.has_automatic_ranges()) held.alone.emplace(hardware_.cuda().launch_gate);
    if (gpu.profiler) gpu.profiler->before_kernel();
    gpu.signatures.push_back(std::move(signature));
    gpu.pending.emplace_back(launch);
    auto status = std::make_shared<Progress::Status>(output_.progress, launch.name);
    status->kernel_runs();
    held.after = [this, &gpu, status](bool) {
      if (gpu.profiler) gpu.profiler->after_kernel();
      if (selector_.exhausted()) end_pass(gpu);
    };
  }

  void end_early(GpuState& gpu, const std::string& cause) {
    if (gpu.over || gpu.context == nullptr) return;
    end_pass(gpu);
    if (selector_.exhausted()) return;
    output_.note({"replay-ended-early", "application replay stopped measuring at " + cause});
  }

  void end_pass(GpuState& gpu) {
    if (gpu.over || gpu.context == nullptr || departs(gpu, gpu.pending.size(), nullptr)) return;
    const bool last = !gpu.profiler || gpu.profiler->stop();
    if (!gpu.profiler) hardware_.cuda().synchronize(gpu.context);
    const std::size_t launches = gpu.pending.size();
    const std::size_t ranges = gpu.profiler ? gpu.profiler->decode() : launches;
    if (ranges != launches) return fail(gpu, unmatched_ranges_note(ranges, launches).text);
    if (last) {
      deliver(gpu);
      save(gpu, {{}, {}, "this GPU needed fewer passes than another; use --replay kernel"});
    } else {
      save(gpu, {gpu.signatures, gpu.profiler->data(), ""});
    }
    gpu.close();
  }

  void deliver(GpuState& gpu) {
    hardware_.fetch_records(gpu.pending, false);
    for (std::size_t i = 0; i < gpu.pending.size(); ++i) {
      output_.measured({hardware_.take_kernel(gpu.pending[i]), gpu.setup,
                        gpu.profiler ? gpu.profiler->values(i) : std::vector<double>()});
    }
  }

  const std::size_t capacity_;
  const bool own_ranges_;
  Mutex store_mutex_;
  PassStore store_;
  WaitGuard guard_{hardware_.cuda(), selector_, output_};
  PerDevice<GpuState> gpus_;
  std::atomic<bool> launched_{false};
};

}  // namespace

std::shared_ptr<LaunchObserver> observe_application(CounterHardware& hardware,
                                                    const RecordingOptions& options) {
  return std::make_shared<ApplicationObserver>(hardware, options);
}

}  // namespace warpscope::cupti
