#pragma once

#include <warpscope/symbols.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace warpscope::analysis {

enum class ApiClass : std::uint8_t {
  kWait,      ///< synchronises, or polls a stream or an event
  kAllocate,  ///< allocates, frees, maps or pins memory
  kCopy,      ///< copies, sets or prefetches memory
  kLaunch,    ///< a kernel or a graph
  kLoad,      ///< loads or links code
  kStartUp,   ///< starts CUDA or creates a context
  kOther
};

/// What a runtime or driver function does, by its name. A call's flags can say more: the first
/// cudaMalloc mostly starts CUDA.
ApiClass classify_api(std::string_view name);

/// classify_api, remembered by name.
class ApiClasses {
 public:
  ApiClass of(const Symbols& symbols, NameId name);

 private:
  std::vector<std::optional<ApiClass>> known_;
};

/// "wait", "allocate", "copy", "launch", "load", "start-up" or "other".
std::string_view name_of(ApiClass api_class);

}  // namespace warpscope::analysis
