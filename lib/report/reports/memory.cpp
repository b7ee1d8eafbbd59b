// Allocations, and the faults and migrations of unified memory.
#include "analysis/memory.hpp"

#include <tuple>

#include "report/reports/cells.hpp"
#include "report/reports/line_cells.hpp"
#include "report/reports/makers.hpp"
#include "report/reports/stream.hpp"

namespace warpscope::report {
namespace {

using analysis::AllocationTotals;
using analysis::MemoryUse;
using analysis::name_of;

constexpr const char* kNoAllocations = "none: no allocation was recorded";

Columns space_columns(const Trace& trace) {
  return {pid_column(trace), device_column(trace), {"kind", "Memory"}};
}

Row space_cells(const MemoryUse& use) {
  return {use.process->header.pid, use.device, name_of(use.kind)};
}

Columns totals_columns(const char* peak) {
  return {{"peak_bytes", peak, Type::kBytes},
          {"allocations", "Allocations", Type::kCount},
          {"allocated_bytes", "Allocated", Type::kBytes, Show::kIfRoom},
          {"unfreed", "Unfreed", Type::kCount, Show::kIfRoom},
          {"unfreed_bytes", "Never freed", Type::kBytes}};
}

/// A module's variables live as long as it does, so they are not left unfreed.
bool is_static(MemoryKind kind) {
  return kind == MemoryKind::kDeviceStatic || kind == MemoryKind::kManagedStatic;
}

bool has_peak(const MemoryUse& use) { return is_static(use.kind) || !use.peak_is_unknown; }

Row totals_cells(const AllocationTotals& totals, const MemoryUse& use) {
  const bool has_unfreed = !is_static(use.kind) && (totals.live == 0 || !use.live_is_unknown);
  return Row{has_peak(use) ? totals.peak_bytes : Value(), totals.allocations,
             totals.allocated_bytes} +
         (has_unfreed ? Row{totals.live, totals.live_bytes} : Row(2));
}

/// What one range or one line allocated of one memory.
struct MemoryPart {
  std::shared_ptr<const MemoryUse> use;
  std::uint32_t id;
  AllocationTotals totals;
};

/// The largest first. None, if no allocation has a range or a line to be told apart by.
std::vector<MemoryPart> parts_of(Reports& reports,
                                 std::map<std::uint32_t, AllocationTotals> MemoryUse::*division) {
  std::vector<MemoryPart> parts;
  for (MemoryUse& use : analysis::summarize_memory(reports.selection())) {
    if (is_static(use.kind)) continue;
    const auto kept = std::make_shared<const MemoryUse>(std::move(use));
    for (const auto& [id, totals] : (*kept).*division) parts.push_back({kept, id, totals});
  }
  if (std::ranges::all_of(parts, [](const MemoryPart& part) { return part.id == 0; })) return {};
  std::ranges::stable_sort(parts, std::greater(), [](const MemoryPart& part) {
    return std::pair(part.totals.peak_bytes, part.totals.allocated_bytes);
  });
  return parts;
}

Row part_cells(const MemoryPart& part) {
  return space_cells(*part.use) + totals_cells(part.totals, *part.use);
}

}  // namespace

Table memory_report(Reports& reports) {
  Table table{.title = "Memory",
              .columns = space_columns(reports.trace()) + totals_columns("Peak") +
                         Columns{{"pool_peak_bytes", "Pools held", Type::kBytes, Show::kIfRoom},
                                 {"peak_at_ns", "Peak at", Type::kTime, Show::kIfRoom}},
              .if_empty = kNoAllocations};
  set_rows(table, analysis::summarize_memory(reports.selection()), [](const MemoryUse& use) {
    return space_cells(use) + totals_cells(use, use) +
           Row{use.pool_peak_bytes,
               use.allocations == 0 || !has_peak(use) ? Value() : use.peak_at_ns};
  });
  return table;
}

Table memory_ranges_report(Reports& reports) {
  Table table{.title = "Memory by range",
              .columns = space_columns(reports.trace()) + totals_columns("At the peak") +
                         Columns{{"range", "Allocated in"}},
              .if_empty = "none: nothing was allocated inside an NVTX range or a scope"};
  set_rows(table, parts_of(reports, &MemoryUse::by_path),
           [&symbols = reports.symbols()](const MemoryPart& part) {
             return part_cells(part) + Row{path_cell(symbols, part.id)};
           });
  return table;
}

Table memory_code_report(Reports& reports) {
  std::vector<MemoryPart> parts = parts_of(reports, &MemoryUse::by_line);
  const auto lines = std::make_shared<LineCells>(reports.selection());
  for (const MemoryPart& part : parts) lines->introduce(part.id);
  Table table{
      .title = "Memory by line",
      .columns = space_columns(reports.trace()) + totals_columns("At the peak") + lines->columns(),
      .notes = {"Under a caching allocator such as PyTorch's, this is the line that made the cache "
                "grow. Later tensors reuse that memory without a CUDA call. The static variables "
                "of modules have no line, and are left out."},
      .if_empty = (reports.trace().kinds() & kMemory) == 0
                      ? kNoAllocations
                      : nothing_by_stack(reports, "no allocation has a line of your code")};
  lines->add_notes(table);
  set_rows(table, std::move(parts),
           [lines](const MemoryPart& part) { return part_cells(part) + lines->cells(part.id); });
  return table;
}

Table memory_trace_report(Reports& reports) {
  Table table{.title = "Memory trace",
              .columns = Columns{{"start_ns", "Time", Type::kTime}} +
                         space_columns(reports.trace()) +
                         Columns{{"operation", "Operation"},
                                 {"bytes", "Size", Type::kBytes},
                                 {"used_bytes", "In use", Type::kBytes},
                                 {"pool_bytes", "Pool holds", Type::kBytes, Show::kIfRoom},
                                 {"address", "Address", Type::kId, Show::kData},
                                 {"range", "Range", Type::kText, Show::kIfRoom}},
              .if_empty = kNoAllocations};
  table.for_each_row = streamed([&selection = reports.selection()](const Emit& emit) {
    // What is in use within a window was also allocated before it.
    analysis::Filter at_any_time = selection.filter();
    at_any_time.from_ns = at_any_time.to_ns = std::nullopt;
    const analysis::Selection whole(selection.trace(), at_any_time);
    analysis::summarize_memory(whole, [&](const MemoryRecord& event, const MemoryUse& use) {
      if (!selection.includes_time(event.start_ns)) return;
      const bool resizes = event.operation == MemoryOperation::kPoolResize;
      emit(Row{event.start_ns} + space_cells(use) +
           Row{name_of(event.operation), resizes ? Value() : event.bytes, use.live_bytes,
               event.pool == 0 ? Value() : event.pool_bytes, event.address,
               path_cell(selection.symbols(), event.path)});
    });
  });
  return table;
}

Table unified_memory_report(Reports& reports) {
  struct Totals {
    std::uint64_t events = 0;
    std::uint64_t amount = 0;
    std::int64_t ns = 0;
  };
  std::map<std::tuple<UnifiedKind, MigrationCause, std::uint32_t>, Totals> all;
  reports.selection().for_each_batch(kUnified, [&](const Process&, const Batch& batch) {
    for (const UnifiedRecord& event : batch.unified) {
      Totals& totals = all[{event.kind, event.cause, event.device}];
      ++totals.events;
      totals.amount += event.amount;
      analysis::add_to(totals.ns, event.duration_ns);
    }
  });
  Table table{.title = "Unified memory",
              .columns = {{"name", "Event"},
                          {"cause", "Cause", Type::kText, Show::kIfRoom},
                          device_column(reports.trace()),
                          {"calls", "Records", Type::kCount},
                          {"faults", "Faults", Type::kCount},
                          {"bytes", "Size", Type::kBytes},
                          {"total_ns", "Total", Type::kDuration},
                          {"bytes_per_s", "Bandwidth", Type::kBandwidth, Show::kIfRoom}},
              .if_empty =
                  "none: this needs `warpscope run --unified-memory`, and a program that uses "
                  "managed memory"};
  std::vector<Row> rows;
  for (const auto& [key, totals] : all) {
    const auto [kind, cause, device] = key;
    if (kind == UnifiedKind::kCpuFault) {  // a moment on the host: it has no device and no duration
      rows.push_back({name_of(kind), {}, {}, totals.events, totals.amount, {}, {}, {}});
    } else if (kind == UnifiedKind::kGpuFault) {
      rows.push_back({name_of(kind), {}, device, totals.events, totals.amount, {}, totals.ns, {}});
    } else {
      rows.push_back({name_of(kind),
                      name_of(cause),
                      device,
                      totals.events,
                      {},
                      totals.amount,
                      totals.ns,
                      ratio(totals.amount, totals.ns, kPerSecond)});
    }
  }
  table.set_rows(std::move(rows));
  return table;
}

}  // namespace warpscope::report
