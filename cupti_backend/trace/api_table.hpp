#pragma once

#include <string>
#include <vector>

#include "cupti_backend/load/cupti.hpp"
#include "options/options.hpp"
#include "records/api_calls.hpp"

namespace warpscope::cupti {

/// One cache line, since each callback reads one.
struct alignas(64) ApiInfo {
  std::string name;  ///< empty for an id that this CUPTI does not have
  ApiRole role = ApiRole::kTrivial;
  ApiLevel listed_from = ApiLevel::kAll;  ///< the lowest --api level that records it
  bool returns_status = true;
  /// Whether its stream 0 is the calling thread's own.
  bool per_thread_stream = false;

  bool always_watched() const { return role >= ApiRole::kBeginCapture; }
  bool submits() const { return role >= ApiRole::kAllocate && role <= ApiRole::kLaunchGraph; }
  bool launches() const { return role >= ApiRole::kLaunch && role <= ApiRole::kLaunchGraph; }
  bool concerns_graphs() const {
    return role == ApiRole::kBuildGraph || role == ApiRole::kSetGraphNode ||
           role == ApiRole::kChangeGraph;
  }
  /// Whether it may change which memory a kernel can reach, or who else can.
  bool concerns_memory() const {
    return role == ApiRole::kAllocate || role == ApiRole::kAddPeer ||
           role == ApiRole::kExposeMemory;
  }
};

/// One domain's calls, by callback id, under the names that the loaded CUPTI gives them.
std::vector<ApiInfo> load_api_table(const Cupti& cupti, CUpti_CallbackDomain domain);

}  // namespace warpscope::cupti
