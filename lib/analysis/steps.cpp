#include "analysis/steps.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <variant>

#include "analysis/dense_map.hpp"
#include "analysis/distribution.hpp"
#include "analysis/loop_search.hpp"
#include "analysis/names.hpp"
#include "analysis/operator_names.hpp"
#include "analysis/pending.hpp"
#include "analysis/snapshot.hpp"
#include "analysis/sort_by_key.hpp"

namespace warpscope::analysis {
namespace {

/// They take about 70 MB.
constexpr std::size_t kMostLaunches = 1U << 19;
constexpr std::size_t kFewestSteadySteps = 3;
constexpr std::ptrdiff_t kFewestRecompilations = 5;

/// A kernel, a copy or a whole graph. As a step of its own, it holds the idle time before it.
struct Launch : Step {
  enum class Kind : std::uint8_t { kKernel, kCopy, kGraph };

  std::uint64_t correlation = 0;
  std::uint32_t id = 0;  ///< a shape, a kind of copy or a graph
  Kind kind = Kind::kKernel;
  bool involves_host = false;
  bool by_compiler = false;
};

/// Part of a deque, which grows without a second copy, and in the memory that earlier passes freed.
struct Launches {
  std::deque<Launch>::const_iterator from, to;

  auto begin() const { return from; }
  auto end() const { return to; }
  const Launch& front() const { return *from; }
};

Launches between(const auto& launches, std::size_t first, std::size_t end) {
  return {launches.begin() + static_cast<std::ptrdiff_t>(first),
          launches.begin() + static_cast<std::ptrdiff_t>(end)};
}

void add(Step& step, const Step& part) {
  add_to(step.busy_ns, part.busy_ns);
  add_to(step.left_out_ns, part.left_out_ns);
  add_to(step.held_ns, part.held_ns);
  add_to(step.cold_ns, part.cold_ns);
  step.kernels += part.kernels;
  step.copies += part.copies;
  step.disturbed |= part.disturbed;
  if (part.longest_idle.ns > step.longest_idle.ns) step.longest_idle = part.longest_idle;
}

class LaunchReader : public RecordVisitor {
 public:
  LaunchReader(const Selection& selection, const Process& process)
      : symbols_(selection.symbols()),
        states_(selection.host_states()),
        is_snapshot_(is_snapshot(process)),
        tracker_(selection.left_out(process)) {
    selection.for_each_in_order(kKernels | kCopies | kCalls | kThreadSamples, {process.index},
                                *this);
    sort_by_key(launches, std::less(), &Launch::correlation);
    for (const std::uint64_t wait : waits_) {
      const auto next = std::ranges::upper_bound(launches, wait, {}, &Launch::correlation);
      if (next != launches.begin()) std::prev(next)->involves_host = true;
    }
  }

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    if (never_ended(kernel)) return;  // nor did its step
    ++add_work(kernel, Launch::Kind::kKernel, kernel.shape).kernels;
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    if (never_ended(copy)) return;
    Launch& launch = add_work(copy, Launch::Kind::kCopy, static_cast<std::uint32_t>(copy.kind));
    launch.copies += copy.copies();
    launch.involves_host |= crosses_the_bus(copy.kind);
  }

  void on_call(const Process&, const CallRecord& call) override {
    advance(call.start_ns);
    const ApiClass api_class = classes_.of(symbols_, call.name);
    tracker_.add_call(call, cause_of(call, api_class));
    if (api_class == ApiClass::kWait && waits_.size() < kMostLaunches) {
      waits_.push_back(call.correlation);
    }
  }

  void on_thread_sample(const Process& process, const ThreadSampleRecord& sample) override {
    if (sample.is_helper() || sample.start_ns < tracker_.busy_until()) return;
    const StackId stack = states_.stack_of(sample);
    if (stack == 0 && sample.thread != process.header.pid) return;
    sampled_ns_[{stack, states_.of(sample)}] += sample.duration_ns;
  }

  std::deque<Launch> launches;
  bool truncated = false;

 private:
  void advance(std::int64_t time_ns) {
    if (launches.empty()) tracker_.skip_to(time_ns);
    tracker_.advance(time_ns, [&](const Stretch& stretch) {
      if (!stretch.idle) return;
      LongestIdle& idle = idle_.at(static_cast<std::size_t>(*stretch.idle));
      idle = {idle.ns + stretch.length_ns(), *stretch.idle, {stretch.stack}};
    });
  }

  bool is_compiling(PathId path) const {
    for (; path != 0; path = symbols_.path(path).parent) {
      if (is_compiling_range(symbols_.name(symbols_.path(path).name))) return true;
    }
    return false;
  }

  /// The idle time since the last work.
  Step take_idle(const GpuWork& next) {
    const auto take = [&](IdleCause cause) { return idle_.at(static_cast<std::size_t>(cause)).ns; };
    Step idle{.left_out_ns = take(IdleCause::kNotRecorded) + take(IdleCause::kProfiler),
              .held_ns = take(IdleCause::kProfiler),
              .cold_ns = take(IdleCause::kStartUp) + take(IdleCause::kLoading),
              .longest_idle =
                  *std::ranges::max_element(idle_.begin() + static_cast<int>(IdleCause::kStartUp),
                                            idle_.end(), {}, &LongestIdle::ns)};
    Activity& activity = idle.longest_idle.activity;
    if (idle.longest_idle.cause == IdleCause::kHostCode && !sampled_ns_.empty()) {
      activity =
          std::ranges::max_element(sampled_ns_, {}, [](auto& one) { return one.second; })->first;
    }
    if (activity.stack == 0) activity.stack = next.stack;
    idle_ = {};
    sampled_ns_.clear();
    return idle;
  }

  Launch& add_work(const GpuWork& work, Launch::Kind kind, std::uint32_t id) {
    const auto graph = work.graph == 0 ? graphs_.end() : graphs_.find(work.correlation);
    if (graph == graphs_.end() && launches.size() == kMostLaunches) {
      truncated = true;
      throw SeenEnough();
    }
    advance(work.start_ns);
    Step part = take_idle(work);
    // In a snapshot, work also loses its times to an earlier snapshot.
    part.disturbed = is_snapshot_ ? (work.flags & GpuWork::kDisturbed) != 0 : !work.timed();
    part.busy_ns =
        std::max<std::int64_t>(work.end_ns() - std::max(work.start_ns, tracker_.busy_until()), 0);
    tracker_.add_work(work);

    const std::size_t index = graph != graphs_.end() ? graph->second : launches.size();
    if (index == launches.size()) {
      launches.push_back({{{work.start_ns}},
                          work.correlation,
                          work.graph != 0 ? work.graph : id,
                          work.graph != 0 ? Launch::Kind::kGraph : kind});
      launches.back().by_compiler = is_compiling(work.path);
      if (work.graph != 0) graphs_[work.correlation] = index;
    }
    Launch& launch = launches[index];
    launch.duration_ns = std::max(launch.end_ns(), work.end_ns()) - launch.start_ns;
    add(launch, part);
    return launch;
  }

  const Symbols& symbols_;
  ApiClasses classes_;
  HostStates& states_;
  bool is_snapshot_;
  IdleTracker tracker_;
  std::array<LongestIdle, static_cast<std::size_t>(IdleCause::kHostCode) + 1> idle_{};
  std::map<Activity, double> sampled_ns_;
  std::unordered_map<std::uint64_t, std::size_t> graphs_;  ///< by correlation
  std::vector<std::uint64_t> waits_;
};

std::vector<LoopEvent> events_of(const std::deque<Launch>& launches, const Symbols& symbols) {
  std::unordered_map<std::uint32_t, std::uint32_t> replays, launched;
  for (const Launch& launch : launches) {
    if (launch.kind == Launch::Kind::kGraph) ++replays[launch.id];
  }
  DenseMap<std::pair<Launch::Kind, std::uint32_t>, std::monostate> kinds;
  std::vector<LoopEvent> events;
  events.reserve(launches.size());
  std::int64_t done_ns = INT64_MIN, stopped_ns = 0;
  for (const Launch& launch : launches) {
    std::uint32_t id = launch.id;
    if (launch.kind == Launch::Kind::kKernel) id = symbols.shape(launch.id).name;
    // A program may build its graph anew for each step, and launch it too seldom for a loop.
    if (launch.kind == Launch::Kind::kGraph && replays[launch.id] < kFewestSteps) {
      id = UINT32_MAX - launched[launch.id]++;
    }
    done_ns = std::max(done_ns, launch.end_ns());
    stopped_ns += launch.cold_ns + launch.left_out_ns;
    events.push_back({kinds.position_of({launch.kind, id}), launch.involves_host,
                      done_ns - stopped_ns, launch.kind == Launch::Kind::kCopy});
  }
  return events;
}

/// The position after the last launch of XLA's autotuner. It is 0 if the GPU works about as long
/// between two such launches as after the last, since the program then compiles as it goes.
std::size_t end_of_xlas_tuning(const std::deque<Launch>& launches) {
  std::size_t end = 0;
  double between_ns = 0, after_ns = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i].by_compiler) {
      end = i + 1;
      between_ns = std::max(between_ns, std::exchange(after_ns, 0));
    } else {
      after_ns += launches[i].busy_ns;
    }
  }
  return after_ns > 2 * between_ns ? end : 0;
}

/// Triton's autotuner fills a buffer before each timed launch, to clear the cache. Returns the
/// position after the last such launch, or 0.
std::size_t end_of_tritons_tuning(const std::deque<Launch>& launches, const Symbols& symbols) {
  const auto is_kernel = [&](std::size_t i) { return launches[i].kind == Launch::Kind::kKernel; };
  std::unordered_map<NameId, std::set<std::uint32_t>> builds;  // told apart by their registers
  std::size_t end = 0;
  for (std::size_t i = 1; i < launches.size(); ++i) {
    if (!is_kernel(i) || !is_kernel(i - 1)) continue;
    const std::string& before = symbols.name(symbols.shape(launches[i - 1].id).name);
    if (before.find("FillFunctor") == std::string::npos) continue;
    const Shape& shape = symbols.shape(launches[i].id);
    builds[shape.name].insert(shape.registers);
    if (builds[shape.name].size() > 1) end = i + 1;
  }
  return end;
}

/// Whether most of these steps have no kernel.
bool only_copy(const Launches& launches, const std::vector<std::size_t>& starts) {
  const auto own = between(launches, starts.front(), starts.back());
  const auto computes = [](const Launch& launch) { return launch.kernels != 0; };
  return 2 * std::ranges::count_if(own, computes) < std::ssize(starts);
}

std::vector<Step> steps_between(const Launches& launches, const std::vector<std::size_t>& starts) {
  std::vector<Step> steps;
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    const auto own = between(launches, starts[i], starts[i + 1]);
    Step step{{i == 0 ? own.front().start_ns : steps.back().end_ns()}};
    for (const Launch& launch : own) {
      Step part = launch;
      if (i == 0 && &launch == &own.front()) {  // The time before it is start-up.
        part.left_out_ns = part.held_ns = part.cold_ns = part.longest_idle.ns = 0;
      }
      add(step, part);
      step.duration_ns = std::max(step.duration_ns, launch.end_ns() - step.start_ns);
    }
    step.left_out_ns = std::min(step.left_out_ns, step.duration_ns);
    steps.push_back(step);
  }
  return steps;
}

double mean_of(std::span<const Step> steps, auto value) {
  double sum = 0;
  for (const Step& step : steps) sum += static_cast<double>(std::invoke(value, step));
  return sum / static_cast<double>(steps.size());
}

/// A program that compiles for each new shape may never get warm. Its compiling is then part of its
/// steps. One late compilation, as for an epoch's last batch, is no such habit.
bool keeps_compiling(std::span<const Step> steps) {
  const auto compiles = [](const Step& step) {
    return step.longest_idle.activity.state == HostState::kCompiling;
  };
  return std::ranges::count_if(steps, compiles) >= kFewestRecompilations &&
         std::ranges::any_of(steps.last(steps.size() / 2), compiles);
}

void find_warm_up(Loop& loop) {
  const std::vector<Step>& steps = loop.steps;
  std::vector<std::int64_t> later_ns;
  for (const Step& step : std::span(steps).subspan(steps.size() / 2)) later_ns.push_back(step.ns());
  std::ranges::sort(later_ns);
  const std::int64_t long_ns = later_ns[(later_ns.size() - 1) * 9 / 10];

  const bool gets_warm = !keeps_compiling(steps);
  std::size_t count = 1;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const bool early = gets_warm && 2 * i < steps.size();
    if (steps[i].disturbed || (early && steps[i].cold_ns > long_ns / 10) ||
        (early && i == count && steps[i].ns() > 2 * long_ns)) {
      count = i + 1;
    }
  }
  const std::int64_t usual_ns = later_ns[later_ns.size() / 2];
  const auto is_quick = [&](const Step& step) {
    return 2 * step.ns() < usual_ns && 8 * step.busy_ns >= 7 * steps.back().busy_ns;
  };
  const auto quick_until = static_cast<std::size_t>(
      std::ranges::find_if_not(steps.begin() + static_cast<std::ptrdiff_t>(count), steps.end(),
                               is_quick) -
      steps.begin());
  // If most steps are quick, they are the usual ones, and the program has slowed down since.
  loop.had_head_start = quick_until > count && 2 * quick_until <= steps.size() + 1;
  if (loop.had_head_start) count = quick_until;
  loop.warm_up = steps.size() - count < kFewestSteadySteps ? steps.size() : count;
}

/// Of the GPU time.
double share_before(const std::deque<Launch>& launches, std::int64_t time_ns) {
  double all_ns = 0, before_ns = 0;
  for (const Launch& launch : launches) {
    all_ns += launch.busy_ns;
    if (launch.start_ns < time_ns) before_ns += launch.busy_ns;
  }
  return before_ns / std::max(all_ns, 1.0);
}

bool is_mostly_unrecorded(const Selection& selection, const Process& process,
                          std::int64_t until_ns) {
  const std::int64_t from_ns = std::min(process.header.start_ns, until_ns);
  return selection.unrecorded().within(process, from_ns, until_ns) > (until_ns - from_ns) / 2;
}

Loop search_for_steps(const Selection& selection, const Process& process) {
  const LaunchReader reader(selection.of_all_work(), process);
  const std::vector<LoopEvent> events = events_of(reader.launches, selection.symbols());
  const bool whole = process.footer && !reader.truncated && !selection.filter().to_ns;
  // An autotuner times several builds of one kernel, in loops that may outlast the program's own.
  std::size_t first = std::max(end_of_xlas_tuning(reader.launches),
                               end_of_tritons_tuning(reader.launches, selection.symbols()));
  const auto from_first = [&] { return between(reader.launches, first, reader.launches.size()); };
  std::vector<std::size_t> starts = find_loop(std::span(events).subspan(first), whole);
  if (starts.empty() && std::exchange(first, 0) != 0) starts = find_loop(events, whole);
  // Uploading a model's weights one by one may take longer than the work that they are for.
  if (!starts.empty() && only_copy(from_first(), starts)) {
    const std::size_t after = first + starts.back();
    if (auto later = find_loop(std::span(events).subspan(after), whole); !later.empty()) {
      first = after;
      starts = std::move(later);
    }
  }

  Loop loop{&process, steps_between(from_first(), starts)};
  loop.truncated = reader.truncated;
  if (loop.steps.empty()) return loop;
  const std::int64_t began_ns = std::ranges::min(reader.launches, {}, &Span::start_ns).start_ns;
  loop.working = {began_ns,
                  std::ranges::max(reader.launches, {}, &Span::end_ns).end_ns() - began_ns};
  loop.begins_unseen = is_mostly_unrecorded(selection, process, loop.steps.front().start_ns);
  find_warm_up(loop);
  if (loop.steady().empty()) return loop;
  // The steps that went to counters are the loop's too, and so are those between them.
  const auto count = static_cast<double>(
      std::max(std::ssize(loop.steady()),
               loop.steps.end() - std::ranges::find_if(loop.steps, &Step::disturbed)));
  double busy_ns = 0;
  for (const Launch& launch : from_first()) busy_ns += launch.busy_ns;
  loop.dominant = 2 * count * loop.mean_busy_ns() >= busy_ns ||
                  2 * count * loop.mean_ns() >= events.back().done_ns - events[first].done_ns;
  if (whole && !selection.filter().from_ns) {
    loop.early_share = share_before(reader.launches, loop.steady_span().start_ns);
  }
  return loop;
}

/// The steps that lie between two times. Nothing if the loop covers under half of that time, not
/// counting what comes before the first GPU work or after the last.
std::optional<Loop> part_of(Loop loop, std::int64_t from_ns, std::int64_t to_ns) {
  from_ns = std::max(from_ns, loop.working.start_ns);
  to_ns = std::min(to_ns, loop.working.end_ns());
  if (loop.steady().empty() || loop.truncated) return std::nullopt;
  const std::int64_t covered_ns =
      std::min(to_ns, loop.steps.back().end_ns()) - std::max(from_ns, loop.steps[0].start_ns);
  if (covered_ns <= (to_ns - from_ns) / 2) return std::nullopt;
  const std::int64_t steady_from_ns = loop.steady_span().start_ns;
  loop.first_number =
      std::ranges::count_if(loop.steps, [&](const Step& step) { return step.start_ns < from_ns; });
  std::erase_if(loop.steps,
                [&](const Step& step) { return step.start_ns < from_ns || step.end_ns() > to_ns; });
  loop.warm_up = std::ranges::count_if(
      loop.steps, [&](const Step& step) { return step.start_ns < steady_from_ns; });
  loop.early_share = 0;
  loop.dominant = !loop.steady().empty();
  return loop;
}

}  // namespace

std::span<const Step> Loop::steady() const {
  return std::span(steps).last(
      steps.size() - warm_up < kFewestSteadySteps ? 0 : steps.size() - warm_up);
}

double Loop::mean_ns() const { return mean_of(steady(), &Step::ns); }
double Loop::mean_busy_ns() const { return mean_of(steady(), &Step::busy_ns); }

Loop find_steps(const Selection& selection, const Process& process) {
  Filter filter = selection.filter();
  if (!filter.from_ns && !filter.to_ns) return search_for_steps(selection, process);
  // A short window would show only a model's layers, so the whole run's steps are tried first.
  const std::int64_t from_ns = std::exchange(filter.from_ns, {}).value_or(INT64_MIN);
  const std::int64_t to_ns = std::exchange(filter.to_ns, {}).value_or(INT64_MAX);
  Loop whole = search_for_steps(selection.with(filter), process);
  const std::int64_t steady_ns = whole.dominant ? whole.steady_span().start_ns : INT64_MIN;
  std::optional<Loop> part = part_of(std::move(whole), from_ns, to_ns);
  Loop loop = part ? std::move(*part) : search_for_steps(selection, process);
  if (to_ns <= steady_ns) loop.steady_only_from_ns = steady_ns;
  return loop;
}

std::optional<Loop> main_loop(const Selection& selection) {
  constexpr std::size_t kMostTried = 4;
  std::vector<const Process*> candidates;
  for (const Process& process : selection.trace().processes()) {
    if (selection.includes(process) && (process.kinds & (kKernels | kCopies)) != 0) {
      candidates.push_back(&process);
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const Process* process) {
    return std::pair(process->header.rank.value_or(INT32_MAX), ~process->records);
  });
  candidates.resize(std::min(candidates.size(), kMostTried));
  for (const Process* process : candidates) {
    Loop loop = find_steps(selection, *process);
    if (!loop.steady().empty()) return loop;
  }
  return std::nullopt;
}

Selection steady_part(const Selection& selection, const Loop& loop) {
  Filter filter = selection.of_all_work().filter();
  filter.from_ns = loop.steady_span().start_ns;
  filter.to_ns = loop.steady_span().end_ns();
  filter.process_index = loop.process->index;
  return selection.with(filter);
}

}  // namespace warpscope::analysis
