// `attach` and `snapshot`, which both get a trace from processes that are running.
#include "launch/attach.hpp"

#include <fmt/core.h>

#include <iostream>

#include "base/failure.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "commands/results.hpp"
#include "launch/trace_names.hpp"
#include "report/units.hpp"

namespace warpscope::cli {
namespace {

/// There is a trace, but some process is missing from it.
constexpr int kExitIncomplete = 1;

/// Here %p stands for the first process that was named.
std::string output_pattern(const Arguments& arguments, pid_t pid, const char* usual_name) {
  std::string pattern = arguments.get("output").value_or(usual_name);
  for (std::size_t at = 0; (at = pattern.find('%', at)) != pattern.npos; at += 2) {
    if (pattern.compare(at, 2, "%p") != 0) continue;
    pattern.replace(at, 2, std::to_string(pid));
    --at;
  }
  return pattern;
}

int collect(const Arguments& arguments, launch::LiveRequest request, const char* usual_name,
            bool (*get_trace)(const launch::LiveRequest&, const launch::Messages&)) {
  request.pids = launch::parse_pids(arguments.operands);
  const launch::NumberedTrace name(output_pattern(arguments, request.pids[0], usual_name));
  request.output = absolute_path(expand_file_name(name.name()));
  const bool force = arguments.has("force"), html = arguments.has("html");
  request.overwrite = force || name.created();
  if (html && !force) refuse_existing(page_for(request.output));
  const bool whole = get_trace(request, say);
  print_results(request.output, std::cout, !arguments.has("quiet"), html, force);
  return whole ? 0 : kExitIncomplete;
}

int attach(const Arguments& arguments) {
  launch::LiveRequest request{.settings = typed_settings(arguments)};
  request.settings.erase("output");
  const RecordingOptions options = parse_options(request.settings);
  request.on_started = [&](std::size_t processes) {
    if (options.quiet) return;
    say("recording " + report::counted(processes, "process", "processes") +
        (options.duration_ns
             ? " for " + report::format_duration(static_cast<double>(*options.duration_ns))
             : ". Ctrl-C ends that, and the program runs on"));
  };
  return collect(arguments, request, "warpscope-%p-attach-%n.wstrace", launch::attach);
}

int snapshot(const Arguments& arguments) {
  launch::LiveRequest request;
  if (const auto last_ns = arguments.parsed("last", parse_duration_ns)) {
    if (*last_ns <= 0) throw Failure("--last must be more than 0");
    request.settings["last"] = fmt::format("{}ns", *last_ns);
  }
  return collect(arguments, request, "warpscope-%p-snapshot-%n.wstrace", launch::snapshot);
}

std::vector<Option> output_options() {
  return {
      {"-o,--output", "FILE", "the trace; %p is the pid, and %n the first free number", "Output"},
      {"-f,--force", "", "overwrite the output", "Output"},
      {"--html", "", "also write a timeline for the browser", "Output"}};
}

Command attach_command() {
  std::vector<Option> options = output_options();
  for (const OptionSpec& spec : option_specs()) {
    if (control::is_for_clients(spec) && spec.group != kLiveGroup) {
      options.push_back(option_for(spec));
    }
    if (spec.name == "delay") options.back().help = "start this long from now";
  }
  return {.name = "attach",
          .order = 12,
          .summary = "Record a running program that is in standby, and its workers",
          .usage = "PID...",
          .examples =
              "  warpscope run --standby python serve.py &\n"
              "  warpscope attach $! --duration 2s    # once it uses CUDA\n"
              "  warpscope attach 4242 --duration 5s --gpu-metrics -o serve.wstrace",
          .options = options,
          .run = attach};
}

Command snapshot_command() {
  std::vector<Option> options = output_options();
  options.push_back({"--last", "T", "only about this much of what is held", "Output"});
  options.push_back({"--quiet", "", "no summary", "Output"});
  return {.name = "snapshot",
          .order = 13,
          .summary = "Write the recent past of a running program, and what it is waiting for",
          .usage = "PID...",
          .examples =
              "  warpscope run --keep 30s python train.py &\n"
              "  warpscope snapshot $! -o hang.wstrace\n"
              "  warpscope stats hang.wstrace --report pending",
          .options = options,
          .run = snapshot};
}

const Registration kAttach(attach_command);
const Registration kSnapshot(snapshot_command);

}  // namespace
}  // namespace warpscope::cli
