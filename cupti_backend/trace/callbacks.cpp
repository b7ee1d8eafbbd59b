#include "cupti_backend/trace/callbacks.hpp"

#include <cupti.h>

#include <array>

#include "cupti_backend/graphs/graph_swap.hpp"
#include "cupti_backend/trace/cubin.hpp"
#include "cupti_backend/trace/graph_kernels.hpp"

namespace warpscope::cupti {
namespace {

/// Trivial calls are too many and too quick for a stack each.
bool takes_stack(const ApiInfo& api, ApiLevel level) {
  return api.listed_from == ApiLevel::kWork && level != ApiLevel::kNone;
}

Submission submission_of(ApiRole role) {
  if (role == ApiRole::kLaunchGraph) return Submission::kGraph;
  if (role == ApiRole::kCopy) return Submission::kCopy;
  return role >= ApiRole::kLaunch ? Submission::kKernel : Submission::kOther;
}

}  // namespace

bool Callbacks::begin_timing(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  if (thread.runtime.covers(data.correlationId) ||
      (driver && thread.driver.covers(data.correlationId))) {
    return false;
  }
  CallStart start;
  const bool submits = api.submits();
  if (submits) [[likely]] {
    start = events_.submit(data.correlationId, submission_of(api.role));
    ++thread.submissions;
  } else {
    start = events_.begin_call(WithStack{takes_stack(api, level)});
  }
  thread.flags = 0;
  call.open() = {start, data.correlationId, id, submits};
  return true;
}

bool Callbacks::end_timing(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  ThreadCalls::Open& open = call.open();
  if (open.callback != id || open.correlation != data.correlationId) return false;
  open.callback = 0;
  const bool listed = level.load(std::memory_order_relaxed) >= api.listed_from;
  const std::uint16_t flags = driver ? thread.flags | CallRecord::kDriver : thread.flags;
  if (listed || open.submitted) {
    events_.finish_call({listed ? api.name.c_str() : nullptr, open.start, data.correlationId,
                         call.result(), flags, open.submitted});
  }
  return open.submitted;
}

void Callbacks::enter(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  if (!thread.counted) {
    thread.counted = true;
    ++calling_threads_;
  }
  const bool followed = tracing || api.always_watched();
  if (followed && begin_timing(call) && announces && takes_stack(api, level)) {
    events_.enter_call({api.name.c_str(), call.open().start, data.correlationId, driver});
  }
  if (api.always_watched()) before_control(call);
  if (!driver) return;
  if (followed && (whole_graphs || announces || decoder_.names.needed())) name_work(call);
  if (observers_ != 0) hold_call(call);
  if (api.role == ApiRole::kAllocate) imported_pools_.before(api.name, data.functionParams);
}

void Callbacks::name_work(const Call& call) {
  const CUpti_CallbackData& data = call.data;
  if (call.api.role == ApiRole::kLaunchGraph) {
    if (whole_graphs) note_graph_launch(data);
  } else if (call.api.launches()) {
    if (decoder_.names.needed()) decoder_.names.launched(data.correlationId, data.symbolName);
    if (announces) events_.name_launch(data.correlationId, data.symbolName);
  }
}

void Callbacks::leave(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  const std::uint32_t result = call.result();
  if (driver && api.concerns_memory()) imported_pools_.after(api.name);
  if (thread.held != nullptr && driver && thread.held->callback == id) release_call(result == 0);
  if (api.always_watched()) after_control(call, result);
  if (end_timing(call) && thread.runs_exit_handlers) lifecycle_.after_late_call();
}

void Callbacks::on_api(bool driver, std::uint32_t id, const CUpti_CallbackData& data) {
  const std::vector<ApiInfo>& table = driver ? apis.driver : apis.runtime;
  ThreadCalls& thread = look_up_thread_calls();
  if (id >= table.size()) return;
  const ApiInfo& api = table[id];
  if (thread.ours) {
    if (thread.graph_to_swap_in != nullptr && api.role == ApiRole::kLaunchGraph) {
      graph_to_launch(data) = std::exchange(thread.graph_to_swap_in, nullptr);
    }
    return;
  }
  const Call call{thread, api, data, id, driver};
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (thread.inside_gate && driver) {
      thread.inside_gate = false;
      cuda_.launch_gate.leave();
    }
    return leave(call);
  }
  if (!exiting || thread.runs_exit_handlers) {
    enter(call);
  } else {
    if (api.submits() && api.role >= ApiRole::kCopy) note_late_work();
    if (driver && observers_ != 0 && !cupti_abandoned) hold_call(call);
  }
  // Last, since an observer may itself close the gate.
  if (driver && (gates_launches_ || observers_ != 0)) pass_gate(thread, api);
}

void Callbacks::pass_gate(ThreadCalls& thread, const ApiInfo& api) {
  const bool gated = api.submits() ? observers_ != 0 || (gates_launches_ && api.launches())
                                   : api.role == ApiRole::kWork && cuda_.launch_gate.is_widened();
  if (thread.held != nullptr && thread.held->alone) return;
  if (gated && !std::exchange(thread.inside_gate, true)) cuda_.launch_gate.enter();
}

void Callbacks::dispatch(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void* data) {
  auto& callbacks = *static_cast<Callbacks*>(self);
  if (data == nullptr) return;
  try {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) [[likely]] {
      callbacks.on_api(domain == CUPTI_CB_DOMAIN_DRIVER_API, id,
                       *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      callbacks.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_STATE) {
      callbacks.on_state(id, *static_cast<const CUpti_StateData*>(data));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a note needs memory too
  } catch (const std::exception& error) {
    callbacks.cuda_.diagnostics.note({"callback-failed", error.what()});
  }
}

bool Callbacks::only_this_thread_calls() const {
  return calling_threads_ == (thread_calls.counted ? 1 : 0);
}

void Callbacks::note_late_work() {
  if (!tracing || cupti_abandoned || noted_late_work_.exchange(true)) return;
  cuda_.diagnostics.note(
      {"late-work",
       "other threads went on submitting GPU work while the process exited, and that "
       "work is not recorded",
       false});
}

void Callbacks::before_control(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  const ApiRole role = api.role;
  if (api.concerns_graphs()) ExecutableGraphs::before_call(driver);
  if (exiting) return;
  switch (role) {
    case ApiRole::kBeginCapture:
      if (!driver) return;
      ++cuda_.captures;
      return tell_observers(&LaunchObserver::before_capture);
    case ApiRole::kDestroyContext:
    case ApiRole::kResetDevice:
    case ApiRole::kReleaseDevice: {
      CUcontext context = role == ApiRole::kDestroyContext
                              ? *static_cast<const CUcontext*>(data.functionParams)
                              : nullptr;
      lifecycle_.before_context_ends(context, role != ApiRole::kReleaseDevice);
      if (role != ApiRole::kReleaseDevice) graphs.forget(context);
      return cuda_.queued_work.forget(context);
    }
    case ApiRole::kBuildGraph:
      if (!driver) return;
      tell_observers(&LaunchObserver::before_graph_is_built, data.context);
      if (!decoder_.names.needed()) return;
      thread.graph_call = data.correlationId;
      return name_graph_nodes(cuda_, data.functionParams, data.correlationId, decoder_.names);
    case ApiRole::kSetGraphNode:
      if (!driver || !decoder_.names.needed()) return;
      thread.graph_call = data.correlationId;
      thread.given_kernel = kernel_given_to_node(cuda_.driver, api.name, data.functionParams);
      return;
    case ApiRole::kAddPeer:
      return lifecycle_.before_peer_is_added();
    case ApiRole::kUnloadCode:
      // Collecting samples waits for the GPU, which a capture cannot bear.
      if (cuda_.captures == 0) tell_observers(&LaunchObserver::before_unloading_code);
      return;
    case ApiRole::kProfilerStop:
      return cuda_.control.profiler_api(false);
    default:
      return;
  }
}

void Callbacks::note_graph_launch(const CUpti_CallbackData& data) {
  std::uint32_t device = 0;
  cuda_.cupti.GetDeviceId(data.context, &device);
  decoder_.add_graph_launch(data.correlationId, device, data.contextUid);
}

void Callbacks::note_green_context(CUgreenCtx context) {
  const OwnCalls own_calls;
  // Later drivers fill in a larger struct.
  std::array<CUdevResource, 2> resource{};
  if (cuda_.driver.green_resource(context, resource.data(), CU_DEV_RESOURCE_TYPE_SM) ==
      CUDA_SUCCESS) {
    decoder_.add_green_context(thread_calls.created_context, resource[0].sm.smCount);
  }
}

void Callbacks::after_control(const Call& call, std::uint32_t result) {
  const ApiRole role = call.api.role;
  const bool driver = call.driver;
  if (role == ApiRole::kCreateGreenContext && driver && result == CUDA_SUCCESS) {
    note_green_context(**static_cast<CUgreenCtx* const*>(call.data.functionParams));
  }
  if (role == ApiRole::kSetGraphNode) call.thread.given_kernel = nullptr;
  if (call.api.concerns_graphs()) graphs.after_call(call.api, driver, call.data, result == 0);
  if (role == ApiRole::kProfilerStart && !exiting) cuda_.control.profiler_api(true);
  // A capture that was invalidated or left unjoined has ended all the same.
  const bool ended = role == ApiRole::kEndCapture &&
                     (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                      result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  const bool never_began = role == ApiRole::kBeginCapture && result != CUDA_SUCCESS;
  if (driver && (ended || never_began) && cuda_.captures.fetch_sub(1) <= 0) ++cuda_.captures;
}

void Callbacks::on_resource(std::uint32_t id, const CUpti_ResourceData& data) {
  if (cupti_abandoned) return;
  if (id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED) return lifecycle_.on_driver_ready();
  if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    recording_observer.ignored.clear();  // A later kernel may get the handle of one that goes.
    return decoder_.names.code_unloaded();
  }
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && data.resourceDescriptor != nullptr) {
    // Also within our own calls, which may be what loads one of the program's kernels.
    return on_module(*static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor));
  }
  if (thread_calls.ours) return;
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    thread_calls.flags |= CallRecord::kCreatedContext;
    std::uint32_t device = 0;
    cuda_.cupti.GetDeviceId(data.context, &device);
    cuda_.cupti.GetContextId(data.context, &thread_calls.created_context);
    tell_observers(&LaunchObserver::context_created, data.context);
    return lifecycle_.on_context_created(device);
  }
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) return on_context_end(data.context);
  if (data.resourceDescriptor == nullptr) return;
  on_graph_node(id, *static_cast<const CUpti_GraphData*>(data.resourceDescriptor));
}

void Callbacks::on_context_end(CUcontext context) {
  std::uint32_t id = 0;
  std::uint64_t now_ns = 0;
  if (exiting) return;
  if (cuda_.cupti.GetContextId(context, &id) != CUPTI_SUCCESS ||
      cuda_.cupti.GetTimestamp(&now_ns) != CUPTI_SUCCESS) {
    return;
  }
  decoder_.context_memory.context_ends(id, static_cast<std::int64_t>(now_ns),
                                       thread_calls.outermost().correlation);
}

void Callbacks::on_module(const CUpti_ModuleResourceData& module) {
  if (!thread_calls.ours) thread_calls.flags |= CallRecord::kLoadedCode;
  if (module.pCubin == nullptr) return;
  const std::string_view cubin(module.pCubin, module.cubinSize);
  if (read_cubin(cubin).launches_from_device) {
    graphs.gpu_launches_graphs = true;
    cuda_.diagnostics.note({"untraced-device-launches",
                            "the program has code that launches kernels or graphs from the GPU. "
                            "CUPTI does not report those launches, so they are missing here"});
  }
  tell_observers(&LaunchObserver::code_loaded, cubin);
}

void Callbacks::on_graph_node(std::uint32_t id, const CUpti_GraphData& data) {
  // Within a launch or a copy, a new node means that the stream is being captured.
  const ThreadCalls::Open& open = thread_calls.outermost();
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && open.submitted) {
    thread_calls.flags |= CallRecord::kCaptured;
  }
  std::uint64_t node = 0;
  std::uint64_t original = 0;
  if (cuda_.cupti.GetGraphNodeId(data.node, &node) != CUPTI_SUCCESS) return;
  if (id == kGraphNodeSet) {
    if (thread_calls.given_kernel == nullptr) return;
    return decoder_.names.node_runs(node, thread_calls.graph_call, thread_calls.given_kernel);
  }
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING) {
    decoder_.names.node_destroyed(node);
    return cuda_.events.remove_graph_node(node);
  }
  if (id != CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED &&
      cuda_.cupti.GetGraphNodeId(data.originalNode, &original) != CUPTI_SUCCESS) {
    return;
  }
  // In an update, it is the "original" that takes the other's place: the executable graph's node.
  if (id == kGraphNodeUpdated) std::swap(node, original);
  if (original != 0) {
    decoder_.names.node_copied(node, original, thread_calls.graph_call);
    graphs.pair_nodes(node, original);
  }
  const bool is_work = data.nodeType == CU_GRAPH_NODE_TYPE_KERNEL ||
                       data.nodeType == CU_GRAPH_NODE_TYPE_MEMCPY ||
                       data.nodeType == CU_GRAPH_NODE_TYPE_MEMSET;
  cuda_.events.add_graph_node(node, original, is_work && !(open.callback != 0 && open.submitted));
}

void Callbacks::on_state(std::uint32_t id, const CUpti_StateData& data) {
  const std::string message = data.notification.message != nullptr ? data.notification.message : "";
  const std::string detail =
      " (CUPTI error " + std::to_string(data.notification.result) + "): " + message;
  if (id == CUPTI_CBID_STATE_FATAL_ERROR) {
    cupti_abandoned = true;
    cuda_.diagnostics.note(
        {"cupti-stopped", "CUPTI stopped, and later GPU work is missing" + detail});
  } else {
    cuda_.diagnostics.note(
        {"cupti-message", "CUPTI reports" + detail, id == CUPTI_CBID_STATE_ERROR});
  }
}

}  // namespace warpscope::cupti
