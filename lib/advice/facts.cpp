#include "advice/facts.hpp"

#include <algorithm>
#include <memory>

#include "advice/timeline_meter.hpp"
#include "analysis/busy.hpp"
#include "analysis/dense_map.hpp"
#include "analysis/sort_by_key.hpp"
#include "analysis/steps.hpp"
#include "analysis/summaries.hpp"
#include "report/idle_text.hpp"

namespace warpscope::advice {
namespace {

constexpr std::size_t kMostPaths = 256;
constexpr std::size_t kMostStacks = 4096;
/// A timeline is judged only if no more than this share of kernel launches, and of their estimated
/// time, went untimed.
constexpr double kLargestUntimedShare = 0.1;

struct Mean {
  double sum = 0;
  double count = 0;

  void add(double value) {
    sum += value;
    ++count;
  }
  std::optional<double> value() const {
    return count == 0 ? std::nullopt : std::optional(sum / count);
  }
};

struct KernelTotals {
  ShapeId shape = 0;
  std::uint32_t device = 0;
  analysis::WorkSize size;
  std::uint64_t launches = 0;
  std::uint64_t measured = 0;
  std::uint64_t in_graphs = 0;
  std::int64_t last_start_ns = 0;
  Mean duration_ns;
  double overlapped_ns = 0;
  double launch_gap_ns = 0;
  double fault_ns = 0;
  StackTimes launched_by;
  std::map<NameId, Mean> counters;
};

/// Of the kernels that have begun on a device, the one that ends last.
struct Running {
  KernelTotals* kernel = nullptr;
  std::int64_t until_ns = INT64_MIN;
  std::int64_t overlapped_until_ns = INT64_MIN;
};

/// It must not move, since the meter refers to the timeline.
struct ProcessState {
  explicit ProcessState(Facts start) : facts(std::move(start)), meter(facts) {}

  Facts facts;
  TimelineMeter meter;
  analysis::DenseMap<std::uint64_t, KernelTotals> kernels;
  std::map<std::uint32_t, Running> running;
  analysis::Coverage faults;

  /// `record` is a kernel or a measurement.
  KernelTotals& totals_of(const auto& record, analysis::LikeLaunches& like) {
    const analysis::WorkSize size = like.size_of(record);
    KernelTotals& totals =
        kernels[std::uint64_t{record.device} << 32 | like.number_of(record.shape, size)];
    totals.size = size;
    totals.shape = record.shape;
    totals.device = record.device;
    return totals;
  }
};

class Gatherer : public RecordVisitor {
 public:
  explicit Gatherer(const analysis::Selection& selection)
      : selection_(selection), symbols_(selection.symbols()) {}

  void run(const TakeFacts& take) {
    for (const Process& process : selection_.trace().processes()) {
      if (!selection_.includes(process)) continue;
      const analysis::Loop loop = find_steps(selection_, process);
      state_ = std::make_unique<ProcessState>(with_loop(process, loop));
      with_counters_.for_each_in_order(
          kKernels | kCopies | kCalls | kMeasurements | kUnified | kConditions | kThreadSamples,
          {process.index}, *this);
      // The rules' replay can use its room.
      if (&process == &selection_.trace().processes().back()) like_.reset();
      take(finish(process), loop);
    }
  }

  void on_range(const Process&, const RangeRecord& range) override {
    std::map<NameId, Tally>& cold = state_->facts.timeline.cold_ranges;
    const auto found = cold.find(range.name);
    if (found != cold.end() && range.kind != RangeKind::kMark) {
      found->second.add_in_range(range.duration_ns, 0, 0, 1);
    }
  }

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    ProcessState& state = *state_;
    const double launch_gap_ns = state.meter.add(kernel);
    if ((kernel.flags & GpuWork::kWholeGraph) != 0) return;
    KernelTotals& totals = state.totals_of(kernel, *like_);
    ++totals.launches;
    if (kernel.graph != 0) ++totals.in_graphs;
    totals.last_start_ns = kernel.start_ns;
    totals.launched_by.add(kernel.stack, 1);
    totals.launch_gap_ns += launch_gap_ns;
    if (!kernel.timed()) return;
    totals.duration_ns.add(kernel.duration_ns);

    Running& running = state.running[kernel.device];
    if (const std::int64_t end_ns = std::min(running.until_ns, kernel.end_ns());
        end_ns > kernel.start_ns) {
      totals.overlapped_ns += end_ns - kernel.start_ns;
      const std::int64_t from_ns = std::max(kernel.start_ns, running.overlapped_until_ns);
      running.kernel->overlapped_ns += std::max<std::int64_t>(end_ns - from_ns, 0);
      running.overlapped_until_ns = std::max(from_ns, end_ns);
    }
    if (kernel.end_ns() > running.until_ns) {
      running.kernel = &totals;
      running.until_ns = kernel.end_ns();
    }
  }

  void on_copy(const Process&, const CopyRecord& copy) override { state_->meter.add(copy); }

  void on_call(const Process&, const CallRecord& call) override {
    ProcessState& state = *state_;
    state.meter.add(call, symbols_.name(call.name), classes_.of(symbols_, call.name));
    if (analysis::failed(call)) {
      state.facts.timeline.failures[{call.name, call.result}].add(
          call.timed() ? call.duration_ns : 0, call);
    }
  }

  void on_measurement(const Process&, const MeasurementRecord& record) override {
    if ((record.flags & GpuWork::kWholeGraph) != 0) return;
    KernelTotals& totals = state_->totals_of(record, *like_);
    if (!record.counters.empty()) ++totals.measured;
    for (const CounterValue& counter : record.counters) {
      totals.counters[counter.name].add(counter.value);
    }
  }

  void on_unified(const Process&, const UnifiedRecord& event) override {
    ProcessState& state = *state_;
    Timeline& timeline = state.facts.timeline;
    if (event.kind == UnifiedKind::kCpuFault) {
      timeline.cpu_faults += event.amount;
    } else if (event.kind == UnifiedKind::kGpuFault) {
      timeline.gpu_faults += event.amount;
    } else if (event.cause == MigrationCause::kUserPrefetch) {
      return;
    } else {
      timeline.bytes_migrated_on_demand += event.amount;
    }
    state.faults.add(event);
    const Running& running = state.running[event.device];
    if (running.until_ns > event.start_ns) running.kernel->fault_ns += event.duration_ns;
  }

  void on_thread_sample(const Process&, const ThreadSampleRecord& sample) override {
    state_->meter.add(sample);
  }

  void on_condition(const Process&, const ConditionRecord& condition) override {
    state_->meter.add(condition);
  }

 private:
  Facts with_loop(const Process& process, const analysis::Loop& loop) const {
    Facts facts{&process, &symbols_, &selection_};
    facts.steady_only_from_ns = loop.steady_only_from_ns;
    if (loop.steady().empty()) return facts;
    facts.steady = loop.steady_span();
    facts.steps = static_cast<double>(loop.steady().size());
    facts.step_ns = loop.mean_ns();
    facts.loop_is_dominant = loop.dominant;
    facts.loop_begins_unseen = loop.begins_unseen;
    // The first step is always warm-up, but often only because nothing marks its start.
    const bool cold = loop.warm_up > 1 || loop.steps[0].ns() > loop.mean_ns();
    if (loop.dominant)
      facts.judged_from_ns = cold ? facts.steady->start_ns : loop.steps[0].start_ns;
    facts.held_steps = report::held_steps_text(loop);
    facts.had_head_start = loop.had_head_start;
    // Steps were sought only among the first launches, and the later ones are taken to be like
    // them.
    if (loop.truncated && loop.dominant) {
      const auto known_ns =
          static_cast<double>(std::max<std::int64_t>(facts.steady->duration_ns, 1));
      const std::int64_t end_ns =
          std::min(process.end_ns, selection_.filter().to_ns.value_or(INT64_MAX));
      facts.steady->duration_ns =
          std::max(facts.steady->duration_ns, end_ns - facts.steady->start_ns);
      facts.steps *= static_cast<double>(facts.steady->duration_ns) / known_ns;
    }
    return facts;
  }

  /// Without stacks, by a name that is not mangled in a program that Python runs.
  bool is_from_triton(const Process& process, const KernelTotals& totals) const {
    if (totals.launched_by.ns.empty()) {
      return !symbols_.name(symbols_.shape(totals.shape).name).starts_with("_Z") &&
             runs_python(process);
    }
    for (StackId id = totals.launched_by.ns.begin()->first; id != 0;
         id = symbols_.stack(id).caller) {
      const StackFrame& frame = symbols_.frame(symbols_.stack(id).frame);
      const std::string& file = symbols_.name(frame.file);
      if (file.find("/triton/") != file.npos || file.ends_with("/triton_heuristics.py"))
        return true;
    }
    return false;
  }

  /// A pass of its own, since only now is it known which of perhaps millions of names matter.
  void count_cold_ranges() {
    Timeline& timeline = state_->facts.timeline;
    for (const Tally* cold : {&timeline.start_up, &timeline.loading}) {
      for (const auto& entry : cold->ns_by_path) {
        for (PathId path = entry.first; path != 0; path = symbols_.path(path).parent) {
          timeline.cold_ranges[symbols_.path(path).name];
        }
      }
    }
    if (timeline.cold_ranges.empty()) return;
    selection_.for_each_in_order(kRanges, {state_->facts.process->index}, *this);
  }

  KernelFacts describe(const Process& process, const KernelTotals& totals) const {
    KernelFacts kernel{.name = symbols_.kernel_name(totals.shape),
                       .shape = &symbols_.shape(totals.shape),
                       .device = process.device(totals.device),
                       .size = totals.size};
    if (totals.measured != 0) {
      MeasurementRecord mean;
      mean.shape = totals.shape;
      mean.device = totals.device;
      for (const auto& [name, values] : totals.counters) {
        mean.counters.push_back({name, values.sum / values.count});
      }
      kernel.counters = std::make_unique<metrics::LaunchMetrics>(process, symbols_, mean);
    }
    kernel.launches = std::max(totals.launches,
                               with_counters_.borrows_counters(totals.shape) ? 0 : totals.measured);
    kernel.untimed_launches =
        kernel.launches - static_cast<std::uint64_t>(totals.duration_ns.count);
    kernel.mean_ns = totals.duration_ns.value();
    if (!kernel.mean_ns) kernel.mean_ns = kernel.value("gpu__time_duration.sum");
    if (totals.duration_ns.sum > 0) {
      kernel.alone_share = std::max(1 - totals.overlapped_ns / totals.duration_ns.sum, 0.0);
    }
    kernel.launch_gap_ns = totals.launch_gap_ns;
    kernel.fault_ns = totals.fault_ns;
    kernel.launched_by = totals.launched_by;
    kernel.only_in_graphs = totals.in_graphs == kernel.launches;
    kernel.from_triton = is_from_triton(process, totals);
    return kernel;
  }

  Facts finish(const Process& process) {
    ProcessState& state = *state_;
    state.meter.finish(process);
    count_cold_ranges();
    Facts facts = std::move(state.facts);
    facts.timeline.fault_ns = state.faults.covered_ns;

    double launches = 0;
    double untimed = 0;
    double untimed_ns = 0;
    // Each one's facts take the room of the totals before it.
    for (auto all = state.kernels.take_entries(); !all.empty(); all.pop_front()) {
      const KernelTotals& totals = all.front().second;
      KernelFacts& kernel = facts.kernels.emplace_back(describe(process, totals));
      kernel.only_at_start =
          facts.loop_is_dominant && totals.last_start_ns < facts.steady->start_ns;
      facts.kernel_total_ns += kernel.total_ns();
      launches += kernel.launches;
      untimed += kernel.untimed_launches;
      untimed_ns += kernel.mean_ns.value_or(0) * kernel.untimed_launches;
    }
    if (auto unseen = analysis::find_unseen_work(selection_, process);
        unseen && unseen->fills_gaps) {
      facts.unseen_work = unseen;
    }
    facts.timeline_is_sound = !selection_.filter().picks_work() && !facts.unseen_work &&
                              untimed <= kLargestUntimedShare * launches &&
                              untimed_ns <= kLargestUntimedShare * facts.kernel_total_ns;
    analysis::sort_by_key(
        facts.kernels, std::less(), [](const KernelFacts& kernel) { return -kernel.total_ns(); },
        &KernelFacts::name);
    return facts;
  }

  const analysis::Selection& selection_;
  const analysis::Selection with_counters_ = selection_.with_counters_of_like_launches();
  const Symbols& symbols_;
  std::unique_ptr<ProcessState> state_;  ///< of the process that is being read
  analysis::ApiClasses classes_;
  std::unique_ptr<analysis::LikeLaunches> like_ =
      std::make_unique<analysis::LikeLaunches>(selection_.like_launches());
};

}  // namespace

void StackTimes::add(StackId stack, double event_ns) {
  if (stack != 0 && (ns.size() < kMostStacks || ns.contains(stack))) ns[stack] += event_ns;
}

void Tally::add_in_range(double event_ns, PathId path, std::uint64_t event_bytes,
                         std::uint64_t events) {
  count += events;
  ns += event_ns;
  bytes += event_bytes;
  if (path != 0 && (ns_by_path.size() < kMostPaths || ns_by_path.contains(path))) {
    ns_by_path[path] += event_ns;
  }
}

PathId Tally::usual_path() const {
  for (const auto& [path, path_ns] : ns_by_path) {
    if (path_ns > ns / 2) return path;
  }
  return 0;
}

bool runs_python(const Process& process) {
  const std::vector<std::string>& command = process.header.command;
  return !command.empty() && command[0].find("python") != std::string::npos;
}

void gather_facts(const analysis::Selection& selection, const TakeFacts& take) {
  Gatherer(selection).run(take);
}

}  // namespace warpscope::advice
