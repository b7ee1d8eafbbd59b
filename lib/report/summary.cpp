#include "report/summary.hpp"

#include <ostream>

namespace warpscope::report {

std::vector<std::string> summary_reports(const Trace&) {
  return {"kernels", "transfers", "api", "ranges"};
}

void print_summary(Reports& reports, std::ostream& out, const Style& style) {
  Style top = style;
  if (top.limit == SIZE_MAX) top.limit = 10;
  for (const Table& table : reports.get(summary_reports(reports.trace()))) {
    if (table.size == 0) continue;
    write_terminal(table, out, top);
    out << '\n';
  }
  write_warnings(reports.warnings(), out, style);
}

void print_summary(const Trace& trace, std::ostream& out) {
  Reports reports(trace);
  print_summary(reports, out, Style::of(out));
}

}  // namespace warpscope::report
