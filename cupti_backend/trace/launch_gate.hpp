#pragma once

#include <atomic>
#include <thread>

#include "base/deadline.hpp"

namespace warpscope::cupti {

/// Keeps launches out while CUPTI changes how it treats them. A launch between two kinds of kernel
/// record would leave none, and before CUDA 13.0 Update 1 any switch can deadlock with another
/// thread's graph launch. While counters or samples are on, it also keeps out copies and
/// allocations: CUPTI 13.2 crashes if another thread sets memory beside a kernel's own range, and
/// ending PC sampling deadlocks with another thread's call. Safe on any thread.
class LaunchGate {
 public:
  /// Closes the gate for as long as it lives, and waits for the launches that are inside. Those
  /// that do not return, as behind a full queue, are waited for only a second.
  class Closed {
   public:
    explicit Closed(LaunchGate& gate) : gate_(gate) {
      ++gate.closers_;
      const Deadline deadline = after(std::chrono::seconds(1));
      while (gate.inside_ != 0 && !passed(deadline)) std::this_thread::yield();
    }
    ~Closed() { --gate_.closers_; }
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;

   private:
    LaunchGate& gate_;
  };

  /// For as long as it lives, waits, loads and the like have to pass the gate too.
  class Widened {
   public:
    explicit Widened(LaunchGate& gate) : gate_(gate) { ++gate.wideners_; }
    ~Widened() { --gate_.wideners_; }
    Widened(const Widened&) = delete;
    Widened& operator=(const Widened&) = delete;

   private:
    LaunchGate& gate_;
  };

  explicit LaunchGate(std::uint32_t cupti_version) : always_needed(cupti_version < kFixedVersion) {}

  /// Otherwise launches need to pass it only while they are observed for counters or samples.
  const bool always_needed;

  /// Waits only a few seconds, since a kernel behind the closed gate may wait for this call.
  void enter() {
    for (++inside_; closers_ != 0; ++inside_) {
      --inside_;
      const Deadline deadline = after(std::chrono::seconds(3));
      while (closers_ != 0) {
        if (passed(deadline)) return void(++inside_);
        std::this_thread::yield();
      }
    }
  }
  void leave() { --inside_; }
  bool is_widened() const { return wideners_ != 0; }

 private:
  static constexpr std::uint32_t kFixedVersion = 130001;

  std::atomic<int> inside_{0};
  std::atomic<int> closers_{0};
  std::atomic<int> wideners_{0};
};

}  // namespace warpscope::cupti
