#include <algorithm>
#include <atomic>
#include <optional>

#include "base/host.hpp"
#include "cupti_backend/sampling/kept_code.hpp"
#include "cupti_backend/sampling/pc_session.hpp"
#include "cupti_backend/sampling/samplers.hpp"
#include "cupti_backend/sampling/sampling_pace.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {
namespace {

using namespace std::chrono_literals;

/// Starting and collecting wait for the GPU, whose work may in turn be waiting for this thread. So
/// they are put off if it is not idle in time, and given twice as long at the next try.
constexpr std::chrono::nanoseconds kFirstPatience = 300ms, kMostPatience = 30s;

constexpr const char* kLostToOverflow =
    "the GPU's buffer of source samples overflowed, so the later kernels of a stretch are missing "
    "(each stretch counts as one record). A larger --source-period avoids that";
constexpr const char* kLostInstructions =
    "CUPTI kept the source samples of only some instructions when the GPU's buffer overflowed, so "
    "the shares of lines are skewed. A larger --source-period avoids that";
constexpr const char* kLostOnGpu =
    "the GPU dropped source samples. A larger --source-period avoids that";
constexpr const char* kHiddenKernels =
    "CUPTI may give no samples of a kernel that ran before sampling began, if it did so in a "
    "graph, "
    "under counters or after another recording. `warpscope run --source` samples from the start";

/// The sampling of one device.
struct Sampled {
  Sampled(CUcontext first_context, SamplingPace first_pace)
      : context(first_context), pace(first_pace) {}

  CUcontext context;
  SamplingPace pace;
  std::optional<PcSession> session;
  std::uint64_t launches = 0;  ///< since the last start
  Deadline stretch_end;
  std::chrono::nanoseconds patience = kFirstPatience;

  bool running() const { return session && session->running(); }
};

class SourceSampler final : public LaunchObserver {
 public:
  SourceSampler(Cuda& cuda, const RecordingOptions& options, std::function<void()> save_records)
      : cuda_(cuda),
        save_records_(std::move(save_records)),
        period_log2_(options.source_period_log2),
        fixed_period_(options.settings.contains("source-period")) {
    // Before that, PC sampling cannot run beside concurrent kernel tracing.
    if (cuda.cupti.version < kCupti12_8) {
      throw Failure("--source needs the CUPTI of CUDA 12.8 Update 1 or later");
    }
  }

  void before(const Launch& launch, HeldCall&) override {
    if (launch.kind == Launch::Kind::kCopy || launch.during_capture || launch.in_pause()) return;
    const std::lock_guard lock(mutex_);
    if (finished_ || cuda_.captures > 0 || launch.in_pause()) return;
    Sampled& sampled = find_or_add(launch.context, launch.device);
    if (sampled.context != launch.context) {
      return cuda_.diagnostics.note(
          {"source-one-context", "only the first context of each GPU was sampled"});
    }
    if (!sampled.running() || sampled.launches >= sampled.pace.launch_limit() ||
        passed(sampled.stretch_end)) {
      begin_stretch(launch.device, sampled);
    }
    ++sampled.launches;
    launched_ = true;
    launched_earlier_graph_ |= launch.kind == Launch::Kind::kGraph && !saw_graph_built_;
  }

  /// CUPTI learns where a graph's kernels lie at its first launch, and only if it is set up by
  /// then.
  void before_graph_is_built(CUcontext context) override {
    const std::lock_guard lock(mutex_);
    std::uint32_t device = 0;
    if (finished_ || cuda_.cupti.GetDeviceId(context, &device) != CUPTI_SUCCESS) return;
    Sampled& sampled = find_or_add(context, device);
    if (!sampled.session && sampled.context == context && cuda_.captures == 0) {
      const Disturbance setting_up(cuda_.events);
      if (becomes_idle(sampled)) {
        // Or the next launch would take the counters, and end CUPTI unseen if they are not free.
        start(device, sampled);
        sampled.session->stop();
      }
    }
    saw_graph_built_ |= sampled.session.has_value();
  }

  /// Waits for a collection on another thread, which would break the capture.
  void before_capture() override { const std::lock_guard lock(mutex_); }

  void code_loaded(std::string_view cubin) override { code_.add(cubin); }

  void pause() override { collect_if_idle(); }
  /// Later code may be loaded at the same addresses.
  void before_unloading_code() override { collect_if_idle(); }

  void before_context_ends(CUcontext context) override {
    const std::lock_guard lock(mutex_);
    for (auto entry = devices_.begin(); entry != devices_.end();) {
      const bool meant = context == nullptr || entry->second.context == context;
      if (meant) collect(entry->first, entry->second);
      entry = meant ? devices_.erase(entry) : std::next(entry);
    }
  }

  void finish() override {
    before_context_ends(nullptr);
    close();
    if (!launched_) return;
    if (launched_earlier_graph_ || follows_tracing_) {
      return cuda_.diagnostics.note({"source-hidden", kHiddenKernels, !has_samples_});
    }
    if (has_samples_) return;
    cuda_.diagnostics.note({"source-empty",
                            "CUPTI gave no source samples. Kernels of a few "
                            "microseconds need a smaller --source-period"});
  }

  void give_up(const char* reason) override {
    close();
    if (cupti_abandoned) return;
    cuda_.diagnostics.note(
        {"source-unavailable", std::string(reason) + ". Tracing goes on; see `warpscope doctor`"});
  }

 private:
  void close() {
    const std::lock_guard lock(mutex_);
    finished_ = true;
    devices_.clear();
  }

  Sampled& find_or_add(CUcontext context, std::uint32_t device) {
    if (const auto found = devices_.find(device); found != devices_.end()) return found->second;
    const OwnCalls own_calls;
    const Device gpu = cuda_.driver.devices().at(device);
    const SamplingPace pace(period_log2_, fixed_period_, PcSession::kCapacity,
                            1e3 * gpu.sm_count * gpu.sm_clock_khz);
    return devices_.try_emplace(device, context, pace).first->second;
  }

  bool becomes_idle(Sampled& sampled) {
    const Deadline waited = after(sampled.patience);
    if (cuda_.queued_work.ends_within(sampled.context, sampled.patience)) return true;
    if (passed(waited)) sampled.patience = std::min(2 * sampled.patience, kMostPatience);
    return false;
  }

  void start(std::uint32_t device, Sampled& sampled) {
    const std::uint32_t period_log2 = sampled.pace.period_log2();
    // Should CUPTI end, its records go with it, and the writer must not be calling it meanwhile.
    if (!sampled.session || sampled.session->period_log2() != period_log2) save_records_();
    if (!sampled.session) {
      require_free_counters(cuda_, sampled.context, device);
      sampled.session.emplace(cuda_, sampled.context, period_log2);
    }
    sampled.session->start(period_log2);
  }

  void begin_stretch(std::uint32_t device, Sampled& sampled) {
    const Disturbance collecting(cuda_.events);
    if (!becomes_idle(sampled)) {
      if (sampled.running()) return;
      return cuda_.diagnostics.note(
          {"source-late",
           "some launches have no source samples: "
           "sampling can start only when the GPU is idle, and earlier work had not ended"});
    }
    collect(device, sampled);
    start(device, sampled);
    sampled.launches = 0;
    sampled.stretch_end = after(sampled.pace.time_limit());
    if (sampled.pace.weight() == 1) return;
    cuda_.diagnostics.note(
        {"source-period-raised",
         "source samples were taken less often as the run "
         "went on, to fit the GPU's buffer. Their counts are scaled to the first period",
         false});
  }

  void collect_if_idle() {
    const std::lock_guard lock(mutex_);
    for (auto& [device, sampled] : devices_) {
      if (!sampled.running() || cuda_.captures > 0) continue;
      const Disturbance collecting(cuda_.events);
      if (becomes_idle(sampled)) collect(device, sampled);
    }
  }

  void collect(std::uint32_t device, Sampled& sampled) {
    if (!sampled.running()) return;
    const Disturbance collecting(cuda_.events);
    PcStretch stretch = sampled.session->stop();
    const std::uint64_t weight = sampled.pace.weight();
    has_samples_ |= !stretch.instructions.empty() || stretch.overflowed;
    for (PcSamples& samples : stretch.instructions) deliver(device, std::move(samples), weight);
    cuda_.diagnostics.lose(kLostOnGpu, stretch.dropped * weight, 0);
    if (stretch.overflowed) {
      cuda_.diagnostics.lose(kLostToOverflow, 1, 0);
      cuda_.diagnostics.lose(kLostInstructions, stretch.lost_instructions, 0);
      cuda_.diagnostics.note(
          {"source-samples-dropped",
           "some kernels have too few source samples or none, since the GPU's buffer overflowed"});
      sampled.session.reset();
    }
    sampled.pace.collected(sampled.launches, stretch.samples, stretch.overflowed);
  }

  void deliver(std::uint32_t device, PcSamples samples, std::uint64_t weight) {
    const CodeAddress address{static_cast<std::uint32_t>(samples.cubin_crc), samples.function,
                              samples.offset};
    auto [instruction, is_new] = code_.find(address);
    if (is_new && instruction.record.has_code()) code_.deliver(device, address, instruction);
    SourceSampleRecord record;
    record.start_ns = realtime_ns();
    record.device = device;
    record.offset = samples.offset;
    record.line = instruction.record.line;
    record.module = address.module;
    const std::size_t rows = samples.stalls.size();
    const std::size_t bytes = samples.function.size() + instruction.file.size() + 64 * (rows + 4);
    cuda_.events.post(
        [record, weight, file = std::move(instruction.file),
         samples = std::move(samples)](RecordOutput& out) {
          for (const auto& [stall, count] : samples.stalls) {
            SourceSampleRecord row = record;
            row.samples = count * weight;
            out.source_sample(row, samples.function, file, stall);
          }
        },
        rows, bytes);
  }

  Cuda& cuda_;
  const std::function<void()> save_records_;
  LaunchGate::Widened every_call_{cuda_.launch_gate};
  const std::uint32_t period_log2_;
  const bool fixed_period_;
  const bool follows_tracing_ = cuda_.kinds.has_stopped_kernels();
  Mutex mutex_;
  std::map<std::uint32_t, Sampled> devices_;
  bool launched_ = false;
  bool saw_graph_built_ = false;
  bool launched_earlier_graph_ = false;
  bool has_samples_ = false;
  bool finished_ = false;
  KeptCode code_{cuda_};
};

}  // namespace

std::shared_ptr<LaunchObserver> sample_source_lines(Cuda& cuda, const RecordingOptions& options,
                                                    std::function<void()> save_records) {
  return std::make_shared<SourceSampler>(cuda, options, std::move(save_records));
}

}  // namespace warpscope::cupti
