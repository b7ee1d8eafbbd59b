// `warpscope nsys stats`.
#include <algorithm>
#include <iostream>

#include "base/failure.hpp"
#include "base/pattern.hpp"
#include "base/quantities.hpp"
#include "base/text.hpp"
#include "export/export_file.hpp"
#include "export/sqlite.hpp"
#include "front_ends/job.hpp"
#include "front_ends/nsys.hpp"
#include "front_ends/nsys_reports/reports.hpp"
#include "report/reports.hpp"
#include "report/safe_text.hpp"

namespace warpscope::cli {
namespace {

using Value = const std::string&;

/// Reports of nsys that are not made here, and what to do instead.
constexpr std::pair<std::string_view, std::string_view> kOtherReports[] = {
    {"um_sum,um_total_sum,um_cpu_page_faults_sum,unifiedmemory,unifiedmemorytotals,"
     "umcpupagefaults",
     "see `warpscope stats --report unified-memory`"},
    {"osrt_sum,osrtsum,syscall_sum",
     "threads are sampled and not traced; see `warpscope stats --report step-parts,gaps`"},
    {"openmp_sum,openmpevtsum,openacc_sum,openaccsum,mpi_event_sum,mpi_event_trace,"
     "mpi_msg_size_sum,nvvideo_api_sum,vulkan_api_sum,opengl_khr_range_sum",
     "Warpscope traces only CUDA and NVTX"}};

struct ChosenReport {
  const NsysReport* spec;
  /// For its file: the name that was typed, with its arguments.
  std::string label;
  WorkNames names;
};

struct ParsedFlags {
  std::vector<ChosenReport> reports;
  /// Why each of the others that were named cannot be made.
  Words refusals;
  // Each report takes the next format and output, or else the last.
  std::vector<NsysFormat> formats;
  /// "-" for standard output, "." for files beside the trace, or else the start of their names.
  Words outputs;
  std::size_t time_unit = 0;
  analysis::Filter filter;
  Words inputs;
  std::optional<std::string> database;
  bool force_export = false;
  bool overwrite = false;
  bool quiet = false;
  bool list = false;
};

void add_report(const std::string& typed, ParsedFlags& parsed) {
  const std::string lower = lower_case(typed);
  const std::vector<std::string_view> parts = split(lower, ':');
  Words names;
  for (const NsysReport& spec : nsys_reports()) {
    names.push_back(spec.name());
    if (!list_has(spec.names, parts[0])) continue;
    ChosenReport& chosen = parsed.reports.emplace_back(ChosenReport{&spec, join(parts, "_")});
    for (std::size_t i = 1; i < parts.size(); ++i) chosen.names.take_argument(parts[i]);
    return;
  }
  for (const auto& [theirs, instead] : kOtherReports) {
    if (!list_has(theirs, parts[0])) continue;
    parsed.refusals.push_back("the report " + std::string(parts[0]) +
                              " is not supported: " + std::string(instead));
    return;
  }
  throw Failure("there is no report '" + report::printable(typed) + "'; the reports are " +
                join(names, ", "));
}

void add_outputs(Value list, ParsedFlags& parsed) {
  for (const std::string_view item : split(list, ',')) {
    if (item.starts_with('@')) throw Failure("Warpscope starts no command; use -o - and a pipe");
    parsed.outputs.emplace_back(item);
  }
}

/// "START/END", of which either may be missing. A bare number is nanoseconds.
void limit_time(Value text, analysis::Filter& filter) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() != 2) throw Failure("'" + report::printable(text) + "' is not START/END");
  const auto parse = [](std::string_view part) -> std::optional<std::int64_t> {
    if (part.empty()) return std::nullopt;
    const bool bare = part.find_first_not_of("0123456789") == std::string_view::npos;
    return parse_duration_ns(std::string(part) + (bare ? "ns" : ""));
  };
  filter.from_ns = parse(parts[0]);
  filter.to_ns = parse(parts[1]);
}

void limit_to_range(Value text, analysis::Filter& filter, FlagParser& parser) {
  if (Pattern("/[0-9]+$").search(text)) {
    throw Failure("one repeat of a range cannot be chosen by its number; use --filter-time");
  }
  const std::string name = text.substr(0, text.rfind('@'));
  if (name != text) parser.warn("--filter-nvtx takes the range '" + name + "' in every domain");
  filter.range = "^" + Pattern::escape(name) + "$";
}

void declare_flags(FlagParser& parser, ParsedFlags& parsed) {
  parser.takes_program = false;
  parser.flags = {
      {"-r,--report", "LIST", "names, each with :base, :mangled or :nvtx-name for its kernels",
       [&](Value list) {
         for (const std::string& name : list_items(list)) add_report(name, parsed);
       }},
      {"-f,--format", "LIST", "column (default), table (the same), csv, tsv or json",
       [&](Value list) {
         for (const std::string& name : list_items(list)) {
           parsed.formats.push_back(static_cast<NsysFormat>(parse_choice(name, kNsysFormats)));
         }
       }},
      {"-o,--output", "LIST", "NAME writes NAME_REPORT.csv, . names it after the trace, - prints",
       [&](Value v) { add_outputs(v, parsed); }},
      {"--force-overwrite", kSwitch, "overwrite those files",
       [&](Value v) { parsed.overwrite = parse_switch(v); }},
      {"-i,--input", "TRACE", "the same as naming it last",
       [&](Value v) { parsed.inputs.push_back(v); }},
      {"--timeunit", "UNIT", "ns (default), us, ms or s",
       [&](Value v) {
         parsed.time_unit = parse_choice(
             v, "ns|nsec|nanoseconds,us|usec|microseconds,ms|msec|milliseconds,s|sec|seconds");
       }},
      {"--filter-time", "START/END", "only what starts then, in nanoseconds or with a unit",
       [&](Value v) { limit_time(v, parsed.filter); }},
      {"--filter-nvtx", "RANGE", "only what is inside this range",
       [&](Value v) { limit_to_range(v, parsed.filter, parser); }},
      {"--sqlite", "FILE", "also write the SQLite export there, unless it exists",
       [&](Value v) { parsed.database = v; }},
      {"--force-export", kSwitch, "write that export anew; by default beside the trace",
       [&](Value v) { parsed.force_export = parse_switch(v); }},
      {"-q,--quiet", "", "print nothing but reports and warnings",
       [&](Value) { parsed.quiet = true; }},
      {"--help-reports", "", "list the reports", [&](Value) { parsed.list = true; }},
  };
  parser.silent = {{"--report-dir", "FOLDER"}};
}

template <class Item>
Item nth_or_last(const std::vector<Item>& items, std::size_t position, const Item& otherwise) {
  return items.empty() ? otherwise : items[std::min(position, items.size() - 1)];
}

void print_reports(const Trace& trace, Log& log, ParsedFlags parsed) {
  if (parsed.reports.empty() && parsed.refusals.empty()) {
    for (const NsysReport& spec : nsys_reports()) {
      if (spec.by_default) parsed.reports.push_back({&spec, spec.name()});
    }
  }
  NsysSource source({trace, parsed.filter});
  // One report may be wanted in several formats or places.
  const std::size_t count =
      parsed.reports.empty()
          ? 0
          : std::max({parsed.reports.size(), parsed.formats.size(), parsed.outputs.size()});
  bool printed = false;
  bool ends_for_people = false;
  for (std::size_t i = 0; i < count; ++i) {
    const ChosenReport chosen = nth_or_last(parsed.reports, i, parsed.reports.back());
    const std::string output = nth_or_last<std::string>(parsed.outputs, i, "-");
    const NsysFormat format =
        nth_or_last(parsed.formats, i, output == "-" ? NsysFormat::kColumn : NsysFormat::kCsv);
    const bool for_people = format < NsysFormat::kCsv;
    const auto print = [&](Log& to) {
      const NsysReport& spec = *chosen.spec;
      const NsysTable table = in_time_unit(spec.make(source, chosen.names), parsed.time_unit);
      if (!print_nsys_table(table, std::string(spec.title) + " (" + spec.name() + ")", format,
                            to)) {
        to.line("SKIPPED: the trace has nothing for " + spec.name() +
                (parsed.filter.empty() ? "" : " that passes --filter-nvtx or --filter-time"));
      }
    };
    if (output == "-") {
      if (std::exchange(printed, true) || for_people) log.line();
      print(log);
      ends_for_people = for_people;
      continue;
    }
    const std::string path =
        (output == "." ? trace_stem(trace.paths()[0]) : output) + "_" + chosen.label + "." +
        (for_people ? "txt" : list_items(kNsysFormats)[static_cast<int>(format)]);
    if (!parsed.overwrite) refuse_existing(path, "--force-overwrite true");
    Log file(exports::open_export(trace, path, parsed.overwrite), "'" + path + "'");
    print(file);
    file.flush();
    if (!parsed.quiet) log.line("Wrote " + report::printable(path));
  }
  if (ends_for_people) log.line();
  log.flush();
  if (const auto warning = untimed_work_warning(source.totals())) {
    std::cerr << kNsysWarning << *warning << '\n';
  }
}

}  // namespace

void print_default_nsys_reports(const Trace& trace, Log& log) { print_reports(trace, log, {}); }

void nsys_stats(const Words& words) {
  ParsedFlags parsed;
  FlagParser parser("nsys stats", kNsysWarning);
  declare_flags(parser, parsed);
  Words paths = parser.parse(words);
  if (parser.print_help_if_asked("TRACE...")) return;
  Log log = Log::standard(STDOUT_FILENO);
  if (parsed.list) {
    for (const NsysReport& spec : nsys_reports()) {
      log.columns({spec.name(), std::string(spec.title)}, {-24});
    }
    return log.flush();
  }
  paths.insert(paths.end(), parsed.inputs.begin(), parsed.inputs.end());
  if (paths.empty()) throw Failure("name a trace; see `warpscope nsys stats --help`");
  for (std::string& path : paths) path = launch::trace_to_read(path, parser.warner());
  const Trace trace(paths);
  if (!parsed.quiet) {
    std::cerr << "Warpscope " WARPSCOPE_VERSION " is reading "
              << report::printable(join(paths, ", ")) << '\n';
  }
  print_reports(trace, log, parsed);
  if (parsed.force_export || (parsed.database && !file_exists(*parsed.database))) {
    exports::write_sqlite(trace, parsed.database.value_or(launch::database_beside(paths[0])),
                          parsed.force_export);
  }
  for (const std::string& warning : report::Reports(trace).warnings()) parser.warn(warning);
  // Last, so that the reports that can be made are not lost with it.
  if (!parsed.refusals.empty()) throw Failure(join(parsed.refusals, "; "));
}

}  // namespace warpscope::cli
