#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cupti_backend/trace/cuda.hpp"

namespace warpscope::cupti {

/// The samples at one instruction.
struct PcSamples {
  std::uint64_t cubin_crc = 0;
  std::uint64_t offset = 0;
  std::string function;
  std::vector<std::pair<std::string, std::uint64_t>> stalls;
};

/// Owns CUPTI's PC sampler on one context. Methods throw Failure. For one thread at a time.
class PcSession {
 public:
  PcSession(Cuda& cuda, CUcontext context, std::uint32_t period_log2);
  ~PcSession();
  PcSession(const PcSession&) = delete;
  PcSession& operator=(const PcSession&) = delete;

  CUcontext context() const { return context_; }
  bool running() const { return running_; }
  void start();
  /// CUPTI hands over samples only once it is stopped.
  std::vector<PcSamples> stop();

 private:
  /// The arrays that CUPTI fills.
  struct Buffer {
    std::vector<CUpti_PCSamplingStallReason> stalls;
    std::vector<CUpti_PCSamplingPCData> instructions;
    CUpti_PCSamplingData data{};

    void allocate(std::size_t stall_reasons);
  };

  void configure(std::uint32_t period_log2);
  void read_stall_names();
  void append(const CUpti_PCSamplingData& data, std::vector<PcSamples>& samples);
  void disable();

  Cuda& cuda_;
  CUcontext context_;
  std::size_t stall_reasons_ = 0;
  std::map<std::uint32_t, std::string> stall_names_;
  Buffer cuptis_buffer_;
  Buffer our_buffer_;
  bool running_ = false;
};

}  // namespace warpscope::cupti
