#include "advice/verdict.hpp"

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

constexpr const char* kLibraryRemedy =
    "Its code is a library's, so change what it is given: sizes, types or the batch.";

std::string remedy(const Roof& roof, const KernelFacts& kernel) {
  if (roof.pct < kAtRoofPct && is_from_a_library(kernel)) return kLibraryRemedy;
  if (roof.pct < kAtRoofPct) {
    if (roof.unit == "L1") return "Fewer or wider loads and stores would help most.";
    return roof.unit == "SM" ? "Fewer or cheaper instructions would help most."
                             : "Wider loads, and more of them in flight, would bring it nearer.";
  }
  const std::string cure = roof.unit == "SM" ? "fewer or cheaper instructions"
                           : roof.unit == "L1"
                               ? "fewer or wider loads and stores"
                               : "moving fewer bytes (fusion, reuse, smaller types)";
  return "Tuning the block size cannot help: only " + cure + " can.";
}

}  // namespace

std::optional<Roof> nearest_roof(const KernelFacts& kernel) {
  return kernel.counters ? metrics::nearest_roof(*kernel.counters, kernel.mean_ns) : std::nullopt;
}

Verdict judge(const KernelFacts& kernel) {
  Verdict verdict{.kernel = std::string(kernel.name),
                  .verdict = "unknown",
                  .shape = analysis::shape_text(*kernel.shape, kernel.size),
                  .has_other_sizes = kernel.size.is_one_of_several()};
  const std::optional<Roof> roof = nearest_roof(kernel);
  if (!roof) {
    verdict.text = "Its counters do not say what limits it; those of --set basic do.";
    return verdict;
  }
  verdict.verdict = roof->verdict();
  verdict.roof = roof->unit;
  verdict.roof_pct = roof->pct;
  std::string reach = fmt::format("{} of {} peak", share_text(roof->pct / 100), verdict.roof);
  if (const auto dram_pct = kernel.value(metrics::kDramPct); dram_pct && roof->unit == "L2") {
    reach += " and " + share_text(*dram_pct / 100) + " of DRAM peak";
  }
  if (roof->pct >= kBoundPct) {
    verdict.text = "It runs at " + reach + ". " + remedy(*roof, kernel);
  } else if (roof->certain) {
    verdict.text =
        "No unit is busy: it runs at " + reach + ". " +
        (kernel.mean_ns.value_or(kShortestTunableKernelNs) < kShortestTunableKernelNs
             ? "It is too short to fill the GPU; fusing it with its neighbours would help."
         : is_from_a_library(kernel)
             ? kLibraryRemedy
             : "More warps, or more independent work in each, would hide its waits.");
  } else if (roof->padded) {
    verdict.text = "It runs at " + reach +
                   " or more. It was measured in a range of its own, and is too short for that to "
                   "give true rates.";
  } else {
    verdict.text = "It runs at " + reach + ", but another unit may be busier; --set basic tells.";
  }
  return verdict;
}

}  // namespace warpscope::advice
