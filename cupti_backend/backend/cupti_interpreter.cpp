#include "cupti_backend/backend/cupti_interpreter.hpp"

#include <cuda.h>

#include <algorithm>
#include <string>

#include "cupti_backend/load/cupti.hpp"

namespace warpscope::cupti {
namespace {

constexpr const char* kLostInCupti =
    "CUPTI gave no record of these kernel launches. Another profiler in this process (such as "
    "torch.profiler) may have taken them, a kernel faulted or never ended, or an exit cut a launch "
    "short";
constexpr const char* kLostWithCupti =
    "CUPTI stopped before it gave a record of these kernel launches";

/// A few in a row may well have had nothing for the GPU to do.
constexpr std::uint64_t kManyCopies = 8;

/// The errors after which a context runs nothing more. The runtime and the driver agree on them.
bool is_kernel_fault(std::uint32_t result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
         result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

bool is_replayed(SubmissionState submission) {
  return submission.disturbed && submission.kind == Submission::kKernel;
}

}  // namespace

std::uint64_t CuptiInterpreter::full_id(std::uint32_t correlation) const {
  if (newest_ == 0 || correlation == 0) return correlation;
  const auto ahead = static_cast<std::int32_t>(correlation - static_cast<std::uint32_t>(newest_));
  const std::int64_t wide = static_cast<std::int64_t>(newest_) + ahead;
  return wide > 0 ? static_cast<std::uint64_t>(wide) : correlation;
}

void CuptiInterpreter::submitted(std::uint32_t correlation, std::uint32_t previous,
                                 Diagnostics& diagnostics) {
  newest_ = std::max(newest_, full_id(correlation));
  if (previous == 0 || correlation != previous) return;
  diagnostics.note(
      {"repeated-correlation",
       "CUPTI gives all of one thread's calls the same correlation id, so that thread's GPU work "
       "may be missing or tied to the wrong calls and ranges"});
}

void CuptiInterpreter::call_failed(std::uint32_t result, Diagnostics& diagnostics) {
  if (!is_kernel_fault(result)) return;
  diagnostics.note({"kernel-fault", "a kernel faulted (CUDA error " + std::to_string(result) +
                                        "), so it and the work after it have no times"});
}

bool CuptiInterpreter::is_error(std::uint32_t result) const {
  constexpr std::uint32_t kAnswers[] = {
      CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_NOT_FOUND, CUDA_ERROR_NOT_READY,
      CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
  return std::ranges::count(kAnswers, result) == 0;
}

/// Kernel replay gives a record for each pass.
bool CuptiInterpreter::is_own_kernel(SubmissionState submission) const {
  return is_replayed(submission) && submission.answered;
}

/// Kernel replay saves and restores memory under the kernel's correlation id.
bool CuptiInterpreter::is_own_copy(SubmissionState submission) const {
  return is_replayed(submission);
}

void CuptiInterpreter::explain(const MissingWork& missing, Diagnostics& diagnostics) const {
  if (missing.graph_launches != 0) {
    diagnostics.note(
        {"graphs-unanswered", "CUPTI gave no record for " + std::to_string(missing.graph_launches) +
                                  " of the graph launches. Unless those graphs are empty, another "
                                  "profiler in this process may have taken their records"});
  }
  if (missing.last_copies >= kManyCopies && !cupti_abandoned) {
    diagnostics.note(
        {"copies-unanswered",
         "CUPTI gave no record for the last " + std::to_string(missing.last_copies) +
             " copies and memsets. Unless they were empty or within the host's memory, "
             "another profiler in this process may have taken their records"});
  }
  diagnostics.lose(cupti_abandoned ? kLostWithCupti : kLostInCupti, missing.kernel_launches,
                   missing.kernel_launches);
  if (missing.untimed != 0) {
    diagnostics.note({"untimed", "CUPTI gave no valid times for " + work_text(missing.untimed) +
                                     "; such work is counted but not timed"});
  }
}

}  // namespace warpscope::cupti
