#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// Other fixes may shorten the run several times over.
constexpr double kSmallestLatentShare = 0.01;

const char* wait_remedy(const Facts& facts, const std::string& call) {
  if (runs_python(*facts.process)) {
    if (call == "cudaDeviceSynchronize") {
      return "Synchronise once, after the loop. Work on one stream runs in order without it, and "
             "events can time a step.";
    }
    return "Each .item(), .cpu(), .get(), print or `if` on a GPU value waits. Keep such values on "
           "the GPU, and read them every so many steps, or a step later.";
  }
  return call.find("Memcpy") != std::string::npos
             ? "Keep the values on the GPU and copy them once after the loop, or use "
               "cudaMemcpyAsync with pinned memory and read them a step later."
             : "Synchronise once, after the loop. Work on one stream runs in order without it, "
               "and cudaStreamWaitEvent orders two streams.";
}

}  // namespace

Faults sync_in_loop(const Facts& facts) {
  Faults faults;
  for (const auto& [site, waits] : facts.timeline.waits) {
    const std::string& call = facts.symbols->name(site.first);
    const Fix fix{.waits = {site}};
    if (waits.blocked.count >= kFewestLoopRounds && matters(waits.recoverable_ns, facts.timeline)) {
      faults.push_back(
          {located(call, waits.blocked, facts),
           fmt::format("The host waited between two kernels {} times, for {} in all, and the GPU "
                       "then sat idle for {} ({} of its timeline).",
                       count_text(waits.blocked.count), time_text(waits.blocked.ns),
                       time_text(waits.idle_ns),
                       share_text(waits.idle_ns / facts.timeline.span_ns)),
           wait_remedy(facts, call), waits.recoverable_ns, waits.idle_ns, false, fix});
    } else if (site.second != 0 && waits.drains.count >= kFewestLoopRounds &&
               matters(waits.drains.ns, facts.timeline, kSmallestLatentShare)) {
      faults.push_back(
          {located(call, waits.drains, facts),
           fmt::format("The host waited for the GPU here {} times. The waits are short for now, "
                       "but they would keep a faster host from working ahead.",
                       count_text(waits.drains.count)),
           wait_remedy(facts, call), waits.drains.ns, waits.drains.ns, false, fix, true});
    }
  }
  return faults;
}

}  // namespace warpscope::advice
