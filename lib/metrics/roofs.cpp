#include "metrics/roofs.hpp"

#include <algorithm>

namespace warpscope::metrics {
namespace {

struct Gauge {
  std::string_view unit;
  std::string_view metric;
};

constexpr Gauge kMemoryGauge{"memory",
                             "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"};
constexpr Gauge kComputeGauge{"SM", "sm__throughput.avg.pct_of_peak_sustained_elapsed"};
/// Parts of those two. Some fit one pass, and the rest say which memory is meant.
constexpr Gauge kParts[] = {
    {"DRAM", kDramPct},
    {"L2", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"SM", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"SM", "flop_sp_efficiency"},
    {"SM", "flop_dp_efficiency"},
};
/// Counters lengthen a launch by a few microseconds at most.
constexpr double kMostAddedNs = 5e3;

/// Passes differ a little, so of two gauges that are near, the one that was read first stands.
bool is_busier(double pct, const Roof& roof) { return pct > roof.pct + std::min(3.0, pct / 10); }

}  // namespace

std::string_view Roof::verdict() const {
  if (pct >= kBoundPct) return unit == "SM" ? "compute-bound" : "memory-bound";
  return certain ? "latency-bound" : "unknown";
}

std::optional<Roof> nearest_roof(const LaunchMetrics& launch, std::optional<double> usual_ns) {
  std::optional<Roof> roof;
  for (const Gauge& part : kParts) {
    const std::optional<double> pct = launch.value(part.metric);
    if (pct && (!roof || is_busier(*pct, *roof))) roof = Roof{part.unit, *pct};
  }
  const std::optional<double> memory = launch.value(kMemoryGauge.metric);
  const std::optional<double> compute = launch.value(kComputeGauge.metric);
  if (memory && (!roof || is_busier(*memory, *roof))) {
    const bool only_l1_is_left = launch.value(kParts[0].metric) && launch.value(kParts[1].metric);
    roof = Roof{only_l1_is_left ? "L1" : kMemoryGauge.unit, *memory};
  }
  // Load and store instructions count towards both, so a tie goes to memory.
  if (compute &&
      (!roof || (roof->unit == "SM" ? *compute > roof->pct : is_busier(*compute, *roof)))) {
    roof = Roof{kComputeGauge.unit, *compute};
  }
  if (!roof) return roof;
  const double measured_ns = launch.value("gpu__time_duration.sum").value_or(0);
  roof->padded = launch.may_be_padded() && measured_ns < kOutlastsPaddingNs;
  if (!roof->padded && usual_ns && *usual_ns < measured_ns) {
    const double kernel_ns = std::max(*usual_ns, measured_ns - kMostAddedNs);
    roof->pct =
        std::max(roof->pct, std::min(100.0, roof->pct * measured_ns / std::max(kernel_ns, 1.0)));
  }
  roof->certain = memory && compute && !roof->padded;
  return roof;
}

}  // namespace warpscope::metrics
