#include "analysis/gaps.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "analysis/api_class.hpp"
#include "analysis/busy.hpp"

namespace warpscope::analysis {
namespace {

constexpr auto kCallCauses = static_cast<std::size_t>(IdleCause::kHostCode);

IdleCause cause_of(ApiClass api_class) {
  using enum IdleCause;
  static constexpr std::array kByClass = {kWaiting, kAllocating, kCopying,  kLaunching,
                                          kLoading, kStartUp,    kOtherCall};
  return kByClass.at(static_cast<std::size_t>(api_class));
}

/// The ranges that have begun, latest last. Those that have ended go when they are met.
class OpenRanges {
 public:
  struct Entry {
    std::int64_t end_ns;
    NameId name;
  };

  void open(const RangeRecord& range) {
    if (entries_.size() >= sweep_at_) {
      std::erase_if(entries_, [&](const Entry& entry) { return entry.end_ns <= range.start_ns; });
      sweep_at_ = 2 * entries_.size() + 16;
    }
    entries_.push_back({range.end_ns(), range.name});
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

/// One process. Records come in order, so each "until" covers all the time from now to then.
struct Host {
  std::int64_t begin_ns = INT64_MAX;
  std::int64_t end_ns = INT64_MIN;
  std::vector<std::uint32_t> gpus;
  std::array<std::int64_t, kCallCauses> in_call_until{};
  std::int64_t selected_until = INT64_MIN;
  std::unordered_map<std::uint32_t, OpenRanges> threads;
  OpenRanges process_wide;
  OpenRanges* launcher = nullptr;
  OpenRanges* main = nullptr;

  const OpenRanges::Entry* innermost(std::int64_t now_ns) const {
    const OpenRanges::Entry* entry = launcher->innermost(now_ns);
    if (entry == nullptr) entry = main->innermost(now_ns);
    return entry != nullptr ? entry : process_wide.innermost(now_ns);
  }
};

/// One GPU, accounted for up to `now_ns`.
struct Ledger {
  Coverage work;                     ///< only its first and last time
  std::vector<const Host*> waiting;  ///< not yet begun, earliest last
  std::vector<const Host*> running;
  std::int64_t now_ns = INT64_MAX;
  std::int64_t end_ns = INT64_MIN;
  std::int64_t busy_until = INT64_MIN;
  GpuGaps result;
  std::array<IdlePart, kCallCauses + 2> by_cause;
  std::unordered_map<NameId, IdlePart> by_range;
};

class GapFinder : public RecordVisitor {
 public:
  explicit GapFinder(const Selection& selection)
      : selection_(selection), hosts_(selection.trace().processes().size()) {}

  std::vector<GpuGaps> run() {
    survey();
    if (ledgers_.empty()) return {};
    selection_.trace().for_each_in_order(kKernels | kCopies | kCalls | kRanges, *this);
    std::vector<GpuGaps> all;
    for (std::size_t number = 0; number < ledgers_.size(); ++number) {
      all.push_back(close(ledgers_[number]));
      all.back().gpu = numbers_.gpus()[number];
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
    IdleCause cause = cause_of(api_class);
    if ((call.flags & CallRecord::kLoadedCode) != 0) cause = IdleCause::kLoading;
    if ((call.flags & CallRecord::kCreatedContext) != 0) cause = IdleCause::kStartUp;
    if (!call.timed()) cause = IdleCause::kProfiler;
    std::int64_t& until = host.in_call_until.at(static_cast<std::size_t>(cause));
    until = std::max(until, call.end_ns());
    if (api_class == ApiClass::kLaunch || api_class == ApiClass::kCopy) {
      host.launcher = &host.threads[call.thread];
    }
  }

  void on_range(const Process& process, const RangeRecord& range) override {
    if (range.kind == RangeKind::kMark) return;
    Host& host = advanced_host(process, range.start_ns);
    OpenRanges& open =
        range.kind == RangeKind::kStartEnd ? host.process_wide : host.threads[range.thread];
    open.close_until(range.start_ns);
    open.open(range);
    if (selection_.includes_range_name(range.name)) {
      host.selected_until = std::max(host.selected_until, range.end_ns());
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
    for (const Process& process : trace.processes()) {
      Host& host = hosts_[process.index];
      host.in_call_until.fill(INT64_MIN);
      host.launcher = host.main = &host.threads[process.header.pid];
      // Before and after a capture nothing is recorded, which is not the same as idle.
      if (!is_partial(process) && process.header.pid != 0) {
        host.begin_ns = std::min(host.begin_ns, process.header.start_ns);
        host.end_ns = std::max(host.end_ns, process.end_ns);
      }
      for (const std::uint32_t gpu : host.gpus) {
        Ledger& ledger = ledgers_[gpu];
        ledger.waiting.push_back(&host);
        ledger.now_ns = std::min(ledger.now_ns, host.begin_ns);
        ledger.end_ns = std::max(ledger.end_ns, host.end_ns);
      }
    }
    for (Ledger& ledger : ledgers_) {
      ledger.now_ns = std::max(ledger.now_ns, selection_.filter().from_ns.value_or(INT64_MIN));
      ledger.end_ns = std::min(ledger.end_ns, selection_.filter().to_ns.value_or(INT64_MAX));
      std::sort(ledger.waiting.begin(), ledger.waiting.end(),
                [](const Host* a, const Host* b) { return a->begin_ns > b->begin_ns; });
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
    Coverage& extent = grown_to(ledgers_, gpu).work;
    extent.first_ns = std::min(extent.first_ns, work.start_ns);
    extent.last_ns = std::max(extent.last_ns, work.end_ns());
  }

  void occupy(const Process& process, const GpuWork& work) {
    if (!counts(process, work) || !has_times(work)) return;
    Ledger& ledger = ledgers_.at(numbers_.of(process, work.device));
    advance(ledger, work.start_ns);
    ledger.busy_until = std::max(ledger.busy_until, work.end_ns());
  }

  Host& advanced_host(const Process& process, std::int64_t time_ns) {
    Host& host = hosts_[process.index];
    for (const std::uint32_t gpu : host.gpus) advance(ledgers_[gpu], time_ns);
    return host;
  }

  /// Accounts for the time up to `target_ns`, in stretches over which nothing changes.
  void advance(Ledger& ledger, std::int64_t target_ns) {
    target_ns = std::min(target_ns, ledger.end_ns);
    while (ledger.now_ns < target_ns) {
      const std::int64_t now_ns = ledger.now_ns;
      std::int64_t until_ns = target_ns;
      // Whether something that lasts until `end_ns` holds now; if so, the stretch ends with it.
      const auto holds = [&](std::int64_t end_ns) {
        if (end_ns > now_ns) until_ns = std::min(until_ns, end_ns);
        return end_ns > now_ns;
      };
      for (auto& next = ledger.waiting; !next.empty() && !holds(next.back()->begin_ns);
           next.pop_back()) {
        ledger.running.push_back(next.back());
      }
      std::erase_if(ledger.running, [&](const Host* host) { return !holds(host->end_ns); });
      const bool selected =
          selection_.filter().range.empty() ||
          std::any_of(ledger.running.begin(), ledger.running.end(),
                      [&](const Host* host) { return holds(host->selected_until); });
      if (selected && holds(ledger.busy_until)) {
        ledger.result.busy_ns += until_ns - now_ns;
      } else if (selected) {
        IdlePart& part = blame(ledger, holds);
        const bool between = !holds(ledger.work.first_ns) && holds(ledger.work.last_ns);
        part.idle_ns += until_ns - now_ns;
        if (between) part.between_work_ns += until_ns - now_ns;
      }
      if (selected) ledger.result.whole_ns += until_ns - now_ns;
      ledger.now_ns = until_ns;
    }
  }

  template <class Holds>
  static IdlePart& blame(Ledger& ledger, const Holds& holds) {
    for (std::size_t cause = 0; cause < kCallCauses; ++cause) {
      for (const Host* host : ledger.running) {
        if (holds(host->in_call_until[cause])) return ledger.by_cause[cause];
      }
    }
    for (const Host* host : ledger.running) {
      const OpenRanges::Entry* range = host->innermost(ledger.now_ns);
      if (range != nullptr && holds(range->end_ns)) return ledger.by_range[range->name];
    }
    const IdleCause cause = ledger.running.empty() ? IdleCause::kNoProcess : IdleCause::kHostCode;
    return ledger.by_cause[static_cast<std::size_t>(cause)];
  }

  GpuGaps close(Ledger& ledger) {
    advance(ledger, ledger.end_ns);
    std::vector<IdlePart>& parts = ledger.result.parts;
    for (std::size_t cause = 0; cause < ledger.by_cause.size(); ++cause) {
      ledger.by_cause[cause].cause = static_cast<IdleCause>(cause);
      if (ledger.by_cause[cause].idle_ns != 0) parts.push_back(ledger.by_cause[cause]);
    }
    for (const auto& [name, part] : ledger.by_range) parts.emplace_back(part).range = name;
    std::sort(parts.begin(), parts.end(), [](const IdlePart& a, const IdlePart& b) {
      return std::tie(b.idle_ns, a.cause, a.range) < std::tie(a.idle_ns, b.cause, b.range);
    });
    return std::move(ledger.result);
  }

  const Selection& selection_;
  GpuNumbers numbers_;
  std::vector<Host> hosts_;
  std::vector<Ledger> ledgers_;
  ApiClasses classes_;
};

}  // namespace

std::string_view name_of(IdleCause cause) {
  static constexpr std::array kWords = {"profiler",  "start-up",  "loading",    "allocating",
                                        "launching", "copying",   "other-call", "waiting",
                                        "host-code", "no-process"};
  return kWords.at(static_cast<std::size_t>(cause));
}

bool is_partial(const Process& process) {
  const auto& options = process.header.options;
  return options.contains("capture") || options.contains("delay") || options.contains("duration");
}

std::vector<GpuGaps> find_gaps(const Selection& selection) { return GapFinder(selection).run(); }

}  // namespace warpscope::analysis
