#include "report/reports.hpp"

#include <algorithm>

#include "model/failure.hpp"
#include "model/text.hpp"
#include "report/reports/makers.hpp"
#include "report/safe_text.hpp"

namespace warpscope::report {
namespace {

constexpr ReportSpec kSpecs[] = {
    {"kernels", "time in each kernel", kernels_report, kKernels},
    {"transfers", "copies and memsets by direction", transfers_report, kCopies},
    {"api", "time in each CUDA call", api_report, kCalls},
    {"ranges", "NVTX ranges and scopes, with the GPU work they launched", ranges_report,
     kKernels | kCopies | kRanges},
};

}  // namespace

std::span<const ReportSpec> report_specs() { return kSpecs; }

const ReportSpec& find_report(std::string_view name) {
  std::string wanted = lower_case(trim(name));
  std::replace(wanted.begin(), wanted.end(), '_', '-');
  std::vector<std::string_view> names;
  for (const ReportSpec& spec : kSpecs) {
    if (spec.name == wanted) return spec;
    names.push_back(spec.name);
  }
  throw Failure("there is no report '" + printable(name) + "'; the reports are " +
                join(names, ", "));
}

Reports::Reports(const Trace& trace, analysis::Filter filter)
    : selection_(trace, std::move(filter)) {}

Table Reports::get(std::string_view name) {
  const ReportSpec& spec = find_report(name);
  Table table = spec.make(*this);
  table.name = spec.name;
  return table;
}

std::vector<Table> Reports::get(const std::vector<std::string>& names) {
  std::uint32_t kinds = 0;
  for (const std::string& name : names) kinds |= find_report(name).summarizes;
  if (kinds != 0) summaries(kinds);
  std::vector<Table> tables;
  tables.reserve(names.size());
  for (const std::string& name : names) tables.push_back(get(name));
  return tables;
}

const analysis::Summaries& Reports::summaries(std::uint32_t kinds) {
  if (summaries_.empty() || (kinds & ~summarized_) != 0) {
    // A second request suggests a third, so that pass reads everything.
    summarized_ = summaries_.empty() ? kinds : analysis::kTimelineKinds;
    summaries_.push_back(analysis::summarize(selection_, summarized_));
  }
  return summaries_.back();
}

std::vector<std::string> Reports::warnings() { return trace().warnings(); }

}  // namespace warpscope::report
