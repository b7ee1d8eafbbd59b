#include "export/html/overview.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "advice/advice.hpp"
#include "advice/print.hpp"
#include "analysis/snapshot.hpp"
#include "analysis/unrecorded.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "export/html/kernel_pages.hpp"
#include "export/html/source_pages.hpp"
#include "export/html/table_json.hpp"
#include "report/reports.hpp"
#include "report/safe_text.hpp"
#include "report/units.hpp"

namespace warpscope::exports {
namespace {

constexpr std::size_t kMaxFactsOfAKind = 3;

/// The reports that get a tab, if they have rows.
constexpr std::pair<std::string_view, std::string_view> kTabs[] = {
    {"pending", "Not finished"},
    {"kernels", "Kernels"},
    {"step-parts", "A step"},
    {"steps", "Steps"},
    {"code", "Your code"},
    {"operators", "Operators"},
    {"modules", "Modules"},
    {"transfers", "Transfers"},
    {"api", "CUDA API"},
    {"ranges", "Ranges"},
    {"range-kernels", "Kernels by range"},
    {"gaps", "Idle time"},
    {"stragglers", "Stragglers"},
    {"collectives", "Collectives"},
    {"ranks", "Ranks"},
    {"roofs", "Limits"},
    {"metrics", "Metrics"},
    {"lines", "Source lines"},
    {"sampled", "Sampled"},
    {"memory", "Memory"},
    {"unified-memory", "Unified memory"},
    {"conditions", "Conditions"},
};

Json printable_json(std::string_view text) { return report::printable(text); }

std::string command_of(const Trace& trace) {
  if (!trace.runs().empty()) return join(trace.runs()[0].command, " ");
  if (!trace.processes().empty()) return join(trace.processes()[0].header.command, " ");
  return join(trace.paths(), " ");
}

std::string date_of(std::int64_t since_epoch_ns) {
  const std::time_t seconds = since_epoch_ns / 1'000'000'000;
  std::tm parts{};
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M UTC", gmtime_r(&seconds, &parts));
  return text.data();
}

std::vector<std::string> facts_of(report::Reports& reports) {
  std::set<std::string> gpus, hosts, versions;
  for (const analysis::GpuBusy& used : reports.summaries().gpus) {
    if (used.gpu.device != nullptr) gpus.insert(used.gpu.device->name);
  }
  for (const Process& process : reports.trace().processes()) {
    if (!process.header.host.empty()) hosts.insert(process.header.host);
    if (const std::uint32_t cuda = process.versions.cuda_driver; cuda != 0) {
      versions.insert("CUDA " + std::to_string(cuda / 1000) + "." +
                      std::to_string(cuda % 1000 / 10));
    }
  }
  std::vector<std::string> facts;
  const auto add = [&](const std::set<std::string>& names, const std::string& kind) {
    if (names.size() > kMaxFactsOfAKind)
      return facts.push_back(report::counted(names.size(), kind));
    facts.insert(facts.end(), names.begin(), names.end());
  };
  add(gpus, "GPU model");
  add(versions, "CUDA version");
  add(hosts, "host");
  facts.push_back(date_of(reports.trace().origin_ns()));
  return facts;
}

/// Tally in page/script/types.d.ts.
template <class Rows>
Json tally_json(const Rows& rows) {
  std::uint64_t calls = 0;
  std::uint64_t timed = 0;
  double total_ns = 0;
  for (const analysis::Timing& row : rows) {
    calls += row.calls;
    timed += row.ns.count();
    total_ns += static_cast<double>(row.total_ns());
  }
  return Json::object({{"calls", calls}, {"timed", timed}, {"ns", total_ns}});
}

/// The busy share is taken from the table of idle time, so that the two cannot differ.
Json totals_json(report::Reports& reports, const report::Table& gaps) {
  double busy_ns = 0, known_ns = 0, covered_ns = 0, span_ns = 0, bytes = 0;
  gaps.for_each_row([&](const report::Row& row) {
    const double ns = row[gaps.column("total_ns")].number().value_or(0);
    if (row[gaps.column("cause")] == report::Value("busy")) busy_ns += ns;
    if (!row[gaps.column("time_pct")].null()) known_ns += ns;
    return true;
  });
  const analysis::Summaries& totals = reports.summaries();
  for (const analysis::GpuBusy& gpu : totals.gpus) {
    covered_ns += static_cast<double>(gpu.busy.covered_ns);
    span_ns += static_cast<double>(gpu.span_ns());
  }
  for (const auto& row : totals.transfers)
    bytes += static_cast<double>(row.bytes.total().value_or(0));
  return Json::object({{"kernels", tally_json(totals.kernels)},
                       {"transfers", tally_json(totals.transfers)},
                       {"calls", tally_json(totals.calls)},
                       {"bytes", bytes},
                       {"busy", Json::object({{"ns", busy_ns},
                                              {"known", known_ns},
                                              {"workingPct", 100 * covered_ns / span_ns}})}});
}

Json finding_json(const advice::Finding& finding, KernelNames& kernel_names) {
  const std::string kernel = finding.is_kernel ? kernel_names.of(finding.subject).in_tables : "";
  std::string subject = finding.is_kernel ? kernel : finding.subject;
  if (!finding.source.empty()) subject += ", at " + finding.source;
  const std::optional<double> saving_ns = finding.worth_ns();
  return Json::object(
      {{"rule", finding.rule},
       {"subject", printable_json(subject)},
       {"kernel", kernel},
       {"place", printable_json(finding.line ? finding.line->place : "")},
       {"line", printable_json(finding.line ? line_sentence(*finding.line) : "")},
       {"prediction", finding.predicted_ns ? advice::prediction_sentence(finding) : ""},
       {"evidence", printable_json(finding.evidence)},
       {"advice", printable_json(finding.advice)},
       {"bound", finding.worth_is_a_bound()},
       {"saving", saving_ns > 0 ? report::format_duration(*saving_ns) : ""}});
}

Json step_json(const advice::NextStep& step) {
  return Json::array({printable_json(step.question), printable_json(step.command)});
}

std::vector<Json> tables_of(report::Reports& reports, const report::Table& gaps,
                            KernelNames& kernel_names) {
  std::vector<Json> tables;
  for (const auto& [name, title] : kTabs) {
    if ((name == "ranks" || name == "stragglers") && reports.trace().processes().size() < 2)
      continue;
    if (name == "pending" &&
        std::ranges::none_of(reports.trace().processes(), analysis::is_snapshot))
      continue;
    const report::Table table = name == gaps.name ? gaps : reports.get(name);
    if (auto made = table_json(table, title, kernel_names)) tables.push_back(std::move(*made));
  }
  return tables;
}

}  // namespace

Json overview_json(report::Reports& reports, KernelNames& kernel_names,
                   std::vector<std::string> remarks) {
  const analysis::Selection& selection = reports.selection();
  if (std::ranges::any_of(selection.trace().processes(), analysis::has_unrecorded_time)) {
    remarks.emplace_back(
        "Only part of the run was recorded. The GPU may have been busy where the timeline says "
        "\"not recorded\", so that time counts as neither busy nor idle.");
  }
  advice::Advice advice;
  if (selection.filter().empty()) {
    advice = advice::advise(selection.trace());
  } else {
    remarks.emplace_back(
        "This page was exported with a filter, so it shows only part of the trace, and no "
        "findings.");
  }
  const auto [sections, has_every_section] = sections_json(reports, advice.verdicts, kernel_names);
  if (!has_every_section) {
    remarks.push_back(
        "Only " + report::counted(kMaxSectionKernels, "launch shape") +
        " have their sections here. `warpscope stats --report sections` has them all.");
  }
  const report::Table gaps = reports.get("gaps");
  const auto finding = [&](const advice::Finding& one) { return finding_json(one, kernel_names); };
  return Json::object({{"command", printable_json(command_of(reports.trace()))},
                       {"facts", Json::array_of(facts_of(reports), printable_json)},
                       {"gpuCount", reports.summaries().gpus.size()},
                       {"filtered", !selection.filter().empty()},
                       {"hasCounters", (selection.trace().kinds() & kMeasurements) != 0},
                       {"totals", totals_json(reports, gaps)},
                       {"tables", Json::array_of(tables_of(reports, gaps, kernel_names))},
                       {"kernels", sections},
                       {"rooflines", rooflines_json(selection, kernel_names)},
                       {"code", code_json(selection, kernel_names)},
                       {"findings", Json::array_of(advice.findings, finding)},
                       {"adviceNotes", Json::array_of(advice.notes, printable_json)},
                       {"steps", Json::array_of(advice.next_steps, step_json)},
                       {"remarks", Json::array_of(remarks, printable_json)},
                       {"warnings", Json::array_of(reports.warnings(kMemory), printable_json)}});
}

}  // namespace warpscope::exports
