#include "metrics/units.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

namespace warpscope::metrics {
namespace {

/// PerfWorks spells a product by joining its factors, so "gpc_cyclewarp" is warp cycles.
constexpr std::pair<std::string_view, std::string_view> kDimensions[] = {
    {"percent", "%"},
    {"nanosecond", "ns"},
    {"second", "s"},
    {"instruction", "inst"},
    {"math_op", "flop"},
    {"cta", "block"},
    {"cga", "cluster"},
    {"l1data_bank_conflict", "conflict"},
    {"gpc_cyclewarp", "warp cycle"},
    {"ctagpc_cycle", "block cycle"},
    {"bytegpc_cycle", "byte cycle"},
};

/// Such as "l2_sector" and "dram_cycle", whose first word the metric's name already gives.
constexpr std::string_view kQualified[] = {"sector", "request", "cycle", "wavefront", "tag"};

struct Scale {
  std::string_view unit;
  std::array<std::string_view, 6> steps;  ///< each 1000 times the one before
};

constexpr Scale kScales[] = {
    {"byte", {"B", "kB", "MB", "GB", "TB", "PB"}},
    {"byte/s", {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"}},
    {"flop/s", {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"}},
    {"Hz", {"Hz", "kHz", "MHz", "GHz"}},
    {"ns", {"ns", "us", "ms", "s"}},
};

std::string number_text(double value) {
  const double size = std::abs(value);
  const char* format = size >= 1e18                               ? "%.3e"
                       : size >= 1e4 || value == std::rint(value) ? "%.0f"
                       : size >= 1                                ? "%.2f"
                                                                  : "%.3g";
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), format, value);
  return text.data();
}

}  // namespace

std::string unit_of_dimension(std::string_view dimension) {
  if (const std::size_t slash = dimension.find('/'); slash != std::string_view::npos) {
    const std::string rate = unit_of_dimension(dimension.substr(0, slash)) + "/" +
                             unit_of_dimension(dimension.substr(slash + 1));
    return rate == "cycle/s" ? "Hz" : rate;
  }
  for (const auto& [theirs, ours] : kDimensions) {
    if (dimension == theirs) return std::string(ours);
  }
  const std::size_t underscore = dimension.find('_');
  for (const std::string_view word : kQualified) {
    if (dimension.substr(underscore + 1) == word) return std::string(word);
  }
  return std::string(dimension);
}

ReadableValue readable(std::optional<double> value, std::string_view unit) {
  if (!value) return {"n/a", ""};
  double number = *value;
  for (const Scale& scale : kScales) {
    if (scale.unit != unit) continue;
    std::size_t step = 0;
    while (std::abs(number) >= 1000 && step + 1 < scale.steps.size() &&
           !scale.steps[step + 1].empty()) {
      number /= 1000;
      ++step;
    }
    return {number_text(number), std::string(scale.steps[step])};
  }
  return {number_text(number), std::string(unit)};
}

}  // namespace warpscope::metrics
