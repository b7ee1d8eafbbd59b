#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpscope::metrics {

enum class MetricType { kCounter, kRatio, kThroughput };

struct BaseMetric {
  std::string name;  ///< such as "dram__bytes_read"
  MetricType type = MetricType::kCounter;
};

struct MetricProperties {
  std::string description;
  std::string dimension;  ///< as PerfWorks spells it
};

/// The PerfWorks metrics of one chip. Methods throw Failure.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual const std::string& chip() const = 0;
  virtual const std::vector<BaseMetric>& base_metrics() = 0;
  /// Such as ".sum" and ".avg.per_second".
  virtual std::vector<std::string> suffixes(const BaseMetric& base) = 0;
  virtual MetricProperties properties(const std::string& name) = 0;
  /// How many passes the counters take together.
  virtual unsigned passes(const std::vector<std::string>& counters) = 0;
};

}  // namespace warpscope::metrics
