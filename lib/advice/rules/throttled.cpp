#include "advice/rules.hpp"
#include "analysis/conditions.hpp"

namespace warpscope::advice {
namespace {

/// Lower than for other rules, since it also makes runs differ from each other.
constexpr double kSmallestLoss = 0.05;
/// A healthy card meets its power limit under heavy work: dense matrix products take an H200 down
/// to 73% of its top clock. Only a far lower clock points to a limit that someone could raise.
constexpr double kLeastClockAtFullPower = 0.55;

}  // namespace

Faults throttled(const Facts& facts) {
  Faults faults;
  for (const auto& [device, state] : facts.timeline.throttling) {
    const bool clocked = state.mean_mhz > 0 && state.normal_mhz > 0;
    const bool very_slow = clocked && state.mean_mhz < kLeastClockAtFullPower * state.normal_mhz;
    if (state.reasons == analysis::kPowerCap && !very_slow) continue;
    const std::optional<double> saving_ns =
        clocked ? std::optional(state.kernel_ns * (1 - state.mean_mhz / state.normal_mhz))
                : std::nullopt;
    if (!matters(saving_ns.value_or(state.kernel_ns), facts.timeline, kSmallestLoss)) continue;
    const std::string clocks = fmt::format(", at {} MHz instead of {}", count_text(state.mean_mhz),
                                           count_text(state.normal_mhz));
    faults.push_back(
        {"GPU " + std::to_string(device),
         fmt::format("It was throttled ({}) during {} of kernels{}.",
                     analysis::throttling_text(state.reasons), time_text(state.kernel_ns),
                     clocked ? clocks : ""),
         "Check its cooling and its power limit (nvidia-smi -q -d TEMPERATURE,POWER) before you "
         "compare these times with others.",
         saving_ns, state.kernel_ns, false,
         Fix{.kernel_share = saving_ns.value_or(0) / facts.timeline.kernel_ns}});
  }
  return faults;
}

}  // namespace warpscope::advice
