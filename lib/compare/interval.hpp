// The ratio of two noisy quantities, with a confidence interval.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "base/compact_optional.hpp"

namespace warpscope::compare {

/// What one run says about a quantity. Its launches share clocks, temperature and memory layout,
/// so together they are one observation, however many they are.
struct Observation {
  double value = 0;
  /// Its relative standard error within the run. Absent with too few launches to tell.
  CompactOptional<double> error;
};

/// What is assumed about a kind of quantity, as fractions of its value.
struct Noise {
  /// A difference that repeats cannot reveal, because it holds for all runs of one side: a warmer
  /// room, a busier host. It widens every interval.
  double drift = 0;
  /// The spread between runs, used only when neither side has repeats; and the same for a quantity
  /// whose error within the run is not known either.
  double spread = 0;
  double blind_spread = 0;
};

inline constexpr Noise kGpuNoise = {.drift = 0.01, .spread = 0.01, .blind_spread = 0.05};
/// One tick of the GPU's timer, by which the shortest kernels shift from run to run.
inline constexpr double kTickNs = 32;

struct Interval {
  double ratio = 1;  ///< new over old
  double low = 1;
  double high = 1;
};

/// Makes the intervals of one family of comparisons, so that all hold together with the given
/// confidence (Bonferroni's correction).
class Intervals {
 public:
  Intervals(double confidence, std::size_t comparisons);

  /// Welch's interval on the logarithms of the runs' values. Absent if a side has no run, or a
  /// value is not positive.
  std::optional<Interval> of(std::span<const Observation> old_runs,
                             std::span<const Observation> new_runs, const Noise& noise);

 private:
  double quantile(double degrees);

  double tail_;
  std::map<long, double> quantiles_;  ///< by tenths of a degree of freedom
};

double geometric_mean(std::span<const Observation> runs);

}  // namespace warpscope::compare
