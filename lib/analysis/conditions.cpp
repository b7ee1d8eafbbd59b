#include "analysis/conditions.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace warpscope::analysis {
namespace {

constexpr std::pair<std::uint32_t, const char*> kThrottles[] = {{kPowerCap, "power cap"},
                                                                {0x08, "hardware slowdown"},
                                                                {0x60, "temperature"},
                                                                {0x80, "power brake"}};

void add_if_known(Distribution& values, std::int32_t value) {
  if (value >= 0) values.add(value);
}

void add(GpuCondition& gpu, const ConditionRecord& sample) {
  ++gpu.samples;
  add_if_known(gpu.sm_clock_mhz, sample.sm_clock_mhz);
  add_if_known(gpu.memory_clock_mhz, sample.memory_clock_mhz);
  add_if_known(gpu.temperature_c, sample.temperature_c);
  add_if_known(gpu.power_mw, sample.power_mw);
  if (sample.throttle_reasons >= 0) {
    const std::uint32_t bits = throttling_bits(sample.throttle_reasons);
    gpu.throttled_samples = gpu.throttled_samples.value_or(0) + (bits != 0 ? 1 : 0);
    gpu.throttle_reasons |= bits;
    if (bits != 0) add_if_known(gpu.throttled_clock_mhz, sample.sm_clock_mhz);
  }
  if (sample.other_processes >= 0) {
    gpu.other_processes = std::max(gpu.other_processes.value_or(0), sample.other_processes);
  }
}

}  // namespace

std::uint32_t throttling_bits(std::int32_t reasons) {
  std::uint32_t all = 0;
  for (const auto& [bits, text] : kThrottles) all |= bits;
  return reasons < 0 ? 0 : static_cast<std::uint32_t>(reasons) & all;
}

std::string throttling_text(std::uint32_t bits) {
  std::vector<std::string> words;
  for (const auto& [mask, text] : kThrottles) {
    if ((bits & mask) != 0) words.emplace_back(text);
  }
  return join(words, ", ");
}

std::vector<GpuCondition> summarize_conditions(const Selection& selection) {
  GpuNumbers numbers;
  std::vector<GpuCondition> all;
  selection.for_each_batch(kConditions, [&](const Process& process, const Batch& batch) {
    for (const ConditionRecord& sample : batch.conditions) {
      add(grown_to(all, numbers.of(process, sample.device)), sample);
    }
  });
  for (std::size_t number = 0; number < all.size(); ++number)
    all[number].gpu = numbers.gpus()[number];
  std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.gpu < b.gpu; });
  return all;
}

}  // namespace warpscope::analysis
