// Metrics and sections, for each kernel and for each launch.
#include "analysis/metric_values.hpp"
#include "metrics/occupancy.hpp"
#include "metrics/values.hpp"
#include "report/reports/cells.hpp"
#include "report/reports/makers.hpp"
#include "report/reports/stream.hpp"

namespace warpscope::report {
namespace {

using analysis::KernelMetrics;
using analysis::MetricSummary;

constexpr const char* kNoCounters =
    "none: no launch was measured; record with `warpscope run --metrics LIST` or `--set NAME`";

/// A table with a row for each metric of each kernel: the kernel, `cells(kernel, metric)`, the
/// values.
template <class Cells>
Table kernel_table(const char* title, std::vector<KernelMetrics> all, const Columns& columns,
                   Cells cells) {
  using Entry = std::pair<const KernelMetrics*, const MetricSummary*>;
  const auto kernels = std::make_shared<const std::vector<KernelMetrics>>(std::move(all));
  std::vector<Entry> entries;
  bool repeated = false;
  for (const KernelMetrics& kernel : *kernels) {
    for (const MetricSummary& metric : kernel.metrics) {
      entries.emplace_back(&kernel, &metric);
      repeated = repeated || (metric.launches > 1 && (kernel.measured || metric.min != metric.max));
    }
  }
  Table table{.title = title};
  table.columns =
      Columns{{"kernel", "Kernel", Type::kKernel, Show::kGroup}} + columns +
      Columns{{"unit", "Unit", Type::kText, Show::kData},
              {"launches", "Launches", Type::kCount, repeated ? Show::kIfRoom : Show::kData},
              {"min", "Min", Type::kMeasure, shown_if(repeated)},
              {"max", "Max", Type::kMeasure, shown_if(repeated)},
              {"avg", repeated ? "Avg" : "Value", Type::kMeasure}};
  set_rows(table, std::move(entries), [kernels, cells](const Entry& entry) {
    const MetricSummary& metric = *entry.second;
    return Row{entry.first->kernel} + cells(*entry.first, metric) +
           Row{metric.unit, metric.launches, metric.min, metric.max, metric.avg()};
  });
  return table;
}

Columns section_columns() {
  return {{"section", "Section", Type::kText, Show::kGroup},
          {"label", "Metric"},
          {"metric", "Name", Type::kText, Show::kData},
          {"text", "Text", Type::kText, Show::kData}};
}

class LaunchRows : public RowVisitor {
 public:
  using RowVisitor::RowVisitor;

  static Columns columns(const Columns& own) {
    return Columns{{"kernel", "Kernel", Type::kKernel, Show::kGroup},
                   {"launch", "Launch", Type::kId, Show::kGroup},
                   {"pid", "PID", Type::kId, Show::kData},
                   {"device", "GPU", Type::kId, Show::kData},
                   {"stream", "Stream", Type::kId, Show::kData},
                   {"correlation", "Correlation", Type::kId, Show::kData},
                   {"grid", "Grid", Type::kDims, Show::kData},
                   {"block", "Block", Type::kDims, Show::kData},
                   {"range", "Range", Type::kText, Show::kData}} +
           own +
           Columns{{"unit", "Unit", Type::kText, Show::kData}, {"value", "Value", Type::kMeasure}};
  }

 protected:
  Row next_launch(const Process& process, const KernelRecord& launch) {
    const Shape& shape = symbols_.shape(launch.shape);
    return {symbols_.kernel_name(launch.shape),
            launches_++,
            process.header.pid,
            launch.device,
            launch.stream,
            launch.correlation,
            grid_of(shape),
            block_of(shape),
            path_cell(symbols_, launch.path)};
  }

 private:
  std::uint64_t launches_ = 0;
};

class MetricRows : public LaunchRows {
 public:
  using LaunchRows::LaunchRows;

  void on_measurement(const Process& process, const MeasurementRecord& record) override {
    const Row launch = next_launch(process, record);
    const metrics::LaunchMetrics values(process, symbols_, record);
    for (const MetricInfo& metric : process.metrics) {
      emit_(launch + Row{metric.name, metric.unit, values.value(metric)});
    }
  }
};

class SectionRows : public LaunchRows {
 public:
  using LaunchRows::LaunchRows;

  void on_measurement(const Process& process, const MeasurementRecord& record) override {
    emit(next_launch(process, record), {process, symbols_, record});
  }

  void on_kernel(const Process& process, const KernelRecord& kernel) override {
    if ((kernel.flags & GpuWork::kWholeGraph) != 0) return;
    emit(next_launch(process, kernel),
         {symbols_.shape(kernel.shape), process.device(kernel.device)});
  }

 private:
  void emit(const Row& launch, const metrics::LaunchMetrics& values) const {
    for (const metrics::Section& section : metrics::sections()) {
      for (const metrics::SectionRow& row : values.rows(section)) {
        emit_(launch + Row{section.title, row.label, row.metric, text_or_null(row.text), row.unit,
                           row.value});
      }
    }
  }
};

}  // namespace

Table metrics_report(Reports& reports) {
  Table table = kernel_table(
      "Metrics", analysis::summarize_metrics(reports.selection()),
      {{"metric", "Metric", Type::kName}, {"description", "Description", Type::kText, Show::kData}},
      [](const KernelMetrics&, const MetricSummary& metric) {
        return Row{metric.metric, metric.description};
      });
  table.if_empty = kNoCounters;
  return table;
}

Table sections_report(Reports& reports) {
  return kernel_table(
      "Sections", analysis::summarize_sections(reports.selection()),
      section_columns() + Columns{{"measured", "Measured", Type::kFlag, Show::kData}},
      [](const KernelMetrics& kernel, const MetricSummary& metric) {
        return Row{metric.section, metric.label, metric.metric, text_or_null(metric.text),
                   kernel.measured};
      });
}

Table launch_metrics_report(Reports& reports) {
  return {.title = "Metrics of each launch",
          .columns = LaunchRows::columns({{"metric", "Metric", Type::kName}}),
          .for_each_row = streamed<MetricRows>(reports.selection(), kMeasurements),
          .if_empty = kNoCounters};
}

Table launch_sections_report(Reports& reports) {
  const bool measured = (reports.trace().kinds() & kMeasurements) != 0;
  return {.title = measured ? "Sections of each measured launch" : "Sections of each launch",
          .columns = LaunchRows::columns(section_columns()),
          .for_each_row =
              streamed<SectionRows>(reports.selection(), measured ? kMeasurements : kKernels)};
}

Table occupancy_report(Reports& reports) {
  Table table{.title = "Launch shapes and theoretical occupancy",
              .columns = {{"kernel", "Kernel", Type::kKernel, Show::kGroup},
                          {"total_ns", "Total", Type::kDuration},
                          {"calls", "Calls", Type::kCount},
                          {"grid", "Grid", Type::kDims},
                          {"block", "Block", Type::kDims},
                          {"registers", "Regs", Type::kCount, Show::kIfRoom},
                          {"shared_bytes", "Shared", Type::kBytes, Show::kIfRoom},
                          {"occupancy_pct", "Occupancy", Type::kPercent},
                          {"blocks_per_sm", "Blocks/SM", Type::kCount, Show::kData},
                          {"waves", "Waves", Type::kNumber, Show::kIfRoom},
                          {"limiter", "Limited by"}}};
  set_rows(table, analysis::summarize_shapes(reports.selection()),
           [&symbols = reports.symbols()](const analysis::ShapeUse& use) {
             const Shape& shape = symbols.shape(use.shape);
             const auto fit =
                 use.device == nullptr ? std::nullopt : metrics::occupancy(shape, *use.device);
             return Row{symbols.kernel_name(use.shape),
                        use.total_ns,
                        use.launches,
                        grid_of(shape),
                        block_of(shape),
                        shape.registers,
                        std::uint64_t{shape.static_shared_bytes} + shape.dynamic_shared_bytes} +
                    (fit ? Row{fit->theoretical_pct, fit->resident_blocks, fit->waves,
                               limiter_name(fit->limiter)}
                         : Row(4));
           });
  return table;
}

}  // namespace warpscope::report
