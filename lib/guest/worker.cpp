#include "guest/worker.hpp"

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <ctime>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "guest/mutex.hpp"

namespace warpscope {
namespace {

/// A Census in one word, so that both halves are read at one moment: changes above, running below.
std::atomic<std::uint64_t> packed_census{0};
constexpr std::uint64_t kOneChange = std::uint64_t{1} << 32;

constexpr std::chrono::milliseconds kProgressCheckPeriod{100};

std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// A new thread inherits its creator's mask, so there is no moment at which it can take a signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

struct Worker::Shared {
  Mutex mutex;
  std::condition_variable_any work;
  std::condition_variable_any progress;
  std::deque<std::function<void()>> tasks;
  std::uint64_t tasks_given = 0;
  std::uint64_t tasks_done = 0;
  bool woken = true;
  bool stopping = false;
  bool retiring = false;
  bool ended = false;
  clockid_t processor_clock{};
  /// The processor time at which the thread was found blocked, in its present job.
  std::optional<std::int64_t> blocked_at_ns;

  std::uint64_t give(std::function<void()> task) {
    tasks.push_back(std::move(task));
    work.notify_one();
    return ++tasks_given;
  }

  bool await(std::unique_lock<Mutex>& lock, std::uint64_t ticket, Deadline deadline) {
    progress.wait_until(lock, deadline, [&] { return tasks_done >= ticket || ended; });
    return tasks_done >= ticket;
  }

  void run_unlocked(std::unique_lock<Mutex>& lock, const std::function<void()>& job) {
    lock.unlock();
    try {
      job();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // Jobs report their own failures. One that could not must still not end the host.
    }
    lock.lock();
    blocked_at_ns.reset();
  }

  void loop(const Period& period, const std::function<void()>& tick) {
    std::unique_lock lock(mutex);
    for (Deadline next = after(period()); !stopping && !(retiring && tasks.empty());) {
      if (!retiring && (woken || passed(next))) {
        woken = false;
        run_unlocked(lock, tick);
        next = after(period());
      }
      for (std::size_t due = tasks.size(); due > 0 && !stopping; --due) {
        const std::function<void()> task = std::move(tasks.front());
        tasks.pop_front();
        run_unlocked(lock, task);
        ++tasks_done;
        progress.notify_all();
      }
      work.wait_until(lock, next, [&] { return stopping || retiring || woken || !tasks.empty(); });
    }
    ended = true;
    progress.notify_all();
  }
};

Worker::Worker(const char* name, std::chrono::nanoseconds period, std::function<void()> tick)
    : Worker(
          name, [period] { return period; }, std::move(tick)) {}

Worker::Worker(const char* name, Period period, std::function<void()> tick)
    : shared_(std::make_shared<Shared>()) {
  const SignalsBlocked blocked;
  thread_ = std::thread([shared = shared_, period = std::move(period), tick = std::move(tick)] {
    packed_census += kOneChange + 1;
    shared->loop(period, tick);
    packed_census += kOneChange - 1;
  });
  // From here, since the name is what tells our threads from the program's as soon as this returns.
  pthread_setname_np(thread_.native_handle(), name);
  pthread_getcpuclockid(thread_.native_handle(), &shared_->processor_clock);
}

Worker::~Worker() { stop(kNoDeadline); }

void Worker::wake() {
  const std::lock_guard lock(shared_->mutex);
  shared_->woken = true;
  shared_->work.notify_one();
}

bool Worker::call(std::function<void()> task, Deadline deadline) {
  const CriticalSection waiting;
  std::unique_lock lock(shared_->mutex);
  return shared_->await(lock, shared_->give(std::move(task)), deadline);
}

bool Worker::call_unless_blocked(std::function<void()> task, std::chrono::nanoseconds patience) {
  const CriticalSection waiting;
  std::unique_lock lock(shared_->mutex);
  if (shared_->ended) return false;
  const std::uint64_t ticket = shared_->give(std::move(task));
  std::int64_t used_ns = read_clock_ns(shared_->processor_clock);
  if (shared_->blocked_at_ns == used_ns) return false;
  // Checks are counted, rather than time, so that a process that was suspended does not give up.
  for (std::chrono::nanoseconds blocked{0}; blocked < patience;) {
    if (shared_->await(lock, ticket, after(kProgressCheckPeriod))) return true;
    if (shared_->ended) return false;
    const std::int64_t before_ns = std::exchange(used_ns, read_clock_ns(shared_->processor_clock));
    blocked = used_ns == before_ns ? blocked + kProgressCheckPeriod : std::chrono::nanoseconds(0);
  }
  shared_->blocked_at_ns = used_ns;
  return false;
}

bool Worker::stop(Deadline deadline) {
  const CriticalSection waiting;
  std::unique_lock lock(shared_->mutex);
  if (!thread_.joinable()) return shared_->ended;
  std::thread thread = std::move(thread_);
  shared_->stopping = true;
  shared_->work.notify_one();
  const bool ended = shared_->progress.wait_until(lock, deadline, [&] { return shared_->ended; });
  lock.unlock();
  ended ? thread.join() : thread.detach();
  return ended;
}

void Worker::retire() {
  const std::lock_guard lock(shared_->mutex);
  shared_->retiring = true;
  shared_->work.notify_one();
  if (thread_.joinable()) thread_.detach();
}

Worker::Census Worker::census() {
  const std::uint64_t packed = packed_census;
  return {static_cast<std::uint32_t>(packed), static_cast<std::uint32_t>(packed / kOneChange)};
}

void Worker::forget_all_after_fork() { packed_census = 0; }

}  // namespace warpscope
