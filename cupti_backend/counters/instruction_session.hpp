#pragma once

#include <map>

#include "cupti_backend/sampling/kept_code.hpp"

namespace warpscope::cupti {

/// Owns CUPTI's counting of instructions on one context. While it lives, each kernel that is
/// launched there runs as patched code. Methods throw Failure. For one thread at a time.
class InstructionSession {
 public:
  /// One of a record's counts.
  using Count = std::uint64_t InstructionRecord::*;
  using Counts = std::map<CodeAddress, std::vector<std::pair<Count, std::uint64_t>>>;

  InstructionSession(Cuda& cuda, CUcontext context, std::uint32_t device);
  ~InstructionSession();
  InstructionSession(const InstructionSession&) = delete;
  InstructionSession& operator=(const InstructionSession&) = delete;

  /// Waits for the GPU, and gives what has been counted. Leaves out instructions that never ran.
  Counts collect();

 private:
  void find_metrics();
  void configure() const;

  Cuda& cuda_;
  CUcontext context_;
  std::uint32_t device_;
  /// Tracing kernels that run side by side would patch them too.
  ActivityKinds::Override serial_{cuda_.kinds, ActivityKinds::Limit::kSerialKernels};
  /// By CUPTI's id of the metric.
  std::map<std::uint64_t, Count> counts_;
};

}  // namespace warpscope::cupti
