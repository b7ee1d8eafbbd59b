#include "launch/live_process.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/deadline.hpp"
#include "base/failure.hpp"
#include "base/file_service.hpp"
#include "base/host.hpp"
#include "base/quantities.hpp"
#include "base/text.hpp"
#include "launch/processes.hpp"

namespace warpscope::launch {
namespace {

using namespace std::chrono_literals;
using control::Reply;

constexpr auto kStatusPatience = 2s;
/// Twice what the format allows.
constexpr std::size_t kLargestChunkBytes = 32U << 20;
/// So that a process with much to send does not keep the others waiting.
constexpr int kPacketsInATurn = 256;
constexpr const char* kSilent = "it does not answer. It may be stopped, or in a debugger";

/// `table` is a network namespace's list of Unix sockets.
std::set<std::string> control_sockets(const std::string& table = "/proc/net/unix") {
  std::set<std::string> names;
  std::ifstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    // The kernel shows each null byte of a name as an @.
    const std::size_t at = line.find(" @" + std::string(control::kSocketPrefix));
    if (at != std::string::npos) names.insert(line.substr(at + 2, line.find('@', at + 2) - at - 2));
  }
  return names;
}

/// As the process itself knows it, which in a container is not as we do.
pid_t pid_in_name(const std::string& socket_name) {
  return std::atoi(socket_name.c_str() + control::kSocketPrefix.size());
}

/// No descriptor on failure, and errno says why.
Descriptor connect_to(const std::string& socket_name) {
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_un address = file_service::address_of(socket_name);
  if (connect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return made;
}

/// The kernel's word for who listens, since anyone can choose a name. 0 if we cannot see it.
pid_t peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

bool descends_from(pid_t pid, pid_t root) {
  while (pid > 1 && pid != root) pid = process_status(pid).parent;
  return pid == root;
}

std::string why_unreachable(pid_t root) {
  if (!process_status(root).running) return fmt::format("there is no process {}", root);
  const std::set<std::string> ours = control_sockets();
  for (const std::string& name : control_sockets(fmt::format("/proc/{}/net/unix", root))) {
    if (ours.contains(name)) continue;
    return fmt::format(
        "process {0} has a network namespace of its own, as in a container. Run this command in "
        "there, or after `nsenter -t {0} -n`",
        root);
  }
  return fmt::format(
      "neither process {} nor any that it started can be asked. A process must be started with "
      "`warpscope run --standby` or `--keep 30s`, and answers from its first CUDA or NVTX call on. "
      "`warpscope ps` lists those that do",
      root);
}

}  // namespace

Connection::Connection(const LiveProcess& process, const control::Request& request)
    : pid_(process.pid) {
  const std::string packet = control::encode(request);
  socket_ = connect_to(process.socket_name);
  if (!socket_) {
    give_up(errno == EAGAIN ? kSilent : kHasEnded);
  } else if (peer_of(socket_) != pid_) {
    give_up(kHasEnded);
  } else {
    // If this fails, the process has refused us, and its reason is waiting to be read.
    send(socket_.get(), packet.data(), packet.size(), MSG_NOSIGNAL);
  }
}

void Connection::ask_to_stop() const {
  if (socket_) shutdown(socket_.get(), SHUT_WR);
}

void Connection::give_up(const std::string& reason) {
  error_ = reason;
  std::ranges::replace_if(
      error_, [](char c) { return c < ' ' || c > '~'; }, '?');
  socket_ = {};
}

void Connection::receive(const ChunkTaker& take_chunk) {
  std::string packet(control::kMaxReplyBytes, '\0');
  for (int turn = 0; socket_ && turn < kPacketsInATurn; ++turn) {
    const ssize_t size = recv(socket_.get(), packet.data(), packet.size(), 0);
    // A reset is reported before the packets that came ahead of it.
    if (size < 0 && errno == ECONNRESET) continue;
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (size <= 0) {
      cut_off_ = true;
      return give_up(kHasEnded);
    }
    const auto reply = static_cast<Reply>(packet[0]);
    const std::string_view bytes(packet.data() + 1, static_cast<std::size_t>(size - 1));
    if (reply == Reply::kStarted) {
      started_ = true;
    } else if (reply == Reply::kDone) {
      answer_ = bytes;
      socket_ = {};
    } else if (reply == Reply::kError) {
      give_up(std::string(bytes));
    } else if ((reply == Reply::kPart || reply == Reply::kChunk) && take_chunk &&
               chunk_.size() < kLargestChunkBytes) {
      chunk_ += bytes;
      if (reply == Reply::kChunk) take_chunk(std::exchange(chunk_, {}));
    } else {
      give_up("its answer makes no sense to this version of Warpscope");
    }
  }
}

bool receive_from(std::vector<Connection>& connections, std::chrono::milliseconds patience,
                  const Connection::ChunkTaker& take_chunk) {
  std::vector<pollfd> watched;
  watched.reserve(connections.size());
  for (const Connection& one : connections) watched.push_back({one.descriptor(), POLLIN, 0});
  if (poll(watched.data(), watched.size(), static_cast<int>(patience.count())) <= 0) return false;
  for (std::size_t i = 0; i < watched.size(); ++i) {
    if (watched[i].revents != 0) connections[i].receive(take_chunk);
  }
  return true;
}

std::vector<LiveProcess> ProcessFinder::find_new() {
  std::vector<LiveProcess> found;
  for (const std::string& name : control_sockets()) {
    if (!seen_sockets_.insert(name).second) continue;
    const Descriptor socket = connect_to(name);
    const pid_t pid = socket ? peer_of(socket) : errno == EAGAIN ? pid_in_name(name) : 0;
    const auto leads_to_it = [&](pid_t root) { return descends_from(pid, root); };
    if (pid > 0 && (roots_.empty() || std::ranges::any_of(roots_, leads_to_it))) {
      found.push_back({pid, name});
    }
  }
  std::ranges::sort(found, {}, &LiveProcess::pid);

  std::vector<Connection> asked;
  asked.reserve(found.size());
  for (const LiveProcess& process : found) asked.emplace_back(process, control::Request{});
  for (const Deadline deadline = after(kStatusPatience);
       !std::ranges::all_of(asked, &Connection::is_over) && !passed(deadline);) {
    receive_from(asked, 50ms);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i].problem = asked[i].is_over() ? asked[i].error() : kSilent;
    try {
      if (found[i].problem.empty()) found[i].status = control::Status::parse(asked[i].answer());
    } catch (const Failure&) {
      found[i].problem = "its answer makes no sense to this version of Warpscope";
    }
  }
  return found;
}

std::vector<LiveProcess> ProcessFinder::require() {
  std::vector<LiveProcess> found = find_new();
  for (const pid_t root : roots_) {
    const auto is_below = [&](const LiveProcess& one) { return descends_from(one.pid, root); };
    if (std::ranges::none_of(found, is_below)) throw Failure(why_unreachable(root));
  }
  return found;
}

bool ProcessFinder::any_root_runs() const {
  return std::ranges::any_of(roots_, [](pid_t root) { return process_status(root).running; });
}

std::vector<pid_t> parse_pids(const std::vector<std::string>& words) {
  std::string all = join(words, ",");
  std::ranges::replace_if(
      all, [](char c) { return c == ' ' || c == '\n'; }, ',');
  std::vector<pid_t> pids;
  for (const std::string_view word : split(all, ',')) {
    if (word.empty()) continue;
    if (word.size() > 9 || word.find_first_not_of("0123456789") != word.npos ||
        parse_count(word) == 0) {
      throw Failure("'" + std::string(word) + "' is not a process id; `warpscope ps` lists them");
    }
    pids.push_back(static_cast<pid_t>(parse_count(word)));
  }
  if (pids.empty()) throw Failure("name a process by its id; `warpscope ps` lists them");
  return pids;
}

}  // namespace warpscope::launch
