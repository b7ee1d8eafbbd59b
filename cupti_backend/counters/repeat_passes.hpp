#pragma once

#include <atomic>
#include <optional>
#include <set>

#include "cupti_backend/counters/counter_hardware.hpp"
#include "cupti_backend/counters/counter_output.hpp"
#include "cupti_backend/counters/launch_selector.hpp"
#include "cupti_backend/counters/per_device.hpp"
#include "cupti_backend/counters/wait_guard.hpp"

namespace warpscope::cupti {

/// Collects one pass from each repeat of a stretch of the program, so nothing is replayed. The
/// first repeat only teaches it the sequence of launches. A repeat that departs from the sequence
/// discards the passes so far, and becomes the sequence to expect. Where shapes may drift, a launch
/// whose grid or block changes between passes only loses its own counters, unless most of them do.
/// So do a few launches of one block that are replaced by another kernel.
///
/// If a repeat has work that may wait for the host, the next one only watches which launches do,
/// by holding their thread for a moment. Those, and the launches behind them, are not measured.
class RepeatPasses {
 public:
  struct Outcome {
    /// All the counters have been delivered.
    bool complete = false;
    /// How this repeat differed from the ones before, or empty.
    std::string departure;
    /// The passes that are in hand, and that are needed.
    unsigned passes_done = 0;
    unsigned passes = 0;
    /// The next repeat will watch for launches that wait.
    bool learns_again = false;
    /// There is a use for the next repeat.
    bool goes_on = false;
  };
  enum class Shapes { kFixed, kMayDrift };

  /// If `top` is not 0, it measures only so many kernels: those that took longest in the repeat
  /// that it learnt from.
  RepeatPasses(CounterHardware& hardware, metrics::Request request, LaunchSelector& selector,
               CounterOutput& output, Shapes shapes, std::size_t top = 0)
      : hardware_(hardware),
        request_(std::move(request)),
        selector_(selector),
        output_(output),
        shapes_(shapes),
        top_(top) {}

  void begin_repeat();
  /// `has_counters` says that a like launch has been measured in an earlier sequence.
  void before(const Launch& launch, HeldCall& held, bool has_counters = false);
  void before_stream_blocks();
  bool allows_nodes(const Launch& graph) { return guard_.allows_nodes(graph); }
  Outcome end_repeat();
  /// Gives up the present repeat and the passes so far; the next repeat is learnt afresh.
  void start_over();
  /// The same, also for a GPU whose counters are complete, so that another sequence can be
  /// measured.
  void forget();

 private:
  struct Seen {
    std::string name;
    LaunchId id;
    CUcontext context = nullptr;
    bool is_graph = false;
    bool has_counters = false;
    /// It, or work before it, did not end while its thread was held.
    bool waits = false;
    /// Its record is awaited, for its duration.
    bool timed = false;
    /// It is not among the longest, or need not be measured again.
    bool minor = false;
  };
  struct GpuState {
    std::uint32_t device = 0;
    LaunchMutex mutex;
    // The plan.
    std::vector<std::string> expected;
    std::vector<bool> selected;
    std::vector<bool> drifted;
    /// The places where another kernel has run than the one expected.
    std::set<std::size_t> stand_ins;
    /// How the first selected launch that drifted did so.
    std::string first_drift;
    CUcontext context = nullptr;
    std::size_t left_out_as_measured = 0;
    bool own_ranges = false;
    /// To be given with the counters, if those ranges lower their rates.
    std::optional<Note> padding;
    bool planned = false;
    bool complete = false;
    bool watches_waits = false;
    std::shared_ptr<const CounterSetup> setup;
    std::unique_ptr<RangeProfiler> profiler;
    unsigned passes_done = 0;
    // This repeat.
    std::vector<std::string> signatures;
    std::vector<Seen> seen;
    std::vector<std::pair<std::size_t, PendingLaunch>> pending;
    std::size_t ranges = 0;
    bool measuring = false;
    std::optional<Disturbance> disturbance;
    std::string departure;
  };

  void let_pass(GpuState& gpu, const Launch& launch, HeldCall& held);
  void take(GpuState& gpu, const Launch& launch, HeldCall& held, bool has_counters);
  void learn(GpuState& gpu, const Launch& launch, HeldCall& held);
  /// Returns whether the others are so many, and these so long, that they had better be left out.
  bool keep_longest(GpuState& gpu);
  /// Leaves out the launches that have counters, if they recur very often. Returns how many.
  static std::size_t keep_unmeasured(GpuState& gpu);
  void forget_seen(GpuState& gpu);
  void plan(GpuState& gpu);
  std::optional<Note> padding_note(const GpuState& gpu) const;
  void begin_pass(GpuState& gpu);
  std::optional<std::string> follow(GpuState& gpu, const Launch& launch, std::size_t index) const;
  bool takes_stand_in(GpuState& gpu, const Launch& launch, std::size_t index) const;
  void measure(GpuState& gpu, const Launch& launch, std::size_t index, HeldCall& held);
  void end_pass(GpuState& gpu);
  void deliver(GpuState& gpu);
  void drop_pending(GpuState& gpu);
  void discard_passes(GpuState& gpu);

  CounterHardware& hardware_;
  const metrics::Request request_;
  LaunchSelector& selector_;
  CounterOutput& output_;
  const Shapes shapes_;
  const std::size_t top_;
  WaitGuard guard_{hardware_.cuda(), selector_, output_};
  PerDevice<GpuState> gpus_;
  std::atomic<bool> may_have_waited_{false};
  std::atomic<bool> in_repeat_{false};
};

}  // namespace warpscope::cupti
