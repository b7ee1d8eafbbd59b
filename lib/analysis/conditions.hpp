// Clocks, temperature, power and company: the state that a GPU was in.
#pragma once

#include <string>
#include <vector>

#include "analysis/distribution.hpp"
#include "analysis/numbering.hpp"
#include "analysis/selection.hpp"

namespace warpscope::analysis {

struct GpuCondition {
  Gpu gpu;
  std::uint64_t samples = 0;
  Distribution sm_clock_mhz;
  Distribution memory_clock_mhz;
  Distribution temperature_c;
  Distribution power_mw;
  /// The SM clock in the samples that show throttling.
  Distribution throttled_clock_mhz;
  /// Absent if NVML never answered.
  std::optional<std::uint64_t> throttled_samples;
  std::uint32_t throttle_reasons = 0;           ///< the throttling bits that were ever set
  std::optional<std::int32_t> other_processes;  ///< the most at one time
};

inline constexpr std::uint32_t kPowerCap = 0x04;

/// Of NVML's clock event bits, those that slow a working GPU: being idle, or running at clocks
/// that someone chose, does not count.
std::uint32_t throttling_bits(std::int32_t reasons);
/// Such as "power cap, temperature".
std::string throttling_text(std::uint32_t bits);

std::vector<GpuCondition> summarize_conditions(const Selection& selection);

}  // namespace warpscope::analysis
