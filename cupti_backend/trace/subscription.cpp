#include "cupti_backend/trace/subscription.hpp"

#include <sys/prctl.h>

#include <array>
#include <utility>

namespace warpscope::cupti {
namespace {

// Not the whole domain: MODULE_PROFILED would come with every launch.
constexpr CUpti_CallbackIdResource kResourceCallbacks[] = {
    CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,       CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
    CUPTI_CBID_RESOURCE_MODULE_LOADED,          CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,       CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
/// CUPTI's own needs are a few megabytes, but it reports their lack as something else.
constexpr std::size_t kTooLittleMemory = 64U << 20;
/// Short, because full buffers wait in memory meanwhile.
constexpr std::uint32_t kDeliveryPeriodMs = 20;

/// A thread inherits the name of the one that starts it. This marks CUPTI's as ours.
class NamingNewThreads {
 public:
  NamingNewThreads() {
    prctl(PR_GET_NAME, before_.data());
    prctl(PR_SET_NAME, "warpscope-cupti");
  }
  ~NamingNewThreads() { prctl(PR_SET_NAME, before_.data()); }

 private:
  std::array<char, 16> before_{};
};

}  // namespace

Subscription::Subscription(Cuda& cuda, const ApiTables& apis, ActivityBuffers& buffers,
                           CUpti_CallbackFunc callback, void* user_data, bool starting_cuda)
    : cuda_(cuda), apis_(apis), starting_cuda_(starting_cuda) {
  const Cupti& cupti = cuda.cupti;
  // Code that was unloaded in the meantime has gone unseen.
  if (cuda.has_subscribed) buffers.decoder.names.code_unloaded();
  if (!starting_cuda) cuda.may_have_imported_pools = cuda.subscribed_late = true;
  cuda.captures = 0;  // One may have ended unseen since the last subscription.
  const NamingNewThreads naming;
  // First, because this is how CUPTI's clients learn of each other. Without it, a later one takes
  // the buffers and no error is raised.
  check(cupti.Subscribe(&handle_, callback, user_data), "attach to CUDA");
  cuda.has_subscribed = true;
  try {
    // The default from CUDA 13 on. With one shared buffer, any thread's running kernel holds back
    // all.
    set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, true);
    buffers.install();
    cupti.EnableDomain(1, handle_, CUPTI_CB_DOMAIN_STATE);
    for (const auto id : kResourceCallbacks) {
      check(cupti.EnableCallback(1, handle_, CUPTI_CB_DOMAIN_RESOURCE, id),
            "watch CUDA's contexts");
    }
    for (const auto id : {kGraphNodeUpdated, kGraphNodeSet}) {
      cupti.EnableCallback(1, handle_, CUPTI_CB_DOMAIN_RESOURCE, id);
    }
    for (const auto& [domain, table] : {std::pair(CUPTI_CB_DOMAIN_RUNTIME_API, &apis.runtime),
                                        std::pair(CUPTI_CB_DOMAIN_DRIVER_API, &apis.driver)}) {
      for (std::uint32_t id = 0; id < table->size(); ++id) {
        const ApiInfo& api = (*table)[id];
        // Kernel replay has to know of all memory, whenever it was allocated.
        const bool memory = domain == CUPTI_CB_DOMAIN_DRIVER_API && api.concerns_memory();
        if (api.always_watched() || memory) watch(domain, id, api);
      }
    }
  } catch (const CuptiError&) {
    cupti.Unsubscribe(handle_);
    throw;
  }
}

Subscription::~Subscription() {
  stop_tracing();
  // No cuptiFinalize: it stops every thread, and has a history of crashes.
  cuda_.cupti.Unsubscribe(handle_);
}

void Subscription::check(CUptiResult result, const char* what) const {
  std::size_t free_bytes = 0, total_bytes = 0;
  if ((result == CUPTI_ERROR_NOT_INITIALIZED || result == CUPTI_ERROR_OUT_OF_MEMORY) &&
      !starting_cuda_ && cuda_.driver.memory_info(&free_bytes, &total_bytes) == CUDA_SUCCESS &&
      free_bytes < kTooLittleMemory) {
    throw CuptiError(result, std::string("cannot ") + what +
                                 ": CUPTI needs some GPU memory, and only " +
                                 std::to_string(free_bytes >> 20) +
                                 " MiB is free. Start recording before the memory is taken");
  }
  cuda_.cupti.check(result, what);
}

void Subscription::watch(CUpti_CallbackDomain domain, std::uint32_t id, const ApiInfo& api) {
  const CUptiResult result = cuda_.cupti.EnableCallback(1, handle_, domain, id);
  // A CUPTI that is newer than the driver names calls that the driver lacks, and so nobody makes.
  if (result == CUPTI_SUCCESS || result == CUPTI_ERROR_INVALID_PARAMETER) return;
  // Without these, records could not be tied to their calls, nor their loss be seen.
  if (api.launches() || api.always_watched()) check(result, "watch CUDA's calls");
  cuda_.diagnostics.note(
      {"untraced-calls",
       "calls of " + api.name + " are not recorded (CUPTI error " + std::to_string(result) + ")"});
}

void Subscription::watch_calls(CUpti_CallbackDomain domain, const std::vector<ApiInfo>& table,
                               ApiLevel level) {
  for (std::uint32_t id = 0; id < table.size(); ++id) {
    const ApiInfo& api = table[id];
    // Submissions at every level: they tie work to ranges, and show when a record is missing. The
    // driver's are enough for that, and CUPTI takes far longer over the runtime's callbacks.
    const bool wanted =
        level >= api.listed_from || (api.submits() && domain == CUPTI_CB_DOMAIN_DRIVER_API);
    if (api.name.empty() || api.always_watched() || !wanted) continue;
    watch(domain, id, api);
  }
}

/// A CUPTI that refuses a setting still works.
void Subscription::set_attribute(CUpti_ActivityAttribute attribute, bool on) const {
  std::uint8_t value = on ? 1 : 0;
  std::size_t size = sizeof value;
  cuda_.cupti.ActivitySetAttribute(attribute, &size, &value);
}

void Subscription::place_timestamps(bool on_device) {
  constexpr std::uint32_t kSafeOnDevice = 130001;
  if (on_device && cuda_.cupti.version < kSafeOnDevice) {
    on_device = false;
    cuda_.diagnostics.note(
        {"timestamps-on-host",
         "--timestamps device is ignored: before CUDA 13.0 Update 1, it can crash a "
         "long run of graphs"});
  }
  // Host memory outlives a kernel that faults.
  set_attribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, !on_device);
}

void Subscription::enable_if_possible(CUpti_ActivityKind kind, const char* what, const char* code) {
  try {
    cuda_.kinds.enable(kind, what);
  } catch (const CuptiError& error) {
    cuda_.diagnostics.note({code, std::string(error.what()) + ". Tracing goes on"});
  }
}

/// For the sizes of green contexts that were made before we were there to see it.
void Subscription::list_contexts() {
  const LaunchGate::Closed no_launches(cuda_.launch_gate);
  if (cuda_.cupti.ActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONTEXT) == CUPTI_SUCCESS) {
    cuda_.cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_CONTEXT);
  }
}

void Subscription::watch_level(ApiLevel level) {
  if (watched_level_ >= level) return;
  const NamingNewThreads naming;
  if (!watched_level_ && !starting_cuda_) list_contexts();
  watch_calls(CUPTI_CB_DOMAIN_RUNTIME_API, apis_.runtime, level);
  watch_calls(CUPTI_CB_DOMAIN_DRIVER_API, apis_.driver, level);
  // The gate cannot see a launch that began before its callback was on.
  if (cuda_.launch_gate.always_needed) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  watched_level_ = level;
}

void Subscription::start_tracing(const TraceSelection& selection) {
  if (std::exchange(tracing_, true)) return;
  const NamingNewThreads naming;
  try {
    watch_level(selection.api);
    // Never the SYNCHRONIZATION kind: it takes every trivial call off the driver's fast path,
    // which doubles the cost of tracing. Measure any further kind before adding it here.
    cuda_.kinds.enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "trace kernels");
    if (selection.whole_graphs) cuda_.kinds.enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, "trace graphs");
  } catch (const CuptiError&) {
    stop_tracing();
    throw;
  }
  enable_if_possible(CUPTI_ACTIVITY_KIND_MEMCPY, "trace copies", "untraced-copies");
  enable_if_possible(CUPTI_ACTIVITY_KIND_MEMSET, "trace memsets", "untraced-memsets");
  if (!selection.memory) return;
  enable_if_possible(CUPTI_ACTIVITY_KIND_MEMORY2, "trace allocations", "memory-unavailable");
  enable_if_possible(CUPTI_ACTIVITY_KIND_MEMORY_POOL, "trace memory pools", "memory-unavailable");
}

void Subscription::trace_peer_copies() {
  if (!tracing_ || std::exchange(peer_copies_, true)) return;
  enable_if_possible(CUPTI_ACTIVITY_KIND_MEMCPY2, "trace copies between GPUs",
                     "peer-copies-unavailable");
}

void Subscription::trace_unified_memory() {
  if (!tracing_ || std::exchange(unified_memory_, true)) return;
  std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
  for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
                          CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT}) {
    counters.push_back(
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1});
  }
  try {
    cuda_.cupti.check(cuda_.cupti.ActivityConfigureUnifiedMemoryCounter(
                          counters.data(), static_cast<std::uint32_t>(counters.size())),
                      "trace unified memory");
    cuda_.kinds.enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, "trace unified memory");
  } catch (const CuptiError& error) {
    cuda_.diagnostics.note(
        {"unified-memory-unavailable", std::string(error.what()) + ". Tracing goes on"});
  }
}

void Subscription::deliver_on_timer(bool on) {
  if (std::exchange(on_timer_, on) == on) return;
  const NamingNewThreads naming;
  cuda_.cupti.ActivityFlushPeriod(on ? kDeliveryPeriodMs : 0);  // A refusal only costs time.
}

void Subscription::stop_tracing() {
  deliver_on_timer(false);
  cuda_.kinds.disable_all();
  tracing_ = peer_copies_ = unified_memory_ = false;
}

}  // namespace warpscope::cupti
