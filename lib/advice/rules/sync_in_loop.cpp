#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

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

/// The user line of a stack that has most of the fault, or 0.
FrameId main_line(const Fault& fault, const Facts& facts) {
  for (const auto& [stack, ns] : fault.subject.stacks.ns) {
    if (ns > fault.involved_ns / 2) return facts.selection->user_lines().of(stack);
  }
  return 0;
}

}  // namespace

Faults sync_in_loop(const Facts& facts) {
  Faults faults = reads_single_values(facts) ? many_small_copies(facts) : Faults();
  const FrameId reading_line = faults.empty() ? 0 : main_line(faults[0], facts);
  for (const auto& [site, waits] : facts.timeline.waits) {
    if (reading_line != 0 && site.second == reading_line) {
      // One line makes one finding.
      faults[0].saving_ns = faults[0].saving_ns.value_or(0) + waits.recoverable_ns;
      faults[0].involved_ns += waits.idle_ns;
      continue;
    }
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
           fmt::format("The host waited for the GPU here {} times. The waits cost little for now, "
                       "but they would keep a faster host from working ahead.",
                       count_text(waits.drains.count)),
           wait_remedy(facts, call), waits.drains.ns, waits.drains.ns, false, fix, true});
    }
  }
  return faults;
}

}  // namespace warpscope::advice
