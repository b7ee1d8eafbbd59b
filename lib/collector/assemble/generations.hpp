#pragma once

#include <algorithm>
#include <cstdint>

#include "collector/events/event.hpp"

namespace warpscope::collector {

/// Tells which calls and GPU work belong to a recording. A generation is one stretch in which
/// tracing is fully on, and each call carries the number of the one in which it began. The numbers
/// only rise, across all recordings of the process.
class Generations {
 public:
  void begin(const GenerationStart& start, std::int64_t now_ns) {
    if (first_ == kNoGeneration) first_ = start.generation;
    latest_ = start;
    began_ns_ = now_ns;
    settled_ = !start.calls_under_way;
  }

  bool owns(std::uint32_t generation) const {
    return first_ != kNoGeneration && generation >= first_;
  }

  /// Hears of each submission in time order. `previous` is the generation of that thread's last.
  void submitted(std::uint64_t id, std::uint32_t generation, std::uint32_t previous,
                 std::uint32_t thread) {
    if (generation != latest_.generation || !latest_.calls_under_way) return;
    // A thread's first call may have got its id before the generation began.
    const bool surely_later = previous == generation || thread == latest_.thread;
    if (!settled_) {
      boundary_ = surely_later ? id : std::max(boundary_, id);
      settled_ = surely_later;
    } else if (surely_later) {
      boundary_ = std::min(boundary_, id);
    }
  }

  /// Hears of the first submission that a thread is ever seen to make. The call before it may have
  /// begun with callbacks off, and such a call takes its id late, after those of newer calls.
  void first_seen(std::uint64_t id, std::uint32_t thread, std::int64_t now_ns) {
    if (!latest_.calls_under_way || thread == latest_.thread) return;
    if (now_ns - began_ns_ < kLatestIdNs) late_boundary_ = std::max(late_boundary_, id);
  }

  /// Work that was never announced carries no generation. This says whether it comes of a call that
  /// was already under way when tracing came on, and not of one that we cannot follow.
  bool began_earlier(std::uint64_t id, std::int64_t start_ns) const {
    if (id == 0) return false;
    if (!settled_ && start_ns - began_ns_ < kLongestCallNs) return true;
    const std::uint64_t boundary = std::max(boundary_, late_boundary_);
    return id < boundary && boundary - id < kMostIdsSince;
  }

 private:
  /// Older ids are those of launches that have been forgotten.
  static constexpr std::uint64_t kMostIdsSince = 1U << 16;
  static constexpr std::int64_t kLongestCallNs = 100'000'000;
  /// Short, because work that we cannot follow is left out too until then.
  static constexpr std::int64_t kLatestIdNs = 10'000'000;

  std::uint32_t first_ = kNoGeneration;
  GenerationStart latest_;
  std::int64_t began_ns_ = 0;
  /// Once it is settled, this is the lowest id known to have been given out within the generation.
  std::uint64_t boundary_ = 0;
  /// Ids that were taken late lie below this.
  std::uint64_t late_boundary_ = 0;
  bool settled_ = true;
};

}  // namespace warpscope::collector
