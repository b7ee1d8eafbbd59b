#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

const char* remedy(const std::string& call) {
  if (call.find("Host") != std::string::npos) {
    return "Pin the host memory once before the loop, and reuse it.";
  }
  return call.find("Async") == std::string::npos
             ? "Allocate once before the loop and reuse the memory, or take it from a pool with "
               "cudaMallocAsync."
             : "Raise the pool's cudaMemPoolAttrReleaseThreshold, so that it keeps its memory "
               "at each synchronisation.";
}

}  // namespace

Faults alloc_in_loop(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  // cudaFree waits for running kernels, so the GPU's idle time is the cost, and not the calls' own.
  const double idle_ns = timeline.allocation_idle_ns;
  if (timeline.reallocations < kFewestLoopRounds || !matters(idle_ns, timeline)) return {};
  const auto& [name, calls] = *std::ranges::max_element(
      timeline.allocations, {}, [](const auto& entry) { return entry.second.ns; });
  const std::string& call = facts.symbols->name(name);
  return {
      {located(call, calls, facts),
       fmt::format("Memory was freed and allocated again {} times between GPU work, and the GPU "
                   "sat idle around those calls for {} ({} of its timeline).",
                   count_text(timeline.reallocations), time_text(idle_ns),
                   share_text(idle_ns / timeline.span_ns)),
       remedy(call), idle_ns, idle_ns, false, Fix{.no_allocations = true}}};
}

}  // namespace warpscope::advice
