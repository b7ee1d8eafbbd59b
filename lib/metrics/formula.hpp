// The language of the formulas that traces store. It is frozen: docs/metrics.md defines it.
//
//   sum     = product { ("+" | "-") product }
//   product = factor { ("*" | "/") factor }
//   factor  = number | name | "-" factor | "(" sum ")" | function "(" sum { "," sum } ")"
//
// A name is a counter or a launch__* value. The functions are ceil(x), min(x, ...), max(x, ...),
// when(count, x), which is x if count is above 0 and otherwise absent, and positive(x), which is
// when(x, x).
#pragma once

#include <warpscope/metadata.hpp>
#include <warpscope/records.hpp>

#include <functional>
#include <optional>
#include <string>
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

/// `text` with each name, but no function or number, replaced by what `replace` returns for it.
std::string replace_names(std::string_view text,
                          const std::function<std::string(std::string_view name)>& replace);

}  // namespace warpscope::metrics
