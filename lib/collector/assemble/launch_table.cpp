#include "collector/assemble/launch_table.hpp"

#include <algorithm>
#include <utility>

namespace warpscope::collector {
namespace {

/// A large copy comes as several records, so even an answered launch is kept this long.
constexpr std::int64_t kRecentNs = 3'000'000'000;

}  // namespace

std::uint64_t LaunchTable::widen(std::uint32_t correlation) const {
  if (newest_ == 0 || correlation == 0) return correlation;
  const auto ahead = static_cast<std::int32_t>(correlation - static_cast<std::uint32_t>(newest_));
  const std::int64_t wide = static_cast<std::int64_t>(newest_) + ahead;
  return wide > 0 ? static_cast<std::uint64_t>(wide) : correlation;
}

void LaunchTable::add(Launch launch) {
  newest_ = std::max(newest_, launch.correlation);
  const auto in_use = [&](const Launch& old) {
    return old.correlation != 0 &&
           (!old.answered || old.disturbed || launch.time_ns - old.time_ns < kRecentNs);
  };
  while (ring_.size() < kMaxRingSize && in_use(slot(launch.correlation))) grow_ring();
  Launch& place = slot(launch.correlation);
  evict(std::exchange(place, std::move(launch)));
}

void LaunchTable::grow_ring() {
  for (Launch& launch : std::exchange(ring_, std::vector<Launch>(ring_.size() * 2))) {
    if (launch.correlation != 0) slot(launch.correlation) = std::move(launch);
  }
}

void LaunchTable::evict(Launch launch) {
  if (launch.correlation == 0 || (launch.answered && launch.kind != Submission::kGraph)) return;
  // More of a graph's records may come at any time, but most need to know only that they are
  // wanted.
  if (launch.answered && !launch.path && !launch.disturbed && !launch.outside) {
    first_plain_graph_ = std::min(first_plain_graph_, launch.correlation);
    last_plain_graph_ = std::max(last_plain_graph_, launch.correlation);
    return;
  }
  const std::uint64_t correlation = launch.correlation;
  overflow_.emplace_hint(overflow_.end(), correlation, std::move(launch));
  if (overflow_.size() <= kMaxOverflow) return;
  if (overflow_.begin()->second.owed_a_kernel()) ++forgotten_kernels_;
  overflow_.erase(overflow_.begin());
}

Launch* LaunchTable::find(std::uint64_t correlation) {
  if (correlation == 0) return nullptr;
  if (Launch& recent = slot(correlation); recent.correlation == correlation) return &recent;
  const auto found = overflow_.find(correlation);
  return found == overflow_.end() ? nullptr : &found->second;
}

std::uint64_t LaunchTable::unanswered_kernels() const {
  std::uint64_t count = forgotten_kernels_;
  for (const Launch& launch : ring_) count += launch.owed_a_kernel() ? 1 : 0;
  for (const auto& [correlation, launch] : overflow_) count += launch.owed_a_kernel() ? 1 : 0;
  return count;
}

}  // namespace warpscope::collector
