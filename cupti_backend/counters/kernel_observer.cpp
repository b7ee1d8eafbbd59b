// --replay kernel
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/kernel_replay.hpp"

namespace warpscope::cupti {
namespace {

class KernelObserver final : public CounterObserver {
 public:
  KernelObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options), replay_(hardware, request_, selector_, output_) {}

  void before(const Launch& launch, Turn& turn) override {
    launched_ = true;
    replay_.before(launch, turn);
  }
  void before_capture() override { replay_.end_batches(); }
  void pause() override { replay_.end_batches(); }
  void before_context_ends(CUcontext context) override { replay_.let_go(context); }

  void finish() override {
    replay_.let_go(nullptr);
    replay_.abandon();
    output_.end_progress();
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
