#include "analysis/memory.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace warpscope::analysis {
namespace {

/// The driver takes the memory of a graph's allocation nodes in pieces, which CUPTI reports with no
/// address. It keeps them for later graphs until the program trims them.
bool is_graph_reserve(const MemoryRecord& event) { return event.address == 0; }

/// The allocations of one memory, divided by range or by line.
class MemoryParts {
 public:
  /// `peaks` is how often the memory has reached a new peak. A part's share of the latest peak is
  /// what it held before its next change, so it is noted only then. Noting every part at each new
  /// peak would take quadratic time.
  AllocationTotals& about_to_change(std::uint32_t id, std::uint64_t peaks) {
    Part& part = parts_[id];
    if (std::exchange(part.peaks_seen, peaks) != peaks) part.peak_bytes = part.live_bytes;
    return part;
  }

  std::map<std::uint32_t, AllocationTotals> finish(std::uint64_t peaks) {
    std::map<std::uint32_t, AllocationTotals> all;
    for (const auto& [id, part] : parts_) all[id] = about_to_change(id, peaks);
    parts_.clear();
    return all;
  }

 private:
  struct Part : AllocationTotals {
    std::uint64_t peaks_seen = 0;
  };

  std::map<std::uint32_t, Part> parts_;
};

class MemoryTracker : public RecordVisitor {
 public:
  MemoryTracker(const Selection& selection, const MemoryObserver& observe)
      : selection_(selection), observe_(observe) {}

  void on_memory(const Process& process, const MemoryRecord& event) override {
    if (!selection_.includes(process)) return;
    const bool resizes = event.operation == MemoryOperation::kPoolResize;
    // An address that is handed out again was freed, even if the trace missed that.
    if (!resizes && !is_graph_reserve(event)) release({process.index, event.address, 0}, event);
    if (event.operation == MemoryOperation::kFree && is_graph_reserve(event))
      trim_graphs(process, event);
    const bool on_host = event.kind == MemoryKind::kPinned || event.kind == MemoryKind::kPageable;
    if (!on_host && !selection_.includes_device(event.device)) return;
    if (!selection_.includes_time(event.start_ns)) return;
    const bool allocates = event.operation == MemoryOperation::kAllocate &&
                           selection_.includes_path(event.path) &&
                           selection_.includes_stack(event.stack);
    if (!allocates && event.pool == 0) return;

    const auto device = on_host ? std::nullopt : std::optional(event.device);
    Space& space = spaces_[{process.index, device, event.kind}];
    space.use.process = &process;
    space.use.device = device;
    space.use.kind = event.kind;
    if (event.pool != 0) resize_pool(space, event);
    if (allocates) allocate(space, event);
    if (event.pool != 0 || is_graph_reserve(event)) note_pool_peak(space);
    if (observe_ && (allocates || resizes)) observe_(event, space.use);
  }

  std::vector<MemoryUse> finish() {
    for (const auto& [key, allocation] : live_) {
      const bool may_be_freed = doubt_peak_over(allocation);
      if (std::get<1>(key) == 0) {
        take_out(allocation);
      } else if (may_be_freed) {
        allocation.space->use.live_is_unknown = true;
      }
    }
    std::vector<MemoryUse> all;
    for (auto& [key, space] : spaces_) {
      space.use.by_path = space.paths.finish(space.peaks);
      space.use.by_line = space.lines.finish(space.peaks);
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
    MemoryParts paths;
    MemoryParts lines;
    std::map<std::uint64_t, std::uint64_t> pools;
    std::uint64_t pool_bytes = 0;
    std::uint64_t graph_bytes = 0;
  };

  struct Allocation {
    Space* space;
    std::uint64_t bytes;
    PathId path;
    FrameId line;
    std::int64_t start_ns;
  };
  /// A process and an address. Pieces with no address also have their device and a serial number.
  using Key = std::tuple<std::size_t, std::uint64_t, std::uint64_t>;

  static Key first_graph_piece(const Process& process, std::uint32_t device) {
    return {process.index, 0, std::uint64_t{device} << 32U};
  }

  /// All the totals that an allocation counts towards, for the caller to change.
  static std::array<AllocationTotals*, 3> totals_of(const Allocation& allocation) {
    Space& space = *allocation.space;
    return {&space.paths.about_to_change(allocation.path, space.peaks),
            &space.lines.about_to_change(allocation.line, space.peaks), &space.use};
  }

  static void resize_pool(Space& space, const MemoryRecord& event) {
    space.pool_bytes += event.pool_bytes - std::exchange(space.pools[event.pool], event.pool_bytes);
  }

  /// CUPTI reports only the first growth of the graphs' pool, so their pieces are a lower bound.
  static void note_pool_peak(Space& space) {
    space.use.pool_peak_bytes =
        std::max({space.use.pool_peak_bytes.value_or(0), space.pool_bytes, space.graph_bytes});
  }

  void allocate(Space& space, const MemoryRecord& event) {
    MemoryUse& use = space.use;
    Key key{use.process->index, event.address, 0};
    if (is_graph_reserve(event)) {
      key = first_graph_piece(*use.process, event.device);
      std::get<2>(key) += graph_pieces_++;
      space.graph_bytes += event.bytes;
    }
    const Allocation allocation{&space, event.bytes, event.path,
                                selection_.user_lines().of(event.stack), event.start_ns};
    live_[key] = allocation;
    for (AllocationTotals* totals : totals_of(allocation)) {
      ++totals->allocations;
      ++totals->live;
      totals->allocated_bytes += event.bytes;
      totals->live_bytes += event.bytes;
    }
    if (use.live_bytes > use.peak_bytes) {
      use.peak_bytes = use.live_bytes;
      use.peak_at_ns = event.start_ns;
      use.peak_is_unknown = false;
      ++space.peaks;
    }
  }

  static void take_out(const Allocation& allocation) {
    for (AllocationTotals* totals : totals_of(allocation)) {
      --totals->live;
      totals->live_bytes -= allocation.bytes;
    }
  }

  /// For an allocation whose free was not recorded. Returns whether that may have come unseen.
  bool doubt_peak_over(const Allocation& allocation) const {
    MemoryUse& use = allocation.space->use;
    const std::vector<Span>& pauses = selection_.unrecorded().of(*use.process);
    const auto pause = std::ranges::upper_bound(pauses, allocation.start_ns, {}, &Span::start_ns);
    if (pause == pauses.end()) return use.process->header.options.contains("duration");
    if (pause->start_ns < use.peak_at_ns) use.peak_is_unknown = true;
    return true;
  }

  /// Returns the bytes that were allocated there, or 0.
  std::uint64_t release(const Key& key, MemoryRecord event) {
    const auto found = live_.extract(key);
    if (found.empty()) return 0;
    if (event.operation != MemoryOperation::kFree) doubt_peak_over(found.mapped());
    take_out(found.mapped());
    event.operation = MemoryOperation::kFree;
    event.bytes = found.mapped().bytes;
    if (observe_) observe_(event, found.mapped().space->use);
    return event.bytes;
  }

  /// Nothing says which pieces were freed, so the oldest go.
  void trim_graphs(const Process& process, const MemoryRecord& event) {
    const Key first = first_graph_piece(process, event.device);
    const Key last{process.index, 0, std::get<2>(first) | UINT32_MAX};
    for (std::uint64_t freed = 0; freed < event.bytes;) {
      const auto piece = live_.lower_bound(first);
      if (piece == live_.end() || piece->first > last) return;
      piece->second.space->graph_bytes -= piece->second.bytes;
      freed += release(Key(piece->first), event);
    }
  }

  const Selection& selection_;
  const MemoryObserver& observe_;
  std::map<std::tuple<std::size_t, std::optional<std::uint32_t>, MemoryKind>, Space> spaces_;
  std::map<Key, Allocation> live_;
  std::uint32_t graph_pieces_ = 0;
};

}  // namespace

std::vector<MemoryUse> summarize_memory(const Selection& selection, const MemoryObserver& observe) {
  MemoryTracker tracker(selection, observe);
  const Trace& trace = selection.trace();
  if (observe) {
    trace.for_each_in_order(kMemory, tracker);
  } else {
    // The totals need order only within a process, which costs less.
    for (const Process& process : trace.processes()) {
      trace.for_each_in_order(kMemory, {process.index}, tracker);
    }
  }
  return tracker.finish();
}

}  // namespace warpscope::analysis
