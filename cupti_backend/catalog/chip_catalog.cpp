#include "cupti_backend/catalog/chip_catalog.hpp"

#include <algorithm>

namespace warpscope::cupti {
namespace {

using metrics::MetricType;

CUpti_MetricType to_cupti(MetricType type) {
  if (type == MetricType::kCounter) return CUPTI_METRIC_TYPE_COUNTER;
  return type == MetricType::kRatio ? CUPTI_METRIC_TYPE_RATIO : CUPTI_METRIC_TYPE_THROUGHPUT;
}

/// Before CUDA 13, CUPTI answers questions about a metric only if its name has a suffix.
std::string with_any_suffix(const metrics::BaseMetric& base) {
  if (base.type == MetricType::kCounter) return base.name + ".sum";
  return base.name +
         (base.type == MetricType::kRatio ? ".ratio" : ".avg.pct_of_peak_sustained_elapsed");
}

/// From CUDA 13.1 on, CUPTI gives the dimension of the bare metric, whatever the name's suffix.
std::string with_suffix_applied(std::string dimension, std::string_view name) {
  const auto has = [&](const char* suffix) { return name.find(suffix) != name.npos; };
  if (has(".pct")) return "percent";
  if (has(".per_cycle") || name.ends_with(".peak_sustained")) {
    // A product is spelled by joining its factors, so "gpc_cyclewarp" for each cycle is "warp".
    constexpr std::string_view kClock = "gpc_cycle";
    if (const std::size_t at = dimension.find(kClock); at != dimension.npos) {
      return dimension.erase(at, kClock.size());
    }
    return dimension.ends_with("_cycle") ? "" : dimension + "/cycle";
  }
  return has(".per_second") ? dimension + "/second" : dimension;
}

}  // namespace

ChipCatalog::ChipCatalog(const Cupti& cupti, std::string chip)
    : cupti_(cupti),
      chip_(std::move(chip)),
      host_(cupti, CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip_) {
  for (const auto type : {MetricType::kCounter, MetricType::kRatio, MetricType::kThroughput}) {
    auto params = params_up_to(&CUpti_Profiler_Host_GetBaseMetrics_Params::numMetrics);
    params.pHostObject = host_.get();
    params.metricType = to_cupti(type);
    cupti_.check(cupti_.ProfilerHostGetBaseMetrics(&params), "list the metrics");
    for (const char* name : std::span(params.ppMetricNames, params.numMetrics)) {
      bases_.push_back({name, type});
    }
  }
  // Asked rather than told by the version, which is unknown without a driver.
  const auto counter = std::ranges::find(bases_, MetricType::kCounter, &metrics::BaseMetric::type);
  if (counter == bases_.end()) return;
  try {
    ignores_suffixes_ = ask_properties(counter->name + ".sum.per_second").dimension ==
                        ask_properties(counter->name + ".sum").dimension;
  } catch (const CuptiError&) {  // NOLINT(bugprone-empty-catch): a real question will report it
  }
}

std::vector<std::string> ChipCatalog::suffixes(const metrics::BaseMetric& base) {
  auto params = params_up_to(&CUpti_Profiler_Host_GetSubMetrics_Params::ppSubMetrics);
  params.pHostObject = host_.get();
  params.metricType = to_cupti(base.type);
  params.pMetricName = base.name.c_str();
  CUptiResult result = cupti_.ProfilerHostGetSubMetrics(&params);
  const std::string full_name = with_any_suffix(base);
  if (result == CUPTI_ERROR_INVALID_METRIC_NAME) {
    params.pMetricName = full_name.c_str();
    result = cupti_.ProfilerHostGetSubMetrics(&params);
  }
  cupti_.check(result, "list a metric's suffixes");
  return {params.ppSubMetrics, params.ppSubMetrics + params.numOfSubmetrics};
}

metrics::MetricProperties ChipCatalog::properties(const std::string& name) {
  metrics::MetricProperties found = ask_properties(name);
  if (ignores_suffixes_) found.dimension = with_suffix_applied(found.dimension, name);
  return found;
}

metrics::MetricProperties ChipCatalog::ask_properties(const std::string& name) {
  auto params = params_up_to(&CUpti_Profiler_Host_GetMetricProperties_Params::metricType);
  params.pHostObject = host_.get();
  params.pMetricName = name.c_str();
  CUptiResult result = cupti_.ProfilerHostGetMetricProperties(&params);
  if (result == CUPTI_ERROR_INVALID_METRIC_NAME) {
    const auto base =
        std::find_if(bases_.begin(), bases_.end(), [&](const auto& b) { return b.name == name; });
    if (base != bases_.end()) return ask_properties(with_any_suffix(*base));
  }
  cupti_.check(result, ("describe " + name).c_str());
  return {params.pDescription ? params.pDescription : "", params.pDimUnit ? params.pDimUnit : ""};
}

unsigned ChipCatalog::passes(const std::vector<std::string>& counters) {
  // A host object keeps every metric that was added to it.
  ProfilerHost fresh(cupti_, CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip_);
  return fresh.passes(fresh.configure(counters));
}

}  // namespace warpscope::cupti
