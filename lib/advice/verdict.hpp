#pragma once

#include <optional>
#include <string_view>

#include "advice/advice.hpp"
#include "advice/facts.hpp"

namespace warpscope::advice {

/// From here on a unit is the kernel's limit. With every unit below it, warps mostly wait.
inline constexpr double kBoundPct = 60;
/// Real kernels seldom get much further, so from here on only doing less work helps.
inline constexpr double kAtRoofPct = 80;

struct Roof {
  std::string_view unit;  ///< as Verdict::roof
  double pct = 0;
  /// Whether every unit was measured. If not, another may be busier.
  bool certain = false;
};

/// The busiest of the units that were measured.
std::optional<Roof> nearest_roof(const KernelFacts& kernel);

Verdict judge(const KernelFacts& kernel);

}  // namespace warpscope::advice
