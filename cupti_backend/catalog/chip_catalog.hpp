#pragma once

#include <string>
#include <vector>

#include "cupti_backend/catalog/profiler_host.hpp"
#include "metrics/catalog.hpp"

namespace warpscope::cupti {

/// What CUPTI's range profiler can measure on one chip. It needs no GPU.
class ChipCatalog : public metrics::Catalog {
 public:
  /// `cupti` must outlive it. `chip` is spelled as CUPTI spells it, such as "GH100".
  ChipCatalog(const Cupti& cupti, std::string chip);

  const std::string& chip() const override { return chip_; }
  const std::vector<metrics::BaseMetric>& base_metrics() override { return bases_; }
  std::vector<std::string> suffixes(const metrics::BaseMetric& base) override;
  metrics::MetricProperties properties(const std::string& name) override;
  unsigned passes(const std::vector<std::string>& counters) override;

 private:
  metrics::MetricProperties ask_properties(const std::string& name);

  bool ignores_suffixes_ = false;
  const Cupti& cupti_;
  std::string chip_;
  ProfilerHost host_;
  std::vector<metrics::BaseMetric> bases_;
};

}  // namespace warpscope::cupti
