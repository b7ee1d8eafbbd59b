// Finds the processes that were left on, and talks to them. See options/control.hpp.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "options/control.hpp"

namespace warpscope::launch {

/// Why a process gave no answer.
inline constexpr const char* kHasEnded = "it has ended";

struct LiveProcess {
  pid_t pid = 0;
  std::string socket_name;
  /// Absent if it did not answer. `problem` then says why.
  std::optional<control::Status> status;
  std::string problem;

  bool is(control::Status::Mode mode) const { return status && status->mode == mode; }
};

/// One request, and its answer so far. It never waits.
class Connection {
 public:
  using ChunkTaker = std::function<void(std::string_view chunk)>;

  /// A process that cannot be reached gives a connection that is over, with an error.
  Connection(const LiveProcess& process, const control::Request& request);

  /// Takes the packets that have come.
  void receive(const ChunkTaker& take_chunk);
  void ask_to_stop() const;
  void give_up(const std::string& reason);

  pid_t pid() const { return pid_; }
  int descriptor() const { return socket_.get(); }
  bool has_started() const { return started_; }
  bool is_over() const { return !socket_; }
  /// Whether the process went away without a last word, as it does when it exits.
  bool was_cut_off() const { return cut_off_; }
  /// Printable, and empty if all is well.
  const std::string& error() const { return error_; }
  /// What came with Reply::kDone.
  const std::string& answer() const { return answer_; }

 private:
  pid_t pid_;
  Descriptor socket_;
  bool started_ = false;
  bool cut_off_ = false;
  std::string chunk_;
  std::string answer_;
  std::string error_;
};

/// Waits up to `patience` for a packet on any connection that is not over, and takes what has come.
/// Returns whether there was any.
bool receive_from(std::vector<Connection>& connections, std::chrono::milliseconds patience,
                  const Connection::ChunkTaker& take_chunk = {});

class ProcessFinder {
 public:
  /// It finds these processes and their descendants, or with none, every process.
  explicit ProcessFinder(std::vector<pid_t> roots) : roots_(std::move(roots)) {}

  /// Those that it has not returned before, by pid. It waits for their answers for two seconds.
  std::vector<LiveProcess> find_new();
  /// The same, but it throws Failure, with the likely cause, unless each root leads to one.
  std::vector<LiveProcess> require();
  bool any_root_runs() const;

 private:
  std::vector<pid_t> roots_;
  std::set<std::string> seen_sockets_;
};

/// Throws Failure unless each word is a pid, or a list of them with commas or spaces between.
std::vector<pid_t> parse_pids(const std::vector<std::string>& words);

}  // namespace warpscope::launch
