#include "fake/driver/gpu.hpp"

#include "fake/driver/cubin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <utility>

namespace fake {
namespace {

struct WaitingKernel {
  int* flag;
  std::int64_t gives_up_ns;
  enum { kWaiting, kSawFlag, kGaveUp } outcome = kWaiting;
};

struct State {
  std::mutex mutex;
  std::vector<WaitingKernel> waiting;
  std::map<std::uint32_t, std::uint64_t> stream_ends;
  std::set<std::uint32_t> contexts;
  std::map<std::string, CUfunc_st> handles;
  std::atomic<std::uint32_t> correlation{std::uint32_t(setting("FAKE_FIRST_CORRELATION", 1))};
  std::atomic<int> captures{0};
  std::atomic<bool> capture_broken{false}, initialized{false}, module_loaded{false};
};

State& state() { return the<State>(); }

/// A script's plain launches have one for each name. A launch through it is called "again".
CUfunction handle_of(const Work& work) {
  if (work.function != nullptr) return work.function;
  const std::lock_guard lock(state().mutex);
  return &state().handles.try_emplace(work.name, CUfunc_st{"again", 0, nullptr}).first->second;
}

/// A call that is made within another, as from a callback, shares its correlation id.
thread_local std::uint32_t open_correlation = 0;

std::int64_t steady_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

void need_context() {
  current_context = context_of(current_device);
  std::unique_lock lock(state().mutex);
  if (!state().contexts.insert(current_device).second) return;
  lock.unlock();
  resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

void with_callbacks(CUpti_CallbackDomain domain, const std::string& name, CUpti_CallbackData data,
                    const std::function<void()>& body) {
  if (name.empty()) return body();
  const auto& names = api_names(domain);
  const auto id = std::uint32_t(std::find(names.begin(), names.end(), name) - names.begin());
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    data.context = current_context;
    if (Tool* watching = tool) watching->api(domain, id, data);
    if (site == CUPTI_API_ENTER) body();
  }
}

}  // namespace

void resource(std::uint32_t id, void* descriptor) {
  if (Tool* watching = tool) watching->resource(id, descriptor);
}

void queue(Work work, std::uint32_t correlation) {
  work.device = current_device;
  work.stream = current_stream;
  work.correlation = correlation;
  {
    const std::lock_guard lock(state().mutex);
    std::uint64_t& end = state().stream_ends[work.stream];
    work.start_ns = std::max<std::uint64_t>(end, steady_ns() - work.began_ns_ago);
    end = work.start_ns + work.duration_ns;
  }
  work.start_ns += now_ns() - steady_ns();
  if (work.function != nullptr && work.function->run != nullptr)
    work.touched_pinned = work.function->run(work.arguments);
  if (Tool* watching = tool) watching->work(work);
}

std::atomic<Tool*> tool{nullptr};
thread_local CUcontext current_context = nullptr;
thread_local std::uint32_t current_device = 0;
thread_local std::uint32_t current_stream = 7;

std::int64_t setting(const char* variable, std::int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::atoll(text) : otherwise;
}

std::uint64_t now_ns() {
  static const bool raw = setting("FAKE_RAW_CLOCK") != 0;
  timespec now{};
  clock_gettime(raw ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

const std::vector<std::string>& api_names(CUpti_CallbackDomain domain) {
  // clang-format off
  static const auto* runtime = new std::vector<std::string>{
      "INVALID", "__cudaLaunchKernel_v13000", "cudaMemcpyAsync_ptsz_v7000", "cudaMemsetAsync_v3020",
      "cudaMalloc_v3020", "cudaFree_v3020", "cudaDeviceSynchronize_v3020", "cudaGetDevice_v3020",
      "cudaDeviceReset_v3020", "cudaGraphLaunch_v10000", "cudaProfilerStart_v4000",
      "cudaProfilerStop_v4000", "cudaGraphExecNodeSetParams_v12020"};
  static const auto* driver = new std::vector<std::string>{
      "INVALID", "cuLaunchKernel", "cuMemcpyAsync", "cuMemsetD8Async", "cuMemAlloc_v2",
      "cuMemFree_v2", "cuCtxSynchronize", "cuDevicePrimaryCtxReset_v2", "cuGraphLaunch",
      "cuStreamBeginCapture_v2", "cuStreamEndCapture", "cuGraphInstantiateWithFlags",
      "cuProfilerStart", "cuProfilerStop", "cuCtxCreate_v4", "cuIpcOpenMemHandle_v2",
      "cuMemImportFromShareableHandle", "cuMemPoolImportPointer", "cuImportExternalMemory",
      "cuMemHostAlloc", "cuMemFreeAsync", "cuStreamBatchMemOp_v2", "cuGraphExecUpdate_v2",
      "cuGraphExecKernelNodeSetParams_v2", "cuGraphNodeSetEnabled", "cuGraphExecDestroy",
      "cuGraphExecFromTheFuture"};
  // clang-format on
  return domain == CUPTI_CB_DOMAIN_RUNTIME_API ? *runtime : *driver;
}

CUcontext context_of(std::uint32_t device) {
  return reinterpret_cast<CUcontext>(std::uintptr_t{device} + 1);
}
std::uint32_t device_of(CUcontext context) { return reinterpret_cast<std::uintptr_t>(context) - 1; }

CUresult initialize() {
  const char* kind = std::getenv("FAKE_DRIVER");
  if (kind != nullptr) return *kind == 's' ? CUDA_ERROR_STUB_LIBRARY : CUDA_ERROR_NO_DEVICE;
  if (initialized()) return CUDA_SUCCESS;
  static std::once_flag once;
  std::call_once(once, [] {
    if (const char* path = std::getenv("CUDA_INJECTION64_PATH")) {
      void* library = dlopen(path, RTLD_NOW);
      void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
      if (entry != nullptr) reinterpret_cast<int (*)()>(entry)();
    }
    state().initialized = true;
    resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
  });
  return CUDA_SUCCESS;
}

bool initialized() { return state().initialized; }
bool capture_broken() { return state().capture_broken; }

bool has_context(std::uint32_t device) {
  const std::lock_guard lock(state().mutex);
  return state().contexts.contains(device);
}

QueueMark mark_queues() {
  const std::lock_guard lock(state().mutex);
  QueueMark mark{0, state().waiting.size()};
  for (const auto& [stream, end] : state().stream_ends)
    mark.busy_until_ns = std::max(mark.busy_until_ns, end);
  return mark;
}

bool has_ended(QueueMark mark) {
  const std::lock_guard lock(state().mutex);
  for (WaitingKernel& kernel : std::span(state().waiting).first(mark.waiting_kernels)) {
    if (kernel.outcome != WaitingKernel::kWaiting) continue;
    const bool seen = std::atomic_ref(*kernel.flag) != 0;
    if (!seen && steady_ns() < kernel.gives_up_ns) return false;
    kernel.outcome = seen ? WaitingKernel::kSawFlag : WaitingKernel::kGaveUp;
  }
  return std::int64_t(mark.busy_until_ns) <= steady_ns();
}

void wait_for(QueueMark mark) {
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(std::int64_t(mark.busy_until_ns) - steady_ns()));
  while (!has_ended(mark)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void wait_until_idle() {
  if (state().captures > 0) state().capture_broken = true;
  wait_for(mark_queues());
}

void wait_for_flag(int* flag) {
  const std::lock_guard lock(state().mutex);
  state().waiting.push_back({flag, steady_ns() + setting("FAKE_WAIT_MS", 10'000) * 1'000'000});
}

bool gave_up_waiting() {
  const std::lock_guard lock(state().mutex);
  return std::ranges::count(state().waiting, WaitingKernel::kGaveUp, &WaitingKernel::outcome) != 0;
}

void call(const std::string& runtime, const std::string& driver,
          const std::function<void(std::uint32_t)>& body, const void* parameters,
          const char* symbol, std::uint32_t result) {
  if (initialize() != CUDA_SUCCESS) return;
  CUpti_CallbackData data{};
  // Where a test gives none, each parameter is the address of a zero.
  static std::uint64_t zero = 0;
  static void* const kBlank[] = {&zero, &zero, &zero, &zero};
  data.functionParams = parameters != nullptr ? parameters : kBlank;
  data.functionReturnValue = &result;
  data.symbolName = symbol;
  data.correlationId = open_correlation;
  while (data.correlationId == 0) data.correlationId = state().correlation++;
  const std::uint32_t outer = std::exchange(open_correlation, data.correlationId);
  with_callbacks(CUPTI_CB_DOMAIN_RUNTIME_API, runtime, data, [&] {
    need_context();
    with_callbacks(CUPTI_CB_DOMAIN_DRIVER_API, driver, data, [&] {
      if (body && result == 0) body(data.correlationId);
    });
  });
  open_correlation = outer;
}

void submit(Work work, bool runtime, std::uint32_t result) {
  const auto body = [&](std::uint32_t correlation) {
    if (work.kind == Work::Kind::kKernel && !state().module_loaded.exchange(true)) {
      const Cubin cubin = make_cubin(setting("FAKE_LINEINFO", 1) != 0);
      CUpti_ModuleResourceData module{1, sizeof cubin, reinterpret_cast<const char*>(&cubin)};
      resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &module);
    }
    if (!capture(work)) queue(work, correlation);
  };
  auto* const stream = reinterpret_cast<CUstream>(std::uintptr_t{current_stream});
  const cuLaunchKernel_params launch{handle_of(work), work.blocks,   1, 1, 256, 1, 1, 0,
                                     stream,          work.arguments};
  const int id = work.kind == Work::Kind::kKernel ? 1 : work.kind == Work::Kind::kMemset ? 3 : 2;
  call(runtime ? api_names(CUPTI_CB_DOMAIN_RUNTIME_API)[id] : "",
       api_names(CUPTI_CB_DOMAIN_DRIVER_API)[id], body, &launch, work.name, result);
}

void allocate(bool allocated, std::uint64_t address, std::uint64_t bytes) {
  call(allocated ? "cudaMalloc_v3020" : "cudaFree_v3020",
       allocated ? "cuMemAlloc_v2" : "cuMemFree_v2", [&](std::uint32_t correlation) {
         if (Tool* watching = tool) watching->memory(allocated, address, bytes, correlation);
       });
}

void synchronize() {
  call("cudaDeviceSynchronize_v3020", "cuCtxSynchronize", [](auto) { wait_until_idle(); });
}

void reset_device() {
  call("cudaDeviceReset_v3020", "cuDevicePrimaryCtxReset_v2", [](auto) {
    wait_until_idle();
    resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    if (Tool* watching = tool) watching->context_destroyed();
    const std::lock_guard lock(state().mutex);
    state().contexts.erase(current_device);
  });
}

void unload_module() { resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING); }

void count_capture(int change) { state().captures += change; }

}  // namespace fake
