#include <algorithm>

#include "advice/rules.hpp"
#include "advice/verdict.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

/// Above half, more warps seldom hide more latency.
constexpr double kHighestShare = 0.5;
/// Another block size is worth trying if it puts this many times the threads on an SM.
constexpr double kSmallestFactor = 1.5;
/// Up to here it is worth giving up registers or shared memory, which costs something too.
constexpr double kStarvedShare = 0.25;

/// Threads and not warps, so that a block of less than a warp shows its idle lanes.
double filled_share(const Shape& shape, const Device& device) {
  const std::optional<metrics::Occupancy> fit = metrics::occupancy(shape, device);
  return fit ? 1.0 * fit->resident_blocks * shape.threads_per_block() / device.max_threads_per_sm
             : 0;
}

std::string limit_text(const Shape& shape, metrics::Limiter limiter) {
  std::string name(metrics::limiter_name(limiter));
  if (limiter == metrics::Limiter::kRegisters) {
    return fmt::format("{} ({} a thread)", name, count_text(shape.registers));
  }
  if (limiter != metrics::Limiter::kSharedMemory) return name;
  return fmt::format("{} ({} a block)", name,
                     bytes_text(1.0 * shape.static_shared_bytes + shape.dynamic_shared_bytes));
}

}  // namespace

std::optional<KernelFault> low_occupancy(const KernelFacts& kernel) {
  const std::optional<metrics::Occupancy> occupancy = kernel.occupancy();
  // Short of one wave, the grid is the limit and no SM is full.
  if (!occupancy || occupancy->waves < 1) return std::nullopt;
  const metrics::Occupancy& fit = *occupancy;
  const double share = filled_share(*kernel.shape, *kernel.device);
  if (share > kHighestShare || !shape_is_tunable(kernel)) return std::nullopt;

  // A kernel that fills shared memory, as Triton's products do, mostly trades warps for reuse on
  // purpose. Only counters can tell that it gains nothing by it.
  const bool tiled = kernel.from_triton || fit.limiter == metrics::Limiter::kSharedMemory;
  const std::optional<Roof> roof = nearest_roof(kernel);
  if (tiled && !(roof && roof->certain && roof->pct < kBoundPct)) return std::nullopt;

  Shape better = *kernel.shape;
  better.block_x = metrics::best_block_size(better, *kernel.device).value_or(0);
  better.block_y = better.block_z = 1;
  const double better_share = filled_share(better, *kernel.device);
  const bool resize = !tiled && better_share >= kSmallestFactor * share;
  if (!resize && share > kStarvedShare) return std::nullopt;

  std::string advice =
      kernel.from_triton
          ? "Try smaller blocks of data, fewer stages (num_stages) or more warps (num_warps)."
      : fit.limiter == metrics::Limiter::kRegisters
          ? "No block size does much better. Use fewer registers: add __launch_bounds__, or split "
            "the kernel."
          : "Use less shared memory in each block.";
  if (resize) {
    advice = fmt::format("Use blocks of {} threads, which reach {}.", count_text(better.block_x),
                         share_text(better_share));
  }
  double time_left = share / (resize ? better_share : 1);
  if (resize && fit.limiter == metrics::Limiter::kBlocks) {
    // Tiny blocks can end faster than the GPU starts them, and then time follows their number.
    time_left = std::min(time_left, 1.0 * kernel.shape->threads_per_block() / better.block_x);
  }
  return KernelFault{
      std::min(1 - time_left, headroom(kernel)) * kernel.alone_share,
      fmt::format("Theoretical occupancy is {}, limited by {}: an SM holds {} of {}.",
                  share_text(fit.theoretical_pct / 100), limit_text(*kernel.shape, fit.limiter),
                  report::counted(fit.resident_blocks, "block"),
                  report::counted(kernel.shape->threads_per_block(), "thread")),
      advice};
}

}  // namespace warpscope::advice
