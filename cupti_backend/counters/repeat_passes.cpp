#include "cupti_backend/counters/repeat_passes.hpp"

#include <algorithm>
#include <set>

#include "cupti_backend/counters/launch_sequence.hpp"
#include "cupti_backend/counters/repeat_limits.hpp"
#include "cupti_backend/graphs/graph_launch.hpp"
#include "metrics/roofs.hpp"

namespace warpscope::cupti {
namespace {

constexpr std::size_t kLongestRepeat = 100'000;
/// Sizes are rounded up, so that a profiler can serve the next, slightly longer sequence.
constexpr std::size_t kCapacityStep = 32;

}  // namespace

void RepeatPasses::begin_repeat() {
  may_have_waited_ = false;
  in_repeat_ = true;
  gpus_.for_each([&](GpuState& gpu) {
    gpu.signatures.clear();
    forget_seen(gpu);
    gpu.departure.clear();
    if (!gpu.planned || gpu.complete) return;
    // Starting a pass waits for the GPU. Work from before the repeat may not end before it does.
    if (guard_.become_idle({gpu.context})) return begin_pass(gpu);
    guard_.note_busy();
    discard_passes(gpu);
  });
}

void RepeatPasses::forget_seen(GpuState& gpu) {
  for (const Seen& launch : gpu.seen) {
    if (launch.timed) hardware_.awaited().take(launch.id);
  }
  gpu.seen.clear();
}

bool RepeatPasses::keep_longest(GpuState& gpu) {
  if (top_ == 0 || gpu.seen.empty()) return false;
  guard_.become_idle({gpu.seen.back().context});
  hardware_.fetch_records({}, false);
  struct Total {
    std::int64_t ns = 0;
    std::int64_t launches = 0;
  };
  std::map<std::string_view, Total> totals;
  for (Seen& launch : gpu.seen) {
    if (!std::exchange(launch.timed, false)) continue;
    for (const TracedKernel& kernel : hardware_.awaited().take(launch.id).kernels) {
      totals[launch.name].ns += kernel.record.duration_ns;
      ++totals[launch.name].launches;
    }
  }
  std::vector<std::pair<std::string_view, Total>> longest(totals.begin(), totals.end());
  std::ranges::stable_sort(longest, std::greater(), [](auto& entry) { return entry.second.ns; });
  longest.resize(std::min(longest.size(), top_));
  totals = {longest.begin(), longest.end()};
  // Those of an epoch are those of its steps.
  const bool has_news = std::ranges::any_of(gpu.seen, [&](const Seen& launch) {
    return !launch.has_counters && totals.contains(launch.name);
  });
  for (Seen& launch : gpu.seen) launch.minor = !has_news || !totals.contains(launch.name);
  const auto is_long = [](auto& entry) {
    return entry.second.ns >= metrics::kOutlastsPaddingNs * entry.second.launches;
  };
  return std::ranges::all_of(totals, is_long) &&
         2 * std::ranges::count(gpu.seen, true, &Seen::minor) > std::ssize(gpu.seen);
}

std::size_t RepeatPasses::keep_unmeasured(GpuState& gpu) {
  std::set<std::string_view> known;
  for (std::size_t i = 0; i < gpu.seen.size(); ++i) {
    if (gpu.seen[i].has_counters) known.insert(gpu.signatures[i]);
  }
  const std::size_t repeated = std::ranges::count(gpu.seen, true, &Seen::has_counters);
  if (repeated < launches_in_an_epoch(known.size())) return 0;
  for (Seen& launch : gpu.seen) launch.minor |= launch.has_counters;
  return repeated;
}

void RepeatPasses::plan(GpuState& gpu) {
  gpu.expected = gpu.signatures;
  gpu.selected.assign(gpu.seen.size(), false);
  gpu.drifted.assign(gpu.seen.size(), false);
  gpu.stand_ins.clear();
  gpu.first_drift.clear();
  gpu.context = nullptr;
  const bool skips_minor = keep_longest(gpu);
  gpu.left_out_as_measured = keep_unmeasured(gpu);
  gpu.own_ranges = !hardware_.has_automatic_ranges();
  for (std::size_t i = 0; i < gpu.seen.size(); ++i) {
    const Seen& launch = gpu.seen[i];
    // Automatic ranges take in every kernel and run each alone, which graphs and NCCL cannot bear.
    gpu.own_ranges |= launch.is_graph || runs_with_peers(launch.name) || launch.waits;
    if (launch.is_graph) continue;
    if (launch.minor || !selector_.select(launch.name)) {
      gpu.own_ranges |= selector_.excludes(launch.name);
    } else if (launch.waits) {
      selector_.put_back(launch.name);
      output_.note({"counters-let-through", bare_kernel_name(launch.name) +
                                                " was not measured: it, or work before it, "
                                                "waits for the host or for a later launch"});
    } else {
      if (gpu.context == nullptr) gpu.context = launch.context;
      gpu.selected[i] = launch.context == gpu.context;
      if (!gpu.selected[i]) {
        output_.note({"one-context", "only the first context of each GPU was measured"});
      }
    }
  }
  gpu.planned = gpu.context != nullptr;
  gpu.padding = padding_note(gpu);
  gpu.own_ranges |= skips_minor || gpu.left_out_as_measured != 0;
}

std::optional<Note> RepeatPasses::padding_note(const GpuState& gpu) const {
  if (!hardware_.has_automatic_ranges()) return no_automatic_ranges_note();
  if (gpu.own_ranges) {
    return padded_note("NCCL, untouched graphs or kernels that are left out run beside them");
  }
  if (gpu.left_out_as_measured == 0) return std::nullopt;
  return padded_note(
      "a loop has only a few new kernels among many that an earlier loop measured. Those of the "
      "earlier loop are not affected");
}

void RepeatPasses::begin_pass(GpuState& gpu) {
  gpu.disturbance.emplace(hardware_.cuda().events);
  if (!gpu.setup) gpu.setup = hardware_.setup(gpu.device, request_);
  if (!gpu.profiler && gpu.setup->passes() != 0) {
    const std::size_t ranges = gpu.own_ranges
                                   ? std::count(gpu.selected.begin(), gpu.selected.end(), true)
                                   : gpu.expected.size();
    gpu.profiler = hardware_.acquire(
        gpu.device, {gpu.context, gpu.setup, gpu.own_ranges ? CUPTI_UserRange : CUPTI_AutoRange,
                     CUPTI_UserReplay, (ranges / kCapacityStep + 1) * kCapacityStep});
  }
  if (gpu.profiler) gpu.profiler->start();
  gpu.ranges = 0;
  gpu.measuring = true;
}

/// Automatic ranges would take it in, though it may be a graph or wait for the host.
void RepeatPasses::let_pass(GpuState& gpu, const Launch& launch, HeldCall& held) {
  guard_.pass(launch);
  const auto give_up_pass = [&] {
    gpu.departure = launch.in_pause() ? "kernels were launched in a pause of the recording"
                                      : "a stream was captured";
    discard_passes(gpu);
  };
  held.pass_unmeasured(
      gpu.mutex, [&] { return gpu.measuring && !gpu.own_ranges; }, give_up_pass);
}

void RepeatPasses::before(const Launch& launch, HeldCall& held, bool has_counters) {
  if (launch.kind == Launch::Kind::kCopy) return;
  GpuState& gpu = gpus_.at(launch.device);
  if (!hardware_.may_measure(launch)) return let_pass(gpu, launch, held);
  const auto is_outside = [&] { return !in_repeat_ && !gpu.measuring; };
  // Held until the launch is made, or it could fall into a pass that knows nothing of it.
  held.shared = std::shared_lock(gpu.mutex);
  if (is_outside()) return guard_.let_through(launch);
  held.shared.unlock();
  held.exclusive = std::unique_lock(gpu.mutex);
  if (is_outside() || gpu.complete) return;
  if (!hardware_.may_measure(launch)) return let_pass(gpu, launch, held);
  if (launch.kind != Launch::Kind::kGraph || !guard_.allows_nodes(launch)) {
    return take(gpu, launch, held, has_counters);
  }
  // To learn the sequence, the graph can run as it is.
  held.wants_nodes = gpu.measuring || gpu.watches_waits;
  if (held.wants_nodes) return held.exclusive.unlock();
  for (const Launch& kernel : launch.graph->kernels()) take(gpu, kernel, held, has_counters);
}

void RepeatPasses::take(GpuState& gpu, const Launch& launch, HeldCall& held, bool has_counters) {
  const std::size_t index = gpu.signatures.size();
  if (index == kLongestRepeat)
    throw Failure("a repeat of over 100,000 launches cannot be measured");
  gpu.signatures.push_back(signature_of(launch));
  gpu.seen.push_back({launch.name, launch.id(), launch.context, launch.kind == Launch::Kind::kGraph,
                      has_counters});
  if (!gpu.measuring) return learn(gpu, launch, held);
  if (auto departure = follow(gpu, launch, index)) {
    gpu.departure = std::move(*departure);
    discard_passes(gpu);
    return learn(gpu, launch, held);
  }
  measure(gpu, launch, index, held);
}

/// Compares the latest launch with the plan, and returns how it departs from it.
std::optional<std::string> RepeatPasses::follow(GpuState& gpu, const Launch& launch,
                                                std::size_t index) const {
  const std::string& actual = gpu.signatures.back();
  std::optional<std::string> departure = find_departure(gpu.expected, index, &actual);
  if (!departure || shapes_ == Shapes::kFixed || index >= gpu.expected.size()) return departure;
  const bool same_kernel = name_in(actual) == name_in(gpu.expected[index]);
  if (!same_kernel && !takes_stand_in(gpu, launch, index)) return departure;
  if (same_kernel && gpu.passes_done == 0) {
    gpu.expected[index] = actual;  // only the passes have to agree
  } else if (gpu.selected[index]) {
    gpu.drifted[index] = true;
    if (gpu.first_drift.empty()) gpu.first_drift = std::move(*departure);
  }
  return std::nullopt;
}

bool RepeatPasses::takes_stand_in(GpuState& gpu, const Launch& launch, std::size_t index) const {
  if (!has_one_block(gpu.signatures.back()) || !has_one_block(gpu.expected[index])) return false;
  // The plan was made without it, so it must be safe to run alone.
  if (launch.context != gpu.context || selector_.excludes(launch.name) ||
      guard_.can_hear_host(launch)) {
    return false;
  }
  gpu.stand_ins.insert(index);
  return gpu.stand_ins.size() * kLaunchesPerStandIn <= gpu.expected.size();
}

void RepeatPasses::before_stream_blocks() {
  if (hardware_.cuda().captures > 0) return;
  guard_.stream_blocks();
  may_have_waited_ = true;
}

void RepeatPasses::learn(GpuState& gpu, const Launch& launch, HeldCall& held) {
  if (top_ != 0 && launch.kind == Launch::Kind::kKernel && selector_.wants(launch.name)) {
    hardware_.awaited().expect(launch.id());
    gpu.seen.back().timed = true;
  }
  const bool may_wait = launch.kind == Launch::Kind::kKernel && guard_.can_hear_host(launch);
  if (may_wait) before_stream_blocks();
  if (!gpu.watches_waits || !guard_.suspicious()) return;
  held.after = [this, &gpu, context = launch.context](bool) {
    const Disturbance holding(hardware_.cuda().events);
    gpu.seen.back().waits = !guard_.become_idle({context});
  };
}

void RepeatPasses::measure(GpuState& gpu, const Launch& launch, std::size_t index, HeldCall& held) {
  const bool selected = gpu.selected[index];
  if (gpu.own_ranges ? !selected : launch.context != gpu.context) return;
  const std::size_t range = gpu.ranges++;
  if (selected && !gpu.drifted[index]) {
    hardware_.awaited().expect(launch.id());
    gpu.pending.emplace_back(range, launch);
  }
  if (!gpu.profiler) return;
  hardware_.cuda().events.disturb_work(launch.correlation);
  auto status = std::make_shared<Progress::Status>(output_.progress, launch.name);
  status->kernel_runs(fmt::format("pass {} of {}, at launch {} of {}", gpu.passes_done + 1,
                                  gpu.setup->passes(), index + 1, gpu.expected.size()));
  if (!hardware_.has_automatic_ranges()) held.alone.emplace(hardware_.cuda().launch_gate);
  gpu.profiler->before_kernel();
  held.after = [this, &gpu, range, status](bool launched) {
    gpu.profiler->after_kernel();
    if (launched) return;
    // An automatic range is made only for a kernel that runs.
    if (!gpu.own_ranges) --gpu.ranges;
    if (gpu.pending.empty() || gpu.pending.back().first != range) return;
    hardware_.awaited().take(gpu.pending.back().second.id);
    gpu.pending.pop_back();
  };
}

void RepeatPasses::drop_pending(GpuState& gpu) {
  for (const auto& [range, launch] : gpu.pending) hardware_.awaited().take(launch.id);
  gpu.pending.clear();
  gpu.measuring = false;
  gpu.disturbance.reset();
}

void RepeatPasses::discard_passes(GpuState& gpu) {
  // The pass advances inside the profiler, so only a new one starts from the first again.
  gpu.profiler = nullptr;
  gpu.passes_done = 0;
  gpu.planned = false;
  drop_pending(gpu);
}

void RepeatPasses::deliver(GpuState& gpu) {
  if (!gpu.profiler) hardware_.cuda().synchronize(gpu.context);
  const std::size_t ranges = gpu.profiler ? gpu.profiler->decode() : gpu.ranges;
  const bool matched = ranges == gpu.ranges;
  std::vector<PendingLaunch> launches;
  for (const auto& [range, launch] : gpu.pending) launches.push_back(launch);
  hardware_.fetch_records(launches, false);
  for (const auto& [range, launch] : gpu.pending) {
    if (!matched) break;
    output_.measured({hardware_.take_kernel(launch), gpu.setup,
                      gpu.profiler ? gpu.profiler->values(range) : std::vector<double>()});
  }
  if (!matched) output_.note(unmatched_ranges_note(ranges, gpu.ranges));
  if (gpu.padding) output_.note(*gpu.padding);
  // With --top, the command runs the program again if these launches matter.
  if (!gpu.first_drift.empty() && top_ == 0) {
    output_.note(
        {"shapes-drifted",
         fmt::format("{} of a repeat's launches changed shape or kernel from one repeat to "
                     "the next, and so had no counters. The first: {}. --replay kernel "
                     "can measure any launch",
                     std::ranges::count(gpu.drifted, true), gpu.first_drift)});
  }
  if (gpu.profiler) gpu.profiler->reset();
  hardware_.give_back(gpu.device, std::move(gpu.profiler));
  gpu.complete = true;
}

void RepeatPasses::end_pass(GpuState& gpu) {
  if (auto departure = find_departure(gpu.expected, gpu.signatures.size(), nullptr)) {
    gpu.departure = std::move(*departure);
    return discard_passes(gpu);
  }
  const std::size_t drifted = std::ranges::count(gpu.drifted, true);
  if (2 * drifted > std::ranges::count(gpu.selected, true) + gpu.left_out_as_measured) {
    gpu.departure = gpu.first_drift;
    return discard_passes(gpu);
  }
  ++gpu.passes_done;
  if (!gpu.profiler || gpu.profiler->stop()) {
    deliver(gpu);
  } else {
    gpu.profiler->decode();
  }
  drop_pending(gpu);
}

RepeatPasses::Outcome RepeatPasses::end_repeat() {
  Outcome outcome;
  if (!in_repeat_.exchange(false)) return outcome;
  bool any_planned = false;
  gpus_.for_each([&](GpuState& gpu) {
    if (gpu.measuring) end_pass(gpu);
    any_planned |= gpu.planned;
  });
  if (!any_planned) selector_.restart();
  bool any_waiting = false;
  gpus_.for_each([&](GpuState& gpu) {
    // Launches that were made in a pass have not been watched.
    const bool was_watched = gpu.watches_waits && gpu.departure.empty();
    if (!gpu.planned && (may_have_waited_ || gpu.watches_waits) && !was_watched) {
      gpu.watches_waits = true;
      outcome.learns_again = any_waiting = true;
    } else if (!gpu.planned && !gpu.seen.empty() && gpu.seen.back().waits &&
               !guard_.become_idle({gpu.seen.back().context})) {
      guard_.note_busy();  // the end of a pass would wait for it
    } else if (!gpu.planned) {
      plan(gpu);
    }
    if (outcome.departure.empty()) outcome.departure = gpu.departure;
    outcome.complete |= gpu.complete;
    if (!gpu.planned || gpu.complete) return;
    any_waiting = true;
    if (!gpu.setup) gpu.setup = hardware_.setup(gpu.device, request_);
    outcome.passes = gpu.setup->passes();
    outcome.passes_done = gpu.passes_done;
  });
  outcome.complete &= !any_waiting;
  outcome.goes_on = any_waiting;
  return outcome;
}

void RepeatPasses::start_over() {
  in_repeat_ = false;
  gpus_.for_each([&](GpuState& gpu) {
    if (!gpu.complete) discard_passes(gpu);
  });
}

void RepeatPasses::forget() {
  in_repeat_ = false;
  gpus_.for_each([&](GpuState& gpu) {
    discard_passes(gpu);
    forget_seen(gpu);
    gpu.complete = gpu.watches_waits = false;
  });
}

}  // namespace warpscope::cupti
