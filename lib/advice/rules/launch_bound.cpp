#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// Building a graph pays only over many launches.
constexpr std::uint64_t kFewestLaunches = 100;
/// Even a full queue leaves about a microsecond between kernels, and tracing adds another to each
/// launch, so this rule asks for a larger share of the timeline than the others do.
constexpr double kSmallestIdleShare = 0.25;

const char* remedy(const Facts& facts) {
  if (facts.timeline.uses_graphs) {
    return "These launches lie outside the program's graphs. Move them into what is captured or "
           "compiled, or fuse them so that each launch does more.";
  }
  return runs_python(*facts.process)
             ? "Replay the step as a CUDA graph (torch.compile with mode=\"reduce-overhead\", "
               "torch.cuda.graph, or CuPy's Stream.begin_capture), fuse the kernels (jax.jit, "
               "cupy.fuse), or use a larger batch."
             : "Capture the launches in a CUDA graph and replay that, or fuse the kernels so that "
               "each launch does more.";
}

}  // namespace

Faults launch_bound(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  const Tally& gaps = timeline.launch_gaps;
  if (gaps.count < kFewestLaunches || !matters(gaps.ns, timeline, kSmallestIdleShare)) return {};
  const auto worst = std::ranges::max_element(facts.kernels, {}, &KernelFacts::launch_gap_ns);
  const bool one_kernel = worst != facts.kernels.end() && worst->launch_gap_ns > gaps.ns / 2;
  return {{one_kernel ? Subject(std::string(worst->name), gaps.stacks)
                      : located("kernel launches", gaps, facts),
           fmt::format(
               "{} kernels ran for {} on average, and the GPU waited {} for each: {} of its "
               "timeline.",
               count_text(gaps.count), time_text(timeline.kernel_ns_after_launch_gaps / gaps.count),
               time_text(gaps.ns / gaps.count), share_text(gaps.ns / timeline.span_ns)),
           remedy(facts), gaps.ns, gaps.ns, one_kernel, Fix{.graphs = true}}};
}

}  // namespace warpscope::advice
