#pragma once

#include <cuda.h>

#include <cstdint>

#include "sources/sinks.hpp"

namespace warpscope::cupti {

struct HeldCall;

/// The CUDA calls that one thread is inside. Callbacks can be switched on or off in the middle of
/// a call, so an exit is matched to its entry by id, not by depth. It needs no destructor, since
/// the host's own thread-local destructors may call CUDA.
struct ThreadCalls {
  struct Open {
    CallStart start;
    std::uint32_t correlation = 0;
    std::uint32_t callback = 0;  ///< 0 if no call is open
    bool submitted = false;

    /// The driver calls that serve a runtime call share its correlation id.
    bool covers(std::uint32_t inner) const { return callback != 0 && correlation == inner; }
  };

  Open runtime;
  Open driver;
  HeldCall* held = nullptr;
  const char* given_kernel = nullptr;  ///< what the present call gives to a graph's node
  /// What our own launch of a graph is to launch instead.
  CUgraphExec graph_to_swap_in = nullptr;
  std::uint64_t submissions = 0;
  std::uint32_t graph_call = 0;       ///< the id of the last call that made or changed a graph
  std::uint32_t created_context = 0;  ///< the id of the last one
  std::uint16_t flags = 0;            ///< CallRecord::Flag, gathered during the outermost call
  bool ours = false;
  bool counted = false;
  bool inside_gate = false;
  bool runs_exit_handlers = false;
  /// Whether it is in a driver call that makes or changes a graph, and whether it has been in one
  /// since the last such call of the runtime began.
  bool in_graph_call = false;
  bool graph_call_reached_driver = false;

  const Open& outermost() const { return runtime.callback != 0 ? runtime : driver; }
};

inline thread_local constinit ThreadCalls thread_calls;

/// For the launch path. In a shared library each mention of `thread_calls` is a call into the
/// dynamic linker, which the compiler repeats rather than keep the address, unless that is hidden.
inline ThreadCalls& look_up_thread_calls() {
  ThreadCalls* calls = &thread_calls;
  asm("" : "+r"(calls));
  return *calls;
}

}  // namespace warpscope::cupti
