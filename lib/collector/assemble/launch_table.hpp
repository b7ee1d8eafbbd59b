#pragma once

#include <map>
#include <vector>

#include "collector/assemble/range_path.hpp"
#include "model/backend.hpp"

namespace warpscope::collector {

/// What is known of a submission, for the GPU records that will come of it.
struct Launch {
  std::uint64_t correlation = 0;
  std::int64_t time_ns = 0;
  RangePath path;
  Submission kind = Submission::kOther;
  bool inferred = false;
  bool disturbed = false;
  /// Made while recording was paused, so its records are not wanted.
  bool outside = false;
  /// Whether a record has come, or none will.
  bool answered = false;

  bool owed_a_kernel() const { return kind == Submission::kKernel && !answered && !outside; }
};

/// Finds a submission by its correlation id, in bounded memory. Recent ones sit in a ring, which
/// grows with the rate of launches, up to a limit. One that is still needed when the ring comes
/// round moves to a slower table, which forgets its oldest.
class LaunchTable {
 public:
  /// CUPTI's 32-bit ids wrap round; this gives the 64-bit one nearest to the newest. 0 stays 0.
  std::uint64_t widen(std::uint32_t correlation) const;

  void add(Launch launch);
  /// Null if it is unknown or forgotten. Valid until the next add().
  Launch* find(std::uint64_t correlation);

  /// Whether a graph's launch that find() lacks was dropped for having no path and no flags.
  bool was_plain_graph(std::uint64_t correlation) const {
    return correlation >= first_plain_graph_ && correlation <= last_plain_graph_;
  }

  /// Kernel launches for which no record has come.
  std::uint64_t unanswered_kernels() const;

 private:
  static constexpr std::size_t kFirstRingSize = 1U << 12;
  static constexpr std::size_t kMaxRingSize = 1U << 17;
  static constexpr std::size_t kMaxOverflow = 1U << 16;

  Launch& slot(std::uint64_t correlation) { return ring_[correlation & (ring_.size() - 1)]; }
  void grow_ring();
  void evict(Launch launch);

  std::vector<Launch> ring_{kFirstRingSize};
  std::map<std::uint64_t, Launch> overflow_;
  std::uint64_t newest_ = 0;
  std::uint64_t forgotten_kernels_ = 0;
  std::uint64_t first_plain_graph_ = UINT64_MAX;
  std::uint64_t last_plain_graph_ = 0;
};

}  // namespace warpscope::collector
