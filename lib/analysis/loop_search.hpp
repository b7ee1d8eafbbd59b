// Finds a program's loop in the sequence of what it launched.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpscope::analysis {

inline constexpr std::size_t kFewestSteps = 4;

/// A kernel, a copy or a whole graph, in the order of their calls.
struct LoopEvent {
  /// Counts from 0, and is the same for the same kernel whatever its shape, so shapes may drift.
  std::uint32_t kind = 0;
  /// Whether the host waited for it, or it is a copy to or from the host. A step mostly has such an
  /// event, and a model's layer has none.
  bool involves_host = false;
  /// When it and all before it had ended, on a clock that stands still while code is loaded.
  std::int64_t done_ns = 0;
  bool is_copy = false;
};

/// Where each step starts, and then where the last one ends. Empty if nothing repeats.
/// `whole` says that the events go on to the program's end.
std::vector<std::size_t> find_loop(std::span<const LoopEvent> events, bool whole);

}  // namespace warpscope::analysis
