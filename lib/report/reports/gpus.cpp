// The reports about whole GPUs.
#include "analysis/conditions.hpp"
#include "analysis/gaps.hpp"
#include "analysis/unrecorded.hpp"
#include "report/circumstances.hpp"
#include "report/idle_text.hpp"
#include "report/reports/line_cells.hpp"
#include "report/reports/makers.hpp"

namespace warpscope::report {
namespace {

Columns gpu_columns(Show show) {
  return {{"gpu", "GPU", Type::kText, show},
          {"device", "Device", Type::kId, Show::kData},
          {"host", "Host", Type::kText, Show::kData}};
}

Row gpu_cells(const GpuNames& names, const analysis::Gpu& gpu) {
  return {names.of(gpu), gpu.id, gpu.process->header.host};
}

void explain_unrecorded_time(Table& table, const Trace& trace) {
  table.notes.emplace_back(
      "Time that was not recorded is neither busy nor idle, so shares leave it out.");
  if (std::ranges::any_of(trace.processes(), analysis::unrecorded_time_is_guessed)) {
    table.caveats.emplace_back(
        "this trace does not store where its captures end, so any millisecond or more without a "
        "call or GPU work counts as not recorded, though the GPU may have been idle then");
  }
}

bool may_mix_processes(const analysis::GpuGaps& gpu) {
  return gpu.processes > 1 && std::ranges::any_of(gpu.parts, [](const analysis::IdlePart& part) {
           return part.range && part.stack != 0;
         });
}

}  // namespace

Table busy_report(Reports& reports) {
  Table table{
      .title = "GPU busy time",
      .columns = gpu_columns(Show::kAlways) +
                 Columns{{"busy_ns", "Busy", Type::kDuration},
                         {"span_ns", "Span", Type::kDuration},
                         {"busy_pct", "Share", Type::kPercent},
                         later({"unrecorded_ns", "Not recorded", Type::kDuration, Show::kData}),
                         {"start_ns", "First work", Type::kTime, Show::kIfRoom}},
      .notes = {"The span runs from the start of a GPU's first work to the end of its last."}};
  const analysis::Summaries& totals = reports.summaries(kKernels | kCopies | kCalls);
  if (totals.is_disturbed_between_work()) {
    table.caveats.emplace_back(
        "measuring held the program up for part of the span, which lowers the share. `--report "
        "gaps` sets that time apart");
  }
  if (totals.untimed_kernels() != 0) {
    table.notes.emplace_back(
        "Kernels with no valid time, as after kernel replay, add to neither the busy time nor the "
        "span. So the share may be far from that of the whole run.");
  }
  if (std::ranges::any_of(totals.gpus, [](const auto& gpu) { return gpu.unrecorded_ns != 0; })) {
    table.columns[table.column("unrecorded_ns")].show = Show::kAlways;
    table.notes[0] =
        "The span is the recorded time from a GPU's first work to the end of its last.";
    explain_unrecorded_time(table, reports.trace());
  }
  set_rows(table, totals.gpus, [names = GpuNames(reports.trace())](const analysis::GpuBusy& gpu) {
    const analysis::Coverage& busy = gpu.busy;
    return gpu_cells(names, gpu.gpu) + Row{busy.covered_ns, gpu.span_ns(),
                                           ratio(busy.covered_ns, gpu.span_ns(), kAsPercent),
                                           gpu.unrecorded_ns, busy.first_ns};
  });
  return table;
}

Table gaps_report(Reports& reports) {
  constexpr std::int64_t kMostLines = 200;
  analysis::UserLines& user_lines = reports.selection().user_lines();
  const auto lines = std::make_shared<LineCells>(reports.selection());
  const auto gpus =
      std::make_shared<std::vector<analysis::GpuGaps>>(analysis::find_gaps(reports.selection()));
  for (analysis::GpuGaps& gpu : *gpus) {
    merge_by_line(gpu, user_lines, (gpu.whole_ns - gpu.unrecorded_ns) / kMostLines);
    for (const analysis::IdlePart& part : gpu.parts) lines->introduce(user_lines.of(part.stack));
  }
  Table table{
      .title = "Where the GPU's time went",
      .columns = gpu_columns(Show::kGroup) +
                 Columns{{"time_pct", "Share", Type::kPercent},
                         {"total_ns", "Total", Type::kDuration},
                         {"between_work_ns", "Between work", Type::kDuration},
                         {"cause", "Cause", Type::kText, Show::kData},
                         {"range", "Range", Type::kText, Show::kData},
                         later({"host_state", "State", Type::kText, Show::kData}),
                         {"name", "Busy, or idle while the host was"}} +
                 lines->minor_columns(),
      .notes = {"Between work leaves out the time before the GPU's first work and after its last, "
                "so a row with 0 there is start-up or exit. The "
                "driver starts before any call can be recorded, so that time counts as own code."},
      .if_empty = "none: no GPU work was recorded"};
  if ((reports.trace().kinds() & kCalls) == 0) {
    table.notes.emplace_back(
        "No calls were recorded, so their time counts as the host's own code.");
  }
  if (std::ranges::any_of(*gpus, may_mix_processes)) {
    table.caveats.emplace_back(
        "where processes share a GPU, a row may have the range of one and the line of another. "
        "--process or --rank shows one alone");
  }
  table.size = 0;
  for (const analysis::GpuGaps& gpu : *gpus) *table.size += gpu.parts.size() + 1;
  if (std::ranges::any_of(*gpus, [](const auto& gpu) { return gpu.unrecorded_ns != 0; })) {
    explain_unrecorded_time(table, reports.trace());
  }
  table.for_each_row = [gpus, lines, &user_lines, names = GpuNames(reports.trace()),
                        &trace = reports.trace()](const RowSink& sink) {
    for (const analysis::GpuGaps& gpu : *gpus) {
      const Row which = gpu_cells(names, gpu.gpu);
      const auto share = [&](std::int64_t ns) {
        return ratio(ns, gpu.whole_ns - gpu.unrecorded_ns, kAsPercent);
      };
      if (!sink(which + Row{share(gpu.busy_ns), gpu.busy_ns, gpu.busy_ns, "busy", {}, {}, "busy"} +
                lines->minor_cells(0)))
        return;
      for (const analysis::IdlePart& part : gpu.parts) {
        const Value range =
            part.range ? analysis::range_label(trace.symbols(), *part.range) : Value();
        const bool recorded = part.cause != analysis::IdleCause::kNotRecorded;
        if (!sink(which +
                  Row{recorded ? share(part.idle_ns) : Value(), part.idle_ns, part.between_work_ns,
                      name_of(part.cause), range, state_cell(part.state),
                      idle_text(part, trace.symbols())} +
                  lines->minor_cells(user_lines.of(part.stack)))) {
          return;
        }
      }
    }
  };
  return table;
}

Table conditions_report(Reports& reports) {
  Table table{.title = "GPU conditions",
              .columns = gpu_columns(Show::kGroup) +
                         Columns{{"samples", "Samples", Type::kCount},
                                 {"sm_clock_min_mhz", "Min MHz", Type::kId},
                                 {"sm_clock_med_mhz", "Median MHz", Type::kId},
                                 {"sm_clock_max_mhz", "Max MHz", Type::kId, Show::kData},
                                 {"memory_clock_mhz", "Memory MHz", Type::kId, Show::kIfRoom},
                                 {"temperature_max_c", "Max C", Type::kId},
                                 {"power_avg_w", "Avg W", Type::kId, Show::kIfRoom},
                                 {"power_max_w", "Max W", Type::kId, Show::kIfRoom},
                                 {"other_processes", "Others", Type::kCount},
                                 {"throttled_pct", "Throttled", Type::kPercent},
                                 {"throttle_reasons", "By", Type::kText, Show::kIfRoom}},
              .if_empty = "none: NVML was not available, or `--conditions off` was given"};
  set_rows(table, analysis::summarize_conditions(reports.selection()),
           [names = GpuNames(reports.trace())](const analysis::GpuCondition& gpu) {
             constexpr int kMilliwatts = 1000;
             return gpu_cells(names, gpu.gpu) +
                    Row{gpu.samples,
                        gpu.sm_clock_mhz.min(),
                        gpu.sm_clock_mhz.median(),
                        gpu.sm_clock_mhz.max(),
                        gpu.memory_clock_mhz.median(),
                        gpu.temperature_c.max(),
                        ratio(gpu.power_mw.mean(), kMilliwatts),
                        ratio(gpu.power_mw.max(), kMilliwatts),
                        gpu.other_processes,
                        ratio(gpu.throttled_samples, gpu.samples, kAsPercent),
                        text_or_null(analysis::throttling_text(gpu.throttle_reasons))};
           });
  return table;
}

}  // namespace warpscope::report
