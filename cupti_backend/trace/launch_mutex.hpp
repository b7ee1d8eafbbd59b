#pragma once

#include <atomic>
#include <chrono>
#include <shared_mutex>
#include <thread>

#include "base/deadline.hpp"

namespace warpscope::cupti {

/// A shared mutex that calls hold from their entry to their exit. Several threads' calls can
/// overlap for ever, so new sharers give way to a thread that wants it alone. They do so only for a
/// moment, since a call that holds it may be waiting for theirs.
class LaunchMutex {
 public:
  using Time = std::chrono::system_clock::time_point;

  void lock() {
    ++wanted_;
    mutex_.lock();
    --wanted_;
  }
  bool try_lock_until(Time time) {
    ++wanted_;
    const bool locked = mutex_.try_lock_until(time);
    --wanted_;
    return locked;
  }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    give_way();
    mutex_.lock_shared();
  }
  bool try_lock_shared_until(Time time) { return mutex_.try_lock_shared_until(time); }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  void give_way() const {
    if (wanted_ == 0) return;
    const Deadline deadline = after(std::chrono::milliseconds(20));
    while (wanted_ != 0 && !passed(deadline)) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  std::shared_timed_mutex mutex_;
  std::atomic<int> wanted_{0};
};

/// How long a launch may hold a LaunchMutex before those who only tidy up go on without it.
inline constexpr std::chrono::seconds kLaunchLockPatience{30};

template <class Lock>
bool lock_within(Lock& lock, std::chrono::nanoseconds patience) {
  // On the system clock, whose timed locks ThreadSanitizer knows.
  return lock.try_lock_until(std::chrono::system_clock::now() + patience);
}

}  // namespace warpscope::cupti
