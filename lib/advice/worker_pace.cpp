#include "advice/worker_pace.hpp"

namespace warpscope::advice {
namespace {

/// A rarer wait, as at the start of an epoch, holds up only its own step. But one that is seen in
/// no more than a sample or two each time is far more common than it seems.
constexpr double kLeastStarvedShare = 0.2, kLongestMissedWaitNs = 30e6;
constexpr std::uint64_t kFewestStarved = 3;

}  // namespace

bool awaits_their_pace(const analysis::Activity& activity, const Facts& facts) {
  using enum analysis::HostState;
  if ((facts.process->kinds & kThreadSamples) == 0) {
    return activity.state == kUnknown && facts.had_head_start;
  }
  // Another thread that sets the pace is a worker too.
  return (activity.state == kWaitingForWorkers || activity.state == kWaitingForLock) &&
         facts.selection->host_states().delivery_of(activity.stack) !=
             analysis::Delivery::kOnRequest;
}

bool is_paced_by_workers(const analysis::HostGapTotals& gaps, const Facts& facts) {
  double waiting = 0;
  for (const auto& [activity, share] : gaps.shares) {
    if (awaits_their_pace(activity, facts)) waiting += share;
  }
  if (waiting > 0.5) return true;
  const double waiting_ns = waiting * static_cast<double>(gaps.ns);
  const auto count = static_cast<double>(gaps.count), starved = static_cast<double>(gaps.starved);
  return gaps.starved >= kFewestStarved && waiting_ns > kShortestWaitForWorkersNs * count &&
         (starved >= kLeastStarvedShare * count || waiting_ns <= kLongestMissedWaitNs * starved);
}

}  // namespace warpscope::advice
