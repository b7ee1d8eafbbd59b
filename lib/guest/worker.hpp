#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "base/deadline.hpp"

namespace warpscope {

/// Whether a thread of this name is a Worker.
inline bool is_worker_name(std::string_view name) { return name.starts_with("warpscope-"); }

/// A thread of ours in someone else's process. It blocks every signal, and an exception in its
/// work does not end the process. All methods may be called from any other thread.
class Worker {
 public:
  using Period = std::function<std::chrono::nanoseconds()>;

  /// Runs `tick` at once, then after each `period` or wake(). `name` has at most 15 characters.
  Worker(const char* name, std::chrono::nanoseconds period, std::function<void()> tick);
  /// The same, with a period that the thread asks for anew each time.
  Worker(const char* name, Period period, std::function<void()> tick);
  /// Waits for the thread, unless stop() gave up on it.
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void wake();
  /// Runs `task` on the thread and waits for it. After false, the task may still run later, so it
  /// must own what it uses.
  bool call(std::function<void()> task, Deadline deadline = kNoDeadline);
  /// As call(), but it waits for as long as the thread works. It gives up once the thread has been
  /// blocked for `patience`, and after that at once, until the thread has moved again.
  bool call_unless_blocked(std::function<void()> task, std::chrono::nanoseconds patience);
  /// Ends the thread. Returns false, leaving it behind, if it is still busy at the deadline.
  bool stop(Deadline deadline);
  /// Lets the thread end once it has done the tasks given so far, and does not wait for that. The
  /// thread itself may call this too.
  void retire();

  struct Census {
    /// How many such threads this process has. One that is starting or ending may be left out.
    std::uint32_t running = 0;
    /// Differs between two censuses if any began or ended in between.
    std::uint32_t changes = 0;

    bool operator==(const Census&) const = default;
  };
  static Census census();
  static void forget_all_after_fork();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace warpscope
