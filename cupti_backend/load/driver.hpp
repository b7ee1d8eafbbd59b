#pragma once

#include <cuda.h>
#include <warpscope/metadata.hpp>

#include <string>
#include <vector>

namespace warpscope::cupti {

// X(member, exported symbol). The members are not named after cuda.h's, which are often macros.
#define WARPSCOPE_DRIVER_FUNCTIONS(X)         \
  X(init, cuInit)                             \
  X(version, cuDriverGetVersion)              \
  X(error_name, cuGetErrorName)               \
  X(device_count, cuDeviceGetCount)           \
  X(device, cuDeviceGet)                      \
  X(device_name, cuDeviceGetName)             \
  X(device_uuid, cuDeviceGetUuid_v2)          \
  X(device_attribute, cuDeviceGetAttribute)   \
  X(device_memory, cuDeviceTotalMem_v2)       \
  X(current_context, cuCtxGetCurrent)         \
  X(push_context, cuCtxPushCurrent_v2)        \
  X(pop_context, cuCtxPopCurrent_v2)          \
  X(synchronize, cuCtxSynchronize)            \
  X(retain_primary, cuDevicePrimaryCtxRetain) \
  X(primary_state, cuDevicePrimaryCtxGetState)

/// libcuda.so.1, loaded at run time and never unloaded.
struct Driver {
#define WARPSCOPE_DECLARE(member, symbol) decltype(&::symbol) member = nullptr;
  WARPSCOPE_DRIVER_FUNCTIONS(WARPSCOPE_DECLARE)
#undef WARPSCOPE_DECLARE

  std::string path;
  int cuda_version = 0;  ///< such as 13000

  /// Loads the library but does not initialise it. Throws Failure if it is missing or a stub.
  static Driver load();

  /// Throws Failure unless `result` is success.
  void check(CUresult result, const char* what) const;
  /// cuInit. Throws Failure, saying so if there is no GPU.
  void initialize() const;
  /// Needs an initialised driver.
  std::vector<Device> devices() const;
};

}  // namespace warpscope::cupti
