#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cupti_backend/load/cupti.hpp"

namespace warpscope::cupti {

/// Owns a CUPTI host object, which turns metric names into a configuration and counter data into
/// values. It needs no GPU. Methods throw CuptiError. Use from one thread at a time.
class ProfilerHost {
 public:
  /// `cupti` must outlive it. Without an availability image, all of the chip's counters count as
  /// available.
  ProfilerHost(const Cupti& cupti, CUpti_ProfilerType type, const std::string& chip,
               std::vector<std::uint8_t> availability = {});

  /// Adds full PerfWorks names to those added before, and returns the config image for them all.
  std::vector<std::uint8_t> configure(const std::vector<std::string>& metrics);
  unsigned passes(std::span<const std::uint8_t> config_image) const;
  /// The values of `metrics` in one range or sample. NaN where a counter was not collected.
  std::vector<double> evaluate(std::span<const std::uint8_t> counter_data, std::size_t range,
                               const std::vector<std::string>& metrics) const;

  CUpti_Profiler_Host_Object* get() const { return object_.get(); }

 private:
  struct Release {
    const Cupti* cupti;
    void operator()(CUpti_Profiler_Host_Object* object) const;
  };

  const Cupti* cupti_;
  std::vector<std::uint8_t> availability_;
  std::unique_ptr<CUpti_Profiler_Host_Object, Release> object_;
};

}  // namespace warpscope::cupti
