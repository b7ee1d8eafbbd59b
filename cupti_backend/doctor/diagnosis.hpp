// Finds out what would work on this machine. It needs no CUDA header.
#pragma once

#include <string>
#include <vector>

namespace warpscope::cupti {

struct Check {
  enum class Status { kOk, kWarning, kFailed, kSkipped };

  std::string name;
  Status status = Status::kOk;
  std::string detail;
  std::string fix;  ///< empty if all is well
};

/// kFailed means that tracing cannot work. It initialises CUDA, and briefly takes the counters.
std::vector<Check> diagnose();

}  // namespace warpscope::cupti
