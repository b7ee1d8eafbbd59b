#include "collector/assemble/launch_table.hpp"

#include <algorithm>

namespace warpscope::collector {

std::uint64_t LaunchTable::widen(std::uint32_t correlation) const {
  if (newest_ == 0 || correlation == 0) return correlation;
  const auto ahead = static_cast<std::int32_t>(correlation - static_cast<std::uint32_t>(newest_));
  const std::int64_t wide = static_cast<std::int64_t>(newest_) + ahead;
  return wide > 0 ? static_cast<std::uint64_t>(wide) : correlation;
}

void LaunchTable::add(Launch launch) {
  newest_ = std::max(newest_, launch.correlation);
  const std::size_t index = launch.correlation % kRingSize;
  if (index >= ring_.size()) {
    ring_.reserve(kRingSize);
    ring_.resize(index + 1);
  }
  Launch& slot = ring_[index];
  if (slot.correlation != 0 && (!slot.answered || slot.kind == Submission::kGraph)) {
    overflow_.emplace_hint(overflow_.end(), slot.correlation, std::move(slot));
    if (overflow_.size() > kMaxOverflow) {
      if (overflow_.begin()->second.owed_a_kernel()) ++forgotten_kernels_;
      overflow_.erase(overflow_.begin());
    }
  }
  slot = std::move(launch);
}

Launch* LaunchTable::find(std::uint64_t correlation) {
  if (correlation == 0) return nullptr;
  const std::size_t index = correlation % kRingSize;
  if (index < ring_.size() && ring_[index].correlation == correlation) return &ring_[index];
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
