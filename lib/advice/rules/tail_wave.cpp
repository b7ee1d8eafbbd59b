#include <algorithm>
#include <cmath>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// The share of all waves' block slots that stay empty. It is out of reach beyond four waves, where
/// blocks also drift apart and fill the tail themselves.
constexpr double kSmallestEmptyShare = 0.25;

}  // namespace

std::optional<KernelFault> tail_wave(const KernelFacts& kernel) {
  const std::optional<metrics::Occupancy> fit = kernel.occupancy();
  if (!fit || fit->waves <= 1) return std::nullopt;
  const double waves = fit->waves;
  const double empty_share = 1 - waves / std::ceil(waves);
  if (empty_share < kSmallestEmptyShare || !shape_is_tunable(kernel)) return std::nullopt;
  const double wave = 1.0 * kernel.sm_count() * fit->resident_blocks;
  const double whole_waves = std::floor(waves) * wave;
  return KernelFault{
      std::min(empty_share, headroom(kernel)) * kernel.alone_share,
      fmt::format("The {} holds {} of its blocks at once, so its {} blocks run as {} waves, the "
                  "last with only {}.",
                  sm_owner(kernel), count_text(wave), count_text(kernel.shape->blocks()),
                  count_text(std::ceil(waves)), count_text(kernel.shape->blocks() - whole_waves)),
      fmt::format(
          "Launch {} blocks with a grid-stride loop, or cut the work into many more blocks.",
          count_text(whole_waves))};
}

}  // namespace warpscope::advice
