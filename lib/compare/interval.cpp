#include "compare/interval.hpp"

#include <algorithm>
#include <cmath>

#include "compare/student.hpp"

namespace warpscope::compare {
namespace {

/// Of the logarithms of one side's values.
struct Moments {
  double count = 0;
  double mean = 0;
  double variance = 0;

  explicit Moments(std::span<const Observation> runs) : count(static_cast<double>(runs.size())) {
    for (const Observation& run : runs) mean += std::log(run.value) / count;
    if (runs.size() < 2) return;
    for (const Observation& run : runs)
      variance += std::pow(std::log(run.value) - mean, 2) / (count - 1);
  }
};

struct Uncertainty {
  double variance = 0;  ///< of the logarithm of the ratio
  double degrees = 0;
};

Uncertainty assumed(const Observation& old_run, const Observation& new_run, const Noise& noise) {
  // An assumed spread is not estimated, and counts as known. An error within a run comes from
  // about ten batches, or from as few as three, so it is given half as much again.
  constexpr double kAsIfKnown = 200;
  constexpr double kErrorMargin = 1.5;
  Uncertainty result{0, kAsIfKnown};
  for (const Observation& run : {old_run, new_run}) {
    const double spread =
        run.error ? std::hypot(noise.spread, kErrorMargin * *run.error) : noise.blind_spread;
    result.variance += spread * spread;
  }
  return result;
}

Uncertainty measured(const Moments& a, const Moments& b) {
  if (b.count < 2) return {a.variance * (1 + 1 / a.count), a.count - 1};  // b borrows a's spread
  if (a.count < 2) return measured(b, a);
  const double part_a = a.variance / a.count;
  const double part_b = b.variance / b.count;
  const double variance = part_a + part_b;
  if (variance < 1e-30) return {0, 1};
  return {variance, variance * variance /
                        (part_a * part_a / (a.count - 1) + part_b * part_b / (b.count - 1))};
}

bool usable(std::span<const Observation> runs) {
  return !runs.empty() && std::ranges::all_of(runs, [](const Observation& run) {
    return run.value > 0 && std::isfinite(run.value);
  });
}

}  // namespace

Intervals::Intervals(double confidence, std::size_t comparisons)
    : tail_((1 - confidence) / 2 / static_cast<double>(std::max<std::size_t>(comparisons, 1))) {}

double Intervals::quantile(double degrees) {
  const long tenths = std::max(10L, std::lround(degrees * 10));
  const auto [entry, added] = quantiles_.try_emplace(tenths);
  if (added) entry->second = student_quantile(tail_, static_cast<double>(tenths) / 10);
  return entry->second;
}

std::optional<Interval> Intervals::of(std::span<const Observation> old_runs,
                                      std::span<const Observation> new_runs, const Noise& noise) {
  if (!usable(old_runs) || !usable(new_runs)) return std::nullopt;
  const Moments before(old_runs);
  const Moments after(new_runs);
  const Uncertainty uncertainty = old_runs.size() == 1 && new_runs.size() == 1
                                      ? assumed(old_runs[0], new_runs[0], noise)
                                      : measured(before, after);
  constexpr double kWidest = 20;  // keeps both ends finite
  const double reach = std::min(
      quantile(uncertainty.degrees) * std::sqrt(uncertainty.variance) + std::log1p(noise.drift),
      kWidest);
  const double change = after.mean - before.mean;
  return Interval{std::exp(change), std::exp(change - reach), std::exp(change + reach)};
}

double geometric_mean(std::span<const Observation> runs) {
  return runs.size() == 1 ? runs[0].value : std::exp(Moments(runs).mean);
}

}  // namespace warpscope::compare
