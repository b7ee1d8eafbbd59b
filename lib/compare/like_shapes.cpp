#include "compare/like_shapes.hpp"

#include <algorithm>
#include <cmath>

namespace warpscope::compare {
namespace {

constexpr double kSameProgram = 0.1;
/// Where most launches are gone, those that remain are others than the typical one was, such as a
/// prompt's among those of decoding. One grid can serve both.
constexpr double kLeastShared = 0.1;

/// Null if the run has no such shape.
const ShapeMean* find_shape(const Measure& run, const ShapeKey& shape) {
  const auto found = std::ranges::lower_bound(run.shapes, shape, {}, &ShapeMean::shape);
  return found != run.shapes.end() && found->shape == shape ? &*found : nullptr;
}

}  // namespace

std::optional<LikeWork> over_like_shapes(std::span<const Measure* const> before,
                                         std::span<const Measure* const> after, double growth) {
  std::vector<const Measure*> all(before.begin(), before.end());
  all.insert(all.end(), after.begin(), after.end());
  const auto lacks_shapes = [](const Measure* run) { return run->shapes.empty(); };
  const auto same_calls = [&](const Measure* run) { return run->calls == all[0]->calls; };
  if (before.empty() || after.empty() || std::ranges::any_of(all, lacks_shapes) ||
      (std::ranges::all_of(all, same_calls) && std::abs(growth - 1) <= kSameProgram)) {
    return std::nullopt;
  }

  // A shape counts as often as the run that has it least.
  std::vector<std::pair<ShapeKey, double>> weights;
  for (const ShapeMean& first : all[0]->shapes) {
    double weight = HUGE_VAL;
    for (const Measure* run : all) {
      const ShapeMean* found = find_shape(*run, first.shape);
      weight = std::min(weight, found == nullptr ? 0 : found->calls);
    }
    if (weight > 0) weights.emplace_back(first.shape, weight);
  }
  double shared = 0;
  for (const auto& entry : weights) shared += entry.second;
  const auto old_calls = static_cast<double>(before[0]->calls) * std::min(growth, 1.0);
  const auto new_calls = static_cast<double>(after[0]->calls) / std::max(growth, 1.0);
  if (shared == 0 || shared < kLeastShared * std::max(old_calls, new_calls)) return LikeWork{};

  const auto observe = [&](const Measure* run) {
    double calls = 0, ns = 0, variance = 0;
    bool knows_error = true;
    for (const auto& [shape, weight] : weights) {
      const Observation& mean = find_shape(*run, shape)->mean;
      calls += weight;
      ns += weight * mean.value;
      variance += std::pow(weight * mean.value * mean.error.value_or(0), 2);
      knows_error = knows_error && mean.error.has_value();
    }
    return Observation{
        ns / calls, knows_error && ns > 0 ? std::optional(std::sqrt(variance) / ns) : std::nullopt};
  };
  LikeWork like;
  std::ranges::transform(before, std::back_inserter(like.before), observe);
  std::ranges::transform(after, std::back_inserter(like.after), observe);
  return like;
}

}  // namespace warpscope::compare
