#include "cupti_backend/counters/counter_setup.hpp"

namespace warpscope::cupti {

CounterSetup::CounterSetup(const Cupti& cupti, metrics::Catalog& catalog,
                           const metrics::Request& request)
    : plan_(metrics::make_plan(request, catalog)),
      host_(cupti, CUPTI_PROFILER_TYPE_RANGE_PROFILER, catalog.chip()) {
  if (plan_.counters.empty()) return;
  try {
    config_ = host_.configure(plan_.counters);
  } catch (const CuptiError&) {
    metrics::count_passes(plan_, catalog);  // throws a message that names the counter at fault
    throw;
  }
  passes_ = host_.passes(config_);
}

std::vector<double> CounterSetup::evaluate(std::span<const std::uint8_t> counter_data,
                                           std::size_t range) const {
  const std::lock_guard lock(mutex_);
  return host_.evaluate(counter_data, range, plan_.counters);
}

}  // namespace warpscope::cupti
