#include "launch/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/temporary_folder.hpp"
#include "launch/installation.hpp"
#include "launch/later_runs.hpp"
#include "launch/name_patterns.hpp"
#include "launch/program_path.hpp"
#include "launch/traced_program.hpp"
#include "options/replay_state.hpp"

#if WARPSCOPE_COLLECTOR
#include "cupti_backend/catalog/local_catalog.hpp"
#endif

namespace warpscope::launch {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kMaxPasses = 1000;

RunPlan checked_plan(const RunRequest& request, const Messages& say) {
  Settings settings = request.settings;
  settings.merge(settings_from_environment());
  if (request.shows_warnings && !settings.contains("log-file")) {
    settings.try_emplace("log-level", "error");
  }
  settings.try_emplace("output", "warpscope-%p.wstrace");
  if (const auto log = settings.find("log-file");
      log != settings.end() && is_one_file(log->second)) {
    log->second = absolute_path(log->second);
  }
  RunPlan plan = plan_runs(std::move(settings), request.top);
  const RecordingOptions& options = plan.counters.value_or(plan.first);
  if (options.torch) find_torch_hook();  // to fail before the trace is made
  if (!options.wants_counters() && !options.instructions && !plan.instructions) {
    for (const char* name : {"kernel", "exclude-kernel", "launch-skip", "launch-count"}) {
      if (!request.settings.contains(name)) continue;
      say(std::string("--") + name + " only limits counters, and none were asked for");
    }
  }
  if (request.settings.contains("source-period") && !plan.first.source) {
    say("--source-period only sets the pace of --source, which was not asked for");
  }
  if (is_one_file(options.log_file)) open_output(options.log_file, IfExists::kAppend);
#if WARPSCOPE_COLLECTOR
  if (options.wants_counters()) {
    cupti::check_metrics({options.metrics, options.set, options.sections});
  }
#endif
  return plan;
}

/// Each run replaces the trace of the one before; the last has the counters.
ProgramExit replay_application(const TracedProgram& program, const RecordingOptions& options,
                               const std::string& path, const Messages& say) {
  const TemporaryFolder folder;
  for (unsigned pass = 0;; ++pass) {
    const ProgramExit exit = program.run(options.settings, path,
                                         {{replay_state::kFolderVariable, folder.path()},
                                          {replay_state::kPassVariable, std::to_string(pass)}});
    if (!fs::remove(folder.path() + replay_state::kMorePasses)) return exit;
    if (exit.interrupted || exit.signal || pass == kMaxPasses) {
      say(fmt::format("the program was stopped in pass {}, so there are no counters", pass + 1));
      return exit;
    }
    if (!options.quiet) say(fmt::format("running the program again, for pass {}", pass + 2));
    open_output(path, IfExists::kReplace);
  }
}

/// Throws Failure if `output` is the program's file or one of its arguments.
void refuse_own_input(const std::string& output, const std::vector<std::string>& command) {
  for (const std::string& word : command) {
    if (std::error_code error; fs::is_regular_file(word, error) && same_file(word, output)) {
      throw Failure("will not overwrite '" + output + "': the command itself uses that file");
    }
  }
}

/// It leaves what the file holds, which is replaced only when there are results.
void check_results_file(const std::string& path, const RunRequest& request) {
  refuse_own_input(path, request.command);
  std::error_code error;
  const std::string trace = expand_file_name(request.settings.at("output"));
  if (fs::weakly_canonical(fs::absolute(path), error) ==
      fs::weakly_canonical(fs::absolute(trace), error)) {
    throw Failure("--log-file and the trace are both '" + path + "'");
  }
  if (fs::is_regular_file(path, error) || !fs::exists(path, error)) {
    open_output(path, IfExists::kAppend);
  }
}

}  // namespace

bool RunRequest::quiet() const {
  const auto given = settings.find("quiet");
  return given != settings.end() && parse_options({*given}).quiet;
}

RunResult record_program(const RunRequest& request, const Messages& say) {
  if (request.command.empty()) throw Failure("name a program to run");
  std::string path;
  try {
    const TracedProgram program(request, say);
    const RunPlan plan = checked_plan(request, say);
    const RecordingOptions& options = plan.first;
    const std::string name = expand_file_name(options.output);
    if (std::error_code error; fs::exists(name, error) && !fs::is_regular_file(name, error)) {
      throw Failure("cannot write a trace to '" + name + "': it is not a regular file");
    }
    refuse_own_input(name, request.command);
    refuse_own_input(name, {program.path()});
    open_output(name, request.overwrite ? IfExists::kReplace : IfExists::kFail);
    path = absolute_path(name);
    const ProgramExit exit = plan.has_later_runs() ? run_and_join(program, plan, path, say)
                             : options.replay == ReplayMode::kApplication
                                 ? replay_application(program, options, path, say)
                                 : program.run(options.settings, path);
    return {exit.status(), path, exit.pid, exit.interrupted};
  } catch (const CannotStart& failure) {
    if (!path.empty()) unlink(path.c_str());
    say(failure.what());
    return {failure.status};
  }
}

int record_for_results(RunRequest request, const std::optional<std::string>& results_file,
                       const Messages& say, const TraceReader& read) {
  std::optional<TemporaryFolder> folder;
  if (!request.settings.contains("output")) {
    request.settings["output"] = escape_percent(folder.emplace().path()) + "/trace.wstrace";
  }
  if (results_file) check_results_file(expand_file_name(*results_file), request);
  request.shows_warnings = true;
  const RunResult result = record_program(request, say);
  if (!result.trace_path.empty()) read(result.trace_path);
  return result.status;
}

}  // namespace warpscope::launch
