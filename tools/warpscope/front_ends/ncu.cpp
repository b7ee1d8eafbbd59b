// `warpscope ncu`: ncu's flags, as Warpscope's options.
#include <iostream>

#include "base/demangle.hpp"
#include "base/failure.hpp"
#include "base/pattern.hpp"
#include "base/quantities.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "front_ends/job.hpp"
#include "front_ends/ncu_output.hpp"
#include "front_ends/ncu_sections.hpp"
#include "report/reports.hpp"
#include "report/safe_text.hpp"

namespace warpscope::cli {
namespace {

using Value = const std::string&;

constexpr const char* kWarning = "==WARNING== ";

// What stands before and after a function's own name in its demangled one: a return type and
// namespaces, which may hold template arguments, and then its own arguments or parameters.
constexpr const char* kBeforeName =
    R"(^(?:(?:\(anonymous namespace\)|(<(?:[^<>]++|(?-1))*>)|[^(<])*[ :])?)";
constexpr const char* kAfterName = R"((?:$|[(<]|\[abi:))";

struct ParsedFlags {
  NcuStyle style;
  bool page_chosen = false;
  bool source_page = false;
  /// The identifiers of sections that need the GPU to themselves, or that do not exist here.
  Words source_sections, skipped_sections;
  std::optional<std::string> output;
  std::optional<std::string> skip_before_match;
  std::optional<std::string> kernel;
  enum class NameBase { kFunction, kDemangled, kMangled } name_base = NameBase::kFunction;
  Words ranges;
  void (*list)(Log&) = nullptr;
  bool query_metrics = false;
  bool query_mode = false;
};

/// -k is about the function's own name, whereas --kernel searches the demangled one.
std::string kernel_expression(const std::string& typed, ParsedFlags::NameBase base) {
  constexpr std::string_view kRegex = "regex:";
  const bool mangled = base == ParsedFlags::NameBase::kMangled;
  if (mangled && (typed.starts_with("regex:_Z") || typed.starts_with("regex:^_Z"))) {
    throw Failure(
        "-k regex: searches demangled names. Give a whole mangled name, or the function's own");
  }
  std::string expression = typed.starts_with(kRegex)
                               ? typed.substr(kRegex.size())
                               : "^" + Pattern::escape(mangled ? demangle(typed) : typed) + "$";
  if (base != ParsedFlags::NameBase::kFunction) return expression;
  std::string rewritten;
  bool in_class = false;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const char c = expression[at];
    if (c == '\\') {
      rewritten += expression.substr(at++, 2);
    } else if (!in_class && (c == '^' || c == '$')) {
      rewritten += c == '^' ? kBeforeName : kAfterName;
    } else {
      in_class = c == '[' || (in_class && c != ']');
      rewritten += c;
    }
  }
  return rewritten;
}

/// "domain@outer/inner/" gives "inner@domain", as --capture takes it.
std::string range_name(std::string typed, FlagParser& parser) {
  if (typed.ends_with('/') || typed.ends_with(']')) typed.pop_back();
  std::string name = typed.substr(typed.find_last_of("@/[") + 1);
  if (typed.find('/') != std::string::npos) {
    parser.warn("--nvtx-include takes every range named '" + name + "', whatever encloses it");
  }
  const std::size_t domain_end = typed.find('@');
  const bool has_domain = domain_end != std::string::npos && domain_end != 0;
  return has_domain ? name + "@" + typed.substr(0, domain_end) : name;
}

void add_sections(Value list, Settings& settings, ParsedFlags& parsed) {
  for (const std::string& name : list_items(list)) {
    if (list_has_any_case("SourceCounters", name)) {
      parsed.source_sections.push_back(name);
    } else if (list_has_any_case("PmSampling,PmSampling_WarpStates,WorkloadDistribution,"
                                 "NumaAffinity,Nvlink,Nvlink_Tables,Nvlink_Topology,C2CLink",
                                 name)) {
      parsed.skipped_sections.push_back(name);
    } else {
      append_item(settings["section"], sections_for(name));
    }
  }
}

void choose_kernel_id(Value text, Job& job, ParsedFlags& parsed, FlagParser& parser) {
  const KernelScope scope = KernelScope::parse(text, "--kernel-id", parser);
  if (!scope.name.empty()) parsed.kernel = scope.name;
  if (scope.invocation) job.measure_invocation(*scope.invocation);
}

void choose_page(Value name, ParsedFlags& parsed) {
  const std::size_t page = parse_choice(name, "details,raw,source,session");
  if (page == 3) throw Failure("there is no session page; see `warpscope info TRACE`");
  parsed.style.raw = page == 1;
  parsed.source_page = page == 2;
  parsed.page_chosen = true;
}

void declare_flags(FlagParser& parser, Job& job, ParsedFlags& parsed) {
  Settings& settings = job.request.settings;
  parser.flags = {
      {"--set", "NAME", "basic (default), quick, detailed, roofline or full",
       [&](Value v) { settings["set"] = list_has_any_case("default", v) ? "basic" : v; }},
      {"--section", "ID", "a section; may be repeated",
       [&](Value v) { add_sections(v, settings, parsed); }},
      {"--metrics", "LIST", "names, or regex:PATTERN",
       [&](Value v) { append_item(settings["metrics"], v); }},
      {"-k,--kernel-name", "NAME", "a function's name, or regex:PATTERN",
       [&](Value v) { parsed.kernel = v; }},
      {"--kernel-regex", "PATTERN", "the same as -k regex:PATTERN",
       [&](Value v) { parsed.kernel = "regex:" + v; }},
      {"--kernel-id", "::NAME:N", "the same as -k NAME, and only the Nth launch of each kernel",
       [&](Value v) { choose_kernel_id(v, job, parsed, parser); }},
      {"--kernel-name-base,--kernel-regex-base", "BASE", "function (default), demangled or mangled",
       [&](Value v) {
         parsed.name_base =
             static_cast<ParsedFlags::NameBase>(parse_choice(v, "function,demangled,mangled"));
       }},
      {"-s,--launch-skip", "N", "leave out the first N matching launches", job.sets("launch-skip")},
      {"-c,--launch-count", "N", "measure at most N launches", job.sets("launch-count")},
      {"--launch-skip-before-match", "N", "the same as -s, if no kernel is named",
       [&](Value v) {
         if (parse_count(v) != 0) parsed.skip_before_match = v;
       }},
      {"--nvtx-include", "RANGE/", "measure only inside this range",
       [&](Value v) { parsed.ranges.push_back(range_name(v, parser)); }},
      {"--profile-from-start", kSwitch, "off waits for cudaProfilerStart",
       job.profiles_from_start()},
      {"--replay-mode", "MODE", "kernel (default) or application",
       [&](Value v) {
         if (parse_choice(v, "kernel,application|app,range,app-range") < 2) {
           settings["replay"] = v;
         } else {
           parser.warn("--replay-mode " + v + " is ignored: see --step of `warpscope run`");
         }
       }},
      {"--csv", "", "print CSV, in base units", [&](Value) { parsed.style.csv = true; }},
      {"--page", "PAGE", "details (default), raw or source",
       [&](Value v) { choose_page(v, parsed); }},
      {"--print-summary", "MODE",
       "per-kernel, per-gpu or per-nvtx: the minimum, maximum and average",
       [&](Value v) {
         parsed.style.summary =
             static_cast<NcuStyle::Summary>(parse_choice(v, "none,per-kernel|per-gpu,per-nvtx"));
         parsed.page_chosen |= parsed.style.summary != NcuStyle::Summary::kNone;
       }},
      {"--print-kernel-base", "BASE", "demangled (default), function or mangled",
       [&](Value v) {
         parsed.style.kernel_names =
             static_cast<NcuStyle::KernelNames>(parse_choice(v, "demangled,function,mangled"));
       }},
      {"--print-metric-name", "WHICH", "label (default) or name",
       [&](Value v) { parsed.style.metric_names = parse_choice(v, "label,name") == 1; }},
      {"--print-units,--units", "UNITS", "auto (default) or base",
       [&](Value v) { parsed.style.base_units = parse_choice(v, "auto,base") == 1; }},
      {"--log-file", "FILE", "print there, with %p, %h and %q{VAR}; or stdout or stderr",
       [&](Value v) {
         if (v == "stderr") job.stream = STDERR_FILENO;
         if (v != "stdout" && v != "stderr") job.log_file = v;
       }},
      {"-o,--export", "NAME", "keep the trace, as NAME.wstrace; with %p, %h, %q{VAR} and %i",
       [&](Value v) { parsed.output = launch::trace_to_write(v, parser.warner()); }},
      {"-f,--force-overwrite", "", "overwrite it", [&](Value) { job.request.overwrite = true; }},
      {"-i,--import", "FILE", "print a trace that Warpscope recorded",
       [&](Value v) { job.import = launch::trace_to_read(v, parser.warner()); }},
      {"--query-metrics,--list-metrics", "", "list the metrics",
       [&](Value) { parsed.query_metrics = true; }},
      {"--query-metrics-mode", "MODE", "the same, if no program is named",
       [&](Value) { parsed.query_mode = true; }},
      {"--list-sets", "", "list the sets", [&](Value) { parsed.list = list_sets; }},
      {"--list-sections", "", "list the sections", [&](Value) { parsed.list = list_sections; }},
  };
}

void declare_other_flags(FlagParser& parser) {
  parser.silent = {
      {"--details-all,--print-fp,--quiet,--verbose,--call-stack,--disable-extra-suffixes", ""},
      {"--nvtx,--import-source,--apply-rules,--check-exit-code", kSwitch},
      {"--print-details,--app-replay-buffer,--app-replay-match,--app-replay-mode,--source-folders,"
       "--call-stack-type,--sampling-interval,"
       "--sampling-max-passes,--sampling-buffer-size,--warp-sampling-interval,"
       "--warp-sampling-max-passes,--warp-sampling-buffer-size,--pm-sampling-interval,"
       "--pm-sampling-buffer-size,--print-nvtx-rename,--pipeline-boost-state",
       "VALUE"},
  };
  parser.ignored = {
      {"--clock-control", "MODE", "Warpscope never changes the GPU's clocks", "none"},
      {"--cache-control", "MODE", "Warpscope does not flush caches between passes", "none"},
      {"--target-processes", "WHICH", "child processes are always profiled", "all"},
      {"--target-processes-filter", "NAME", "every process is profiled"},
      {"--devices", "LIST", "every device is profiled; CUDA_VISIBLE_DEVICES limits them"},
      {"--graph-profiling", "MODE", "graphs are measured node by node", "node"},
      {"--kill", kSwitch, "the program always runs to its end", "no,off,0,false"},
      {"--nvtx-exclude", "RANGE", "launches are chosen only by name, number and --nvtx-include"},
      {"--config-file", "FILE", "options are taken only from the command line", "off,no,0,false"},
      {"--filter-mode", "MODE", "launches are counted in each process", "global"},
      {"--rule,--section-folder,--section-folder-recursive", "VALUE",
       "Warpscope has its own sections and rules"},
  };
  parser.refused = {
      {"--mode", "MODE", "Warpscope cannot yet attach to a program", "launch-and-attach"},
      {"--print-source", "VIEW", "the source page has lines of CUDA, and no disassembly", "cuda"},
  };
}

/// Samples of source lines and counters need the same hardware, so a run has one or the other.
void choose_measurements(Settings& settings, ParsedFlags& parsed, FlagParser& parser) {
  const bool counters =
      settings.contains("metrics") || settings.contains("section") || settings.contains("set");
  if (!parsed.skipped_sections.empty()) {
    const std::string problem = "Warpscope has no section " + join(parsed.skipped_sections, " or ");
    if (!counters && parsed.source_sections.empty()) throw Failure(problem);
    parser.warn(problem + ", so the results have only the others");
  }
  const std::string exclusive = "source lines and counters cannot be measured in one run";
  if (counters && parsed.source_page) {
    throw Failure(exclusive + ". Use --page source without --set, --section and --metrics");
  }
  if (counters && !parsed.source_sections.empty()) {
    parser.warn("the section SourceCounters is left out: " + exclusive);
  }
  if (!counters && (parsed.source_page || !parsed.source_sections.empty())) {
    parsed.source_page = true;
    settings["source"] = "1";
    settings.erase("replay");
  } else if (!counters) {
    settings["set"] = "basic";
  } else if (settings.contains("set") && list_has_any_case("full", settings["set"])) {
    append_item(settings["section"], "tables");  // which scripts look for in ncu's full set
  }
}

/// For an imported trace, the same flags choose what is printed.
void choose_shown(Settings& settings, ParsedFlags& parsed) {
  if (!parsed.skipped_sections.empty()) {
    throw Failure("Warpscope has no section " + join(parsed.skipped_sections, " or "));
  }
  if (settings.contains("per-kernel")) throw Failure("with -i, choose launches by -k, -s and -c");
  const auto take = [&](const char* name) {
    const auto node = settings.extract(name);
    return node ? node.mapped() : std::string();
  };
  parsed.style.shown = {take("metrics"), take("set"), take("section")};
  settings.erase("replay");
  parsed.source_page |= !parsed.source_sections.empty();
}

void choose_launches(Settings& settings, const ParsedFlags& parsed, FlagParser& parser) {
  if (parsed.skip_before_match) {
    if (parsed.kernel || settings.contains("launch-skip")) {
      throw Failure("--launch-skip-before-match cannot go with -k or -s; use -s alone");
    }
    settings["launch-skip"] = *parsed.skip_before_match;
  }
  if (parsed.kernel && !parsed.source_page)
    settings["kernel"] = kernel_expression(*parsed.kernel, parsed.name_base);
  if (parsed.ranges.empty()) return;
  if (parsed.ranges.size() > 1 || settings.contains("capture")) {
    parser.warn("only one thing can start a capture: the range '" + parsed.ranges[0] + "'");
  }
  settings["capture"] = parsed.ranges[0];
}

/// A recording has applied these already; for an imported trace they choose what is printed.
analysis::Filter import_filter(const Settings& settings, NcuStyle& style) {
  const RecordingOptions options = parse_options(settings);
  style.skip = options.launch_skip;
  style.count = options.launch_count;
  const bool by_range = !options.capture.empty() && options.capture != "api";
  // A filter knows no domains, and the name itself may hold an @.
  const std::string names = Pattern::escape(options.capture) + "|" +
                            Pattern::escape(options.capture.substr(0, options.capture.rfind('@')));
  return {.range = by_range ? "^(?:" + names + ")$" : "", .kernel = options.kernel};
}

void print_results(const Trace& trace, Log& log, const Job& job, ParsedFlags parsed) {
  const bool saved = job.saves_trace() && !job.import;
  for (const Process& process : trace.processes()) {
    if (job.import || (process.kinds & (kKernels | kMeasurements)) == 0) continue;
    log.line("==PROF== Warpscope " WARPSCOPE_VERSION " profiled " +
             report::printable(process.description()));
  }
  for (std::string warning : report::Reports(trace).warnings()) {
    if (parsed.kernel && !parsed.source_page) {
      const std::string ours = "--kernel '" + job.request.settings.at("kernel") + "'";
      if (const std::size_t at = warning.find(ours); at != std::string::npos) {
        warning.replace(at, ours.size(), "-k '" + *parsed.kernel + "'");
      }
    }
    // Scripts take the first line of an imported trace's CSV for its header.
    if (job.import && parsed.style.csv) {
      std::cerr << kWarning << report::printable(warning) << '\n';
    } else {
      log.line(kWarning + report::printable(warning));
    }
  }
  if (parsed.source_page) {
    const std::string kernel =
        parsed.kernel ? kernel_expression(*parsed.kernel, parsed.name_base) : "";
    if (!saved || parsed.page_chosen)
      print_source_lines({trace, {.kernel = kernel}}, parsed.style, log);
  } else if (!saved || parsed.page_chosen || (trace.kinds() & kMeasurements) == 0) {
    const analysis::Filter filter =
        job.import ? import_filter(job.request.settings, parsed.style) : analysis::Filter{};
    print_launches({trace, filter}, parsed.style, log);
  }
  if (saved) log.line("==PROF== Report: " + report::printable(trace.paths()[0]));
}

int run_ncu(const Arguments& arguments) {
  Job job;
  ParsedFlags parsed;
  FlagParser parser("ncu", kWarning);
  declare_flags(parser, job, parsed);
  declare_other_flags(parser);
  job.request.command = parser.parse(arguments.operands);
  if (parser.print_help_if_asked("PROGRAM [ARGS]")) return 0;
  if (parsed.query_metrics || (parsed.query_mode && job.request.command.empty() && !job.import))
    return run_command("metrics");
  if (parsed.list != nullptr) {
    Log log = Log::standard(STDOUT_FILENO);
    parsed.list(log);
    log.flush();
    return 0;
  }
  Settings& settings = job.request.settings;
  job.import ? choose_shown(settings, parsed) : choose_measurements(settings, parsed, parser);
  choose_launches(settings, parsed, parser);
  std::optional<launch::NumberedTrace> output;
  if (parsed.output && job.import) throw Failure("-o cannot go with -i; copy the trace instead");
  if (parsed.output) {
    settings["output"] = output.emplace(*parsed.output, "%i").name();
    job.request.overwrite |= output->created();
  }
  return run_job(job,
                 [&](const Trace& trace, Log& log) { print_results(trace, log, job, parsed); });
}

Command make_ncu() {
  return {.name = "ncu",
          .order = 92,
          .summary = "Take ncu's flags and print its tables",
          .operands = Command::Operands::kRaw,
          .failure_status = kExitOwnFailure,
          .run = run_ncu};
}

const Registration kRegistration(make_ncu);

}  // namespace
}  // namespace warpscope::cli
