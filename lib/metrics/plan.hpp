#pragma once

#include <warpscope/metadata.hpp>

#include <string>
#include <vector>

#include "metrics/catalog.hpp"

namespace warpscope::metrics {

/// The values of --metrics, --set and --section, as typed.
struct Request {
  std::string metrics;
  std::string set;
  std::string sections;
};

struct Plan {
  /// What the user will be shown, in the order asked for. It is stored in the trace.
  std::vector<MetricInfo> metrics;
  /// The PerfWorks names that their formulas need, each once. Empty if all are launch values.
  std::vector<std::string> counters;
};

/// Throws Failure for a name that the chip lacks, with the nearest real ones.
Plan make_plan(const Request& request, Catalog& catalog);

}  // namespace warpscope::metrics
