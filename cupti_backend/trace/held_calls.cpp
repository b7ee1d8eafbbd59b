// The part of Callbacks that shows a call to an observer, and holds it until the observer is ready.
#include <cupti.h>

#include "cupti_backend/graphs/graph_launch.hpp"
#include "cupti_backend/graphs/graph_swap.hpp"
#include "cupti_backend/trace/callbacks.hpp"

namespace warpscope::cupti {
namespace {

/// The _ptsz forms have the same parameters.
KernelCall kernel_call(ApiRole role, const void* parameters) {
  if (role == ApiRole::kLaunchWithConfig) {
    const auto& given = *static_cast<const cuLaunchKernelEx_params*>(parameters);
    return {given.f, given.config != nullptr ? *given.config : CUlaunchConfig{}, given.kernelParams,
            given.extra};
  }
  // A cooperative launch has all of these but the last.
  const auto& given = *static_cast<const cuLaunchKernel_params*>(parameters);
  const bool cooperative = role == ApiRole::kLaunchCooperative;
  return {given.f,
          {given.gridDimX, given.gridDimY, given.gridDimZ, given.blockDimX, given.blockDimY,
           given.blockDimZ, given.sharedMemBytes, given.hStream},
          given.kernelParams,
          cooperative ? nullptr : given.extra,
          cooperative};
}

/// Of a kernel's or a graph's launch.
CUstream stream_of(const ApiInfo& api, const CUpti_CallbackData& data) {
  CUstream given = api.role == ApiRole::kLaunchGraph
                       ? static_cast<const cuGraphLaunch_params*>(data.functionParams)->hStream
                       : kernel_call(api.role, data.functionParams).config.hStream;
  return given == nullptr && api.per_thread_stream ? CU_STREAM_PER_THREAD : given;
}

/// From a driver call.
Launch describe_launch(ApiRole role, const CUpti_CallbackData& data) {
  Launch launch;
  launch.context = data.context;
  launch.correlation = data.correlationId;
  if (role == ApiRole::kCopy) {
    launch.kind = Launch::Kind::kCopy;
  } else if (role == ApiRole::kLaunchGraph) {
    launch.kind = Launch::Kind::kGraph;
  } else {
    launch.set_kernel(data.symbolName != nullptr ? data.symbolName : "",
                      kernel_call(role, data.functionParams));
  }
  return launch;
}

/// The node runs whatever becomes of the observer, since the graph's other nodes do.
void observe_node(const Launch& node, const std::function<bool()>& launch, ObserverSlot& slot,
                  const std::shared_ptr<LaunchObserver>& observer) {
  std::optional<bool> launched;
  try {
    HeldCall held;
    if (slot.get() == observer) observer->before(node, held);
    launched = launch();
    if (held.after) held.after(*launched);
  } catch (const std::exception& error) {
    slot.dismiss(observer, error.what());
  }
  if (!launched) launch();
}

}  // namespace

/// CUDA cannot list the captures that began before we subscribed, so each shows only by a launch.
void Callbacks::look_for_capture(CUstream stream) {
  if (!cuda_.subscribed_late || cuda_.captures != 0 || stream == nullptr) return;
  const OwnCalls own_calls;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda_.driver.capture_status(stream, &status);
  int none = 0;
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) cuda_.captures.compare_exchange_strong(none, 1);
}

void Callbacks::hold_call(const Call& call) {
  const auto& [thread, api, data, id, driver] = call;
  const bool work = api.role == ApiRole::kCopy || api.launches();
  const bool blocks = api.role == ApiRole::kBlockStream;
  if (thread.held != nullptr ||
      !(api.concerns_memory() || blocks || (work && data.context != nullptr)))
    return;
  ObserverSlot& slot = probe_observer.occupied() ? probe_observer : recording_observer;
  std::optional<IgnoredLaunches::Key> key;
  if (api.launches() && api.role != ApiRole::kLaunchGraph) {
    key = slot.ignored.key_of(kernel_call(api.role, data.functionParams));
    if (slot.ignored.ignores(*key)) return;
  }
  const std::shared_ptr<LaunchObserver> observer = slot.get();
  if (!observer) return;
  try {
    auto held = std::make_unique<HeldCall>();
    held->callback = id;
    held->observer = observer;
    held->ignored = &slot.ignored;
    if (work) {
      Launch launch = describe_launch(api.role, data);
      if (api.launches()) look_for_capture(stream_of(api, data));
      launch.during_capture = cuda_.captures > 0;
      if (&slot == &recording_observer) launch.recording = &recording_active;
      launch.began_in_pause = launch.in_pause() || (exiting && !thread.runs_exit_handlers);
      cuda_.cupti.check(cuda_.cupti.GetDeviceId(launch.context, &launch.device),
                        "tell which GPU a launch is for");
      if (launch.kind == Launch::Kind::kGraph && !launch.began_in_pause) {
        hold_graph_launch(call, launch, *held, slot);
      } else {
        observer->before(launch, *held);
        if (key && held->ignores_alike) slot.ignored.add(*key);
      }
    } else if (blocks) {
      observer->before_stream_blocks(*held);
    } else {
      observer->before_memory_call(api.name, data.functionParams, *held);
    }
    thread.held = held.release();
  } catch (const std::exception& error) {
    slot.dismiss(observer, error.what());
  }
}

void Callbacks::hold_graph_launch(const Call& call, Launch launch, HeldCall& held,
                                  ObserverSlot& slot) {
  const auto& given = *static_cast<const cuGraphLaunch_params*>(call.data.functionParams);
  CUgraphExec handle = given.hGraph;
  GraphLaunch graph(cuda_, graphs, launch, handle, stream_of(call.api, call.data));
  launch.graph = &graph;
  if (whole_graphs) graph.refuse("the recording traces whole graphs");
  held.graph_order = std::shared_lock(graph_order_);
  held.observer->before(launch, held);
  if (!held.wants_nodes) return graph.let_through();
  held.graph_order.unlock();
  // Another thread's launch may be waiting for what this graph does.
  std::unique_lock alone(graph_order_, std::defer_lock);
  lock_within(alone, kLaunchLockPatience);
  graph_to_launch(call.data) =
      graph.run_nodes(decoder_.node_records, [&](const Launch& node, const auto& submit) {
        observe_node(node, submit, slot, held.observer);
      });
  if (given.hGraph != handle || slot.get() != held.observer) return;
  // No node could be launched, so the graph itself will be, and must not meet a running profiler.
  held.wants_nodes = false;
  held.observer->before(launch, held);
}

void Callbacks::release_call(bool succeeded) {
  std::unique_ptr<HeldCall> held(std::exchange(thread_calls.held, nullptr));
  try {
    if (held->after) held->after(succeeded);
  } catch (const std::exception& error) {
    const std::shared_ptr<LaunchObserver> observer = held->observer;
    held = nullptr;
    recording_observer.dismiss(observer, error.what());
    probe_observer.dismiss(observer, error.what());
  }
}

}  // namespace warpscope::cupti
