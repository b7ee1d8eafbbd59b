#pragma once

#include <memory>

#include "cupti_backend/counters/counter_hardware.hpp"
#include "cupti_backend/counters/counter_output.hpp"
#include "cupti_backend/counters/launch_selector.hpp"

namespace warpscope::cupti {

/// As a cause in notes.
inline constexpr const char* kStreamCapture = "a stream capture";

inline metrics::Request metric_request(const RecordingOptions& options) {
  return {options.metrics, options.set, options.sections};
}

/// What the values of --replay, and --instructions, have in common.
class CounterObserver : public LaunchObserver {
 protected:
  CounterObserver(CounterHardware& hardware, const RecordingOptions& options)
      : hardware_(hardware),
        request_(metric_request(options)),
        selector_(options, hardware.cuda().diagnostics),
        output_(hardware.cuda(), options.quiet) {}

  void note_nothing_measured(const std::string& reason) {
    output_.note({"nothing-measured", "no counters were collected: " + reason});
  }

  CounterHardware& hardware_;
  const metrics::Request request_;
  LaunchSelector selector_;
  TraceCounterOutput output_;
};

std::shared_ptr<LaunchObserver> observe_kernels(CounterHardware&, const RecordingOptions&);
std::shared_ptr<LaunchObserver> observe_steps(CounterHardware&, const RecordingOptions&);
std::shared_ptr<LaunchObserver> observe_loops(CounterHardware&, const RecordingOptions&);
std::shared_ptr<LaunchObserver> observe_instructions(CounterHardware&, const RecordingOptions&);
/// Throws Failure outside `warpscope run`.
std::shared_ptr<LaunchObserver> observe_application(CounterHardware&, const RecordingOptions&);

}  // namespace warpscope::cupti
