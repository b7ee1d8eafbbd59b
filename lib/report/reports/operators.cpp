// GPU time by operator and by PyTorch module.
#include "analysis/operator_totals.hpp"
#include "base/text.hpp"
#include "report/reports/line_cells.hpp"
#include "report/reports/makers.hpp"

namespace warpscope::report {
namespace {

using analysis::Demand;
using analysis::LaunchedWork;
using analysis::ModuleTotals;
using analysis::OperatorTotals;

Columns work_columns(bool any_backward) {
  return {{"time_pct", "Share", Type::kPercent},
          {"gpu_ns", "GPU time", Type::kDuration},
          {"backward_ns", "Backward", Type::kDuration, any_backward ? Show::kIfRoom : Show::kData},
          {"calls", "Calls", Type::kCount},
          {"kernels", "Kernels", Type::kCount},
          {"copies", "Copies", Type::kCount, Show::kData}};
}

/// A call is counted at its first launch, which a filter may leave out.
template <class Totals>
Row work_cells(const Totals& totals, const LaunchedWork& all, bool filtered) {
  return {ratio(totals.work.gpu_ns(), all.gpu_ns().value_or(0), kAsPercent),
          totals.work.gpu_ns(),
          totals.backward.gpu_ns(),
          totals.name.empty() || (filtered && totals.calls == 0) ? Value() : Value(totals.calls),
          totals.work.kernels,
          totals.work.copies};
}

template <class Totals>
bool any_backward(const std::vector<Totals>& all) {
  return std::ranges::any_of(all,
                             [](const Totals& totals) { return totals.backward.kernels != 0; });
}

/// Absent where there is none to speak of, as for the arithmetic of a copy.
template <class Totals>
std::optional<double> rate(const Totals& totals, double Demand::*amount) {
  if (!totals.demand || (*totals.demand).*amount == 0) return std::nullopt;
  return ratio((*totals.demand).*amount, totals.work.gpu_ns().value_or(0), kPerSecond).number();
}

/// The roof that it is nearer to: its share of that peak, and which it is.
Row roofline_cells(const OperatorTotals& totals) {
  const Value compute =
      ratio(rate(totals, &Demand::flops), totals.peak_flops_per_s.value_or(0), kAsPercent);
  const Value memory =
      ratio(rate(totals, &Demand::bytes), totals.peak_bytes_per_s.value_or(0), kAsPercent);
  const bool unknown = memory.null() || (compute.null() && totals.demand->flops != 0);
  if (unknown) return {compute, memory, {}, {}};
  const bool computes = compute.number() > memory.number();
  return {compute, memory, computes ? compute : memory, computes ? "compute" : "memory"};
}

}  // namespace

Table operators_report(Reports& reports) {
  analysis::OperatorSummary summary = analysis::total_by_operator(reports.selection());
  LaunchedWork all;
  bool any_shapes = false;
  for (const OperatorTotals& totals : summary.operators) {
    all += totals.work;
    any_shapes |= !totals.arguments.empty();
  }
  const Show with_shapes = any_shapes ? Show::kIfRoom : Show::kData;
  Table table{
      .title = "Operators",
      .columns = work_columns(any_backward(summary.operators)) +
                 Columns{{"flops_per_s", "FLOP/s", Type::kRate, with_shapes},
                         {"bytes_per_s", "Bytes/s", Type::kBandwidth, with_shapes},
                         {"compute_pct", "Of peak FLOP/s", Type::kPercent, Show::kData},
                         {"memory_pct", "Of peak bytes/s", Type::kPercent, Show::kData},
                         {"roof_pct", "Of roof", Type::kPercent, shown_if(any_shapes)},
                         {"roof", "Roof", Type::kText, shown_if(any_shapes)},
                         {"name", "Operator", Type::kName},
                         {"shapes", "Shapes", Type::kText, shown_if(any_shapes)},
                         {"backward_nodes", "Backward of", Type::kText, Show::kData}},
      .if_empty = nothing_by_stack(reports, "no work came from an operator of PyTorch or XLA")};
  if (any_shapes) {
    table.notes.emplace_back(
        "Rates come from shapes, and roofs from the GPU's data sheet. Tensors that fit its cache "
        "can pass the memory roof.");
  } else if (summary.inferred_calls) {
    table.notes.emplace_back(
        "Calls are inferred from the order of launches. `warpscope run --torch` counts PyTorch's, "
        "and adds shapes and rates.");
  }
  note_untimed(all, table);
  set_rows(table, std::move(summary.operators),
           [all, filtered = !reports.selection().filter().empty()](const OperatorTotals& totals) {
             return work_cells(totals, all, filtered) +
                    Row{rate(totals, &Demand::flops), rate(totals, &Demand::bytes)} +
                    roofline_cells(totals) +
                    Row{totals.name.empty() ? "(no operator)" : totals.name,
                        text_or_null(totals.arguments),
                        text_or_null(join(totals.backward_nodes, ", "))};
           });
  return table;
}

Table modules_report(Reports& reports) {
  analysis::ModuleSummary summary = analysis::total_by_module(reports.selection());
  std::set<std::string_view> models;
  for (const ModuleTotals& totals : summary.modules) models.insert(split(totals.name, '.')[0]);
  Table table{
      .title = "Modules",
      .columns = work_columns(any_backward(summary.modules)) +
                 Columns{{"own_ns", "Own", Type::kDuration, Show::kIfRoom},
                         {"flops_per_s", "FLOP/s", Type::kRate, Show::kIfRoom},
                         {"bytes_per_s", "Bytes/s", Type::kBandwidth, Show::kIfRoom},
                         {"shapes", "Shapes", Type::kText, Show::kData},
                         {"model", "Model", Type::kText, shown_if(models.size() > 1)},
                         {"name", "Module", Type::kName}},
      .notes = {"Each row includes the modules inside it. Rates count only the operators whose "
                "shapes give their arithmetic."},
      .if_empty = reports.selection().filter().empty()
                      ? "none: PyTorch's modules are recorded by `warpscope run --torch`"
                      : "none: nothing passes the filter"};
  note_untimed(summary.all, table);
  set_rows(table, std::move(summary.modules),
           [all = summary.all,
            filtered = !reports.selection().filter().empty()](const ModuleTotals& totals) {
             const std::string_view name = totals.name, model = split(name, '.')[0];
             return work_cells(totals, all, filtered) +
                    Row{totals.own.gpu_ns(),
                        rate(totals, &Demand::flops),
                        rate(totals, &Demand::bytes),
                        {},
                        model,
                        model == name ? name : name.substr(model.size() + 1)};
           });
  return table;
}

}  // namespace warpscope::report
