// The reports that list records one by one, in order of time.
#include "analysis/arguments.hpp"
#include "report/reports/cells.hpp"
#include "report/reports/makers.hpp"
#include "report/reports/stream.hpp"

namespace warpscope::report {
namespace {

using analysis::name_of;

Value unless_zero(std::uint64_t id) { return id == 0 ? Value() : id; }

Columns event_columns(const Trace& trace) {
  return {{"start_ns", "Start", Type::kTime},
          {"duration_ns", "Duration", Type::kDuration},
          pid_column(trace)};
}

class GpuRows : public RowVisitor {
 public:
  using RowVisitor::RowVisitor;

  static Columns columns(const Trace& trace) {
    return event_columns(trace) +
           Columns{device_column(trace),
                   {"context", "Context", Type::kId, Show::kData},
                   {"stream", "Stream", Type::kId},
                   {"correlation", "Correlation", Type::kId, Show::kData},
                   {"disturbed", "Disturbed", Type::kFlag, Show::kIfRoom},
                   {"graph", "Graph", Type::kId, Show::kData},
                   {"graph_node", "Node", Type::kId, Show::kData},
                   {"inferred", "Inferred", Type::kFlag, Show::kData},
                   {"kind", "Kind", Type::kText, Show::kData},
                   {"grid", "Grid", Type::kDims, Show::kIfRoom},
                   {"block", "Block", Type::kDims, Show::kIfRoom},
                   {"bytes", "Size", Type::kBytes, Show::kIfRoom},
                   {"cluster", "Cluster", Type::kDims, Show::kIfRoom},
                   {"registers", "Regs", Type::kCount, Show::kIfRoom},
                   {"static_shared_bytes", "Static", Type::kBytes, Show::kData},
                   {"dynamic_shared_bytes", "Dynamic", Type::kBytes, Show::kData},
                   {"local_bytes", "Local", Type::kBytes, Show::kData},
                   {"bytes_per_s", "Bandwidth", Type::kBandwidth, Show::kIfRoom},
                   {"source", "From", Type::kText, Show::kData},
                   {"destination", "To", Type::kText, Show::kData},
                   later({"copies", "Copies", Type::kCount, Show::kData}),
                   {"range", "Range", Type::kText, Show::kIfRoom},
                   {"name", "Name", Type::kKernel}};
  }

  void on_kernel(const Process& process, const KernelRecord& kernel) override {
    const Shape& shape = symbols_.shape(kernel.shape);
    Row details(kDetails);
    details[0] = "graph";
    if ((kernel.flags & GpuWork::kWholeGraph) == 0) {
      const Dims cluster = {shape.cluster_x, shape.cluster_y, shape.cluster_z};
      details = {"kernel",
                 grid_of(shape),
                 block_of(shape),
                 {},
                 shape.cluster_x == 0 ? Value() : cluster,
                 shape.registers,
                 shape.static_shared_bytes,
                 shape.dynamic_shared_bytes,
                 shape.local_bytes,
                 {},
                 {},
                 {},
                 {}};
    }
    emit(process, kernel, details, symbols_.kernel_name(kernel.shape));
  }

  void on_copy(const Process& process, const CopyRecord& copy) override {
    const bool sets = copy.kind == CopyKind::kMemset;
    const Value speed = copy.timed() ? ratio(copy.bytes, copy.duration_ns, kPerSecond) : Value();
    emit(process, copy,
         {sets ? "memset" : "copy",
          {},
          {},
          copy.bytes,
          {},
          {},
          {},
          {},
          {},
          speed,
          sets ? Value() : name_of(copy.source),
          name_of(copy.destination),
          copy.copies()},
         name_of(copy.kind));
  }

 private:
  /// The columns from "kind" to "copies".
  static constexpr std::size_t kDetails = 13;

  void emit(const Process& process, const GpuWork& work, const Row& details,
            std::string_view name) const {
    emit_(Row{work.start_ns, analysis::has_times(work) ? work.duration_ns : Value(),
              process.header.pid, work.device, work.context, work.stream, work.correlation,
              (work.flags & GpuWork::kDisturbed) != 0, unless_zero(work.graph),
              unless_zero(work.graph_node), (work.flags & GpuWork::kInferred) != 0} +
          details + Row{path_cell(symbols_, work.path), name});
  }
};

class CallRows : public RowVisitor {
 public:
  using RowVisitor::RowVisitor;

  static Columns columns(const Trace& trace) {
    return event_columns(trace) + Columns{{"thread", "Thread", Type::kId},
                                          {"result", "Result", Type::kId},
                                          {"disturbed", "Disturbed", Type::kFlag, Show::kIfRoom},
                                          {"correlation", "Correlation", Type::kId, Show::kIfRoom},
                                          {"api", "API", Type::kText, Show::kData},
                                          {"created_context", "Start-up", Type::kFlag, Show::kData},
                                          {"loaded_code", "Loading", Type::kFlag, Show::kData},
                                          {"captured", "Captured", Type::kFlag, Show::kData},
                                          {"range", "Range", Type::kText, Show::kIfRoom},
                                          {"name", "Name"}};
  }

  void on_call(const Process& process, const CallRecord& call) override {
    const auto has = [&](CallRecord::Flag flag) { return (call.flags & flag) != 0; };
    emit_({call.start_ns, call.duration_ns, process.header.pid, call.thread, call.result,
           !call.timed(), call.correlation, has(CallRecord::kDriver) ? "driver" : "runtime",
           has(CallRecord::kCreatedContext), has(CallRecord::kLoadedCode),
           has(CallRecord::kCaptured), path_cell(symbols_, call.path), symbols_.name(call.name)});
  }
};

class RangeRows : public RowVisitor {
 public:
  using RowVisitor::RowVisitor;

  static Columns columns(const Trace& trace) {
    return event_columns(trace) +
           Columns{{"thread", "Thread", Type::kId},
                   {"depth", "Depth", Type::kCount},
                   {"unfinished", "Unfinished", Type::kFlag, Show::kIfRoom},
                   {"disturbed", "Disturbed", Type::kFlag, Show::kIfRoom},
                   {"domain", "Domain", Type::kText, Show::kIfRoom},
                   {"kind", "Kind", Type::kText, Show::kIfRoom},
                   {"thread_name", "Thread name", Type::kText, Show::kIfRoom},
                   {"color", "Colour", Type::kId, Show::kData},
                   {"category", "Category", Type::kId, Show::kData},
                   later({"category_name", "Category", Type::kText, Show::kIfRoom}),
                   {"name", "Name"},
                   {"arguments", "Arguments", Type::kText, Show::kIfRoom}};
  }

  void on_range(const Process& process, const RangeRecord& range) override {
    const std::string* thread_name = process.label(LabelKind::kThread, range.thread);
    const std::string* category = process.category(symbols_.name(range.domain), range.category);
    emit_({range.start_ns, range.duration_ns, process.header.pid, range.thread, range.depth,
           (range.flags & RangeRecord::kUnfinished) != 0,
           (range.flags & RangeRecord::kDisturbed) != 0, text_or_null(symbols_.name(range.domain)),
           name_of(range.kind), thread_name == nullptr ? Value() : *thread_name,
           unless_zero(range.color), unless_zero(range.category),
           category == nullptr ? Value() : *category, symbols_.name(range.name),
           text_or_null(analysis::arguments_text(symbols_, range.arguments))});
  }
};

template <class Rows>
Table listing(const char* title, Reports& reports, std::uint32_t kinds) {
  return {.title = title,
          .columns = Rows::columns(reports.trace()),
          .for_each_row = streamed<Rows>(reports.selection(), kinds)};
}

}  // namespace

Table gpu_trace_report(Reports& reports) {
  return listing<GpuRows>("GPU trace", reports, kKernels | kCopies);
}
Table api_trace_report(Reports& reports) { return listing<CallRows>("API trace", reports, kCalls); }
Table range_trace_report(Reports& reports) {
  constexpr std::size_t kSampledRows = 1000;
  Table table = listing<RangeRows>("Range trace", reports, kRanges);
  const std::size_t arguments = table.column("arguments");
  take_rows(table, kSampledRows, [&](const Row& row) {
    if (!row[arguments].null()) table.columns[arguments].show = Show::kAlways;
  });
  return table;
}

}  // namespace warpscope::report
