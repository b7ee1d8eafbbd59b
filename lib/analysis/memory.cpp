#include "analysis/memory.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace warpscope::analysis {
namespace {

class MemoryTracker : public RecordVisitor {
 public:
  MemoryTracker(const Selection& selection, const MemoryObserver& observe)
      : selection_(selection), observe_(observe) {}

  void on_memory(const Process& process, const MemoryRecord& event) override {
    if (!selection_.includes(process)) return;
    const bool resizes = event.operation == MemoryOperation::kPoolResize;
    // An address that is handed out again was freed, even if the trace missed that.
    if (!resizes) release(process, event);
    const bool on_host = event.kind == MemoryKind::kPinned || event.kind == MemoryKind::kPageable;
    if (!on_host && !selection_.includes_device(event.device)) return;
    if (!selection_.includes_time(event.start_ns)) return;
    const bool allocates =
        event.operation == MemoryOperation::kAllocate && selection_.includes_path(event.path);
    if (!allocates && event.pool == 0) return;

    const auto device = on_host ? std::nullopt : std::optional(event.device);
    Space& space = spaces_[{process.index, device, event.kind}];
    space.use.process = &process;
    space.use.device = device;
    space.use.kind = event.kind;
    if (event.pool != 0) resize_pool(space, event);
    if (allocates) allocate(space, event);
    if (observe_ && (allocates || resizes)) observe_(event, space.use);
  }

  std::vector<MemoryUse> finish() {
    std::vector<MemoryUse> all;
    for (auto& [key, space] : spaces_) {
      for (const auto& [path, totals] : space.use.by_path) totals_of(space, path);
      all.push_back(std::move(space.use));
    }
    std::stable_sort(all.begin(), all.end(),
                     [](auto& a, auto& b) { return a.peak_bytes > b.peak_bytes; });
    return all;
  }

 private:
  struct Space {
    MemoryUse use;
    std::uint64_t peaks = 0;
    std::map<PathId, std::uint64_t> peaks_seen;
    std::map<std::uint64_t, std::uint64_t> pools;
    std::uint64_t pool_bytes = 0;
  };

  struct Allocation {
    Space* space;
    std::uint64_t bytes;
    PathId path;
  };

  /// A path's part in the latest peak is what it held before its next change, so it is noted only
  /// then. Noting every path at each new peak would take quadratic time.
  static AllocationTotals& totals_of(Space& space, PathId path) {
    AllocationTotals& totals = space.use.by_path[path];
    if (std::exchange(space.peaks_seen[path], space.peaks) != space.peaks) {
      totals.peak_bytes = totals.live_bytes;
    }
    return totals;
  }

  static void resize_pool(Space& space, const MemoryRecord& event) {
    space.pool_bytes += event.pool_bytes - std::exchange(space.pools[event.pool], event.pool_bytes);
    space.use.pool_peak_bytes = std::max(space.use.pool_peak_bytes.value_or(0), space.pool_bytes);
  }

  void allocate(Space& space, const MemoryRecord& event) {
    MemoryUse& use = space.use;
    live_[{use.process->index, event.address}] = {&space, event.bytes, event.path};
    for (AllocationTotals* totals :
         {&totals_of(space, event.path), static_cast<AllocationTotals*>(&use)}) {
      ++totals->allocations;
      ++totals->live;
      totals->allocated_bytes += event.bytes;
      totals->live_bytes += event.bytes;
    }
    if (use.live_bytes > use.peak_bytes) {
      use.peak_bytes = use.live_bytes;
      use.peak_at_ns = event.start_ns;
      ++space.peaks;
    }
  }

  void release(const Process& process, MemoryRecord event) {
    const auto found = live_.extract({process.index, event.address});
    if (found.empty()) return;
    const auto [space, bytes, path] = found.mapped();
    for (AllocationTotals* totals :
         {&totals_of(*space, path), static_cast<AllocationTotals*>(&space->use)}) {
      --totals->live;
      totals->live_bytes -= bytes;
    }
    event.operation = MemoryOperation::kFree;
    event.bytes = bytes;
    if (observe_) observe_(event, space->use);
  }

  const Selection& selection_;
  const MemoryObserver& observe_;
  std::map<std::tuple<std::size_t, std::optional<std::uint32_t>, MemoryKind>, Space> spaces_;
  std::map<std::pair<std::size_t, std::uint64_t>, Allocation> live_;
};

}  // namespace

std::vector<MemoryUse> summarize_memory(const Selection& selection, const MemoryObserver& observe) {
  MemoryTracker tracker(selection, observe);
  selection.trace().for_each_in_order(kMemory, tracker);
  return tracker.finish();
}

}  // namespace warpscope::analysis
