// Work that never got its times, and so may have filled what looks like idle time.
#pragma once

#include <optional>
#include <string_view>

#include "analysis/selection.hpp"

namespace warpscope::analysis {

struct UnseenWork {
  std::string_view name;  ///< of the oldest. It points into the trace's symbols
  /// The recorded time with no other work in which it was not known to have ended.
  std::int64_t idle_ns = 0;
  /// Whether a twentieth or more of the time from the first work to the last is in doubt.
  bool fills_gaps = false;
};

/// Absent unless it fills gaps, or is a twentieth or more of the recorded time. Such work
/// is known to have ended once later work of its stream has begun, or a wait for the GPU is over.
std::optional<UnseenWork> find_unseen_work(const Selection& selection, const Process& process);

}  // namespace warpscope::analysis
