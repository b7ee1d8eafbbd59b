// --replay kernel
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/kernel_replay.hpp"

namespace warpscope::cupti {
namespace {

class KernelObserver final : public CounterObserver {
 public:
  KernelObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options), replay_(hardware, request_, selector_, output_) {}

  void before(const Launch& launch, HeldCall& held) override {
    if (!launch.began_in_pause) launched_ = true;
    replay_.before(launch, held);
  }
  void before_memory_call(std::string_view name, const void* parameters, HeldCall& held) override {
    replay_.before_memory_call(name, parameters, held);
  }
  void before_stream_blocks(HeldCall& held) override { replay_.before_stream_blocks(held); }
  void context_created(CUcontext context) override { replay_.memory.context_created(context); }
  void code_loaded(std::string_view cubin) override { replay_.memory.code_loaded(cubin); }
  void before_unloading_code() override { replay_.memory.code_unloaded(); }
  void before_capture() override { replay_.end_batches(); }
  void pause() override { replay_.end_batches(); }
  void before_context_ends(CUcontext context) override { replay_.let_go(context); }

  void finish() override {
    replay_.finish();
    replay_.abandon();
    output_.progress.end();
    if (launched_ && selector_.selected() == 0) note_nothing_measured(selector_.explain_none());
  }

  void give_up(const char* reason) override {
    replay_.abandon();
    output_.unavailable(reason);
  }

 private:
  KernelReplay replay_;
  std::atomic<bool> launched_{false};
};

}  // namespace

std::shared_ptr<LaunchObserver> observe_kernels(CounterHardware& hardware,
                                                const RecordingOptions& options) {
  return std::make_shared<KernelObserver>(hardware, options);
}

}  // namespace warpscope::cupti
