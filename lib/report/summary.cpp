#include "report/summary.hpp"

#include <algorithm>
#include <ostream>
#include <set>

#include <fmt/core.h>
#include "analysis/snapshot.hpp"
#include "analysis/work_operators.hpp"
#include "base/text.hpp"
#include "metrics/sections.hpp"
#include "report/caveats.hpp"
#include "report/circumstances.hpp"
#include "report/idle_text.hpp"
#include "report/job_tables.hpp"
#include "report/safe_text.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

/// What a script may rely on, in the summary's data formats.
enum Promise : std::uint8_t {
  kNone,
  kPlace,    ///< it comes before every part that has no promise, as CSV needs
  kPresence  ///< that, and it is in every trace's summary, if only empty
};

struct Part {
  const char* report;
  Promise promise;
  std::uint32_t needs;  ///< any of these kinds of record
  std::size_t rows;     ///< in a table with groups, of each kernel
  std::size_t kernels = SIZE_MAX;
};

constexpr Part kParts[] = {
    {"pending", kNone, kAllRecords, 12},
    {"stragglers", kNone, kKernels, 6},
    {"step-parts", kNone, kKernels | kCopies, 6},
    {"code", kNone, kKernels | kCopies, 8},
    {"operators", kNone, kKernels | kCopies, 8},
    {"kernels", kPresence, kKernels, 10},
    {"transfers", kPresence, kCopies, 6},
    {"api", kPresence, kCalls, 6},
    {"ranges", kPresence, kRanges, 8},
    {"collectives", kNone, kKernels, 8},
    {"ranks", kPlace, kKernels, 16},
    {"unified-memory", kPlace, kUnified, 12},
    {"sampled", kPlace, kGpuSamples, 10},
    {"lines", kPlace, kSourceSamples | kInstructions, 5, 5},
    {"roofs", kNone, kMeasurements, 10},
    {"sections", kPlace, kMeasurements, SIZE_MAX, 5},
    {"metrics", kPlace, kMeasurements, SIZE_MAX, 20},
};

/// Whether a set or a section was asked for. The options do not always say: `run --top` collects
/// counters in a second run. So a process that has most of some section's metrics counts too.
bool has_sections(const Trace& trace) {
  for (const Process& process : trace.processes()) {
    const auto& options = process.header.options;
    if (options.contains("set") || options.contains("section")) return true;
    if (options.contains("metrics")) continue;
    for (const metrics::Section& section : metrics::sections()) {
      const auto asked =
          std::ranges::count_if(section.entries, [&](const metrics::SectionEntry& entry) {
            return std::ranges::count(process.metrics, entry.metric, &MetricInfo::name) != 0;
          });
      if (asked * 4 >= std::ssize(section.entries) * 3) return true;
    }
  }
  return false;
}

/// A set's sections fill many screens, so the roofs stand for them, if they give any verdict.
bool prefers_roofs(Reports& reports) {
  const auto names_sections = [](const Process& process) {
    return process.header.options.contains("section");
  };
  if (std::ranges::any_of(reports.trace().processes(), names_sections)) return false;
  const Table roofs = reports.get("roofs");
  return std::ranges::any_of(roofs.rows(), [&](const Row& row) {
    return row[roofs.column("verdict")] != Value("unknown");
  });
}

/// Finding steps takes passes in order of time, which are several times slower than the totals.
constexpr std::uint64_t kMostRecordsForSteps = 1'500'000;

bool may_seek_steps(const Reports& reports) {
  return reports.trace().records() <= kMostRecordsForSteps &&
         !reports.selection().filter().picks_work();
}

/// Matching ranks takes two such passes over each.
constexpr std::uint64_t kMostRecordsForRanks = 30'000'000;

bool may_match_ranks(const Reports& reports) {
  return reports.trace().records() <= kMostRecordsForRanks;
}

bool has_several_ranks(const Trace& trace) {
  return std::ranges::count_if(trace.processes(),
                               [](const Process& p) { return (p.kinds & kKernels) != 0; }) > 1;
}

const analysis::Loop* summarized_loop(Reports& reports) {
  const analysis::Loop* loop =
      may_seek_steps(reports) || reports.has_sought_loop() ? reports.main_loop() : nullptr;
  return loop != nullptr && loop->dominant ? loop : nullptr;
}

/// Whether the tables of the whole run may rank lines and kernels unlike a step. A warm-up of
/// ordinary steps does not cause that.
bool has_much_early_work(const analysis::Loop& loop) {
  constexpr double kLeastShare = 0.2;
  const double of_ordinary_steps =
      static_cast<double>(loop.warm_up) / static_cast<double>(loop.steps.size());
  return !analysis::is_excerpt(*loop.process) &&
         loop.early_share >= of_ordinary_steps + kLeastShare;
}

std::string early_work_sentence(const analysis::Loop& loop) {
  return fmt::format(
      "Start-up and warm-up have {} of the GPU time. Only the step's table leaves them out, unless "
      "`stats` is given `--from {}us`.",
      format_percent(100 * loop.early_share), loop.steady_span().start_ns / 1000);
}

template <class Test>
bool any_stack(Reports& reports, Test test) {
  reports.summaries();  // which reads every stack
  for (StackId stack = 1; stack < reports.symbols().stack_count(); ++stack) {
    if (test(stack)) return true;
  }
  return false;
}

bool applies(const Part& part, Reports& reports) {
  const Trace& trace = reports.trace();
  const std::string_view name = part.report;
  if ((trace.kinds() & part.needs) == 0) {
    // An empty table says that the samples that were asked for are missing.
    return !flag_that_asked_for(trace, part.needs & (kGpuSamples | kSourceSamples | kInstructions))
                .empty();
  }
  if (name == "pending") return std::ranges::any_of(trace.processes(), analysis::is_snapshot);
  if (name == "step-parts") return summarized_loop(reports) != nullptr;
  if (name == "code")
    return any_stack(reports,
                     [&](StackId id) { return reports.selection().user_lines().of(id) != 0; });
  if (name == "operators") {
    analysis::WorkOperators operators(trace.symbols());
    return any_stack(reports, [&](StackId id) { return !operators.of_stack(id).text.empty(); });
  }
  if (name == "sections" || name == "roofs") return has_sections(trace);
  if (name == "ranks") return has_several_ranks(trace);
  if (name == "stragglers") {
    if (!has_several_ranks(trace) || !may_match_ranks(reports)) return false;
    const analysis::Job& job = reports.job(analysis::Depth::kSteps);
    return !job.stragglers.empty() || !job.stuck.empty();
  }
  if (name != "collectives") return true;
  return may_match_ranks(reports) &&
         std::ranges::any_of(reports.summaries().kernels, [](const auto& kernel) {
           return kernel.name.find("nccl") != std::string_view::npos;
         });
}

/// The metrics that came with a set and were not also asked for by name. Its sections show them.
std::set<std::string> metrics_of_sets(const Trace& trace) {
  std::set<std::string> names;
  if (!has_sections(trace)) return names;
  for (const metrics::Section& section : metrics::sections()) {
    for (const metrics::SectionEntry& entry : section.entries) names.emplace(entry.metric);
  }
  for (const Process& process : trace.processes()) {
    const auto typed = process.header.options.find("metrics");
    if (typed == process.header.options.end()) continue;
    std::erase_if(names, [&](const std::string& name) {
      return typed->second.find(name) != std::string::npos;
    });
  }
  return names;
}

/// Cuts a table that is grouped by kernel down to the first rows of the first kernels.
void keep_top_kernels(Table& table, const Part& part, const Trace& trace) {
  const bool sections = table.name == "sections";
  const std::set<std::string> repeats =
      table.name == "metrics" ? metrics_of_sets(trace) : std::set<std::string>();
  const std::size_t kernel = table.column("kernel");
  std::vector<Row> kept;
  Value current;
  std::size_t kernels = 0;
  std::size_t rows = 0;
  bool cut = false;
  table.for_each_row([&](const Row& row) {
    if (sections && row[table.column("measured")] == Value(false)) return false;
    if (!repeats.empty() && repeats.contains(*row[table.column("metric")].text())) return true;
    if (row[kernel] != current) {
      current = row[kernel];
      ++kernels;
      rows = 0;
    }
    const bool fits = kernels <= part.kernels && rows++ < part.rows;
    if (fits) kept.push_back(row);
    cut = cut || !fits;
    return kernels <= part.kernels;
  });
  table.set_rows(std::move(kept));
  if (cut) table.notes.push_back("There is more in `warpscope stats --report " + table.name + "`.");
}

/// What ran, and for how long.
std::string headline(const Trace& trace, std::size_t width) {
  const std::vector<Process>& processes = trace.processes();
  std::vector<std::string> command =
      processes.empty() ? std::vector<std::string>() : processes[0].header.command;
  if (!trace.runs().empty()) command = trace.runs()[0].command;
  const char* verb = processes.empty() || !analysis::is_excerpt(processes[0]) ? " ran for "
                     : analysis::is_snapshot(processes[0]) ? " had been recording for "
                                                           : " was recorded for ";
  std::string rest = verb + format_duration(static_cast<double>(trace.end_ns()));
  if (processes.size() > 1) rest += " in " + counted(processes.size(), "process", "processes");
  const auto bad =
      std::ranges::find_if(trace.runs(), [](const Run& run) { return run.exit_code != 0; });
  if (bad != trace.runs().end()) rest += " and " + describe_ending(*bad);
  const std::string what = command.empty() ? "The program" : printable(command_text(command));
  return elide(what, width - std::min(rest.size(), width - 20)) + rest;
}

std::string many_gpus_sentence(const std::vector<analysis::GpuBusy>& gpus, const GpuNames& names) {
  std::vector<std::pair<double, const analysis::GpuBusy*>> shares;
  for (const analysis::GpuBusy& gpu : gpus) {
    const auto span_ns = static_cast<double>(std::max<std::int64_t>(gpu.span_ns(), 1));
    shares.emplace_back(100 * static_cast<double>(gpu.busy.covered_ns) / span_ns, &gpu);
  }
  std::ranges::sort(shares);
  return fmt::format(
      "{} were typically busy for {} of the time from first to last work. The least busy was {}, "
      "at {}. `--report busy` lists them all.",
      counted(gpus.size(), "GPU"), format_percent(shares[shares.size() / 2].first),
      names.of(shares.front().second->gpu), format_percent(shares.front().first));
}

std::vector<std::string> gpu_sentences(Reports& reports) {
  constexpr std::size_t kMostGpus = 8;
  const Trace& trace = reports.trace();
  if ((trace.kinds() & (kKernels | kCopies)) == 0)
    return {"No GPU work was recorded. " + why_no_gpu_work(trace)};
  const analysis::Summaries& all = reports.summaries();
  if (all.kernels.empty() && all.transfers.empty()) return {"No GPU work passes the filter."};
  if ((trace.kinds() & kMeasurements) != 0 && all.untimed_kernels() != 0) {
    return {
        "Collecting counters held the program up, so no GPU busy share is given for the whole "
        "run."};
  }
  std::vector<std::string> sentences;
  const GpuNames names(trace);
  if (all.gpus.size() > kMostGpus) sentences.push_back(many_gpus_sentence(all.gpus, names));
  for (const analysis::GpuBusy& gpu : all.gpus) {
    if (all.gpus.size() > kMostGpus) break;
    const auto busy_ns = static_cast<double>(gpu.busy.covered_ns);
    const auto span_ns = static_cast<double>(std::max<std::int64_t>(gpu.span_ns(), 1));
    sentences.push_back(fmt::format("{} was busy for {}: {} of the {} from first to last work",
                                    names.of(gpu.gpu), format_duration(busy_ns),
                                    format_percent(100 * busy_ns / span_ns),
                                    format_duration(span_ns)));
    if (gpu.unrecorded_ns >= 1000) {
      sentences.back() += fmt::format(", leaving out {} that were not recorded",
                                      format_duration(static_cast<double>(gpu.unrecorded_ns)));
    }
  }
  if (all.is_disturbed_between_work()) {
    sentences.emplace_back(
        "Measuring held the program up for part of that; `--report gaps` sets it apart.");
  }
  return sentences;
}

}  // namespace

std::vector<std::string> summary_reports(Reports& reports) {
  std::vector<std::string> names = {"busy"};
  for (const bool promised : {true, false}) {
    for (const Part& part : kParts) {
      if ((part.promise != kNone) != promised) continue;
      if (part.promise == kPresence || applies(part, reports)) names.emplace_back(part.report);
    }
  }
  return names;
}

void print_summary(Reports& reports, std::ostream& out, const Style& style) {
  const Trace& trace = reports.trace();
  out << emphasized(headline(trace, style.width), style) << '\n';
  for (const std::string& sentence : gpu_sentences(reports))
    write_paragraph("", sentence, out, style);
  if (const analysis::Loop* loop = summarized_loop(reports)) {
    write_paragraph("", loop_sentence(*loop, reports.selection()), out, style);
    if (has_much_early_work(*loop)) write_paragraph("", early_work_sentence(*loop), out, style);
  } else if (trace.records() > kMostRecordsForSteps && !reports.has_sought_loop()) {
    write_paragraph("", "`--report step-parts` looks for steps in a trace this large.", out, style);
  }
  if (has_several_ranks(trace) && !may_match_ranks(reports)) {
    write_paragraph("", "`--report stragglers,collectives` matches the ranks of a job this large.",
                    out, style);
  }
  reports.summaries();
  const bool measured = (trace.kinds() & kMeasurements) != 0;
  const std::string_view left_out = measured && prefers_roofs(reports) ? "sections" : "roofs";
  std::set<std::string> shown;
  for (const Part& part : kParts) {
    if (!applies(part, reports)) continue;
    if (part.report == left_out) continue;
    Table table = reports.get(part.report);
    Style top = style;
    if (part.kernels != SIZE_MAX) {
      keep_top_kernels(table, part, trace);
    } else if (style.limit == SIZE_MAX) {
      keep_outliers(table);
      // "... and 1 more row" takes as much room as the row.
      top.limit = table.size == part.rows + 1 ? part.rows + 1 : part.rows;
    }
    if (table.size == 0 && (trace.kinds() & part.needs) != 0 && table.name != "stragglers")
      continue;
    // One screen needs each caveat only once.
    std::erase_if(table.caveats,
                  [&](const std::string& text) { return !shown.insert(text).second; });
    write_terminal(table, out << '\n', top);
  }
  std::vector<std::string> notes = remarks(trace);
  std::vector<std::string> warnings = reports.warnings();
  for (std::vector<std::string>* texts : {&notes, &warnings}) {
    std::erase_if(*texts, [&](const std::string& text) { return shown.contains(text); });
  }
  if (!notes.empty() || !warnings.empty()) out << '\n';
  for (const std::string& note : notes) write_paragraph("note: ", note, out, style);
  if (has_several_ranks(trace)) keep_first_warnings(warnings, "`warpscope info`");
  write_warnings(warnings, out, style);
}

void print_summary(const Trace& trace, std::ostream& out) {
  Reports reports(trace);
  reports.main_loop();  // however large the trace is
  print_summary(reports, out, Style::of(out));
}

}  // namespace warpscope::report
