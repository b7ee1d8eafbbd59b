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
};

struct ApiTables {
  std::vector<ApiInfo> runtime;
  std::vector<ApiInfo> driver;
};

/// Our claim on CUPTI. Each switch that is turned on records how to turn it off, so a failure half
/// way leaves nothing behind. For one thread at a time.
///
/// API calls are timed in callbacks rather than taken from CUPTI's API records. That costs the
/// same, and avoids two traps: those records cannot be switched on again by id once their kind has
/// been disabled, and they wait in a buffer behind any kernel that is still running.
class Subscription {
 public:
  /// Watches contexts, graphs and the few calls that matter while paused. Throws CuptiError.
  Subscription(Cuda& cuda, const ApiTables& apis, ActivityBuffers& buffers,
               CUpti_CallbackFunc callback, void* user_data);
  ~Subscription();
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  bool tracing() const { return tracing_; }
  /// Throws CuptiError, with nothing left on.
  void start_tracing(const TraceSelection& selection);
  /// Needs an initialised driver. A failure is only noted.
  void trace_unified_memory();
  void stop_tracing();

 private:
  void watch(CUpti_CallbackDomain domain, std::uint32_t id);
  void watch_while_tracing(CUpti_CallbackDomain domain, const std::vector<ApiInfo>& table,
                           ApiLevel level);
  void enable(CUpti_ActivityKind kind, const char* what);

  Cuda& cuda_;
  const ApiTables& apis_;
  CUpti_SubscriberHandle handle_ = nullptr;
  bool tracing_ = false;
  bool unified_memory_ = false;
  std::vector<std::pair<CUpti_CallbackDomain, std::uint32_t>> tracing_callbacks_;
  std::vector<CUpti_ActivityKind> kinds_;
};

}  // namespace warpscope::cupti
