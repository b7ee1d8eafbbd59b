#include "collector/live/control_socket.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>
#include <vector>

#include "base/failure.hpp"
#include "base/file_service.hpp"
#include "base/hash.hpp"
#include "base/host.hpp"
#include "guest/fork_guard.hpp"
#include "guest/last_thread.hpp"

namespace warpscope::collector {
namespace {

using namespace std::chrono_literals;
using control::Reply;

/// Nothing wakes the thread when there is more to send, so with a client it looks often.
constexpr auto kIdlePatience = 250ms, kBusyPatience = 5ms;
constexpr int kBacklog = 16;

/// As for ptrace, a process that could become another user is only root's.
bool may_control(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  uid_t real = 0, effective = 0, saved = 0;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      getresuid(&real, &effective, &saved) != 0) {
    return false;
  }
  return peer.uid == 0 || (peer.uid == real && peer.uid == effective && peer.uid == saved);
}

bool send_packet(int socket, std::string_view packet) {
  return ::send(socket, packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool send_packet(int socket, Reply reply, std::string_view bytes = {}) {
  return send_packet(socket, static_cast<char>(reply) + std::string(bytes));
}

}  // namespace

ControlSocket::ControlSocket(Listener listener) : listener_(std::move(listener)) {
  open();
  thread_ = std::make_unique<Worker>("warpscope-sock", 0ms, [this] {
    serve(clients_.empty() ? kIdlePatience : kBusyPatience);
    exit_if_only_our_threads_remain();
  });
}

void ControlSocket::open() {
  const auto no_forks = hold_off_forks();
  const RecordingId random = format::new_recording_id();
  const sockaddr_un address = file_service::address_of(
      fmt::format("{}{}.{:x}", control::kSocketPrefix, getpid(),
                  hash_bytes({reinterpret_cast<const char*>(random.data()), random.size()})));
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made || bind(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(made.get(), kBacklog) != 0) {
    throw Failure("cannot open a Unix socket: " + system_error_text());
  }
  socket_ = GuardedDescriptor(std::move(made));
}

void ControlSocket::serve(std::chrono::milliseconds patience) {
  if (!socket_.still_ours()) {
    // The program is closing descriptors, and may be about to fill those numbers.
    std::this_thread::sleep_for(patience);
    open();
  }
  std::vector<pollfd> watched{{socket_.get(), POLLIN, 0}};
  for (const Client& client : clients_) {
    const bool listens = !client.exchange || !client.exchange->wants_stop;
    const bool is_blocked = client.exchange && client.deadline;
    watched.push_back({client.socket.get(),
                       static_cast<short>((listens ? POLLIN : 0) | (is_blocked ? POLLOUT : 0)), 0});
  }
  poll(watched.data(), watched.size(), static_cast<int>(patience.count()));

  auto seen = watched.begin() + 1;
  for (auto client = clients_.begin(); client != clients_.end(); ++seen) {
    const bool goes_on = client->socket.still_ours() &&
                         (seen->revents & (POLLHUP | POLLERR)) == 0 &&
                         ((seen->revents & POLLIN) == 0 || receive(*client)) && send(*client) &&
                         !passed(client->deadline.value_or(kNoDeadline));
    if (goes_on) {
      ++client;
      continue;
    }
    if (client->exchange && !client->exchange->wants_stop.exchange(true)) {
      listener_(client->exchange);
    }
    const auto no_forks = hold_off_forks();
    client = clients_.erase(client);
  }
  if ((watched[0].revents & POLLIN) != 0 && socket_.still_ours()) accept_client();
  has_clients_ = !clients_.empty();
}

void ControlSocket::accept_client() {
  auto no_forks = hold_off_forks();
  Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (socket && !may_control(socket.get())) {
    send_packet(socket.get(), Reply::kError, "only its owner and root may control it");
  } else if (socket && clients_.size() == control::kMaxClients) {
    send_packet(socket.get(), Reply::kError,
                fmt::format("it has {} clients already", control::kMaxClients));
  } else if (socket) {
    Client& client = clients_.emplace_back();
    client.socket = GuardedDescriptor(std::move(socket));
    client.deadline = after(control::kRequestPatience);
    return;
  }
  socket = {};
  no_forks.unlock();
  // Whether descriptors have run out or someone keeps knocking, this thread must not spin.
  std::this_thread::sleep_for(kBusyPatience);
}

bool ControlSocket::receive(Client& client) {
  // One byte more, to tell a request that is too long. Descriptors that it carries are dropped.
  std::string packet(control::kMaxRequestBytes + 1, '\0');
  const ssize_t size = recv(client.socket.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size < 0) return errno == EAGAIN;
  packet.resize(static_cast<std::size_t>(size));
  if (client.exchange) {
    client.exchange->wants_stop = true;
  } else {
    try {
      client.exchange = std::make_shared<Exchange>(control::parse_request(packet));
    } catch (const Failure& failure) {
      send_packet(client.socket.get(), Reply::kError, failure.what());
      return false;
    }
    client.deadline.reset();
  }
  listener_(client.exchange);
  return true;
}

bool ControlSocket::send(Client& client) {
  if (!client.exchange) return true;
  Exchange& exchange = *client.exchange;
  const int socket = client.socket.get();
  // First, since every chunk comes before it.
  const std::string* last_packet = exchange.last_packet();
  for (;; client.deadline.reset()) {
    if (client.sent == client.chunk.size()) {
      client.chunk = exchange.chunks->take().value_or("");
      client.sent = 0;
    }
    if (exchange.started && !client.knows_of_start) {
      if (!send_packet(socket, Reply::kStarted)) break;
      client.knows_of_start = true;
    } else if (!client.chunk.empty()) {
      const std::string_view part =
          std::string_view(client.chunk).substr(client.sent, control::kMaxReplyBytes - 1);
      const bool ends = client.sent + part.size() == client.chunk.size();
      if (!send_packet(socket, ends ? Reply::kChunk : Reply::kPart, part)) break;
      client.sent += part.size();
    } else if (last_packet == nullptr) {
      return true;
    } else if (send_packet(socket, *last_packet)) {
      return false;
    } else {
      break;
    }
  }
  const bool is_full = errno == EAGAIN;
  if (!client.deadline) client.deadline = after(control::kReadingPatience);
  return is_full;
}

void ControlSocket::finish(Deadline deadline) {
  const auto send_the_rest = [this, deadline] {
    const auto is_owed = [](const Client& client) { return client.exchange && client.deadline; };
    do {
      serve(kBusyPatience);
    } while (std::ranges::any_of(clients_, is_owed) && !passed(deadline));
  };
  if (has_clients_) thread_->call(send_the_rest, deadline);
  thread_->retire();
}

void ControlSocket::close_in_forked_child() {
  socket_ = {};
  for (Client& client : clients_) client.socket = {};
}

}  // namespace warpscope::collector
