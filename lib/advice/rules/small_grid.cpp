#include <algorithm>

#include "advice/rules.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

/// With more of the SMs in use, a larger grid gains too little to be sure of.
constexpr double kLargestSmShare = 0.5;

}  // namespace

std::optional<KernelFault> small_grid(const KernelFacts& kernel) {
  const std::optional<metrics::Occupancy> fit = kernel.occupancy();
  if (!fit) return std::nullopt;
  const std::uint64_t blocks = kernel.shape->blocks();
  const std::uint32_t sms = kernel.sm_count();
  if (blocks > kLargestSmShare * sms || !shape_is_tunable(kernel)) return std::nullopt;
  return KernelFault{
      // Kernels on other streams may be filling the other SMs.
      std::min(1 - fit->waves, headroom(kernel)) * kernel.alone_share,
      fmt::format("Its grid has {} for {} SMs, so {} of them have nothing to do.",
                  report::counted(blocks, "block"), count_text(sms), count_text(sms - blocks)),
      fmt::format("Split the work over more blocks: {} of this size fill the {}.",
                  count_text(1.0 * sms * fit->resident_blocks), sm_owner(kernel))};
}

}  // namespace warpscope::advice
