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
constexpr Gauge kL2Gauge{"L2", "lts__throughput.avg.pct_of_peak_sustained_elapsed"};
/// Parts of the first two. Some fit one pass, and the rest say which memory is meant.
constexpr Gauge kParts[] = {
    {"DRAM", kDramPct},
    kL2Gauge,
    {"SM", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"SM", "flop_sp_efficiency"},
    {"SM", "flop_dp_efficiency"},
};
/// Counters lengthen a launch by a few microseconds at most.
constexpr double kMostAddedNs = 5e3;
/// Measuring even a kernel of one block gives L2 work that would take this long at its peak.
constexpr double kOwnL2Ns = 500;

/// Passes differ a little, so of two gauges that are near, the one that was read first stands.
bool is_busier(double pct, const Roof& roof) { return pct > roof.pct + std::min(3.0, pct / 10); }

/// Over the time that was measured, and without `own_pct` of L2's load.
std::optional<Roof> busiest_unit(const LaunchMetrics& launch, double own_pct) {
  const auto less_own = [&](double pct) { return std::max(pct - own_pct, 0.0); };
  std::optional<Roof> roof;
  for (const Gauge& part : kParts) {
    std::optional<double> pct = launch.value(part.metric);
    if (pct && part.metric == kL2Gauge.metric) pct = less_own(*pct);
    if (pct && (!roof || is_busier(*pct, *roof))) roof = Roof{part.unit, *pct};
  }
  const std::optional<double> l2 = launch.value(kL2Gauge.metric);
  std::optional<double> memory = launch.value(kMemoryGauge.metric);
  // That gauge reads the busiest memory, which may be L2.
  if (memory && (!l2 || !is_busier(*memory, {kL2Gauge.unit, *l2}))) memory = less_own(*memory);
  if (memory && (!roof || is_busier(*memory, *roof))) {
    const bool only_l1_is_left = l2 && launch.value(kDramPct);
    roof = Roof{only_l1_is_left ? "L1" : kMemoryGauge.unit, *memory};
  }
  // Load and store instructions count towards both, so a tie goes to memory.
  const std::optional<double> compute = launch.value(kComputeGauge.metric);
  if (compute &&
      (!roof || (roof->unit == "SM" ? *compute > roof->pct : is_busier(*compute, *roof)))) {
    roof = Roof{kComputeGauge.unit, *compute};
  }
  if (roof) roof->certain = memory && compute;
  return roof;
}

}  // namespace

std::string_view Roof::verdict() const {
  if (pct >= kBoundPct) return unit == "SM" ? "compute-bound" : "memory-bound";
  return certain ? "latency-bound" : "unknown";
}

std::optional<Roof> nearest_roof(const LaunchMetrics& launch, std::optional<double> usual_ns) {
  const double measured_ns = launch.value("gpu__time_duration.sum").value_or(0);
  const bool padded = launch.may_be_padded() && measured_ns < kOutlastsPaddingNs;
  const bool lengthened = !padded && usual_ns && *usual_ns < measured_ns;
  const bool has_own_work = !padded && measured_ns > 0 && usual_ns.value_or(0) <= measured_ns;
  std::optional<Roof> roof = busiest_unit(launch, has_own_work ? 100 * kOwnL2Ns / measured_ns : 0);
  if (!roof) return roof;
  if (lengthened) {
    const double kernel_ns = std::max({*usual_ns, measured_ns - kMostAddedNs, 1.0});
    roof->pct = std::max(roof->pct, std::min(100.0, roof->pct * measured_ns / kernel_ns));
  }
  roof->padded = padded;
  roof->certain = roof->certain && !padded;
  return roof;
}

}  // namespace warpscope::metrics
