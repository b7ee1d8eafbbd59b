#include "analysis/unrecorded.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "analysis/busy.hpp"
#include "analysis/snapshot.hpp"

namespace warpscope::analysis {
namespace {

Span between(std::int64_t from_ns, std::int64_t to_ns) { return {from_ns, to_ns - from_ns}; }

std::string_view option(const Process& process, const std::string& name) {
  const auto found = process.header.options.find(name);
  return found == process.header.options.end() ? std::string_view() : found->second;
}

bool stores_pauses(const Process& process) { return (process.kinds & kPauses) != 0; }

/// Finds the pauses of a partial recording that does not store them. Where the records leave it
/// open whether some time was recorded, it counts as not recorded.
class PauseFinder : public RecordVisitor {
 public:
  PauseFinder(const Trace& trace, const Process& process)
      : trace_(trace),
        process_(process),
        capture_(option(process, "capture")),
        has_every_call_(option(process, "api") == "all") {}

  std::vector<Span> run() {
    trace_.for_each_in_order(kKernels | kCopies | kCalls | kRanges, {process_.index}, *this);
    std::vector<Span> pauses;
    const std::int64_t start_ns = process_.header.start_ns;
    if (!captures_.empty()) {
      std::int64_t until_ns = start_ns;
      for (const Span& capture : united(std::move(captures_))) {
        pauses.push_back(between(until_ns, capture.start_ns));
        until_ns = capture.end_ns();
      }
      pauses.push_back(between(until_ns, process_.end_ns));
    } else if (!capture_.empty()) {
      pauses = std::move(silences_);
      if (!activity_.empty()) pauses.push_back(between(activity_.last_ns, process_.end_ns));
    }
    if (process_.header.options.contains("delay") || (!capture_.empty() && !has_capture_range_)) {
      pauses.push_back(between(start_ns, std::min(activity_.first_ns, process_.end_ns)));
    }
    return pauses;
  }

  void on_kernel(const Process&, const KernelRecord& work) override { add(work, work.correlation); }
  void on_copy(const Process&, const CopyRecord& work) override { add(work, work.correlation); }

  void on_call(const Process&, const CallRecord& call) override {
    add(call, call.correlation);
    stopped_ = stopped_ || trace_.symbols().name(call.name).ends_with("ProfilerStop");
  }

  void on_range(const Process&, const RangeRecord& range) override {
    if (capture_.empty() || capture_ == "api" || range.kind == RangeKind::kMark) return;
    if (trace_.symbols().name(range.name) != capture_) return;
    captures_.push_back(range);
    has_capture_range_ = true;
  }

 private:
  /// A pause takes two calls that switch tracing, and programs seldom have one that is shorter.
  static constexpr std::int64_t kShortestPauseNs = 1'000'000;

  void add(const Span& span, std::uint64_t correlation) {
    if (!activity_.empty() && span.start_ns > activity_.last_ns) {
      const Span silence = between(activity_.last_ns, span.start_ns);
      // Stopping and starting each take a correlation id, even when neither call is recorded.
      const bool calls_are_missing = !has_every_call_ && correlation > last_correlation_ + 2;
      if (stopped_ || (calls_are_missing && silence.duration_ns >= kShortestPauseNs)) {
        silences_.push_back(silence);
      }
      stopped_ = false;
    }
    activity_.add(span);
    last_correlation_ = std::max(last_correlation_, correlation);
  }

  const Trace& trace_;
  const Process& process_;
  std::string_view capture_;
  bool has_every_call_;
  bool has_capture_range_ = false;
  bool stopped_ = false;
  std::uint64_t last_correlation_ = 0;
  Coverage activity_;
  std::vector<Span> captures_;
  std::vector<Span> silences_;
};

}  // namespace

bool is_partial(const Process& process) {
  const auto& options = process.header.options;
  return options.contains("capture") || options.contains("delay") || options.contains("duration");
}

bool has_unrecorded_time(const Process& process) {
  return stores_pauses(process) || is_partial(process);
}

bool unrecorded_time_is_guessed(const Process& process) {
  return !stores_pauses(process) && option(process, "capture") == "api" &&
         option(process, "api") != "all";
}

std::vector<Span> united(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::vector<Span> all;
  for (const Span& span : spans) {
    if (span.duration_ns <= 0) continue;
    if (all.empty() || span.start_ns > all.back().end_ns()) {
      all.push_back(span);
    } else {
      all.back() = between(all.back().start_ns, std::max(all.back().end_ns(), span.end_ns()));
    }
  }
  return all;
}

UnrecordedTime::UnrecordedTime(const Trace& trace) : spans_(trace.processes().size()) {
  trace.for_each_batch(kPauses, [&](const Process& process, const Batch& batch) {
    std::vector<Span>& spans = spans_[process.index];
    spans.insert(spans.end(), batch.pauses.begin(), batch.pauses.end());
  });
  for (const Process& process : trace.processes()) {
    const auto& options = process.header.options;
    if (!stores_pauses(process) && (options.contains("capture") || options.contains("delay"))) {
      spans_[process.index] = PauseFinder(trace, process).run();
    }
  }
  add_time_between_recordings(trace);
  for (const Process& process : trace.processes()) {
    std::vector<Span>& spans = spans_[process.index] = united(std::move(spans_[process.index]));
    const bool forgot =
        is_snapshot(process) && !spans.empty() && spans[0].start_ns <= process.header.start_ns;
    forgotten_until_ns_.push_back(forgot ? spans[0].end_ns() : INT64_MIN);
  }
}

/// A process runs on between two of its sessions, and after --duration is over.
void UnrecordedTime::add_time_between_recordings(const Trace& trace) {
  const std::vector<Process>& processes = trace.processes();
  const auto start_of = [](const Process& process) { return process.header.start_ns; };
  std::map<std::pair<std::string_view, std::uint32_t>, const Process*> latest;
  for (const Process& process : processes) {
    if (process.header.pid == 0) continue;
    const Process*& before = latest[{process.header.host, process.header.pid}];
    if (before != nullptr)
      spans_[before->index].push_back(between(before->end_ns, start_of(process)));
    before = &process;
    if (!process.header.options.contains("duration")) continue;
    const auto next = std::ranges::upper_bound(processes, process.end_ns, {}, start_of);
    if (next != processes.end())
      spans_[process.index].push_back(between(process.end_ns, start_of(*next)));
  }
}

std::vector<Span> UnrecordedTime::of(const std::vector<std::size_t>& processes) const {
  std::vector<Span> all;
  for (const std::size_t index : processes) {
    all.insert(all.end(), spans_[index].begin(), spans_[index].end());
  }
  return united(std::move(all));
}

std::int64_t UnrecordedTime::within(const Process& process, std::int64_t from_ns,
                                    std::int64_t to_ns) const {
  const std::vector<Span>& spans = of(process);
  std::int64_t ns = 0;
  for (auto span = std::ranges::upper_bound(spans, from_ns, {}, &Span::end_ns);
       span != spans.end() && span->start_ns < to_ns; ++span) {
    ns += std::min(span->end_ns(), to_ns) - std::max(span->start_ns, from_ns);
  }
  return ns;
}

}  // namespace warpscope::analysis
