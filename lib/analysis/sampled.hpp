// GPU samples joined to the timeline.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/rate_fit.hpp"
#include "analysis/summaries.hpp"

namespace warpscope::analysis {

/// What the samples say about some launches, pooled.
struct SampledWork {
  std::uint64_t launches = 0;
  double ns = 0;             ///< the sum of their durations
  double samples = 0;        ///< how many samples' worth of time they cover
  double sampled_ns = 0;     ///< the part of `ns` that samples cover
  double mixed_ns = 0;       ///< the part in samples that also hold other kinds of work
  double concurrent_ns = 0;  ///< the part during which other work ran
  Amounts amounts{};
  Amounts measured_ns{};  ///< the time over which each amount was measured

  SampledWork& operator+=(const SampledWork& other);
  /// The amount a nanosecond. Absent if no sample measured it.
  std::optional<double> rate(Sampled what) const;
  /// Why the values are less sharp than they look, if they are: "overlap", "few samples", "short"
  /// or "gaps", with commas between.
  std::string blur() const;
};

struct SampledKernel {
  std::string_view kernel;
  SampledWork work;
};

struct SampledRange {
  const RangeSummary* range = nullptr;
  SampledWork work;  ///< the kernels and copies launched inside it
};

/// Each list has the most GPU time first.
struct SampledSummary {
  std::vector<SampledKernel> kernels;
  std::vector<SampledRange> ranges;
};

/// A sample that several kernels share is split by the time each ran in it, weighted by that
/// kernel's rate over the whole trace. Idle time gets none. `ranges` are the selection's.
SampledSummary summarize_samples(const Selection& selection,
                                 const std::deque<RangeSummary>& ranges);

}  // namespace warpscope::analysis
