#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpscope::metrics {

/// Our spelling of a PerfWorks dimension: "byte/second" is "byte/s", and "gpc_cycle/second" "Hz".
std::string unit_of_dimension(std::string_view dimension);

struct ReadableValue {
  std::string number;  ///< "n/a" for an absent value
  std::string unit;

  std::string text() const { return unit.empty() ? number : number + " " + unit; }
};

/// Bytes, times and rates get a decimal prefix, such as "2.41" "TB/s". Counts stay exact.
ReadableValue readable(std::optional<double> value, std::string_view unit);

}  // namespace warpscope::metrics
