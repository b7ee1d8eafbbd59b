#include "report/job_tables.hpp"
#include "report/job_text.hpp"
#include "report/reports/cells.hpp"
#include "report/reports/makers.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

using analysis::RankSummary;

/// A rank that is done early waits inside a collective, so only the rest shows the imbalance.
std::optional<std::int64_t> compute_ns(const RankSummary& rank) {
  const analysis::LaunchedWork& all = rank.work;
  if (all.kernels == 0 || (all.untimed != 0 && all.kernel_ns == 0)) return std::nullopt;
  return all.kernel_ns - rank.communication.kernel_ns;
}

}  // namespace

Table ranks_table(const analysis::Job& job, std::int64_t origin_ns) {
  double sum_ns = 0;
  double working = 0;
  const RankSummary* slowest = nullptr;
  bool any_communication = false;
  for (const RankSummary& rank : job.ranks) {
    any_communication = any_communication || rank.communication.kernels != 0;
    const std::optional<std::int64_t> ns = compute_ns(rank);
    if (!ns) continue;
    sum_ns += static_cast<double>(*ns);
    ++working;
    if (slowest == nullptr || ns > compute_ns(*slowest)) slowest = &rank;
  }
  const double mean_ns = working == 0 ? 0 : sum_ns / working;
  const auto imbalance = [mean_ns](const RankSummary& rank) -> Value {
    const std::optional<std::int64_t> ns = compute_ns(rank);
    return ns ? ratio(static_cast<double>(*ns) - mean_ns, mean_ns, kAsPercent) : Value();
  };

  Table table{
      .name = "ranks",
      .title = "Processes",
      .columns = {{"rank", "Rank", Type::kId, Show::kIfRoom},
                  {"pid", "PID", Type::kId},
                  {"kernels", "Kernels", Type::kCount},
                  {"gpu_ns", "GPU time", Type::kDuration, Show::kData},
                  {"compute_ns", "Compute", Type::kDuration},
                  {"imbalance_pct", "Vs mean", Type::kPercent},
                  {"communication_ns", "Collectives", Type::kDuration, shown_if(any_communication)},
                  {"host", "Host", Type::kText, Show::kIfRoom},
                  {"copy_ns", "Copies", Type::kDuration, Show::kIfRoom},
                  {"wait_ns", "Waiting", Type::kDuration, Show::kIfRoom},
                  {"start_ns", "Start", Type::kTime, Show::kData},
                  {"duration_ns", "Lifetime", Type::kDuration, Show::kIfRoom}}};
  if (working > 1 && slowest != nullptr && mean_ns > 0) {
    table.notes.push_back("The most kernel time outside collectives is in " + slowest->description +
                          ": " + format_value(imbalance(*slowest), Type::kPercent) +
                          " above the mean.");
  }
  add_rank_caveats(job, table.caveats);
  table.set_rows(job.ranks.size(), [&job, imbalance, origin_ns](std::size_t i) -> Row {
    const RankSummary& rank = job.ranks[i];
    return {rank.rank,
            rank.pid,
            rank.work.kernels,
            rank.work.gpu_ns(),
            compute_ns(rank),
            imbalance(rank),
            rank.communication.gpu_ns(),
            rank.host,
            rank.work.copy_ns,
            rank.wait_ns,
            rank.start_ns - origin_ns,
            rank.end_ns - rank.start_ns};
  });
  return table;
}

Table ranks_report(Reports& reports) {
  return ranks_table(reports.job(analysis::Depth::kTotals), reports.trace().origin_ns());
}

}  // namespace warpscope::report
