#include "collector/assemble/launch_table.hpp"

#include <algorithm>
#include <utility>

namespace warpscope::collector {
namespace {

/// A large copy comes as several records, so even an answered launch is kept this long.
constexpr std::int64_t kRecentNs = 3'000'000'000;

}  // namespace

void LaunchTable::add(SubmittedWork launch) {
  const auto in_use = [&](const SubmittedWork& old) {
    return old.correlation != 0 &&
           (!old.answered || old.disturbed || launch.time_ns - old.time_ns < kRecentNs);
  };
  while (ring_.size() < kMaxRingSize && in_use(slot(launch.correlation))) grow_ring();
  SubmittedWork& place = slot(launch.correlation);
  evict(std::exchange(place, std::move(launch)));
  if (awaited_.size() > kMaxOverflow) thin_out_awaited();
}

void LaunchTable::grow_ring() {
  for (SubmittedWork& launch : std::exchange(ring_, std::vector<SubmittedWork>(ring_.size() * 2))) {
    if (launch.correlation != 0) slot(launch.correlation) = std::move(launch);
  }
}

void LaunchTable::evict(SubmittedWork launch) {
  const std::uint64_t correlation = launch.correlation;
  if (correlation == 0) return;
  if (launch.owed_a_record() || launch.disturbed) {
    awaited_.emplace_hint(awaited_.end(), correlation, std::move(launch));
    return;
  }
  if (launch.answered && launch.kind != Submission::kGraph) return;
  // A graph's records may go on coming, but most need to know only that they are wanted.
  if (launch.answered && !launch.path && !launch.outside) {
    first_plain_graph_ = std::min(first_plain_graph_, correlation);
    last_plain_graph_ = std::max(last_plain_graph_, correlation);
    return;
  }
  others_.emplace_hint(others_.end(), correlation, std::move(launch));
  if (others_.size() > kMaxOverflow) others_.erase(others_.begin());
}

void LaunchTable::thin_out_awaited() {
  // Some have had their records since they came here.
  for (auto& [correlation, launch] : std::exchange(awaited_, {})) evict(std::move(launch));
  if (awaited_.size() <= kMaxOverflow * 3 / 4) return;
  // The long kernel that holds back all the others' records is among the first.
  constexpr std::ptrdiff_t kSpared = 1024;
  for (auto old = std::next(awaited_.begin(), kSpared); awaited_.size() > kMaxOverflow * 3 / 4;) {
    forgotten_.count(old->second);
    old = awaited_.erase(old);
  }
}

SubmittedWork* LaunchTable::find(std::uint64_t correlation) {
  if (correlation == 0) return nullptr;
  if (SubmittedWork& recent = slot(correlation); recent.correlation == correlation) return &recent;
  for (auto* table : {&awaited_, &others_}) {
    if (const auto found = table->find(correlation); found != table->end()) return &found->second;
  }
  return nullptr;
}

LaunchTable::Unanswered LaunchTable::unanswered(std::int64_t graphs_since_ns) const {
  Unanswered counts;
  for_each_owed([&](const SubmittedWork& launch) {
    if (launch.kind != Submission::kGraph || launch.time_ns >= graphs_since_ns)
      counts.count(launch);
  });
  return counts;
}

std::uint64_t LaunchTable::last_unanswered_copies() const {
  std::uint64_t last_answered = 0;
  for (const SubmittedWork& launch : ring_) {
    if (launch.answered) last_answered = std::max(last_answered, launch.correlation);
  }
  return std::ranges::count_if(ring_, [&](const SubmittedWork& launch) {
    return launch.kind == Submission::kCopy && !launch.outside &&
           launch.correlation > last_answered;
  });
}

}  // namespace warpscope::collector
