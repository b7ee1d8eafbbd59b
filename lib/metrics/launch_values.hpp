// The launch__* values, which come from a kernel's record and its device and not from counters.
#pragma once

#include <warpscope/metadata.hpp>
#include <warpscope/records.hpp>

#include <optional>
#include <span>
#include <string_view>

namespace warpscope::metrics {

struct LaunchValue {
  std::string_view name;
  std::string_view unit;
  std::string_view description;
  /// The device may be null.
  std::optional<double> (*of)(const Shape& shape, const Device* device);
};

std::span<const LaunchValue> launch_values();
/// Null if there is none of exactly this name.
const LaunchValue* find_launch_value(std::string_view name);

}  // namespace warpscope::metrics
