// Metrics and sections, for each kernel and for each launch.
#include "analysis/launch_shapes.hpp"
#include "analysis/metric_values.hpp"
#include "metrics/occupancy.hpp"
#include "metrics/values.hpp"
#include "report/reports/cells.hpp"
#include "report/reports/makers.hpp"
#include "report/reports/stream.hpp"
#include "report/reports/unmeasured.hpp"

namespace warpscope::report {
namespace {

using analysis::KernelMetrics;
using analysis::MetricSummary;

constexpr const char* kNoCounters =
    "none: no launch was measured; record with `warpscope run --metrics LIST` or `--set NAME`";

using KernelVisit = std::function<bool(const KernelMetrics&)>;

/// A table with a row for each metric of each kernel and shape: those two, `cells(kernel, metric)`,
/// the values. `for_each_kernel` calls its argument until that returns false.
template <class Cells>
Table kernel_table(const char* title, const Symbols& symbols,
                   const std::function<void(const KernelVisit&)>& for_each_kernel,
                   const Columns& columns, Cells cells) {
  std::size_t rows = 0;
  bool repeated = false;
  for_each_kernel([&](const KernelMetrics& kernel) {
    rows += kernel.metrics.size();
    for (const MetricSummary& metric : kernel.metrics) {
      repeated = repeated || (metric.launches > 1 && (kernel.measured || metric.min != metric.max));
    }
    return true;
  });
  const Show if_repeated = repeated ? Show::kIfRoom : Show::kData;
  Table table{.title = title};
  table.columns = Columns{{"kernel", "Kernel", Type::kKernel, Show::kGroup},
                          later({"shape", "Shape", Type::kText, Show::kGroup}),
                          later({"grid", "Grid", Type::kDims, Show::kData}),
                          later({"block", "Block", Type::kDims, Show::kData})} +
                  columns +
                  Columns{{"unit", "Unit", Type::kText, Show::kData},
                          {"launches", "Launches", Type::kCount, if_repeated},
                          {"min", "Min", Type::kMeasure, if_repeated},
                          {"max", "Max", Type::kMeasure, if_repeated},
                          {"avg", repeated ? "Avg" : "Value", Type::kMeasure}};
  table.size = rows;
  table.for_each_row = [&symbols, for_each_kernel, cells](const RowSink& sink) {
    for_each_kernel([&](const KernelMetrics& kernel) {
      const Shape& shape = symbols.shape(kernel.shape);
      const Row launches{kernel.kernel, analysis::shape_text(shape, kernel.size), grid_of(shape),
                         block_of(shape)};
      return std::ranges::all_of(kernel.metrics, [&](const MetricSummary& metric) {
        return sink(launches + cells(kernel, metric) +
                    Row{metric.unit, metric.launches, metric.min, metric.max, metric.avg()});
      });
    });
  };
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
  const auto kernels = std::make_shared<const std::vector<KernelMetrics>>(
      analysis::summarize_metrics(reports.selection()));
  Table table = kernel_table(
      "Metrics", reports.symbols(),
      [kernels](const KernelVisit& visit) {
        for (auto kernel = kernels->begin(); kernel != kernels->end() && visit(*kernel);) ++kernel;
      },
      {{"metric", "Metric", Type::kName}, {"description", "Description", Type::kText, Show::kData}},
      [](const KernelMetrics&, const MetricSummary& metric) {
        return Row{metric.metric, metric.description};
      });
  table.if_empty = kNoCounters;
  note_unmeasured(analysis::unmeasured_share(analysis::measured_shapes(reports.selection())),
                  table);
  return table;
}

Table sections_report(Reports& reports) {
  const auto kernels = std::make_shared<const analysis::SectionSummaries>(reports.selection());
  Table table = kernel_table(
      "Sections", reports.symbols(),
      [kernels](const KernelVisit& visit) { kernels->for_each(visit); },
      section_columns() + Columns{{"measured", "Measured", Type::kFlag, Show::kData}},
      [](const KernelMetrics& kernel, const MetricSummary& metric) {
        return Row{metric.section, metric.label, metric.metric, text_or_null(metric.text),
                   kernel.measured};
      });
  const auto passes_its_peak = [](const MetricSummary& metric) {
    return metric.unit == "%" && metric.max.value_or(0) > 105;
  };
  kernels->for_each([&](const KernelMetrics& kernel) {
    if (std::ranges::none_of(kernel.metrics, passes_its_peak)) return kernel.measured;
    table.notes.emplace_back(
        "A share above 100% says only that the kernel is too small for it: its two counts come "
        "from different passes.");
    return false;
  });
  const auto lacks_configuration = [](const MetricSummary& metric) {
    return metric.metric == "launch__shared_mem_config_size" && !metric.max;
  };
  kernels->for_each([&](const KernelMetrics& kernel) {
    if (std::ranges::none_of(kernel.metrics, lacks_configuration)) return true;
    table.notes.emplace_back(
        "CUPTI does not report the shared memory configuration of a graph's nodes, nor of some "
        "replayed launches.");
    return false;
  });
  note_unmeasured(kernels->share_without_counters(), table);
  return table;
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
                          later({"green_context_sms", "Green SMs", Type::kCount, Show::kIfRoom}),
                          {"waves", "Waves", Type::kNumber, Show::kIfRoom},
                          {"limiter", "Limited by"}}};
  set_rows(table,
           analysis::summarize_shapes(reports.selection(), analysis::ShapeMatch::kByOccupancy),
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
                    (fit ? Row{fit->theoretical_pct, fit->resident_blocks} : Row(2)) +
                    Row{shape.sm_count == 0 ? Value() : shape.sm_count} +
                    (fit ? Row{fit->waves, limiter_name(fit->limiter)} : Row(2));
           });
  return table;
}

}  // namespace warpscope::report
