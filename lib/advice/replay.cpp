#include "advice/replay.hpp"

#include <algorithm>
#include <cmath>

#include "advice/facts.hpp"
#include "advice/worker_pace.hpp"

namespace warpscope::advice {
namespace {

using analysis::IdleCause;

/// A call that only queues something; and the time from there to the work's start on an idle GPU.
constexpr double kQueueingNs = 3e3, kLatencyNs = 5e3;
/// Between two kernels of a full queue, and between two nodes of a graph.
constexpr double kQueuedGapNs = 1.5e3, kGraphGapNs = 1e3;
/// What the GPU spends on the timestamps of a traced copy.
constexpr double kCopyTracingNs = 700;
/// What PCIe 5 reaches from pinned memory, in bytes a nanosecond.
constexpr double kPinnedRate = 53;
/// A graph also replaces the framework's code between launches, but hardly a pause this long.
constexpr double kLongestCapturedGapNs = 1e6;

double real(std::int64_t ns) { return static_cast<double>(ns); }

template <class Map, class Key>
double share_of(const Map& shares, const Key& key) {
  const auto found = shares.find(key);
  return found == shares.end() ? 0 : found->second;
}

}  // namespace

/// Times are the trace's. A "lead" is how much earlier something now happens.
class Replay::Run {
 public:
  Run(const Replay& replay, const Fix& fix)
      : replay_(replay),
        trace_(replay.trace_),
        fix_(fix),
        calls_(trace_.calls.size()),
        work_ends_(trace_.work.size()),
        stream_ends_(trace_.streams, -HUGE_VAL) {}

  Gain finish() {
    const Span steady = replay_.facts_.steady.value_or(Span{INT64_MAX, 0});
    double before_ns = 0, within_ns = 0;
    for (const auto& [kind, position] : trace_.events) {
      if (kind == Dependencies::Event::kCallBegins) begin_call(position);
      if (kind == Dependencies::Event::kCallEnds) end_call(position);
      if (kind != Dependencies::Event::kWorkBegins) continue;
      run_work(position);
      if (gpu_free_ns_ <= steady.start_ns) before_ns = gpu_lead_;
      if (gpu_free_ns_ <= steady.end_ns()) within_ns = gpu_lead_;
    }
    // What was not read is taken to be like the last that was.
    const bool in_steps = gpu_free_ns_ > steady.start_ns;
    const double rate =
        (gpu_lead_ - (in_steps ? before_ns : 0)) /
        std::max(real(gpu_free_ns_ - (in_steps ? steady.start_ns : trace_.work[0].start_ns)), 1.0);
    const double unread_steady_ns =
        in_steps ? std::max(real(steady.end_ns() - gpu_free_ns_), 0.0) : 0;
    return {gpu_lead_ + rate * std::max(real(replay_.facts_.timeline.end_ns - gpu_free_ns_), 0.0),
            within_ns - before_ns + rate * unread_steady_ns};
  }

 private:
  struct NewCall {
    double start_ns = 0;
    double duration_ns = 0;  ///< if nothing holds it up
    bool blocks = false;
    bool is_cheaper = false;  ///< by the fix
    bool is_packed = false;   ///< with other small copies, by the fix
  };

  bool in_loop(const HostCall& call) const {
    const std::optional<Span>& steady = replay_.facts_.steady;
    // The host may run far ahead of the first steady step, but then its pauses cost nothing.
    return !steady || (call.start_ns >= steady->start_ns && call.start_ns <= steady->end_ns());
  }

  bool removes_wait(const HostCall& call) const {
    const bool may_wait = call.cause == IdleCause::kWaiting || (call.blocks && !call.uploads);
    if (!may_wait) return false;
    // A framework follows a copy with a synchronisation, and one change removes both.
    if (call.cause == IdleCause::kWaiting && after_freed_copy_) return true;
    return fix_.waits.contains(call.site);
  }

  double own_time_saved_ns(const HostCall& call, bool captured) const {
    const bool small_copy = fix_.no_small_copies && call.copy == CopySize::kSmall;
    if ((captured && call.gap_ns <= kLongestCapturedGapNs) ||
        (small_copy && call.gap_ns <= kLongestLaunchGapNs)) {
      return call.own_ns;
    }
    return call.gap_ns > kLongestLaunchGapNs && in_loop(call)
               ? call.own_ns * share_of(fix_.pause_shares, call.next_submission)
               : 0;
  }

  void begin_call(std::uint32_t position) {
    const HostCall& call = trace_.calls[position];
    const bool captured = fix_.graphs && (in_loop(call) || !replay_.facts_.loop_is_dominant) &&
                          !call.launches_graph && call.cause > IdleCause::kLoading &&
                          call.cause != IdleCause::kWaiting &&
                          call.copy == CopySize::kNotHostDevice;
    const double saved_ns = own_time_saved_ns(call, captured);
    host_lead_ += saved_ns;
    // Workers deliver no sooner because the program is back sooner.
    if (call.own_ns > kShortestWaitForWorkersNs && !fix_.faster_workers &&
        replay_.after_workers_.contains(call.next_submission)) {
      host_lead_ = 0;
    }

    NewCall& now =
        calls_[position] = {real(call.start_ns) - host_lead_, real(call.duration_ns), call.blocks};
    const bool pinned = fix_.pinning && call.pageable;
    const bool freed = removes_wait(call) || (pinned && call.uploads && call.asynchronous);
    // Values that the host no longer waits for are read together, later.
    now.is_packed = call.copy == CopySize::kSmall && (fix_.no_small_copies || removes_wait(call));
    // A copy that is packed with others takes the synchronisation after it along.
    const bool packed = now.is_packed || (call.cause == IdleCause::kWaiting && after_packed_copy_);
    const bool vanishes = captured || packed ||
                          (call.cause == IdleCause::kProfiler && !call.blocks) ||
                          (fix_.no_allocations && call.cause == IdleCause::kAllocating) ||
                          (fix_.copy_share > 0.99 && call.copy == CopySize::kLarge);
    now.is_cheaper = pinned || freed || vanishes;
    now.blocks = call.blocks && !freed && !vanishes;
    now.duration_ns = vanishes         ? 0
                      : now.is_cheaper ? std::min(now.duration_ns, kQueueingNs)
                                       : std::max(now.duration_ns - call.overhead_ns, 0.0);
    after_freed_copy_ = call.cause == IdleCause::kCopying && (freed || vanishes);
    after_packed_copy_ = call.cause == IdleCause::kCopying && packed;
  }

  void end_call(std::uint32_t position) {
    const HostCall& call = trace_.calls[position];
    const NewCall& now = calls_[position];
    if (!now.blocks || call.awaited == kNone) {
      host_lead_ += real(call.duration_ns) - now.duration_ns;
      return;
    }
    const double after_work_ns = real(call.end_ns() - trace_.work[call.awaited].end_ns());
    const bool waited = after_work_ns < real(call.duration_ns);
    const double own_ns = waited ? std::min(after_work_ns, now.duration_ns) : now.duration_ns;
    const double end_ns =
        std::max(now.start_ns + own_ns,
                 work_ends_[call.awaited] + (waited ? own_ns : std::min(own_ns, kLatencyNs)));
    host_lead_ = real(call.end_ns()) - end_ns;
  }

  double new_duration_ns(const DeviceWork& work) const {
    double ns = real(work.duration_ns);
    if (work.is_kernel) {
      const std::string& name = replay_.facts_.symbols->kernel_name(work.shape);
      return ns * (1 - fix_.kernel_share) * (1 - share_of(fix_.kernel_shares, name));
    }
    const bool packed = work.call == kNone ? fix_.no_small_copies && work.copy == CopySize::kSmall
                                           : calls_[work.call].is_packed;
    if (packed || (fix_.pinning && work.pageable && work.copy == CopySize::kLarge)) {
      ns = std::min(ns, static_cast<double>(work.bytes) / kPinnedRate);
    }
    return work.copy == CopySize::kLarge ? ns * (1 - fix_.copy_share) : ns;
  }

  void run_work(std::uint32_t position) {
    const DeviceWork& work = trace_.work[position];
    // Unless its call came late, the GPU would wait before it as long as it did.
    double gap_ns = real(work.start_ns - work.gpu_free_ns);
    double ready_ns = position == 0 ? real(work.start_ns) : -HUGE_VAL;
    if (work.call != kNone) {
      const HostCall& call = trace_.calls[work.call];
      const NewCall& now = calls_[work.call];
      double delay_ns = real(work.start_ns - call.start_ns);
      const bool late = gap_ns > 0 && real(call.end_ns() - work.gpu_free_ns) > -2 * kLatencyNs;
      if (late) gap_ns = std::min(gap_ns, kQueuedGapNs);
      if (now.is_cheaper) gap_ns = std::min(gap_ns, work.is_kernel ? kGraphGapNs : 0);
      // Of a call that waited for the GPU, only what came after that wait delays its own work.
      if (call.blocks) delay_ns = std::min(delay_ns, real(work.start_ns - work.gpu_free_ns));
      if (!late || now.is_cheaper) delay_ns = std::min(delay_ns, now.duration_ns + kLatencyNs);
      // Tracing does its work before the driver submits the program's.
      if (late && !now.is_cheaper && !work.in_graph)
        delay_ns -= std::clamp(delay_ns, 0.0, call.overhead_ns);
      ready_ns = now.start_ns + delay_ns;
    }
    if (!work.is_kernel) gap_ns -= std::clamp(gap_ns, 0.0, kCopyTracingNs);
    const double gpu_free_ns = real(work.gpu_free_ns) - gpu_lead_;
    double& stream_end_ns = stream_ends_[work.stream];
    const double start_ns =
        std::max({ready_ns, gpu_free_ns + gap_ns, std::min(stream_end_ns, real(work.start_ns))});
    stream_end_ns = work_ends_[position] = start_ns + new_duration_ns(work);
    gpu_free_ns_ = std::max(work.gpu_free_ns, work.end_ns());
    gpu_lead_ = real(gpu_free_ns_) - std::max(gpu_free_ns, stream_end_ns);
  }

  const Replay& replay_;
  const Dependencies& trace_;
  const Fix& fix_;
  std::vector<NewCall> calls_;
  std::vector<double> work_ends_, stream_ends_;
  double host_lead_ = 0, gpu_lead_ = 0;
  std::int64_t gpu_free_ns_ = 0;
  bool after_freed_copy_ = false;
  bool after_packed_copy_ = false;
};

Replay::Replay(const Facts& facts) : facts_(facts), trace_(read_dependencies(facts)) {
  for (const auto& [gap, totals] : facts.timeline.host_gaps) {
    if (is_paced_by_workers(totals, facts)) after_workers_.insert(gap.next);
  }
  untraced_ = run({});
}

Gain Replay::run(const Fix& fix) const {
  return trace_.work.empty() ? Gain() : Run(*this, fix).finish();
}

}  // namespace warpscope::advice
