#pragma once

#include <optional>
#include <vector>

#include "cupti_backend/trace/activity_buffers.hpp"
#include "cupti_backend/trace/api_table.hpp"

namespace warpscope::cupti {

/// Which callbacks and kinds of record are wanted.
struct TraceSelection {
  ApiLevel api = ApiLevel::kNone;
  bool whole_graphs = false;
  bool memory = false;
  bool unified_memory = false;
  bool peer_copies = true;
  bool device_timestamps = false;
};

/// CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED and _SET_PARAMS, which CUDA 12.6's header may lack.
inline constexpr CUpti_CallbackId kGraphNodeUpdated = 22, kGraphNodeSet = 23;

struct ApiTables {
  std::vector<ApiInfo> runtime;
  std::vector<ApiInfo> driver;
};

/// Our claim on CUPTI. A failure half way leaves no kind of record on. For one thread at a time.
///
/// API calls are timed in callbacks rather than taken from CUPTI's API records. That costs the
/// same, and avoids two traps: those records cannot be switched on again by id once their kind has
/// been disabled, and they wait in a buffer behind any kernel that is still running.
class Subscription {
 public:
  /// Watches contexts, graphs and the few calls that matter while paused. `starting_cuda` is true
  /// within cuInit. Throws CuptiError.
  Subscription(Cuda& cuda, const ApiTables& apis, ActivityBuffers& buffers,
               CUpti_CallbackFunc callback, void* user_data, bool starting_cuda);
  ~Subscription();
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  /// Where the GPU writes times, in contexts that have yet to be traced.
  void place_timestamps(bool on_device);
  bool tracing() const { return tracing_; }
  /// Switches on the callbacks of launches, and of the calls that `level` lists. Throws CuptiError.
  void watch_level(ApiLevel level);
  /// Throws CuptiError, with nothing left on.
  void start_tracing(const TraceSelection& selection);
  /// Apart, because it slows each node of every graph by a tenth. A failure is only noted.
  void trace_peer_copies();
  /// Needs an initialised driver. A failure is only noted.
  void trace_unified_memory();
  /// While tracing, has CUPTI's thread look for full buffers by itself. Otherwise the launch that
  /// fills one has to wake that thread.
  void deliver_on_timer(bool on);
  /// Callbacks stay on. Switching one off while another thread is inside that call leaves CUPTI
  /// 13.0 giving the thread the same correlation id for ever, and they cost next to nothing.
  void stop_tracing();

 private:
  /// As Cupti::check, but it recognises a GPU whose memory is full.
  void check(CUptiResult result, const char* what) const;
  void set_attribute(CUpti_ActivityAttribute attribute, bool on) const;
  void list_contexts();
  void watch(CUpti_CallbackDomain domain, std::uint32_t id, const ApiInfo& api);
  void watch_calls(CUpti_CallbackDomain domain, const std::vector<ApiInfo>& table, ApiLevel level);
  /// A failure costs only that kind, and is noted under `code`.
  void enable_if_possible(CUpti_ActivityKind kind, const char* what, const char* code);

  Cuda& cuda_;
  const ApiTables& apis_;
  const bool starting_cuda_;
  CUpti_SubscriberHandle handle_ = nullptr;
  bool tracing_ = false;
  bool peer_copies_ = false;
  bool unified_memory_ = false;
  bool on_timer_ = false;
  std::optional<ApiLevel> watched_level_;
};

}  // namespace warpscope::cupti
