// --instructions: exact counts for each instruction, from kernels that CUPTI patches.
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/instruction_session.hpp"
#include "cupti_backend/counters/per_device.hpp"
#include "cupti_backend/counters/wait_guard.hpp"
#include "cupti_backend/graphs/graph_launch.hpp"

namespace warpscope::cupti {
namespace {

/// A batch is what a crash can lose. Each one patches its kernels anew.
constexpr std::chrono::seconds kCountingTime{2};

/// Counting is on for a batch of chosen launches in a row, and off for all others.
class InstructionObserver final : public CounterObserver {
 public:
  InstructionObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options) {}

  void before(const Launch& launch, HeldCall& held) override {
    if (launch.kind == Launch::Kind::kCopy || phase_ == Phase::kDone) return;
    GpuState& gpu = gpus_.at(launch.device);
    const auto may_count = [&] {
      return phase_ == Phase::kCounting && hardware_.may_measure(launch);
    };
    if (may_count()) held.exclusive = std::unique_lock(gpu.mutex);
    if (!held.exclusive || !may_count()) {
      guard_.pass(launch);
      const auto is_counting = [&] { return gpu.session && phase_ != Phase::kDone; };
      return held.pass_unmeasured(gpu.mutex, is_counting, [&] { end_batch(gpu); });
    }
    launched_ = true;
    if (launch.kind == Launch::Kind::kGraph) {
      held.wants_nodes = !selector_.exhausted() && guard_.allows_nodes(launch) &&
                         selector_.selects_any(launch.graph->kernels());
      if (held.wants_nodes) return held.exclusive.unlock();
    } else if (const auto key = selector_.key_of(launch.name, launch.shape);
               selector_.select(key)) {
      if (guard_.allows(launch) && join_batch(gpu, launch)) return count(gpu, launch, held);
      selector_.put_back(key);
    }
    end_batch(gpu);
    guard_.let_through(launch);
  }

  void before_stream_blocks(HeldCall&) override {
    if (hardware_.cuda().captures > 0) return;
    end_batches();
    guard_.stream_blocks();
  }

  void code_loaded(std::string_view cubin) override { code_.add(cubin); }
  void before_capture() override { end_batches(); }
  void pause() override { end_batches(); }
  void before_unloading_code() override { end_batches(); }
  void before_context_ends(CUcontext) override { end_batches(); }

  void finish() override {
    if (phase_ == Phase::kCounting) phase_ = Phase::kEnding;
    end_batches();
    phase_ = Phase::kDone;
    output_.progress.end();
    if (!launched_ || has_counts_) return;
    output_.note({"instructions-empty", "no instructions were counted: " +
                                            (selector_.selected() == 0 ? selector_.explain_none()
                                                                       : "CUPTI gave no counts")});
  }

  void give_up(const char* reason) override {
    phase_ = Phase::kDone;
    gpus_.for_each([](GpuState& gpu) { gpu.close(); });
    output_.progress.end();
    output_.note({"instructions-unavailable",
                  std::string(reason) + ". Tracing goes on; see `warpscope doctor`"});
  }

 private:
  /// While it is ending, a launch must first end its GPU's batch, or it would be counted unasked.
  enum class Phase : std::uint8_t { kCounting, kEnding, kDone };

  struct GpuState {
    std::uint32_t device = 0;
    LaunchMutex mutex;
    CUcontext context = nullptr;
    std::optional<Disturbance> disturbance;
    std::optional<InstructionSession> session;
    Deadline end;
    /// By mangled name: the one function that has it in this batch, and its launches.
    std::map<std::string, std::pair<CUfunction, std::uint32_t>> launches;

    void close() {
      session.reset();
      disturbance.reset();
      launches.clear();
    }
  };

  bool join_batch(GpuState& gpu, const Launch& launch) {
    const auto named = gpu.launches.find(launch.name);
    const bool is_namesake =
        named != gpu.launches.end() && named->second.first != launch.call.function;
    if (gpu.context != launch.context || is_namesake || passed(gpu.end)) end_batch(gpu);
    if (gpu.session) return true;
    Cuda& cuda = hardware_.cuda();
    gpu.disturbance.emplace(cuda.events);
    if (!guard_.become_idle({launch.context})) {
      guard_.note_busy();
      gpu.close();
      return false;
    }
    gpu.context = launch.context;
    gpu.session.emplace(cuda, launch.context, launch.device);
    gpu.end = after(kCountingTime);
    return true;
  }

  void count(GpuState& gpu, const Launch& launch, HeldCall& held) {
    hardware_.cuda().events.disturb_work(launch.correlation);
    auto status = std::make_shared<Progress::Status>(output_.progress, launch.name);
    status->kernel_runs();
    held.after = [this, &gpu, launch, status,
                  no_flush = gpu.session->begin_launch()](bool launched) mutable {
      no_flush = nullptr;
      // Here, so that a kernel that waits for the host is named as the one that blocks.
      hardware_.cuda().synchronize(gpu.context);
      if (launched) {
        ++gpu.launches.try_emplace(launch.name, launch.call.function, 0).first->second.second;
        output_.progress.count_measured(1);
      }
      if (selector_.exhausted()) end_batch(gpu);
    };
  }

  void end_batch(GpuState& gpu) {
    if (!gpu.session) return;
    auto uncounted = gpu.launches;
    for (const auto& [address, counts] : gpu.session->collect()) {
      uncounted.erase(address.function);
      KeptCode::Instruction instruction = code_.find(address).first;
      for (const auto& [count, value] : counts) instruction.record.*count += value;
      instruction.record.launches = gpu.launches[address.function].second;
      code_.deliver(gpu.device, address, std::move(instruction));
      has_counts_ = true;
    }
    if (!uncounted.empty()) {
      output_.note({"instructions-missing",
                    "CUPTI gave no counts of instructions for some launches, such as one of " +
                        bare_kernel_name(uncounted.begin()->first)});
    }
    gpu.close();
  }

  void end_batches() {
    gpus_.for_each([&](GpuState& gpu) { end_batch(gpu); });
  }

  LaunchGate::Widened every_call_{hardware_.cuda().launch_gate};
  KeptCode code_{hardware_.cuda()};
  WaitGuard guard_{hardware_.cuda(), selector_, output_};
  PerDevice<GpuState> gpus_;
  std::atomic<bool> launched_{false};
  std::atomic<bool> has_counts_{false};
  std::atomic<Phase> phase_{Phase::kCounting};
};

}  // namespace

std::shared_ptr<LaunchObserver> observe_instructions(CounterHardware& hardware,
                                                     const RecordingOptions& options) {
  return std::make_shared<InstructionObserver>(hardware, options);
}

}  // namespace warpscope::cupti
