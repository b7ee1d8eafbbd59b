#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "cupti_backend/trace/ignored_launches.hpp"
#include "cupti_backend/trace/launch_observer.hpp"
#include "guest/mutex.hpp"

namespace warpscope::cupti {

/// Holds an observer, or none, and takes it out of service when it fails. Safe on any thread.
class ObserverSlot {
 public:
  /// `occupied_slots` counts this slot while it has an observer.
  explicit ObserverSlot(std::atomic<std::uint8_t>& occupied_slots) : slots_(occupied_slots) {}

  bool occupied() const { return occupied_.load(std::memory_order_acquire); }

  std::shared_ptr<LaunchObserver> get() const {
    if (!occupied()) return nullptr;
    const std::lock_guard lock(mutex_);
    return observer_;
  }

  std::shared_ptr<LaunchObserver> exchange(std::shared_ptr<LaunchObserver> observer) {
    const std::lock_guard lock(mutex_);
    set_occupied(observer != nullptr);
    ignored.clear();
    return std::exchange(observer_, std::move(observer));
  }

  template <class Method, class... Arguments>
  void tell(Method method, Arguments... arguments) {
    const std::shared_ptr<LaunchObserver> observer = get();
    try {
      if (observer) ((*observer).*method)(arguments...);
    } catch (const std::exception& error) {
      dismiss(observer, error.what());
    }
  }

  void dismiss(const std::shared_ptr<LaunchObserver>& failed, const char* reason) {
    {
      const std::lock_guard lock(mutex_);
      if (observer_ != failed) return;
      ++slots_;  // Launches go on passing the gate while it lets go of the hardware.
      observer_ = nullptr;
      set_occupied(false);
    }
    failed->give_up(reason);
    --slots_;
  }

  /// By the present observer.
  IgnoredLaunches ignored;

 private:
  void set_occupied(bool now) {
    if (occupied_.exchange(now) != now) now ? ++slots_ : --slots_;
  }

  std::atomic<std::uint8_t>& slots_;
  mutable Mutex mutex_;
  std::shared_ptr<LaunchObserver> observer_;
  std::atomic<bool> occupied_{false};
};

}  // namespace warpscope::cupti
