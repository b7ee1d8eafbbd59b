#include "launch/live_feed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "base/deadline.hpp"
#include "base/failure.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "format/write/trace_file.hpp"
#include "launch/processes.hpp"
#include "resolve/resolve.hpp"

namespace warpscope::launch {
namespace {

using namespace std::chrono_literals;
using Mode = control::Status::Mode;

constexpr auto kPatience = 5s;

}  // namespace

LiveFeed::LiveFeed(const std::vector<pid_t>& pids, std::int64_t window_ns, Settings settings)
    : finder_(pids), window_ns_(window_ns), settings_(std::move(settings)) {
  settings_["keep"] = fmt::format("{}ns", window_ns);
  parse_options(settings_);
  add(finder_.require());
}

void LiveFeed::add(const std::vector<LiveProcess>& found) {
  for (const LiveProcess& process : found) {
    // It opens a new socket after an exec, and if the program has closed the old one.
    std::erase_if(processes_, [&](const LiveProcess& known) { return known.pid == process.pid; });
    std::erase_if(holds_, [&](const Connection& hold) { return hold.pid() == process.pid; });
    processes_.push_back(process);
    if (process.is(Mode::kKeeping)) continue;
    holds_.emplace_back(process, control::Request{control::Verb::kRecord, settings_});
  }
}

LiveFeed::Update LiveFeed::next() {
  std::erase_if(processes_,
                [](const LiveProcess& one) { return !process_status(one.pid).running; });
  add(finder_.find_new());
  const control::Request request{control::Verb::kSnapshot,
                                 {{"last", fmt::format("{}ns", window_ns_)}, {"gentle", "on"}}};
  Update update;
  std::vector<LiveProcess> awake;
  std::vector<Connection> asked;
  for (const LiveProcess& process : processes_) {
    if (process_status(process.pid).stopped) {
      update.problems.push_back(
          fmt::format("process {}: it does not answer, since it is stopped", process.pid));
    } else {
      asked.emplace_back(awake.emplace_back(process), request);
    }
  }

  const std::string path = folder_.path() + "/recent" + kTraceEnding;
  open_output(path, IfExists::kReplace);
  format::TraceFile file(path);
  const auto take = [&](std::string_view chunk) {
    file.append(chunk);
    update.trace = path;
  };
  for (Deadline deadline = after(kPatience);
       !std::ranges::all_of(asked, &Connection::is_over) && !passed(deadline);) {
    if (receive_from(asked, 50ms, take)) deadline = after(kPatience);
  }

  receive_from(holds_, 0ms);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    std::string reason = asked[i].is_over() ? asked[i].error() : "it does not answer";
    if (reason.empty() || !process_status(asked[i].pid()).running) continue;
    const auto hold = std::ranges::find(holds_, asked[i].pid(), &Connection::pid);
    const bool is_held = hold != holds_.end() && !hold->is_over();
    if (hold != holds_.end() && !is_held) {
      if (!hold->error().empty()) reason = hold->error();
      holds_.erase(hold);
    }
    // Whoever had it may have left since.
    if (!is_held) {
      holds_.emplace_back(awake[i], control::Request{control::Verb::kRecord, settings_});
    }
    update.problems.push_back(fmt::format("process {}: {}", asked[i].pid(), reason));
  }
  if (update.trace.empty()) return update;

  if (!resolved_.empty()) file.append(resolved_);
  const auto size = static_cast<std::streamoff>(std::filesystem::file_size(path));
  resolve::resolve_frames(path, true);
  std::ifstream added(path, std::ios::binary);
  resolved_.append(std::istreambuf_iterator<char>(added.seekg(size)), {});
  return update;
}

}  // namespace warpscope::launch
