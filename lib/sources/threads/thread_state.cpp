#include "sources/threads/thread_state.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/text.hpp"
#include "guest/worker.hpp"
#include "sources/stacks/python_memory.hpp"

namespace warpscope::threads {
namespace {

using enum ThreadState;

/// What a call's arguments are, where the state depends on it.
enum class Argument : std::uint8_t {
  kNone,
  kDescriptor,
  kPollList,
  kDescriptorCount,
  kLock,
  kEvents
};

struct SystemCall {
  std::uint64_t number;
  const char* name;
  ThreadState state;
  Argument argument = Argument::kNone;
};

#define CALL(name, ...) \
  { SYS_##name, #name, __VA_ARGS__ }
// clang-format off
constexpr SystemCall kCalls[] = {
    CALL(futex, kWaitingForLock, Argument::kLock),
    CALL(nanosleep, kSleeping), CALL(clock_nanosleep, kSleeping), CALL(pause, kSleeping),
    CALL(select, kBlocked, Argument::kDescriptorCount),
    CALL(pselect6, kBlocked, Argument::kDescriptorCount),
    CALL(poll, kBlocked, Argument::kPollList), CALL(ppoll, kBlocked, Argument::kPollList),
    CALL(epoll_wait, kBlocked, Argument::kEvents), CALL(epoll_pwait, kBlocked, Argument::kEvents),
    CALL(ioctl, kBlocked),
    CALL(read, kBlocked, Argument::kDescriptor), CALL(write, kBlocked, Argument::kDescriptor),
    CALL(readv, kBlocked, Argument::kDescriptor), CALL(writev, kBlocked, Argument::kDescriptor),
    CALL(pread64, kFileIo), CALL(pwrite64, kFileIo), CALL(preadv, kFileIo), CALL(pwritev, kFileIo),
    CALL(open, kFileIo), CALL(openat, kFileIo), CALL(close, kFileIo), CALL(stat, kFileIo),
    CALL(newfstatat, kFileIo), CALL(statx, kFileIo), CALL(getdents64, kFileIo),
    CALL(fsync, kFileIo), CALL(fdatasync, kFileIo), CALL(msync, kFileIo), CALL(rename, kFileIo),
    CALL(unlink, kFileIo), CALL(io_getevents, kFileIo), CALL(sendfile, kFileIo),
    CALL(flock, kWaitingForLock), CALL(fcntl, kWaitingForLock),
    CALL(recvfrom, kNetworkIo), CALL(recvmsg, kNetworkIo), CALL(sendto, kNetworkIo),
    CALL(sendmsg, kNetworkIo), CALL(connect, kNetworkIo), CALL(accept, kNetworkIo),
    CALL(accept4, kNetworkIo),
    CALL(wait4, kWaitingForProcess), CALL(waitid, kWaitingForProcess),
    CALL(vfork, kWaitingForProcess),
    CALL(mmap, kBlocked), CALL(munmap, kBlocked), CALL(madvise, kBlocked)};
// clang-format on
#undef CALL

std::string file_of(ThreadId id, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", id.process, id.thread, name);
}

ThreadState state_of_descriptor(ThreadId id, std::uint64_t descriptor) {
  std::array<char, 16> start{};
  const std::string link = file_of(id, fmt::format("fd/{}", static_cast<int>(descriptor)));
  if (readlink(link.c_str(), start.data(), start.size() - 1) <= 0) return kBlocked;
  const std::string_view target = start.data();
  if (target.starts_with("socket:")) return kNetworkIo;
  if (target.starts_with("pipe:")) return kWaitingForProcess;
  return target.starts_with('/') && !target.starts_with("/dev/") ? kFileIo : kBlocked;
}

KernelState state_in(const ProcFiles& files, const SystemCall& call, ThreadId id,
                     const std::vector<std::string_view>& words) {
  const std::uint64_t first = leading_number(words[1]).value_or(0);
  KernelState found{call.state, call.name};
  // An event loop with no timer pending can only be waiting for its sockets.
  if (call.argument == Argument::kEvents && words[4].ends_with("ffffffff"))
    found.state = kNetworkIo;
  if (call.argument == Argument::kLock) found.lock = first;
  if (call.argument == Argument::kDescriptor) found.state = state_of_descriptor(id, first);
  if (call.argument == Argument::kDescriptorCount && first == 0) found.state = kSleeping;
  if (call.argument == Argument::kPollList) {
    const std::string entry = files.read(file_of(id, "mem"), sizeof(int), first);
    if (!entry.empty())
      found.state = state_of_descriptor(id, stacks::Bytes{entry}.at_offset<int>(0));
  }
  return found;
}

/// For sandboxes that do not show a thread's system call.
std::optional<KernelState> coarse_state(const ProcFiles& files, ThreadId id) {
  const std::string status = files.read(file_of(id, "stat"));
  // The letter follows the thread's name, which may itself hold brackets.
  const std::size_t name_end = status.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const char letter = status[name_end + 2];
  if (letter == 'Z' || letter == 'X') return std::nullopt;
  return KernelState{letter == 'R' ? kRunning : letter == 'D' ? kFileIo : kBlocked};
}

/// The number that follows `key` at the start of a line.
std::optional<std::uint64_t> value_of(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return leading_number(line.substr(line.find(' ') + 1));
  }
  return std::nullopt;
}

/// "throttled_usec" in version 2 of control groups, and "throttled_time" in version 1.
constexpr std::string_view kThrottledKey = "throttled_";

}  // namespace

std::optional<KernelState> read_state(const ProcFiles& files, ThreadId id) {
  if (!files.usable()) return KernelState{};
  const std::string line = files.read(file_of(id, "syscall"));
  if (line.starts_with("running")) return KernelState{kRunning};
  const std::vector<std::string_view> words = split(line, ' ');
  const std::optional<std::uint64_t> number = leading_number(line);
  // Without a number, it is in no call: it waits for a page, is stopped, or has ended.
  if (!number || words.size() < 5) return coarse_state(files, id);
  const SystemCall* call = std::ranges::find(kCalls, *number, &SystemCall::number);
  KernelState found =
      call == std::end(kCalls) ? KernelState{kBlocked} : state_in(files, *call, id, words);
  found.rsp = leading_number(words[words.size() - 2]).value_or(0);
  found.rip = leading_number(words.back()).value_or(0);
  return found;
}

bool is_warpscopes(const ProcFiles& files, ThreadId id) {
  return id.thread != id.process && is_worker_name(files.read(file_of(id, "comm")));
}

std::optional<SchedulerTimes> scheduler_times(const ProcFiles& files, ThreadId id) {
  const std::string times = files.read(file_of(id, "schedstat"));
  const auto running_ns = leading_number(times);
  const auto waiting_ns = leading_number(std::string_view(times).substr(times.find(' ') + 1));
  // A kernel that keeps no such counts shows zeros.
  if (running_ns.value_or(0) == 0 || !waiting_ns) return std::nullopt;
  return SchedulerTimes{static_cast<std::int64_t>(*running_ns),
                        static_cast<std::int64_t>(*waiting_ns)};
}

Quota::Quota(const ProcFiles& files) : files_(files) {
  const std::string groups = files.read("/proc/self/cgroup", 4096);
  for (const std::string_view line : split(groups, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');
    if (parts.size() != 3) continue;
    if (!parts[1].empty() && std::ranges::count(split(parts[1], ','), "cpu") == 0) continue;
    // A container may see the host's name for its group, but has that group mounted as the root.
    for (const std::string_view group : {parts[2], std::string_view()}) {
      const std::string path = fmt::format("/sys/fs/cgroup/{}{}/cpu.stat", parts[1], group);
      if (path_.empty() && value_of(files.read(path), kThrottledKey)) path_ = path;
    }
  }
}

bool Quota::throttled_lately() {
  if (path_.empty()) return false;
  const std::optional<std::uint64_t> now = value_of(files_.read(path_), kThrottledKey);
  const bool grew = throttled_ && now > throttled_;
  throttled_ = now;
  return std::exchange(throttled_before_, grew) || grew;
}

}  // namespace warpscope::threads
