#pragma once

#include <mutex>
#include <set>

#include "cupti_backend/counters/counter_setup.hpp"
#include "cupti_backend/counters/progress.hpp"
#include "guest/mutex.hpp"
#include "sources/source.hpp"

namespace warpscope::cupti {

/// Where a way of collecting puts its results. Safe on any thread.
class CounterOutput {
 public:
  CounterOutput(Diagnostics& diagnostics, bool quiet) : progress(diagnostics, quiet) {}
  virtual ~CounterOutput() = default;

  Progress progress;

  virtual void measured(MeasuredLaunch launch) = 0;
  virtual void note(Note note) = 0;
};

inline Note unmatched_ranges_note(std::size_t ranges, std::size_t launches) {
  if (ranges == 0) {
    return {
        "counters-unmatched",
        "CUPTI measured no kernel, as can happen when it is of another CUDA than the driver. Name "
        "a libcupti.so of the driver's CUDA version in WARPSCOPE_CUPTI"};
  }
  return {"counters-unmatched",
          "CUPTI measured " + std::to_string(ranges) + " kernels for " + std::to_string(launches) +
              " launches, so their counters were discarded rather than tied to the wrong launch"};
}

/// `cause` says why automatic ranges are not used.
inline Note padded_note(std::string_view cause) {
  return {"padded-durations",
          "each kernel is measured in a range of its own, which adds from 7 to over 100 us to "
          "durations and so lowers rates; counts are exact. That is because " +
              std::string(cause)};
}

inline Note no_automatic_ranges_note() {
  return padded_note(
      "this CUPTI cannot see kernels through this driver. A libcupti.so of the driver's CUDA "
      "version, named in WARPSCOPE_CUPTI, can");
}

/// Into the trace.
class TraceCounterOutput final : public CounterOutput {
 public:
  TraceCounterOutput(const Sinks& sinks, bool quiet);

  void measured(MeasuredLaunch launch) override;
  void note(Note note) override { sinks_.diagnostics.note(std::move(note)); }

  /// Notes the failure, and that tracing goes on.
  void unavailable(const char* reason);

 private:
  const Sinks sinks_;
  Mutex mutex_;
  std::set<std::string> described_;
  std::shared_ptr<const CounterSetup> last_setup_;
};

}  // namespace warpscope::cupti
