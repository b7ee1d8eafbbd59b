#include "advice/rules.hpp"

#include <algorithm>
#include <cmath>

#include "advice/verdict.hpp"
#include "analysis/names.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "metrics/peaks.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

/// Not worth a change to the code, whatever its share.
constexpr double kSmallestSavingNs = 100e3;

constexpr std::string_view kTensorActive =
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed";
constexpr double kBusyTensorPct = 50;

/// Parts of the names of kernels whose shapes a library chooses, mostly with good reason: matrix
/// kernels trade occupancy for registers, and collectives leave SMs to other work.
constexpr std::string_view kLibraryMarks[] = {
    "cublas",  "cudnn",   "cutlass", "cufft",   "cusparse", "cusolver", "cub::",     "thrust::",
    "xmma",    "nvjet_",  "fmha",    "flash",   "nccl",     "nvshmem",  "_s884",     "_s1688",
    "_s16816", "ampere_", "volta_",  "turing_", "gemv2",    "gemvx",    "at::native"};

}  // namespace

bool matters(double saving_ns, const Timeline& timeline, double share) {
  return saving_ns >= std::max(kSmallestSavingNs, share * timeline.working_ns);
}

double pageable_ns_if_pinned(const Timeline& timeline) {
  return std::min(timeline.pageable_copies.ns, timeline.pageable_copies.bytes / kFastestBus);
}

double exposed_copy_ns(const Timeline& timeline) {
  const double staging_ns = timeline.pageable_copies.ns - pageable_ns_if_pinned(timeline);
  const double all_ns = timeline.pageable_copies.ns + timeline.pinned_copies.ns;
  if (all_ns <= 0) return 0;
  return (timeline.copy_ns - timeline.copy_beside_kernel_ns) * (1 - staging_ns / all_ns);
}

bool shape_is_tunable(const KernelFacts& kernel) {
  if (kernel.mean_ns.value_or(0) < kShortestTunableKernelNs) return false;
  if (headroom(kernel) <= 1 - kAtRoofPct / 100) return false;
  // Tensor cores reach their peak with few, large blocks.
  if (kernel.value(kTensorActive).value_or(0) >= kBusyTensorPct) return false;
  return !is_from_a_library(kernel);
}

bool is_from_a_library(const KernelFacts& kernel) {
  // XLA and torch.compile name their kernels so, and choose the shapes themselves.
  static const Pattern generated(
      R"(^(((loop|input|gemm|triton)_\w*)?fusion\w*|wrapped_\w+|triton_(poi|red|per|tem|for)_\w+)$)");
  if (generated.search(std::string(kernel.name))) return true;
  const std::string name = lower_case(kernel.name.substr(0, kernel.name.rfind('(')));
  return std::ranges::any_of(
      kLibraryMarks, [&](std::string_view mark) { return name.find(mark) != std::string::npos; });
}

double headroom(const KernelFacts& kernel) {
  const std::optional<Roof> roof = nearest_roof(kernel);
  return roof ? std::clamp(1 - roof->pct / 100, 0.0, 1.0) : 1;
}

std::optional<double> traffic_share(const KernelFacts& kernel, double sectors) {
  constexpr double kSectorBytes = 32;
  if (!kernel.mean_ns || kernel.device == nullptr) return std::nullopt;
  const Device& device = *kernel.device;
  const double bytes_per_ns = metrics::peak_dram_bytes_per_s(device).value_or(0) / 1e9;
  const double used_sms = std::min<double>(kernel.shape->blocks(), kernel.sm_count());
  const double capacity = bytes_per_ns * *kernel.mean_ns * used_sms;
  if (capacity <= 0) return std::nullopt;
  return sectors * kSectorBytes * device.sm_count / capacity;
}

std::optional<double> state_pct(const KernelFacts& kernel, std::string_view state) {
  return kernel.value("smsp__warp_issue_stalled_" + std::string(state) + "_per_warp_active.pct");
}

std::string_view sm_owner(const KernelFacts& kernel) {
  return kernel.shape->sm_count != 0 ? "green context" : "GPU";
}

std::int64_t whole_ns(double ns) { return std::llround(std::clamp(ns, 0.0, 1e18)); }
std::string time_text(double ns) { return report::format_duration(ns); }
std::string bytes_text(double bytes) { return report::format_bytes(bytes); }
std::string count_text(double count) {
  return report::format_count(std::llround(std::clamp(count, 0.0, 1e18)));
}
std::string share_text(double share) { return report::format_percent(100 * share); }
std::string decimal_text(double number) { return report::format_fixed(number, 2); }

Subject located(std::string_view what, const Tally& tally, const Facts& facts) {
  const PathId path = tally.usual_path();
  return {std::string(what) + (path == 0 ? "" : " in " + analysis::path_text(*facts.symbols, path)),
          tally.stacks};
}

}  // namespace warpscope::advice
