// --replay step
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/repeat_passes.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {
namespace {

/// The first few steps of a program often differ, as it tunes and initialises.
constexpr unsigned kMaxDepartures = 5;

class StepObserver final : public CounterObserver {
 public:
  StepObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options),
        step_("'" + options.step + "'"),
        passes_(hardware, request_, selector_, output_, RepeatPasses::Shapes::kMayDrift) {}

  void before(const Launch& launch, HeldCall& held) override {
    if (!launch.began_in_pause) launched_ = true;
    if (!done_) passes_.before(launch, held);
  }
  void before_stream_blocks(HeldCall&) override { passes_.before_stream_blocks(); }

  void step(bool begins) override {
    const std::lock_guard lock(mutex_);
    // A range that is open several times over, nested or on several threads, is one repeat.
    if (done_ || (begins ? depth_++ != 0 : depth_ == 0 || --depth_ != 0)) return;
    if (begins) return passes_.begin_repeat();
    ++repeats_;
    last_ = passes_.end_repeat();
    done_ = last_.complete;
    if (last_.departure.empty()) return;
    departure_ = "repeat " + std::to_string(repeats_) + " of " + step_ +
                 " differed from the one before: " + last_.departure;
    if (++departures_ < kMaxDepartures) return;
    done_ = true;
    passes_.start_over();
  }

  void before_capture() override {
    const std::lock_guard lock(mutex_);
    captures_in_steps_ += depth_ != 0 ? 1 : 0;
    passes_.start_over();
  }
  void before_context_ends(CUcontext) override { start_over(); }

  void finish() override {
    const std::lock_guard lock(mutex_);
    done_ = true;
    passes_.start_over();
    output_.progress.end();
    if (!last_.complete) {
      if (launched_) note_nothing_measured(explain());
    } else if (!departure_.empty()) {
      output_.note({"step-differed", departure_ + ". Later repeats were measured", false});
    }
  }

  void give_up(const char* reason) override {
    start_over();
    output_.unavailable(reason);
  }

 private:
  void start_over() {
    const std::lock_guard lock(mutex_);
    passes_.start_over();
  }

  std::string explain() const {
    if (repeats_ == 0) return "no range or scope named " + step_ + " ran (see --step)";
    if (departures_ >= kMaxDepartures) {
      return departure_ + ". Passes of unlike repeats are not mixed; use --replay kernel";
    }
    if (2 * captures_in_steps_ >= repeats_) {
      return "a stream capture within " + step_ + " ended its passes. Use --replay loop";
    }
    if (last_.passes == 0 && selector_.selected() == 0) {
      return "within " + step_ + ", " + selector_.explain_none();
    }
    return step_ + " ran " + std::to_string(repeats_) + " times, too few: these metrics need " +
           std::to_string(std::max(1U, last_.passes) + 1) + " like repeats in a row" +
           (departure_.empty() ? "" : ", and " + departure_);
  }

  const std::string step_;
  RepeatPasses passes_;
  std::atomic<bool> launched_{false};
  Mutex mutex_;
  unsigned depth_ = 0;
  unsigned repeats_ = 0;
  unsigned departures_ = 0;
  unsigned captures_in_steps_ = 0;
  std::string departure_;
  RepeatPasses::Outcome last_;
  std::atomic<bool> done_{false};
};

}  // namespace

std::shared_ptr<LaunchObserver> observe_steps(CounterHardware& hardware,
                                              const RecordingOptions& options) {
  return std::make_shared<StepObserver>(hardware, options);
}

}  // namespace warpscope::cupti
