#include <atomic>
#include <map>

#include "cupti_backend/sampling/pm_session.hpp"
#include "cupti_backend/sampling/samplers.hpp"

namespace warpscope::cupti {
namespace {

constexpr std::chrono::milliseconds kDecodePeriod{20};
constexpr std::uint32_t kMaxDevices = 64;

/// Everything but before()'s quick check happens on one thread of its own.
class MetricSampler final : public LaunchObserver {
 public:
  MetricSampler(Cuda& cuda, std::int64_t interval_ns) : cuda_(cuda), interval_ns_(interval_ns) {}

  void before(const Launch& launch, HeldCall&) override {
    const std::uint64_t bit = std::uint64_t{1} << launch.device % kMaxDevices;
    if ((started_.load(std::memory_order_acquire) & bit) != 0 || launch.during_capture ||
        launch.in_pause())
      return;
    const Disturbance setting_up(cuda_.events);
    run([&] {
      PmSession& session =
          sessions_.try_emplace(launch.device, cuda_, launch.device, interval_ns_).first->second;
      if (!session.running()) session.start();
    });
    started_ |= bit;
  }

  // Work that is still running would go unsampled if it stopped at a pause, so it runs on.
  void before_context_ends(CUcontext) override {
    run([&] { close(); });
    started_ = 0;
  }
  void finish() override {
    run([&] {
      close();
      finished_ = true;
    });
    thread_.stop(kNoDeadline);
  }
  void give_up(const char* reason) override {
    run([&] { throw Failure(reason); });
  }

 private:
  void close() {
    for (auto& [device, session] : sessions_) session.stop();
    sessions_.clear();
  }

  template <class Work>
  void guarded(Work work) {
    try {
      if (!finished_) work();
    } catch (const Failure& failure) {
      finished_ = true;
      sessions_.clear();
      cuda_.diagnostics.note(
          {"gpu-metrics-unavailable",
           std::string(failure.what()) + ". Tracing goes on; see `warpscope doctor`"});
    }
  }

  template <class Work>
  void run(Work work) {
    thread_.call([&] { guarded(work); });
  }

  void decode() {
    for (auto& [device, session] : sessions_) {
      if (session.running()) session.deliver();
    }
  }

  Cuda& cuda_;
  const std::int64_t interval_ns_;
  std::atomic<std::uint64_t> started_{0};
  std::map<std::uint32_t, PmSession> sessions_;
  bool finished_ = false;
  Worker thread_{"warpscope-pm", kDecodePeriod, [this] { guarded([this] { decode(); }); }};
};

}  // namespace

std::shared_ptr<LaunchObserver> sample_gpu_metrics(Cuda& cuda, const RecordingOptions& options) {
  // CUPTI 12.6 gives samples that fit no kernel's time, and may take them from the wrong GPU.
  if (cuda.cupti.version < kCupti12_8)
    throw Failure("--gpu-metrics needs the CUPTI of CUDA 12.8 or later");
  return std::make_shared<MetricSampler>(cuda, options.gpu_metrics_interval_ns);
}

}  // namespace warpscope::cupti
