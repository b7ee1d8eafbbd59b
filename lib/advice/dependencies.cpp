#include "advice/dependencies.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <utility>

#include "analysis/busy.hpp"
#include "analysis/names.hpp"

namespace warpscope::advice {
namespace {

using analysis::IdleCause;
using Event = Dependencies::Event;

/// They take about 60 MB. A long start-up may have only a part of them.
constexpr std::size_t kMostEvents = 1U << 20, kMostEventsOfStartUp = kMostEvents / 4;
/// What tracing adds to a launch or a copy, what a call stack adds to any call, and what each
/// node adds to a graph's launch. See
/// docs/performance.md.
constexpr double kTracingNs = 1800, kStackNs = 1000, kGraphNodeNs = 1000;
/// A call that took longer, and in which some work ended, was held up by a full queue.
constexpr std::int64_t kLongestFreeCallNs = 100'000;

class Reader : public RecordVisitor {
 public:
  Reader(const analysis::Selection& selection, const Facts& facts)
      : symbols_(selection.symbols()),
        lines_(selection.user_lines()),
        left_out_(selection.left_out(*facts.process)),
        steady_from_ns_(facts.steady ? facts.steady->start_ns : INT64_MIN) {}

  void on_call(const Process&, const CallRecord& record) override {
    if (!advance(record.start_ns)) return;
    const std::string& name = symbols_.name(record.name);
    const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
    const ApiClass api_class = classes_.of(symbols_, record.name);
    const bool submits = api_class == ApiClass::kLaunch || api_class == ApiClass::kCopy;
    HostCall call{record};
    call.own_ns = result.calls.empty() ? 0 : recorded_ns(host_free_ns_, record.start_ns);
    call.site = {record.name, lines_.of(record.stack)};
    call.cause = analysis::cause_of(record, api_class);
    call.overhead_ns = (submits ? kTracingNs : 0) + (record.stack != 0 ? kStackNs : 0);
    call.asynchronous = has("Async");
    call.launches_graph = has("Graph");
    call.blocks = has("Synchronize") || (has("Free") && !call.asynchronous);
    host_free_ns_ = std::max(host_free_ns_, record.end_ns());

    const auto position = static_cast<std::uint32_t>(result.calls.size());
    result.calls.push_back(call);
    result.events.push_back({Event::kCallBegins, position});
    open_calls_.emplace(record.end_ns(), position);
    if (!submits) return;
    submissions_[record.correlation] = position;
    double gap_ns = 0;
    for (std::uint32_t i = gap_start_; i <= position; ++i) gap_ns += result.calls[i].own_ns;
    for (; gap_start_ <= position; ++gap_start_) {
      HostCall& one = result.calls[gap_start_];
      one.gap_ns = gap_ns;
      one.next_submission = record.stack;
    }
  }

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    if (DeviceWork* work = add(kernel)) {
      work->is_kernel = true;
      work->shape = kernel.shape;
    }
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    DeviceWork* work = add(copy);
    if (work == nullptr || !analysis::crosses_the_bus(copy.kind)) return;
    work->bytes = copy.bytes;
    work->pageable = analysis::is_pageable(copy);
    work->copy = copy.bytes / copy.copies() < kSmallCopyBytes ? CopySize::kSmall : CopySize::kLarge;
    if (work->call == kNone || work->in_graph) return;
    HostCall& call = result.calls[work->call];
    call.copy = work->copy;
    call.pageable = work->pageable;
    call.uploads = copy.kind == CopyKind::kHtoD || copy.kind == CopyKind::kHtoA;
    // The driver takes a small pageable upload into a buffer of its own, and returns at once.
    call.blocks =
        call.pageable ? !call.uploads || call.copy == CopySize::kLarge : !call.asynchronous;
  }

  Dependencies result;

 private:
  using End = std::pair<std::int64_t, std::uint32_t>;
  using Ends = std::priority_queue<End, std::vector<End>, std::greater<>>;

  /// Ends the calls that have returned by then. False if there is no room for a record at that
  /// time.
  bool advance(std::int64_t time_ns) {
    for (; !open_calls_.empty() && open_calls_.top().first <= time_ns; open_calls_.pop()) {
      HostCall& call = result.calls[open_calls_.top().second];
      for (; !running_.empty() && running_.top().first <= call.end_ns(); running_.pop()) {
        last_ended_ = running_.top().second;
      }
      call.awaited = last_ended_;
      call.blocks |= call.cause > IdleCause::kLoading && call.duration_ns > kLongestFreeCallNs &&
                     last_ended_ != kNone && result.work[last_ended_].end_ns() > call.start_ns;
      result.events.push_back({Event::kCallEnds, open_calls_.top().second});
    }
    if (result.events.size() >= kMostEvents) throw analysis::SeenEnough();
    if (result.events.size() < kMostEventsOfStartUp || time_ns >= steady_from_ns_) return true;
    host_free_ns_ = time_ns;
    return false;
  }

  DeviceWork* add(const GpuWork& record) {
    if (!analysis::has_times(record)) return nullptr;
    const std::int64_t free_ns = gpu_free_ns_;
    gpu_free_ns_ = std::max(free_ns, record.end_ns());
    if (!advance(record.start_ns)) return nullptr;
    const auto call = submissions_.find(record.correlation);
    const auto position = static_cast<std::uint32_t>(result.work.size());
    DeviceWork& work = result.work.emplace_back(DeviceWork{record, free_ns});
    work.call = call == submissions_.end() ? kNone : call->second;
    work.stream =
        streams_.try_emplace({record.context, record.stream}, streams_.size()).first->second;
    work.in_graph = record.graph != 0;
    if (work.in_graph && work.call != kNone) result.calls[work.call].overhead_ns += kGraphNodeNs;
    result.streams = streams_.size();
    result.events.push_back({Event::kWorkBegins, position});
    running_.emplace(record.end_ns(), position);
    return &work;
  }

  double recorded_ns(std::int64_t from_ns, std::int64_t to_ns) const {
    auto ns = static_cast<double>(to_ns - from_ns);
    for (auto out = std::ranges::upper_bound(left_out_, from_ns, {}, &Span::end_ns);
         out != left_out_.end() && out->start_ns < to_ns; ++out) {
      ns -= static_cast<double>(std::min(out->end_ns(), to_ns) - std::max(out->start_ns, from_ns));
    }
    return to_ns > from_ns ? ns : 0;
  }

  const Symbols& symbols_;
  analysis::UserLines& lines_;
  analysis::ApiClasses classes_;
  std::vector<Span> left_out_;
  std::int64_t steady_from_ns_;
  std::int64_t host_free_ns_ = 0;
  std::int64_t gpu_free_ns_ = INT64_MIN / 2;
  std::uint32_t gap_start_ = 0;
  Ends open_calls_, running_;
  std::uint32_t last_ended_ = kNone;
  std::unordered_map<std::uint64_t, std::uint32_t> submissions_;  ///< by correlation
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> streams_;
};

}  // namespace

Dependencies read_dependencies(const Facts& facts) {
  const analysis::Selection& selection = *facts.selection;
  Reader reader(selection, facts);
  selection.of_all_work().for_each_in_order(kKernels | kCopies | kCalls, {facts.process->index},
                                            reader);
  return std::move(reader.result);
}

}  // namespace warpscope::advice
