#include "cupti_backend/counters/address_space.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/host.hpp"
#include "guest/worker.hpp"

namespace warpscope::cupti {
namespace {

/// A larger stretch of anonymous memory is a sanitiser's shadow, whose search would take hours.
constexpr CUdeviceptr kMostPrivateBytes = CUdeviceptr{1} << 39;
#ifdef __SANITIZE_THREAD__
/// ThreadSanitizer also closes nearly all other addresses.
constexpr CUdeviceptr kMostReservedBytes = CUdeviceptr{1} << 37;
#else
constexpr CUdeviceptr kMostReservedBytes = ~CUdeviceptr{0};
#endif

/// The driver's are cuda-EvtHandlr, and cuda with eleven hexadecimal digits.
bool is_helper_thread(const std::string& name) {
  return is_worker_name(name) || name == "cuda-EvtHandlr" ||
         (name.size() == 15 && name.starts_with("cuda") &&
          name.find_first_not_of("0123456789abcdef", 4) == std::string::npos);
}

}  // namespace

std::optional<Mapped> find_mapped(const Driver& driver, CUdeviceptr address) {
  unsigned type = 0;
  if (driver.pointer_attribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) != CUDA_SUCCESS ||
      type == 0) {
    return std::nullopt;
  }
  // The attributes differ in size, and x86 fills a wider zero from its low end.
  const auto attribute = [&](CUpointer_attribute which) {
    std::uint64_t value = 0;
    return driver.pointer_attribute(&value, which, address) == CUDA_SUCCESS ? value : 0;
  };
  Mapped found;
  found.kind = attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0 ? Mapped::Kind::kManaged
               : type == CU_MEMORYTYPE_HOST                    ? Mapped::Kind::kPinned
                                                               : Mapped::Kind::kDevice;
  found.begin = found.allocation_begin = attribute(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
  found.end = found.allocation_end = found.begin + attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE);
  if (found.kind == Mapped::Kind::kDevice) {
    const CUdeviceptr base = attribute(CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR);
    found.begin = std::max(found.begin, base);
    found.end =
        std::min<CUdeviceptr>(found.end, base + attribute(CU_POINTER_ATTRIBUTE_MAPPING_SIZE));
    found.writable =
        attribute(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS) == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
    found.device = static_cast<int>(attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
    found.owner = reinterpret_cast<CUcontext>(attribute(CU_POINTER_ATTRIBUTE_CONTEXT));
    if (attribute(CU_POINTER_ATTRIBUTE_MAPPED) == 0) return std::nullopt;
  }
  return found.begin <= address && address < found.end ? std::optional(found) : std::nullopt;
}

std::vector<ProcessMapping> process_mappings() {
  using Kind = ProcessMapping::Kind;
  std::vector<ProcessMapping> mappings;
  std::ifstream file("/proc/self/maps");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    CUdeviceptr begin = 0, end = 0;
    char dash = 0;
    std::string access, skipped, path;
    fields >> std::hex >> begin >> dash >> end >> access >> skipped >> skipped >> skipped >> path;
    if (access == "---p" && path.empty()) {
      if (end - begin <= kMostReservedBytes) mappings.push_back({Kind::kReserved, begin, end});
    } else if (access.starts_with("rw") && (end - begin <= kMostPrivateBytes || !path.empty())) {
      const bool drivers = path == "/dev/zero" || path.starts_with("/dev/nvidia");
      mappings.push_back({drivers                 ? Kind::kDrivers
                          : access.ends_with('s') ? Kind::kShared
                                                  : Kind::kPrivate,
                          begin, end});
    }
  }
  return mappings;
}

bool program_has_other_threads() {
  const std::string own = std::to_string(current_thread_id());
  std::error_code error;
  std::filesystem::directory_iterator task("/proc/self/task", error);
  for (; !error && task != end(task); task.increment(error)) {
    std::string name;
    std::getline(std::ifstream(task->path() / "comm"), name);
    if (task->path().filename() != own && !is_helper_thread(name)) return true;
  }
  return static_cast<bool>(error);
}

}  // namespace warpscope::cupti
