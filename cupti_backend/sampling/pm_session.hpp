#pragma once

#include <string>
#include <vector>

#include "cupti_backend/catalog/profiler_host.hpp"
#include "cupti_backend/trace/cuda.hpp"

namespace warpscope::cupti {

/// Owns CUPTI's PM sampler on one device. Methods throw Failure. For one thread at a time.
class PmSession {
 public:
  PmSession(Cuda& cuda, std::uint32_t device, std::int64_t interval_ns);
  ~PmSession();
  PmSession(const PmSession&) = delete;
  PmSession& operator=(const PmSession&) = delete;

  bool running() const { return running_; }
  void start();
  /// Also delivers the rest.
  void stop();
  /// Delivers the samples that wait.
  void deliver();

 private:
  void choose_metrics(const std::string& chip);
  void configure();
  void disable();
  void size_image();
  void decode();
  std::vector<GpuSampleRecord> read_samples() const;

  Cuda& cuda_;
  const std::uint32_t device_;
  const std::int64_t interval_ns_;
  std::vector<std::string> metrics_;
  std::vector<float GpuSampleRecord::*> columns_;
  std::optional<ProfilerHost> host_;
  std::vector<std::uint8_t> config_;
  std::vector<std::uint8_t> data_;
  CUpti_PmSampling_Object* object_ = nullptr;
  bool running_ = false;
  bool overflowed_ = false;
};

}  // namespace warpscope::cupti
