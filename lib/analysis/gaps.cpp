#include "analysis/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <map>
#include <set>
#include "analysis/busy.hpp"
#include "analysis/distribution.hpp"
#include "analysis/sort_by_key.hpp"
#include "analysis/unrecorded.hpp"

namespace warpscope::analysis {
namespace {

/// The ranges that have begun, latest last. Those that have ended go when they are met.
class OpenRanges {
 public:
  struct Entry {
    std::int64_t end_ns;
    NameId name;
  };

  void open(const RangeRecord& range, NameId name) {
    if (entries_.size() >= sweep_at_) {
      std::erase_if(entries_, [&](const Entry& entry) { return entry.end_ns <= range.start_ns; });
      sweep_at_ = 2 * entries_.size() + 16;
    }
    entries_.push_back({range.end_ns(), name});
  }

  /// GPUs ask at different times, so asking removes nothing.
  const Entry* innermost(std::int64_t now_ns) const {
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                    [&](const Entry& entry) { return entry.end_ns > now_ns; });
    return found == entries_.rend() ? nullptr : &*found;
  }

  void close_until(std::int64_t now_ns) {
    while (!entries_.empty() && entries_.back().end_ns <= now_ns) entries_.pop_back();
  }

 private:
  std::vector<Entry> entries_;
  std::size_t sweep_at_ = 16;
};

/// One process: the time that it is answerable for, and the ranges that are open in it.
struct Host {
  std::int64_t begin_ns = INT64_MAX;
  std::int64_t end_ns = INT64_MIN;
  std::vector<std::uint32_t> gpus;
  std::unordered_map<std::uint32_t, OpenRanges> threads;
  OpenRanges process_wide;
  std::uint32_t launching_thread = 0;
  OpenRanges* launcher = nullptr;  ///< of that thread
  OpenRanges* main = nullptr;

  const OpenRanges::Entry* innermost(std::int64_t now_ns) const {
    const OpenRanges::Entry* entry = launcher->innermost(now_ns);
    if (entry == nullptr) entry = main->innermost(now_ns);
    return entry != nullptr ? entry : process_wide.innermost(now_ns);
  }
};

/// Hosts are elements of one vector, so their addresses settle ties in a fixed way.
struct BeginsEarlier {
  bool operator()(const Host* a, const Host* b) const {
    return std::tie(a->begin_ns, a) < std::tie(b->begin_ns, b);
  }
};

using Parts = std::vector<IdlePart>;

void add(IdlePart& part, std::int64_t ns, std::int64_t between_work_ns) {
  add_to(part.idle_ns, ns);
  add_to(part.between_work_ns, between_work_ns);
}

/// In whole nanoseconds that add up to the gap's.
void share_out(Parts& parts, const HostGap& gap, const HostGapTotals& totals) {
  double share = 0;
  std::int64_t given_ns = 0, given_between_ns = 0;
  for (const auto& entry : totals.shares) {
    share += entry.second;
    const auto take = [&](std::int64_t whole, std::int64_t& given) {
      const double until = share * static_cast<double>(whole);
      const bool rest = &entry == &totals.shares.back() || until >= static_cast<double>(whole);
      const std::int64_t now = rest ? whole : std::llround(until);
      return now - std::exchange(given, now);
    };
    parts.push_back({{IdleCause::kHostCode, gap.range, entry.first.stack, entry.first.state,
                      entry.first.stack_is_next},
                     take(totals.ns, given_ns),
                     take(totals.between_work_ns, given_between_ns)});
  }
}

/// Makes one of those with the same reason, and leaves them in the order of their reasons.
void combine(Parts& parts) {
  sort_by_key(
      parts, std::less(), [](const IdlePart& part) { return std::pair(part.cause, part.range); },
      [](const IdleReason& reason) { return reason; });
  std::size_t count = 0;
  for (const IdlePart& part : parts) {
    if (count != 0 && IdleReason(parts[count - 1]) == part) {
      add(parts[count - 1], part.idle_ns, part.between_work_ns);
    } else {
      parts[count++] = part;
    }
  }
  parts.resize(count);
}

void combine_and_rank(Parts& parts) {
  combine(parts);
  sort_by_key(parts, std::less(), [](const IdlePart& part) {
    return part.cause == IdleCause::kNotRecorded ? INT64_MAX : -part.idle_ns;
  });
}

/// Adds up the time of one GPU. No step looks at every process that shares it.
class GpuTime {
 public:
  explicit GpuTime(HostStates& states) : host_time(states) {}

  /// Its first and last work, to be filled before start().
  Coverage work;
  HostTime host_time;

  void start(std::vector<const Host*> hosts, std::vector<Span> unrecorded, const Filter& filter) {
    not_begun_ = std::move(hosts);
    std::sort(not_begun_.rbegin(), not_begun_.rend(), BeginsEarlier());
    tracker_ = IdleTracker(std::move(unrecorded));
    tracker_.skip_to(std::max(not_begun_.back()->begin_ns, filter.from_ns.value_or(INT64_MIN)));
    for (const Host* host : not_begun_) end_ns_ = std::max(end_ns_, host->end_ns);
    end_ns_ = std::min(end_ns_, filter.to_ns.value_or(INT64_MAX));
    selected_until_ = filter.range.empty() ? INT64_MAX : INT64_MIN;
  }

  void advance(std::int64_t time_ns) {
    tracker_.advance(std::min(time_ns, end_ns_), [&](Stretch& stretch) { count(stretch); });
  }

  IdleTracker& tracker() { return tracker_; }
  /// Time counts until then, when the filter has a range.
  void select_until(std::int64_t time_ns) { selected_until_ = std::max(selected_until_, time_ns); }
  /// To be called whenever a host's innermost range may have changed, other than by ending.
  void ranges_changed(const Host& host) { maybe_in_range_.insert(&host); }

  GpuGaps finish() {
    advance(end_ns_);
    HostGaps gaps = host_time.finish();
    result_.parts.reserve(other_parts_.size() + gaps.size());
    for (const auto& [reason, part] : other_parts_.take_entries()) {
      result_.parts.push_back({reason, part.idle_ns, part.between_work_ns});
    }
    for (; !gaps.empty(); gaps.pop_front()) {
      const auto& [gap, totals] = gaps.front();
      share_out(result_.parts, gap, totals);
      if (totals.helpers) result_.helpers += *totals.helpers;
    }
    combine_and_rank(result_.parts);
    if (!result_.parts.empty() && result_.parts.back().cause == IdleCause::kNotRecorded) {
      result_.unrecorded_ns = result_.parts.back().idle_ns;
    }
    return std::move(result_);
  }

 private:
  void count(Stretch& stretch) {
    for (; !not_begun_.empty() && !stretch.holds(not_begun_.back()->begin_ns);
         not_begun_.pop_back()) {
      running_until_ = std::max(running_until_, not_begun_.back()->end_ns);
    }
    if (!stretch.holds(selected_until_)) return;
    if (stretch.idle) {
      const IdleReason reason = explain(stretch, *stretch.idle);
      const bool between_work = !stretch.holds(work.first_ns) && stretch.holds(work.last_ns);
      if (reason.cause == IdleCause::kHostCode) {
        host_time.pass(stretch, reason.range, between_work);
      } else {
        add(other_parts_[reason], stretch.length_ns(), between_work ? stretch.length_ns() : 0);
      }
    } else {
      result_.busy_ns += stretch.length_ns();
    }
    result_.whole_ns += stretch.length_ns();
  }

  /// Says more about time in the host's own code. Of several processes, the one that began first
  /// and is in a range explains it.
  IdleReason explain(Stretch& stretch, IdleCause cause) {
    if (cause == IdleCause::kNotRecorded) return {cause};
    if (cause != IdleCause::kHostCode) return {cause, {}, stretch.stack, HostState::kInCudaCall};
    if (!stretch.holds(running_until_)) return {IdleCause::kNoProcess};
    for (auto host = maybe_in_range_.begin();
         host != maybe_in_range_.end() && (*host)->begin_ns <= stretch.start_ns;
         host = maybe_in_range_.erase(host)) {
      const OpenRanges::Entry* range = (*host)->innermost(stretch.start_ns);
      if (range != nullptr && stretch.holds(std::min(range->end_ns, (*host)->end_ns))) {
        return {cause, range->name};
      }
    }
    return {cause};
  }

  IdleTracker tracker_;
  std::vector<const Host*> not_begun_;  ///< the earliest last
  std::set<const Host*, BeginsEarlier> maybe_in_range_;
  std::int64_t running_until_ = INT64_MIN;
  std::int64_t selected_until_ = INT64_MIN;
  std::int64_t end_ns_ = INT64_MIN;
  DenseMap<IdleReason, IdlePart> other_parts_;  ///< than those of `host_time`
  GpuGaps result_;
};

class GapFinder : public RecordVisitor {
 public:
  explicit GapFinder(const Selection& selection)
      : selection_(selection), hosts_(selection.trace().processes().size()) {}

  std::vector<GpuGaps> run() {
    survey();
    for (const std::vector<std::size_t>& group : numbers_.sharing_groups()) {
      selection_.trace().for_each_in_order(kKernels | kCopies | kCalls | kRanges | kThreadSamples,
                                           group, *this);
    }
    std::vector<GpuGaps> all;
    for (std::uint32_t number = 0; number < gpus_.size(); ++number) {
      all.push_back(gpus_[number].finish());
      all.back().gpu = numbers_.gpus()[number];
      all.back().processes = numbers_.users(number).size();
    }
    std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.gpu < b.gpu; });
    return all;
  }

  void on_kernel(const Process& process, const KernelRecord& work) override {
    occupy(process, work);
  }
  void on_copy(const Process& process, const CopyRecord& work) override { occupy(process, work); }

  void on_call(const Process& process, const CallRecord& call) override {
    Host& host = advanced_host(process, call.start_ns);
    const ApiClass api_class = classes_.of(selection_.symbols(), call.name);
    const bool submits = api_class == ApiClass::kLaunch || api_class == ApiClass::kCopy;
    const bool takes_over =
        submits && std::exchange(host.launching_thread, call.thread) != call.thread;
    if (takes_over) host.launcher = &host.threads[call.thread];
    for (const std::uint32_t gpu : host.gpus) {
      if (submits) gpus_[gpu].host_time.reach(call);
      gpus_[gpu].tracker().add_call(call, cause_of(call, api_class));
      if (takes_over) gpus_[gpu].ranges_changed(host);
    }
  }

  void on_thread_sample(const Process& process, const ThreadSampleRecord& sample) override {
    for (const std::uint32_t gpu : advanced_host(process, sample.start_ns).gpus) {
      gpus_[gpu].host_time.add_sample(process, sample);
    }
  }

  void on_range(const Process& process, const RangeRecord& range) override {
    if (range.kind == RangeKind::kMark) return;
    Host& host = advanced_host(process, range.start_ns);
    OpenRanges& open =
        range.kind == RangeKind::kStartEnd ? host.process_wide : host.threads[range.thread];
    open.close_until(range.start_ns);
    open.open(range, range_names_.of(range.name));
    const bool selected = selection_.includes_range_name(range.name);
    for (const std::uint32_t gpu : host.gpus) {
      gpus_[gpu].ranges_changed(host);
      if (selected) gpus_[gpu].select_until(std::min(range.end_ns(), host.end_ns));
    }
  }

 private:
  bool counts(const Process& process, const GpuWork& work) const {
    return selection_.includes(process) && selection_.includes_device(work.device);
  }

  /// Finds which processes use which GPUs, and the time to account for.
  void survey() {
    const Trace& trace = selection_.trace();
    trace.for_each_batch(kKernels | kCopies, [&](const Process& process, const Batch& batch) {
      for (const GpuWork& work : batch.kernels) note_use(process, work);
      for (const GpuWork& work : batch.copies) note_use(process, work);
    });
    const UnrecordedTime& unrecorded = selection_.unrecorded();
    for (const Process& process : trace.processes()) {
      Host& host = hosts_[process.index];
      host.launching_thread = process.header.pid;
      host.launcher = host.main = &host.threads[process.header.pid];
      if (process.header.pid == 0) continue;
      std::int64_t begin_ns = process.header.start_ns;
      std::int64_t end_ns = process.end_ns;
      for (const Span& pause : unrecorded.of(process)) {
        if (pause.start_ns <= begin_ns) begin_ns = pause.end_ns();
        if (pause.end_ns() >= end_ns) end_ns = std::min(end_ns, pause.start_ns);
      }
      host.begin_ns = std::min(host.begin_ns, begin_ns);
      host.end_ns = std::max(host.end_ns, end_ns);
    }
    for (std::uint32_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      std::vector<const Host*> users;
      for (const std::size_t index : numbers_.users(gpu)) users.push_back(&hosts_[index]);
      gpus_[gpu].start(std::move(users), unrecorded.of(numbers_.users(gpu)), selection_.filter());
    }
  }

  void note_use(const Process& process, const GpuWork& work) {
    if (!counts(process, work)) return;
    const std::uint32_t gpu = numbers_.of(process, work.device);
    Host& host = hosts_[process.index];
    if (std::find(host.gpus.begin(), host.gpus.end(), gpu) == host.gpus.end())
      host.gpus.push_back(gpu);
    host.begin_ns = std::min(host.begin_ns, work.start_ns);
    host.end_ns = std::max(host.end_ns, work.end_ns());
    if (gpu == gpus_.size()) gpus_.emplace_back(selection_.host_states());
    Coverage& extent = gpus_[gpu].work;
    extent.first_ns = std::min(extent.first_ns, work.start_ns);
    extent.last_ns = std::max(extent.last_ns, work.end_ns());
  }

  void occupy(const Process& process, const GpuWork& work) {
    if (!counts(process, work) || !has_times(work)) return;
    GpuTime& gpu = gpus_.at(numbers_.of(process, work.device));
    gpu.advance(work.start_ns);
    gpu.host_time.reach(work);
    gpu.tracker().add_work(work);
  }

  Host& advanced_host(const Process& process, std::int64_t time_ns) {
    Host& host = hosts_[process.index];
    for (const std::uint32_t gpu : host.gpus) gpus_[gpu].advance(time_ns);
    return host;
  }

  const Selection& selection_;
  GpuNumbers numbers_;
  std::vector<Host> hosts_;
  std::deque<GpuTime> gpus_;
  ApiClasses classes_;
  RangeNames range_names_{selection_.symbols()};
};

}  // namespace

std::vector<GpuGaps> find_gaps(const Selection& selection) { return GapFinder(selection).run(); }

void merge_by_line(GpuGaps& gaps, UserLines& lines, std::int64_t least_ns) {
  std::map<FrameId, StackId> first_stacks{{0, 0}};
  for (IdlePart& part : gaps.parts) {
    part.stack = first_stacks.try_emplace(lines.of(part.stack), part.stack).first->second;
    part.stack_is_next = part.stack_is_next && part.stack != 0;
  }
  combine(gaps.parts);
  for (IdlePart& part : gaps.parts) {
    if (part.idle_ns >= least_ns) continue;
    part.stack = 0;
    part.stack_is_next = false;
    if (part.cause == IdleCause::kHostCode) part.state = HostState::kUnknown;
  }
  combine_and_rank(gaps.parts);
}

}  // namespace warpscope::analysis
