#pragma once

#include <string>
#include <vector>

#include "metrics/names.hpp"

namespace warpscope::metrics {

struct Listing {
  /// A PerfWorks metric that is listed by its bare name has no formula.
  MetricInfo metric;
  std::vector<std::string> suffixes;  ///< that such a bare name takes
};

/// The metric whose full name is `text`, or else all whose name or description matches it as a
/// regular expression, Warpscope's own first. Throws Failure, with the nearest names, if none does.
std::vector<Listing> search(const std::string& text, Names& names);

}  // namespace warpscope::metrics
