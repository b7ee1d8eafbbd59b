#include "analysis/host_time.hpp"

#include <algorithm>
#include <utility>

#include "analysis/distribution.hpp"
#include "analysis/sort_by_key.hpp"

namespace warpscope::analysis {
namespace {

/// Sorts them, and makes one of those with the same activity.
void combine(std::vector<std::pair<Activity, double>>& shares) {
  if (shares.size() < 2) return;
  std::map<Activity, double> sums;
  for (const auto& [activity, weight] : shares) sums[activity] += weight;
  shares.assign(sums.begin(), sums.end());
}

}  // namespace

void HostTime::add_sample(const Process& process, const ThreadSampleRecord& sample) {
  has_samples_ = true;
  if (!latest_.empty() && latest_.back().second.start_ns != sample.start_ns) latest_.clear();
  const Activity activity{states_->stack_of(sample), states_->of(sample), sample.system_call};
  // A library's own thread, such as the driver's, is a bystander.
  if (sample.is_helper() && sample.stack != 0 && activity.stack == 0) return;
  latest_.emplace_back(Seen{activity, sample.thread, sample.worker, sample.is_helper(),
                            sample.thread == process.header.pid, states_->awaits_thread(sample)},
                       sample);
}

void HostTime::pass(const Stretch& stretch, std::optional<NameId> range, bool between_work) {
  Open& open = open_[range];
  add_to(open.ns, stretch.length_ns());
  open.end_ns = stretch.end_ns;
  if (between_work) add_to(open.between_work_ns, stretch.length_ns());
  for (const auto& [seen, span] : latest_) {
    if (span.start_ns != stretch.start_ns) continue;
    open.sampled_ns[seen] += span.duration_ns;
    if (seen.is_helper) ++open.helper_samples;
  }
  latest_.clear();
}

void HostTime::close(const Open& open, HostGapTotals& totals) const {
  add_to(totals.ns, open.ns);
  add_to(totals.between_work_ns, open.between_work_ns);
  ++totals.count;
  totals.longest_ns = std::max(totals.longest_ns, open.ns);
  const auto helpers = [&]() -> Helpers& {
    if (!totals.helpers) totals.helpers = std::make_unique<Helpers>();
    return *totals.helpers;
  };
  if (open.helper_samples != 0) helpers().samples += open.helper_samples;

  // The GPU waited for the thread that ends the gap. If that only waited to be given work, the main
  // thread is the cause. Autograd's threads then have no stack. A pool's do, and the main thread
  // works. A new thread is sampled as a helper until its first launch.
  double main_work_ns = 0;
  for (const auto& [seen, ns] : open.sampled_ns) {
    if (!seen.is_main) continue;
    main_work_ns += seen.awaits_thread || seen.activity.state == HostState::kSleeping ? -ns : ns;
  }
  double own_ns = 0, awaiting_ns = 0;
  for (const auto& [seen, ns] : open.sampled_ns) {
    if (seen.thread != launcher_) continue;
    (seen.awaits_thread && (seen.activity.stack == 0 || main_work_ns > 0) ? awaiting_ns : own_ns) +=
        ns;
  }
  const auto is_cause = [&](const Seen& seen) {
    return own_ns > awaiting_ns ? seen.thread == launcher_ : seen.is_main;
  };
  const bool awaits_thread = std::ranges::any_of(open.sampled_ns, [&](const auto& entry) {
    return is_cause(entry.first) && entry.first.awaits_thread;
  });
  totals.starved += std::ranges::any_of(open.sampled_ns, [&](const auto& entry) {
    const Activity& activity = entry.first.activity;
    return is_cause(entry.first) && activity.state == HostState::kWaitingForWorkers &&
           states_->delivery_of(activity.stack) == Delivery::kAhead;
  });
  for (const auto& [seen, ns] : open.sampled_ns) {
    if (is_cause(seen) && ns > 0) {
      if (totals.shares.size() == totals.shares.capacity()) {
        combine(totals.shares);
        totals.shares.reserve(2 * totals.shares.size());
      }
      totals.shares.emplace_back(seen.activity, ns);
    } else if (seen.is_helper ||
               (awaits_thread && !seen.awaits_thread && seen.activity.stack != 0)) {
      // A process that only sleeps is a bystander of a wait for a thread.
      if (awaits_thread && seen.worker != 0 && seen.activity.state == HostState::kSleeping)
        continue;
      helpers().sampled_ns[{seen.thread, seen.activity}] += ns;
      (seen.worker != 0 ? helpers().workers : helpers().threads).add(seen.thread, open.end_ns);
    }
  }
}

void HostTime::reach(const CallRecord& submission) {
  if (submission.thread != 0) launcher_ = submission.thread;
  submitted_from_ = submission.stack;
  end_gap(submission.stack);
}

void HostTime::end_gap(StackId next) {
  std::int64_t ns = 0;
  for (const auto& entry : open_) add_to(ns, entry.second.ns);
  for (const auto& [range, open] : open_) close(open, gaps_[{range, next, ns > kShortestPauseNs}]);
  open_.clear();
}

HostGaps HostTime::finish() {
  end_gap(0);
  HostGaps gaps = gaps_.take_entries();
  sort_by_key(gaps, std::less(), &HostGaps::value_type::first);
  for (auto& [gap, totals] : gaps) {
    // No thread can block and wake again in the time between two launches.
    const bool computes = has_samples_ && !gap.is_pause;
    if (totals.shares.empty()) {
      totals.shares = {{{.state = computes ? HostState::kComputing : HostState::kUnknown}, 1}};
    }
    double whole = 0;
    for (const auto& entry : totals.shares) whole += entry.second;
    for (auto& [activity, weight] : totals.shares) {
      activity.stack_is_next = activity.stack == 0 && gap.is_pause;
      if (activity.stack == 0) activity.stack = gap.next;
      weight /= whole;
    }
    combine(totals.shares);
  }
  return gaps;
}

}  // namespace warpscope::analysis
