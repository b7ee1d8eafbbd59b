// One process's calls and GPU work, with what each had to wait for.
#pragma once

#include <deque>

#include "advice/facts.hpp"

namespace warpscope::advice {

inline constexpr std::uint32_t kNone = UINT32_MAX;

enum class CopySize : std::uint8_t { kNotHostDevice, kSmall, kLarge };

struct HostCall : Span {
  /// The host's own time since the previous call, and all of that between the submissions of work
  /// that lie before and after it.
  double own_ns = 0;
  double gap_ns = 0;
  StackId next_submission = 0;
  CallSite site;
  analysis::IdleCause cause = analysis::IdleCause::kOtherCall;
  /// An estimate of what tracing added to it.
  double overhead_ns = 0;
  bool asynchronous = false;
  bool launches_graph = false;
  // Of the copy that it made, if any.
  CopySize copy = CopySize::kNotHostDevice;
  bool pageable = false;
  bool uploads = false;
  /// Whether it cannot return before earlier GPU work has ended.
  bool blocks = false;
  /// The work that had last ended when it returned, as a position in `Dependencies::work`.
  std::uint32_t awaited = kNone;
};

struct DeviceWork : Span {
  /// When all the work that began earlier had ended.
  std::int64_t gpu_free_ns = 0;
  std::uint32_t call = kNone;  ///< a position in `Dependencies::calls`
  std::uint32_t stream = 0;    ///< counts from 0
  std::uint64_t bytes = 0;
  ShapeId shape = 0;
  bool is_kernel = false;
  bool in_graph = false;
  bool pageable = false;
  CopySize copy = CopySize::kNotHostDevice;
};

struct Dependencies {
  struct Event {
    enum Kind : std::uint8_t { kCallBegins, kCallEnds, kWorkBegins } kind;
    std::uint32_t position;
  };

  std::deque<HostCall> calls;
  std::deque<DeviceWork> work;
  std::deque<Event> events;  ///< in order of time
  std::uint32_t streams = 0;
};

/// Of a long process, only the first events.
Dependencies read_dependencies(const Facts& facts);

}  // namespace warpscope::advice
