#pragma once

#include <atomic>

#include "cupti_backend/graphs/executable_graphs.hpp"
#include "cupti_backend/trace/cuda.hpp"
#include "cupti_backend/trace/imported_pools.hpp"
#include "cupti_backend/trace/observer_slot.hpp"
#include "cupti_backend/trace/subscription.hpp"
#include "cupti_backend/trace/thread_calls.hpp"

namespace warpscope::cupti {

/// The rare moments that the backend as a whole has to act on.
class Lifecycle {
 public:
  virtual ~Lifecycle() = default;
  /// These two come from resource callbacks, where CUDA and flushing are forbidden.
  virtual void on_driver_ready() = 0;
  virtual void on_context_created(std::uint32_t device) = 0;
  /// Null stands for any context. `certain` is false for a release that may not be the last.
  virtual void before_context_ends(CUcontext context, bool certain) = 0;
  /// From now on a copy may involve memory of another context or process.
  virtual void before_peer_is_added() = 0;
  /// The thread that runs the exit handlers has made a CUDA call since ours ran.
  virtual void after_late_call() = 0;
};

/// Turns CUPTI's callbacks into events, on the program's threads. Never destroyed.
class alignas(64) Callbacks {
 public:
  Callbacks(Cuda& cuda, ActivityDecoder& decoder, Lifecycle& lifecycle)
      : gates_launches_(cuda.launch_gate.always_needed),
        events_(cuda.events),
        decoder_(decoder),
        cuda_(cuda),
        lifecycle_(lifecycle) {}

  /// For CUPTI, with this object as the user data.
  [[gnu::hot]] static void dispatch(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void* data);

  /// Whether no thread but this one has been seen in a CUDA call, so that none is in one now.
  bool only_this_thread_calls() const;

  // The driver's code empties the caches between two callbacks, so what each of them reads comes
  // first and shares one cache line.

  /// Filled before the first subscription.
  ApiTables apis;
  /// Without it, only the calls that matter while paused are followed.
  std::atomic<bool> tracing{false};
  std::atomic<ApiLevel> level{ApiLevel::kNone};
  std::atomic<bool> whole_graphs{false};
  /// Whether calls and kernels are announced by name as they begin, for snapshots.
  std::atomic<bool> announces{false};
  /// Whether the recording's observer may measure launches.
  std::atomic<bool> recording_active{false};
  /// From now on only the thread that runs the exit handlers is followed.
  std::atomic<bool> exiting{false};

 private:
  std::atomic<std::uint8_t> observers_{0};
  const bool gates_launches_;
  EventSink& events_;
  ActivityDecoder& decoder_;
  Cuda& cuda_;

 public:
  ObserverSlot recording_observer{observers_};
  ObserverSlot probe_observer{observers_};
  ExecutableGraphs graphs{cuda_};

 private:
  /// One callback's view of a CUDA call.
  struct Call {
    ThreadCalls& thread;
    const ApiInfo& api;
    const CUpti_CallbackData& data;
    std::uint32_t id;
    bool driver;

    ThreadCalls::Open& open() const { return driver ? thread.driver : thread.runtime; }
    /// On its exit.
    std::uint32_t result() const {
      return api.returns_status && data.functionReturnValue != nullptr
                 ? *static_cast<std::uint32_t*>(data.functionReturnValue)
                 : 0;
    }
  };

  // Each launch comes this way four times, between long stretches of the driver's code. To keep the
  // path compact, these five become part of dispatch(), and what is rare stays out of it.
  [[gnu::always_inline]] inline void on_api(bool driver, std::uint32_t id,
                                            const CUpti_CallbackData& data);
  [[gnu::always_inline]] inline void enter(const Call& call);
  [[gnu::always_inline]] inline void leave(const Call& call);
  /// False if the call is part of another.
  [[gnu::always_inline]] inline bool begin_timing(const Call& call);
  /// Whether the call was being timed, and submitted work.
  [[gnu::always_inline]] inline bool end_timing(const Call& call);

  [[gnu::noinline]] void pass_gate(ThreadCalls& thread, const ApiInfo& api);
  [[gnu::cold]] void note_late_work();
  [[gnu::cold]] void name_work(const Call& call);
  [[gnu::cold]] void before_control(const Call& call);
  [[gnu::cold]] void after_control(const Call& call, std::uint32_t result);
  [[gnu::cold]] void note_graph_launch(const CUpti_CallbackData& data);
  void note_green_context(CUgreenCtx context);
  void look_for_capture(CUstream stream);
  [[gnu::cold]] void hold_call(const Call& call);
  void hold_graph_launch(const Call& call, Launch launch, HeldCall& held, ObserverSlot& slot);
  [[gnu::cold]] void release_call(bool succeeded);
  [[gnu::cold]] void on_resource(std::uint32_t id, const CUpti_ResourceData& data);
  void on_context_end(CUcontext context);
  void on_module(const CUpti_ModuleResourceData& module);
  void on_graph_node(std::uint32_t id, const CUpti_GraphData& data);
  [[gnu::cold]] void on_state(std::uint32_t id, const CUpti_StateData& data);

  template <class... Arguments>
  void tell_observers(Arguments... arguments) {
    recording_observer.tell(arguments...);
    probe_observer.tell(arguments...);
  }

  Lifecycle& lifecycle_;
  ImportedPools imported_pools_{cuda_};
  LaunchMutex graph_order_;
  std::atomic<bool> noted_late_work_{false};
  std::atomic<int> calling_threads_{0};
};

}  // namespace warpscope::cupti
