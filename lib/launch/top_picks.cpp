// Which kernels and shapes --top measures.
#include <algorithm>
#include <tuple>

#include "analysis/names.hpp"
#include "analysis/steps.hpp"
#include "base/pattern.hpp"
#include "launch/top_kernels.hpp"
#include "options/replay_state.hpp"

namespace warpscope::launch {
namespace {

/// The first launches load code and find cold caches.
constexpr std::uint64_t kWarmUpLaunches = 2;
constexpr std::uint64_t kMeasuredLaunches = 3;
/// A kernel's longest shapes are picked until they hold this share of its time.
constexpr double kCoveredShare = 0.9;
constexpr std::size_t kMostShapes = 3;

struct Total {
  std::int64_t steady_ns = 0;
  std::int64_t ns = 0;
  std::map<std::size_t, std::uint64_t> launches;  ///< by process

  void add(const Total& other) {
    steady_ns += other.steady_ns;
    ns += other.ns;
    for (const auto& [process, count] : other.launches) launches[process] += count;
  }
  /// So that each process has a launch left to measure.
  std::uint64_t warm_up() const {
    std::uint64_t skip = kWarmUpLaunches;
    for (const auto& [process, count] : launches) skip = std::min(skip, count - 1);
    return skip;
  }
};

using Ranked = std::vector<std::pair<std::string, Total>>;

/// What ran only before the steady steps is left out, unless everything did.
Ranked ranked(const std::map<std::string, Total>& totals) {
  Ranked list(totals.begin(), totals.end());
  std::ranges::stable_sort(list, std::greater(), [](const auto& entry) {
    return std::tie(entry.second.steady_ns, entry.second.ns);
  });
  if (!list.empty() && list.front().second.steady_ns != 0) {
    std::erase_if(list, [](const auto& entry) { return entry.second.steady_ns == 0; });
  }
  return list;
}

/// Start-up and autotuning lie before it.
std::int64_t steady_from_ns(const Trace& timeline, const Process& process) {
  const analysis::Loop loop = analysis::find_steps(timeline, process);
  return loop.dominant && !loop.steady().empty() ? loop.steady_span().start_ns : INT64_MIN;
}

std::map<ShapeId, Total> totals_by_shape(const Trace& timeline) {
  std::vector<std::int64_t> steady_from;
  for (const Process& process : timeline.processes()) {
    steady_from.push_back(steady_from_ns(timeline, process));
  }
  std::map<ShapeId, Total> totals;
  timeline.for_each_batch(kKernels, [&](const Process& process, const Batch& batch) {
    for (const KernelRecord& kernel : batch.kernels) {
      Total& total = totals[kernel.shape];
      total.ns += kernel.duration_ns;
      if (kernel.start_ns >= steady_from[process.index]) total.steady_ns += kernel.duration_ns;
      ++total.launches[process.index];
    }
  });
  return totals;
}

void pick_shapes(const Total& kernel, const std::map<std::string, Total>& shapes,
                 TopKernels& picks) {
  const auto time_of = [&](const Total& total) {
    return static_cast<double>(kernel.steady_ns != 0 ? total.steady_ns : total.ns);
  };
  double covered_ns = 0;
  std::size_t count = 0;
  for (const auto& [key, shape] : ranked(shapes)) {
    picks[key] = {shape.warm_up(), kMeasuredLaunches};
    covered_ns += time_of(shape);
    if (++count == kMostShapes || covered_ns >= kCoveredShare * time_of(kernel)) break;
  }
}

}  // namespace

TopKernels pick_top_kernels(const Trace& timeline, std::uint64_t count,
                            const RecordingOptions& options) {
  const Pattern allowed(options.kernel);
  const Pattern excluded(options.exclude_kernel);
  std::map<std::string, Total> kernels;
  std::map<std::string, std::map<std::string, Total>> shapes;
  for (const auto& [id, total] : totals_by_shape(timeline)) {
    const std::string& demangled = timeline.symbols().kernel_name(id);
    // A kernel that waits for other GPUs cannot be measured.
    if (!allowed.search(demangled) || analysis::communicates(demangled)) continue;
    if (!options.exclude_kernel.empty() && excluded.search(demangled)) continue;
    const Shape& shape = timeline.symbols().shape(id);
    const std::string& name = timeline.symbols().name(shape.name);
    kernels[name].add(total);
    shapes[name][replay_state::shape_key(name, shape)].add(total);
  }

  Ranked longest = ranked(kernels);
  longest.resize(std::min<std::size_t>(longest.size(), count));
  const bool skip_given = options.settings.contains("launch-skip");
  TopKernels picks;
  for (const auto& [name, kernel] : longest) {
    if (skip_given || options.launch_count) {
      picks[name] = {skip_given ? options.launch_skip : kernel.warm_up(),
                     options.launch_count.value_or(kMeasuredLaunches)};
    } else {
      pick_shapes(kernel, shapes[name], picks);
    }
  }
  return picks;
}

}  // namespace warpscope::launch
