// Allocations over time.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analysis/selection.hpp"

namespace warpscope::analysis {

struct AllocationTotals {
  std::uint64_t allocations = 0;
  std::uint64_t allocated_bytes = 0;
  /// In use now. In a finished summary, what the program never freed.
  std::uint64_t live = 0;
  std::uint64_t live_bytes = 0;
  /// In use when the memory that it belongs to was at its peak.
  std::uint64_t peak_bytes = 0;
};

/// One kind of memory, on one device, in one process.
struct MemoryUse : AllocationTotals {
  const Process* process = nullptr;
  std::optional<std::uint32_t> device;  ///< absent for host memory
  MemoryKind kind = MemoryKind::kDevice;
  std::int64_t peak_at_ns = 0;
  /// Memory may be freed while the process does not record. These say whether the peak, and `live`,
  /// count an allocation that may have been.
  bool peak_is_unknown = false;
  bool live_is_unknown = false;
  /// The most that pools held from the device, used or not. Absent without pools.
  std::optional<std::uint64_t> pool_peak_bytes;
  /// By the ranges that were open at the allocation.
  std::map<PathId, AllocationTotals> by_path;
  /// By the user line that allocated, as UserLines gives it.
  std::map<FrameId, AllocationTotals> by_line;
};

/// Told of each allocation, free and change of a pool, with the state after it. A free has the
/// size of its allocation. `by_path` and `by_line` are still empty then.
using MemoryObserver = std::function<void(const MemoryRecord& event, const MemoryUse& use)>;

/// Highest peak first. The filter chooses allocations; their frees count whenever they come.
std::vector<MemoryUse> summarize_memory(const Selection& selection,
                                        const MemoryObserver& observe = {});

}  // namespace warpscope::analysis
