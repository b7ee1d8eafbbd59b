#include "launch/attach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/deadline.hpp"
#include "base/failure.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "format/write/trace_file.hpp"
#include "launch/signal_relay.hpp"
#include "resolve/resolve.hpp"

namespace warpscope::launch {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using std::chrono::nanoseconds;
using Mode = control::Status::Mode;

constexpr auto kPollPeriod = 20ms;
constexpr auto kSearchPeriod = 200ms;
/// Longer than a process waits for its last counters.
constexpr auto kSilencePatience = 150s;
constexpr auto kSilenceToMention = 2s;

/// The answers of several processes, on their way into one file.
class Collection {
 public:
  Collection(const LiveRequest& request, const Messages& say) : request_(request), say_(say) {
    std::error_code error;
    if (file_exists(request.output) && !std::filesystem::is_regular_file(request.output, error)) {
      throw Failure("cannot write a trace to '" + request.output + "': it is not a regular file");
    }
    // What the file holds is replaced only once there is something to put there.
    created_ = !file_exists(request.output);
    open_output(request.output, request.overwrite ? IfExists::kAppend : IfExists::kFail);
  }
  ~Collection() {
    if (created_ && !file_) unlink(request_.output.c_str());
  }
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;

  std::vector<Connection> connections;
  /// Those that began during the recording. One that ends before it can be asked is not missed.
  std::set<pid_t> latecomers;

  void leave_out(pid_t pid, const std::string& reason) {
    if (reason == kHasEnded && latecomers.contains(pid)) {
      return say_(fmt::format("process {} began and ended too quickly to be recorded", pid));
    }
    problems_.push_back(fmt::format("process {}: {}", pid, reason));
  }
  bool is_over() const { return std::ranges::all_of(connections, &Connection::is_over); }

  /// Returns whether anything came.
  bool receive() {
    return receive_from(connections, kPollPeriod, [&](std::string_view chunk) {
      if (!file_) {
        open_output(request_.output, IfExists::kReplace);
        file_.emplace(request_.output);
      }
      file_->append(chunk);
    });
  }

  /// Takes the rest of each answer, unless the user gives up.
  void receive_the_rest(const SignalRelay& signals) {
    bool mentioned = false;
    for (Deadline heard = after({}); !is_over();) {
      if (receive()) heard = after({});
      const auto silent = std::ranges::find(connections, false, &Connection::is_over);
      if (silent != connections.end() && passed(heard + kSilenceToMention) &&
          !std::exchange(mentioned, true)) {
        say_(fmt::format("waiting up to {} s for process {} to finish its answer; Ctrl-C gives up",
                         kSilencePatience.count(), silent->pid()));
      }
      const std::optional<siginfo_t> signal = signals.next({});
      if (!passed(heard + kSilencePatience) && !(signal && asks_to_end(signal->si_signo))) continue;
      for (Connection& connection : connections) {
        if (!connection.is_over()) connection.give_up("it had not finished its answer");
      }
    }
  }

  bool finish() {
    for (const Connection& connection : connections) {
      // The trace itself tells whether a process that ended was cut short.
      if (connection.has_started() && connection.was_cut_off()) continue;
      if (!connection.error().empty()) leave_out(connection.pid(), connection.error());
    }
    if (!file_) {
      throw Failure(problems_.empty() ? "no process used CUDA or NVTX, so there is no trace"
                                      : join(problems_, "; "));
    }
    for (const std::string& problem : problems_) say_("the trace lacks " + problem);
    try {
      resolve::resolve_frames(request_.output, true);
    } catch (const std::exception& error) {
      say_(error.what());
    }
    return problems_.empty();
  }

 private:
  const LiveRequest& request_;
  const Messages& say_;
  bool created_ = false;
  std::optional<format::TraceFile> file_;
  std::vector<std::string> problems_;
};

class Attachment {
 public:
  Attachment(const LiveRequest& request, const Messages& say)
      : request_(request),
        say_(say),
        options_(parse_options(request.settings)),
        finder_(request.pids),
        first_(request.awaits_processes ? finder_.find_new() : finder_.require()),
        collection_(request, say) {}

  bool run() {
    std::optional<SignalRelay> signals(std::in_place);
    for (const LiveProcess& process : first_) join_in(process);
    for (Deadline next_search = after(kSearchPeriod); goes_on(*signals); collection_.receive()) {
      notice_start();
      if (!passed(next_search)) continue;
      for (const LiveProcess& process : finder_.find_new()) {
        collection_.latecomers.insert(process.pid);
        join_in(process);
      }
      next_search = after(kSearchPeriod);
    }
    for (const LiveProcess& keeper : keepers_) take_recent_past(keeper);
    collection_.receive_the_rest(*signals);
    signals.reset();
    return collection_.finish();
  }

 private:
  /// It is known once every process has started. With a capture, each process keeps its own time.
  std::optional<Deadline> end() const {
    if (!started_ || !options_.duration_ns || !options_.capture.empty()) return std::nullopt;
    return *started_ + nanoseconds(options_.delay_ns + *options_.duration_ns);
  }

  void join_in(const LiveProcess& process) {
    Settings settings = request_.settings;
    if (!process.status) return collection_.leave_out(process.pid, process.problem);
    if (process.is(Mode::kKeeping)) {
      for (const char* name : {"duration", "quiet"}) settings.erase(name);
      if (settings.empty()) return keepers_.push_back(process);
      return collection_.leave_out(process.pid,
                                   "it records all the time, for --keep or `top`, so --" +
                                       settings.begin()->first + " cannot be chosen now");
    }
    if (const std::optional<Deadline> until = end()) {
      const nanoseconds left = *until - after({});
      const std::int64_t duration_ns =
          std::clamp<std::int64_t>(left.count(), 1, options_.duration_ns.value_or(1));
      settings["duration"] = fmt::format("{}ns", duration_ns);
      settings["delay"] =
          fmt::format("{}ns", std::max<std::int64_t>(left.count() - duration_ns, 0));
    }
    collection_.connections.emplace_back(process, control::Request{Verb::kRecord, settings});
  }

  void notice_start() {
    const auto& all = collection_.connections;
    const auto is_starting = [](const Connection& one) {
      return !one.has_started() && !one.is_over();
    };
    if (started_ || std::ranges::any_of(all, is_starting)) return;
    const std::size_t count =
        keepers_.size() + std::ranges::count_if(all, &Connection::has_started);
    if (count == 0 && !all.empty()) return;
    started_ = after({});
    if (count != 0 || request_.awaits_processes) request_.on_started(count);
  }

  bool goes_on(const SignalRelay& signals) {
    const std::optional<siginfo_t> signal = signals.next({});
    const bool interrupted = signal && asks_to_end(signal->si_signo);
    if (interrupted || passed(end().value_or(kNoDeadline))) {
      // Each keeps its own time too, unless its own defaults make it wait for a capture.
      for (const Connection& connection : collection_.connections) {
        if (interrupted || connection.has_started()) connection.ask_to_stop();
      }
      return false;
    }
    if (!collection_.is_over()) return true;
    const bool all_refused = !started_ && !collection_.connections.empty();
    return (!keepers_.empty() || (request_.awaits_processes && !all_refused)) &&
           finder_.any_root_runs();
  }

  void take_recent_past(const LiveProcess& keeper) {
    const std::int64_t elapsed_ns = nanoseconds(after({}) - started_.value_or(after({}))).count();
    if (keeper.status && elapsed_ns > keeper.status->keep_ns) {
      say_(fmt::format("process {} holds only its last {:g} s", keeper.pid,
                       static_cast<double>(keeper.status->keep_ns) / 1e9));
    }
    collection_.connections.emplace_back(
        keeper, control::Request{Verb::kSnapshot, {{"last", fmt::format("{}ns", elapsed_ns)}}});
  }

  const LiveRequest& request_;
  const Messages& say_;
  const RecordingOptions options_;
  ProcessFinder finder_;
  const std::vector<LiveProcess> first_;
  Collection collection_;
  /// They are recording already, so a snapshot at the end gives their part.
  std::vector<LiveProcess> keepers_;
  std::optional<Deadline> started_;
};

}  // namespace

bool attach(const LiveRequest& request, const Messages& say) {
  return Attachment(request, say).run();
}

bool snapshot(const LiveRequest& request, const Messages& say) {
  const std::vector<LiveProcess> processes = ProcessFinder(request.pids).require();
  Collection collection(request, say);
  for (const LiveProcess& process : processes) {
    if (process.is(Mode::kKeeping)) {
      collection.connections.emplace_back(process,
                                          control::Request{Verb::kSnapshot, request.settings});
    } else if (process.is(Mode::kEnded)) {
      collection.leave_out(process.pid, "its recording has ended");
    } else if (process.is(Mode::kAttached)) {
      collection.leave_out(process.pid, "it holds nothing, and is recording for an attach");
    } else {
      collection.leave_out(process.pid, process.status
                                            ? "it holds nothing, since it was not started with "
                                              "--keep. `warpscope attach` records it from now on"
                                            : process.problem);
    }
  }
  collection.receive_the_rest(SignalRelay());
  return collection.finish();
}

}  // namespace warpscope::launch
