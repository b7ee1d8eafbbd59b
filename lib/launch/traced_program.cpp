#include "launch/traced_program.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <warpscope/trace.hpp>

#include "base/failure.hpp"
#include "base/file_service.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "format/write/chunk_writer.hpp"
#include "format/write/trace_file.hpp"
#include "launch/file_server.hpp"
#include "launch/installation.hpp"
#include "launch/name_patterns.hpp"
#include "launch/open_recordings.hpp"
#include "launch/program_path.hpp"
#include "launch/run_timer.hpp"
#include "options/replay_state.hpp"
#include "options/run_link.hpp"
#include "resolve/resolve.hpp"

namespace warpscope::launch {
namespace {

/// Helpers that end with their parent are gone by then, so this long a wait needs no word.
constexpr std::chrono::nanoseconds kSilentWait = std::chrono::seconds(1);
constexpr std::size_t kProcessesNamed = 3;

/// "process 12 (python)", or "processes 12 (python), 13 (sh)".
std::string describe(const std::set<pid_t>& pids) {
  std::vector<std::string> names;
  for (const pid_t pid : pids) {
    if (names.size() == kProcessesNamed) break;
    std::string name = process_status(pid).name;
    // A process chooses its own name, which must not steer a terminal.
    std::ranges::replace_if(
        name, [](char c) { return c < ' ' || c > '~'; }, '?');
    names.push_back(fmt::format("{} ({})", pid, name));
  }
  const std::size_t more = pids.size() - names.size();
  return (pids.size() == 1 ? "process " : "processes ") + join(names, ", ") +
         (more == 0 ? "" : fmt::format(" and {} more", more));
}

void note_if_full(format::TraceFile& file, std::vector<Note>& notes) {
  try {
    file.append({}, 2 * format::TraceFile::kLastReserveBytes);
  } catch (const Failure& failure) {
    notes.push_back(
        {"trace-full", fmt::format("{}. Processes that began after that may be missing, "
                                   "and their records are not counted",
                                   failure.what())});
  }
}

}  // namespace

TracedProgram::TracedProgram(const RunRequest& request, const Messages& say)
    : request_(request),
      say_(say),
      program_(find_program(request.command.at(0))),
      library_(find_library()),
      input_offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

Environment TracedProgram::environment_for(const Settings& settings) const {
  Environment environment;
  for (const char* name :
       {replay_state::kFolderVariable, replay_state::kPassVariable, run_link::kStartVariable,
        run_link::kCapturesVariable, run_link::kFolderVariable}) {
    environment[name] = std::nullopt;
  }
  for (const OptionSpec& spec : option_specs()) {
    const auto setting = settings.find(std::string(spec.name));
    environment[spec.variable()] =
        setting == settings.end() ? std::nullopt : std::optional(setting->second);
  }
  environment["CUDA_INJECTION64_PATH"] = environment["NVTX_INJECTION64_PATH"] = library_;
  if (parse_options(settings).torch) {
    const std::optional<std::string> others = environment_variable("PYTHONPATH");
    environment["PYTHONPATH"] = find_torch_hook() + (others ? ":" + *others : "");
  }
  return environment;
}

std::vector<Note> TracedProgram::finish(Child& child, const ProgramExit& exit,
                                        const std::string& path, bool quiet) const {
  const std::chrono::nanoseconds limit(request_.wait_ns);
  const Deadline deadline = after(limit);
  const Trace trace(path);
  const std::set<pid_t> recording = open_recordings(trace);
  std::set<pid_t> left = child.wait_for_rest(recording, after(std::min(limit, kSilentWait)));
  if (!left.empty() && !child.interrupted() && limit > kSilentWait) {
    if (!quiet) say_("waiting for " + describe(left) + ", which the program left running");
    left = child.wait_for_rest(recording, deadline);
  }

  std::vector<Note> notes;
  if (!left.empty()) {
    notes.push_back({"left-running",
                     "the program left " + describe(left) +
                         " running. GPU work that came after the run is missing from any summary, "
                         "page or export that was made before it. To wait for such work, use "
                         "`warpscope run --wait all`"});
  }
  if (exit.user != getuid() && trace.processes().empty()) {
    if (const auto closed = first_closed_to(exit.user, library_)) {
      notes.push_back({"library-unreadable",
                       fmt::format("the program changed to user {}, who may not read '{}', so it "
                                   "could not load libwarpscope.so. Install Warpscope where every "
                                   "user can read it",
                                   exit.user, *closed)});
    }
  }
  return notes;
}

ProgramExit TracedProgram::run_without_trace(const Settings& settings) const {
  return Child(program_, request_.command, environment_for(settings)).wait();
}

ProgramExit TracedProgram::run(const Settings& settings, const std::string& path,
                               Environment extra) const {
  const RecordingOptions options = parse_options(settings);
  std::vector<std::string> outputs{path};
  if (is_one_file(options.log_file)) outputs.push_back(options.log_file);
  const FileServer files(outputs);
  extra[file_service::kVariable] = files.variable();
  std::optional<RunTimer> timer;
  Child::SignalSource due_signal;
  if (request_.limits) {
    extra.merge(timer.emplace(*request_.limits, options, path).environment());
    due_signal = [&] { return timer->due_signal(); };
  }
  extra["WARPSCOPE_OUTPUT"] = escape_percent(path);
  // The trace of a whole run is wanted, whatever variables a container sets for its own program.
  for (const OptionSpec& spec : option_specs()) {
    if (spec.group == kLiveGroup) extra[spec.variable()] = std::nullopt;
  }
  extra.merge(environment_for(settings));

  format::TraceFile file(path);
  format::ChunkWriter chunk(format::new_recording_id());
  Run run{.command = request_.command, .host = host_name(), .start_ns = realtime_ns()};
  const auto write_run = [&] {
    chunk.metadata.run = run;
    chunk.metadata.notes = run.notes;
    file.append(chunk.encode(), 1);
    chunk.advance();
  };
  write_run();

  if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  if (struct stat input{};
      ++runs_ == 2 && fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode)) {
    say_(
        "standard input is a pipe, which cannot be read again. If the program needs it, use < "
        "FILE");
  }
  const std::int64_t started_ns = monotonic_ns();
  Child child(program_, request_.command, extra, due_signal);
  ProgramExit exit = child.wait();
  run.end_ns = run.start_ns + (monotonic_ns() - started_ns);
  run.pid = exit.pid;
  run.exit_code = exit.exit_code;
  run.signal = exit.signal;
  // Whatever goes wrong from here on, the program's own status is what we exit with.
  const auto reporting_errors = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      say_(error.what());
    }
  };
  reporting_errors([&] { run.notes = finish(child, exit, path, options.quiet); });
  if (options.stacks >= StackKinds::kNative) {
    reporting_errors([&] { resolve::resolve_frames(path, options.compress); });
  }
  note_if_full(file, run.notes);
  for (const Note& note : run.notes) {
    if (!request_.shows_warnings) say_(note.text);
  }
  // Last, so that a trace that stops any earlier is seen to be incomplete.
  reporting_errors(write_run);
  exit.interrupted = child.interrupted();
  return exit;
}

}  // namespace warpscope::launch
