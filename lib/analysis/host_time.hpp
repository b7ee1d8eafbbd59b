// What the host did while the GPU was idle and no CUDA call was running.
#pragma once

#include <warpscope/trace.hpp>

#include <compare>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "analysis/dense_map.hpp"
#include "analysis/helpers.hpp"
#include "analysis/host_state.hpp"
#include "analysis/idle.hpp"

namespace warpscope::analysis {

/// A shorter wait for the next launch is the cost of launching, and not other work of the program.
inline constexpr std::int64_t kShortestPauseNs = 100'000;

/// What makes stretches of such time alike: they lead to the same launch or copy.
struct HostGap {
  std::optional<NameId> range;
  StackId next = 0;
  bool is_pause = false;

  std::uint32_t hash() const {
    return hash_with_running_id(range.value_or(0), std::pair(next, is_pause));
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const HostGap&) const = default;
};

struct HostGapTotals {
  std::int64_t ns = 0;
  std::int64_t between_work_ns = 0;
  std::uint64_t count = 0;
  /// Those of the gaps in which a sample found a wait for workers that deliver ahead.
  std::uint64_t starved = 0;
  std::int64_t longest_ns = 0;
  /// Never empty. The shares add up to 1.
  std::vector<std::pair<Activity, double>> shares;
  std::unique_ptr<Helpers> helpers;  ///< null if none was sampled, as in most gaps
};

/// In the order of the gaps' fields.
using HostGaps = std::deque<std::pair<HostGap, HostGapTotals>>;

/// Most gaps are shorter than the time between two samples. So the samples that fall in like gaps
/// are pooled, and share out the time of all those gaps.
///
/// Advance the IdleTracker to each record, giving pass() every stretch, and then add the record.
class HostTime {
 public:
  explicit HostTime(HostStates& states) : states_(&states) {}

  void add_sample(const Process& process, const ThreadSampleRecord& sample);
  /// A stretch of the host's own code that is to count.
  void pass(const Stretch& stretch, std::optional<NameId> range, bool between_work);
  /// A call that launches or copies ends the gap.
  void reach(const CallRecord& submission);
  /// So does the start of its work. A graph's work has the stack of a capture that is long over,
  /// so the latest submission stands in for that.
  void reach(const GpuWork& work) { end_gap(work.graph != 0 ? submitted_from_ : work.stack); }

  /// For time after the last work, which no launch ends.
  void drop_open_gap() { open_.clear(); }

  HostGaps finish();

 private:
  struct Seen {
    Activity activity;
    std::uint32_t thread = 0;
    std::uint32_t worker = 0;
    bool is_helper = false;
    bool is_main = false;
    bool awaits_thread = false;

    // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
    auto operator<=>(const Seen&) const = default;
  };
  struct Open {
    std::int64_t ns = 0;
    std::int64_t between_work_ns = 0;
    std::int64_t end_ns = 0;
    std::map<Seen, double> sampled_ns;
    std::uint64_t helper_samples = 0;
  };

  void end_gap(StackId next);
  void close(const Open& open, HostGapTotals& totals) const;

  HostStates* states_;
  bool has_samples_ = false;
  std::uint32_t launcher_ = 0;
  StackId submitted_from_ = 0;
  /// The latest samples, which have one time.
  std::vector<std::pair<Seen, Span>> latest_;
  std::map<std::optional<NameId>, Open> open_;
  DenseMap<HostGap, HostGapTotals> gaps_;
};

}  // namespace warpscope::analysis
