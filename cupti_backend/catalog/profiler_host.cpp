#include "cupti_backend/catalog/profiler_host.hpp"

#include <limits>

namespace warpscope::cupti {
namespace {

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  pointers.reserve(names.size());
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

void ProfilerHost::Release::operator()(CUpti_Profiler_Host_Object* object) const {
  auto params = params_up_to(&CUpti_Profiler_Host_Deinitialize_Params::pHostObject);
  params.pHostObject = object;
  cupti->ProfilerHostDeinitialize(&params);
}

ProfilerHost::ProfilerHost(const Cupti& cupti, CUpti_ProfilerType type, const std::string& chip,
                           std::vector<std::uint8_t> availability)
    : cupti_(&cupti), availability_(std::move(availability)), object_(nullptr, Release{&cupti}) {
  auto params = params_up_to(&CUpti_Profiler_Host_Initialize_Params::pHostObject);
  params.profilerType = type;
  params.pChipName = chip.c_str();
  params.pCounterAvailabilityImage = availability_.empty() ? nullptr : availability_.data();
  cupti.check(cupti.ProfilerHostInitialize(&params), ("load the metrics of " + chip).c_str());
  object_.reset(params.pHostObject);
}

std::vector<std::uint8_t> ProfilerHost::configure(const std::vector<std::string>& metrics) {
  std::vector<const char*> names = pointers_to(metrics);
  auto add = params_up_to(&CUpti_Profiler_Host_ConfigAddMetrics_Params::numMetrics);
  add.pHostObject = get();
  add.ppMetricNames = names.data();
  add.numMetrics = names.size();
  cupti_->check(cupti_->ProfilerHostConfigAddMetrics(&add), "schedule the counters");

  auto size = params_up_to(&CUpti_Profiler_Host_GetConfigImageSize_Params::configImageSize);
  size.pHostObject = get();
  cupti_->check(cupti_->ProfilerHostGetConfigImageSize(&size), "size the counter configuration");

  std::vector<std::uint8_t> image(size.configImageSize);
  auto fetch = params_up_to(&CUpti_Profiler_Host_GetConfigImage_Params::pConfigImage);
  fetch.pHostObject = get();
  fetch.configImageSize = image.size();
  fetch.pConfigImage = image.data();
  cupti_->check(cupti_->ProfilerHostGetConfigImage(&fetch), "build the counter configuration");
  return image;
}

unsigned ProfilerHost::passes(std::span<const std::uint8_t> config_image) const {
  auto params = params_up_to(&CUpti_Profiler_Host_GetNumOfPasses_Params::numOfPasses);
  params.configImageSize = config_image.size();
  params.pConfigImage = const_cast<std::uint8_t*>(config_image.data());  // only read
  cupti_->check(cupti_->ProfilerHostGetNumOfPasses(&params), "count the passes");
  return static_cast<unsigned>(params.numOfPasses);
}

std::vector<double> ProfilerHost::evaluate(std::span<const std::uint8_t> counter_data,
                                           std::size_t range,
                                           const std::vector<std::string>& metrics) const {
  std::vector<const char*> names = pointers_to(metrics);
  std::vector<double> values(names.size(), std::numeric_limits<double>::quiet_NaN());
  auto params = params_up_to(&CUpti_Profiler_Host_EvaluateToGpuValues_Params::pMetricValues);
  params.pHostObject = get();
  params.pCounterDataImage = counter_data.data();
  params.counterDataImageSize = counter_data.size();
  params.rangeIndex = range;
  params.ppMetricNames = names.data();
  params.numMetrics = names.size();
  params.pMetricValues = values.data();
  cupti_->check(cupti_->ProfilerHostEvaluateToGpuValues(&params), "evaluate the counters");
  return values;
}

}  // namespace warpscope::cupti
