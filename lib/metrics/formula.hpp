#pragma once

#include <warpscope/metadata.hpp>
#include <warpscope/records.hpp>

#include <functional>
#include <optional>
#include <string_view>

namespace warpscope::metrics {

/// What a formula may refer to: a launch's counters, and for launch__* values its shape and device.
struct Inputs {
  std::function<std::optional<double>(std::string_view counter)> counter;
  const Shape* shape = nullptr;
  const Device* device = nullptr;
};

/// The value of a MetricInfo's formula. Absent if an input is, if there was nothing to count, or
/// if the formula is malformed, as one from a damaged trace may be.
std::optional<double> evaluate(std::string_view formula, const Inputs& inputs);

}  // namespace warpscope::metrics
