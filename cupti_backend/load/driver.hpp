#pragma once

#include <cuda.h>
#include <warpscope/metadata.hpp>

#include <string>
#include <vector>

namespace warpscope::cupti {

// X(member, exported symbol). The members are not named after cuda.h's, which are often macros.
#define WARPSCOPE_DRIVER_FUNCTIONS(X)              \
  X(init, cuInit)                                  \
  X(version, cuDriverGetVersion)                   \
  X(error_name, cuGetErrorName)                    \
  X(device_count, cuDeviceGetCount)                \
  X(device, cuDeviceGet)                           \
  X(device_name, cuDeviceGetName)                  \
  X(device_uuid, cuDeviceGetUuid_v2)               \
  X(device_attribute, cuDeviceGetAttribute)        \
  X(device_memory, cuDeviceTotalMem_v2)            \
  X(current_context, cuCtxGetCurrent)              \
  X(push_context, cuCtxPushCurrent_v2)             \
  X(pop_context, cuCtxPopCurrent_v2)               \
  X(synchronize, cuCtxSynchronize)                 \
  X(retain_primary, cuDevicePrimaryCtxRetain)      \
  X(release_primary, cuDevicePrimaryCtxRelease_v2) \
  X(primary_state, cuDevicePrimaryCtxGetState)

// An older driver may lack these. They then return CUDA_ERROR_NOT_SUPPORTED.
#define WARPSCOPE_OPTIONAL_DRIVER_FUNCTIONS(X)     \
  X(create_event, cuEventCreate)                   \
  X(destroy_event, cuEventDestroy_v2)              \
  X(query_event, cuEventQuery)                     \
  X(record_context_event, cuCtxRecordEvent)        \
  X(context_device, cuCtxGetDevice)                \
  X(pool_attribute, cuMemPoolGetAttribute)         \
  X(graph_nodes, cuGraphGetNodes)                  \
  X(node_type, cuGraphNodeGetType)                 \
  X(node_kernel, cuGraphKernelNodeGetParams_v2)    \
  X(child_graph, cuGraphChildGraphNodeGetGraph)    \
  X(function_name, cuFuncGetName)                  \
  X(kernel_name, cuKernelGetName)                  \
  X(green_resource, cuGreenCtxGetDevResource)      \
  X(memory_info, cuMemGetInfo_v2)                  \
  X(pointer_attributes, cuPointerGetAttributes)    \
  X(pointer_attribute, cuPointerGetAttribute)      \
  X(allocate, cuMemAlloc_v2)                       \
  X(fill, cuMemsetD8_v2)                           \
  X(free, cuMemFree_v2)                            \
  X(allocate_pinned, cuMemHostAlloc)               \
  X(free_pinned, cuMemFreeHost)                    \
  X(load_module, cuModuleLoadData)                 \
  X(module_function, cuModuleGetFunction)          \
  X(module_variable, cuModuleGetGlobal_v2)         \
  X(function_module, cuFuncGetModule)              \
  X(function_parameter, cuFuncGetParamInfo)        \
  X(kernel_function, cuKernelGetFunction)          \
  X(kernel_parameter, cuKernelGetParamInfo)        \
  X(function_attribute, cuFuncGetAttribute)        \
  X(launch, cuLaunchKernelEx)                      \
  X(graph_edges, cuGraphGetEdges_v2)               \
  X(node_attribute, cuGraphKernelNodeGetAttribute) \
  X(node_copy, cuGraphMemcpyNodeGetParams)         \
  X(node_fill, cuGraphMemsetNodeGetParams)         \
  X(graph_flags, cuGraphExecGetFlags)              \
  X(create_graph, cuGraphCreate)                   \
  X(destroy_graph, cuGraphDestroy)                 \
  X(instantiate, cuGraphInstantiateWithFlags)      \
  X(destroy_executable, cuGraphExecDestroy)        \
  X(launch_graph, cuGraphLaunch)                   \
  X(create_stream, cuStreamCreate)                 \
  X(destroy_stream, cuStreamDestroy_v2)            \
  X(stream_context, cuStreamGetCtx)                \
  X(capture_status, cuStreamIsCapturing)           \
  X(record_event, cuEventRecord)                   \
  X(wait_for_event, cuStreamWaitEvent)             \
  X(copy, cuMemcpyAsync)                           \
  X(copy_3d, cuMemcpy3DAsync_v2)                   \
  X(fill_8, cuMemsetD8Async)                       \
  X(fill_16, cuMemsetD16Async)                     \
  X(fill_32, cuMemsetD32Async)                     \
  X(fill_rows_8, cuMemsetD2D8Async)                \
  X(fill_rows_16, cuMemsetD2D16Async)              \
  X(fill_rows_32, cuMemsetD2D32Async)

/// libcuda.so.1, loaded at run time and never unloaded.
struct Driver {
#define WARPSCOPE_DECLARE(member, symbol) decltype(&::symbol) member = nullptr;
  WARPSCOPE_DRIVER_FUNCTIONS(WARPSCOPE_DECLARE)
  WARPSCOPE_OPTIONAL_DRIVER_FUNCTIONS(WARPSCOPE_DECLARE)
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
  /// This thread's current context and the active primary ones. None before CUDA has started.
  std::vector<CUcontext> known_contexts() const;
};

}  // namespace warpscope::cupti
