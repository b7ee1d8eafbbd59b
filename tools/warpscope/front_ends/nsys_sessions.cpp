#include "front_ends/nsys_sessions.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <thread>

#include "base/deadline.hpp"
#include "base/failure.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/quantities.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "front_ends/nsys.hpp"
#include "launch/processes.hpp"
#include "report/circumstances.hpp"
#include "report/safe_text.hpp"

namespace warpscope::cli {
namespace {

using namespace std::chrono_literals;
using launch::NamedSession;

// The files of a session.
constexpr const char* kCommand = "command";
constexpr const char* kStartFlags = "start-flags";
/// It exists if `nsys profile` is the owner, and says whether a stop ends the program.
constexpr const char* kProfile = "profile";
constexpr const char* kStop = "stop";
constexpr const char* kStopped = "stopped";
constexpr const char* kCancel = "cancel";
/// What the collector printed, and its exit status.
constexpr const char* kOutput = "output";
constexpr const char* kMessages = "messages";
constexpr const char* kStatus = "status";

/// A script may start a collection right after it has put the launch in the background.
constexpr auto kLaunchPatience = 2s;
constexpr auto kEndPatience = 60s;

template <class Condition>
bool wait_until(Condition holds, Deadline deadline = kNoDeadline) {
  while (!holds() && !passed(deadline)) std::this_thread::sleep_for(10ms);
  return holds();
}

bool has(const NamedSession& session, const char* file) { return file_exists(session.path(file)); }

/// Prints what the last collection has to say, once. Returns its status.
int print_results(const NamedSession& session) {
  std::cout << session.read(kOutput) << std::flush;
  std::cerr << session.read(kMessages);
  const int status = session.read(kStatus) == "0" ? 0 : kExitOwnFailure;
  for (const char* file : {kOutput, kMessages, kStatus}) unlink(session.path(file).c_str());
  return status;
}

/// Nothing if there is no collection, nor one that has ended by itself.
std::optional<int> stop_collection(const NamedSession& session) {
  if (const std::optional<pid_t> collector = session.holder(NamedSession::kCollector)) {
    kill(*collector, SIGINT);
    wait_until([&] { return !session.holder(NamedSession::kCollector); });
  }
  return has(session, kMessages) ? std::optional(print_results(session)) : std::nullopt;
}

void stop_profile(const NamedSession& session) {
  const bool ends_program = session.read(kProfile) == "ends";
  const auto has_ended = [&] { return !session.holder(NamedSession::kOwner); };
  session.write(kStop, "");
  wait_until([&] { return has(session, kStopped) || has_ended(); });
  if (ends_program && !wait_until(has_ended, after(kEndPatience))) {
    say("the recording has stopped, but the program has yet to end");
  }
}

int list_sessions(const Words& words) {
  bool header = true;
  FlagParser parser("nsys sessions list", kNsysWarning);
  parser.takes_program = false;
  parser.flags = {{"-p,--show-header", kSwitch, "name the columns (default on)",
                   [&](const std::string& value) { header = parse_switch(value); }}};
  const Words operands = parser.parse(words);
  if (parser.print_help_if_asked("")) return 0;
  if (operands != Words{"list"}) throw Failure("nsys sessions takes the command list");
  constexpr const char* kLine = "{:>10} {:>10} {:>12} {:>6} {}\n";
  if (header) std::cout << fmt::format(kLine, "ID", "TIME", "STATE", "LAUNCH", "NAME");
  for (const NamedSession& session : NamedSession::all()) {
    const std::int64_t now_ns = realtime_ns();
    const std::int64_t seconds =
        (now_ns - modification_time_ns(session.path(kCommand)).value_or(now_ns)) / 1'000'000'000;
    const bool collects = has(session, kProfile)
                              ? !has(session, kStopped)
                              : session.holder(NamedSession::kCollector).has_value();
    std::cout << fmt::format(kLine, session.holder(NamedSession::kOwner).value_or(0),
                             fmt::format("{:02}:{:02}", seconds / 60, seconds % 60),
                             collects ? "Collection" : "Launched", 1,
                             report::printable(session.name()));
  }
  return 0;
}

/// In the collector, which must not hold a script's pipes open or hear its terminal.
void leave_the_foreground(const NamedSession& session) {
  setsid();
  std::signal(SIGINT, SIG_IGN);  // A stop may come when the trace is already being read.
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(nothing.get(), STDIN_FILENO);
  dup2(open_output(session.path(kOutput), IfExists::kReplace).get(), STDOUT_FILENO);
  dup2(open_output(session.path(kMessages), IfExists::kReplace).get(), STDERR_FILENO);
}

}  // namespace

OwnSession::OwnSession(const std::string& name, const Words& command)
    : session_(name), claim_(session_.claim(NamedSession::kOwner)) {
  if (!claim_) {
    throw Failure("there is a session '" + report::printable(name) +
                  "' already. Give this one another name with --session-new");
  }
  session_.write(kCommand, report::command_text(command));
}

OwnSession::~OwnSession() {
  try {
    stop_collection(session_);
  } catch (const std::exception& error) {
    say(error.what());
  }
  session_.remove();
}

void OwnSession::record_from_start(launch::RunLimits& limits, bool stop_ends_program) const {
  session_.write(kProfile, stop_ends_program ? "ends" : "");
  limits.stop = {session_.path(kStop), session_.path(kStopped), stop_ends_program};
}

void OwnSession::set_flags_for_start(const Words& flags) const {
  session_.write(kStartFlags, join(flags, std::string(1, '\0')));
}

Words flags_for_start(const NamedSession& session) {
  const std::string text = session.read(kStartFlags);
  const std::vector<std::string_view> flags = split(text, '\0');
  return text.empty() ? Words() : Words(flags.begin(), flags.end());
}

NamedSession find_session(const std::optional<std::string>& wanted) {
  std::vector<NamedSession> all;
  const auto is_wanted = [&](const NamedSession& one) {
    if (!wanted) return all.size() == 1 || one.name() == kDefaultSession;
    return one.name() == *wanted ||
           std::to_string(one.holder(NamedSession::kOwner).value_or(0)) == *wanted;
  };
  if (wait_until([&] { return std::ranges::any_of(all = NamedSession::all(), is_wanted); },
                 after(kLaunchPatience))) {
    return *std::ranges::find_if(all, is_wanted);
  }
  if (all.empty()) throw Failure("there is no session. Begin with `nsys launch PROGRAM`");
  Words names;
  for (const NamedSession& session : all) names.push_back(report::printable(session.name()));
  throw Failure((wanted ? "there is no session '" + report::printable(*wanted) + "'"
                        : std::string("choose a session with --session")) +
                ". The sessions are " + join(names, ", "));
}

void start_collection(const NamedSession& session,
                      const std::function<int(launch::LiveRequest)>& collect) {
  if (has(session, kProfile) || session.holder(NamedSession::kCollector)) {
    throw Failure(has(session, kStopped)
                      ? "a session of `nsys profile` records only once. Use `nsys launch`"
                      : "that session is collecting already; `nsys stop` ends that");
  }
  stop_collection(session);  // The last one may have ended by itself, and have results to show.
  unlink(session.path(kCancel).c_str());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Failure("cannot start: " + system_error_text());
  const Descriptor from_collector(ends[0]);
  Descriptor to_parent(ends[1]);
  const pid_t collector = fork();
  if (collector < 0) throw Failure("cannot start: " + system_error_text());
  if (collector != 0) {
    to_parent = Descriptor();
    if (char started = 0; read(from_collector.get(), &started, 1) == 1) return;
    print_results(session);
    throw Failure("the collection did not start");
  }

  int status = kExitOwnFailure;
  Descriptor claim;
  try {
    claim = session.claim(NamedSession::kCollector);
    if (!claim) _exit(status);
    leave_the_foreground(session);
    const auto tell_parent = [&](std::size_t) {
      [[maybe_unused]] const ssize_t ignored = write(to_parent.get(), "", 1);
    };
    status = collect({.pids = {session.holder(NamedSession::kOwner).value_or(getpid())},
                      .awaits_processes = true,
                      .on_started = tell_parent});
  } catch (const std::exception& error) {
    say(error.what());
  }
  std::cout.flush();
  session.write(kStatus, std::to_string(status));
  _exit(status);
}

bool was_cancelled(const NamedSession& session) { return has(session, kCancel); }

int parse_signal(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) {
    constexpr int kSignals[] = {0, SIGTERM, SIGKILL, SIGINT};
    return kSignals[parse_choice(text, "none|false,sigterm|true,sigkill,sigint")];
  }
  const std::uint64_t number = parse_count(text);
  if (number >= NSIG) throw Failure("there is no signal " + text);
  return static_cast<int>(number);
}

int nsys_session_command(const std::string& command, const Words& words) {
  if (command == "sessions") return list_sessions(words);
  std::optional<std::string> name;
  int signal = SIGTERM;
  FlagParser parser("nsys " + command, kNsysWarning);
  parser.takes_program = false;
  parser.flags = {{"--session", "NAME", "its name or its id; needed if there are several",
                   [&](const std::string& value) { name = value; }}};
  if (command == "shutdown") {
    parser.flags.push_back({"--kill", "SIGNAL", "sigterm (default), sigkill, a number or none",
                            [&](const std::string& value) { signal = parse_signal(value); }});
  }
  parser.refused = {{"--keep", "SECONDS", "use `warpscope run --keep` and `warpscope snapshot`"}};
  const Words operands = parser.parse(words);
  if (parser.print_help_if_asked("")) return 0;
  if (!operands.empty()) throw Failure("nsys " + command + " takes its session as --session=NAME");

  const NamedSession session = find_session(name);
  int status = 0;
  if (!has(session, kProfile)) {
    if (command == "cancel") session.write(kCancel, "");
    const std::optional<int> result = stop_collection(session);
    if (!result && command != "shutdown") {
      throw Failure("that session is not collecting; `nsys start` begins that");
    }
    status = result.value_or(0);
  } else if (command == "cancel") {
    throw Failure("`nsys profile` has written its trace as it went. Use `nsys stop`");
  } else {
    stop_profile(session);
  }
  const std::optional<pid_t> owner = session.holder(NamedSession::kOwner);
  if (command == "shutdown" && signal != 0 && owner) {
    for (const pid_t pid : launch::descendants_of(*owner)) kill(pid, signal);
  }
  return status;
}

}  // namespace warpscope::cli
