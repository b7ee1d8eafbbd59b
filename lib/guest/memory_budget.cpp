#include "guest/memory_budget.hpp"

#include <algorithm>
#include <chrono>

namespace warpscope {
namespace {

constexpr std::chrono::milliseconds kPatience{100};
constexpr std::size_t kWakeAfterBytes = 2U << 20;

}  // namespace

void MemoryBudget::set_waker(std::function<void()> wake_writer) {
  const std::lock_guard lock(mutex_);
  wake_writer_ = std::move(wake_writer);
}

void MemoryBudget::never_wait() {
  const std::lock_guard lock(mutex_);
  waits_ = false;
}

bool MemoryBudget::take(std::size_t bytes) {
  const CriticalSection waiting;
  std::unique_lock lock(mutex_);
  const auto fits = [&] { return used_bytes_ + bytes <= limit_bytes_; };
  if (stalled_ && !fits()) return false;
  taken_since_waking_ += bytes;
  if (wake_writer_ &&
      (taken_since_waking_ > std::min(kWakeAfterBytes, limit_bytes_ / 4) || !fits())) {
    taken_since_waking_ = 0;
    wake_writer_();
  }
  if (!fits() && !(waits_ && freed_.wait_for(lock, kPatience, fits))) {
    stalled_ = true;
    return false;
  }
  used_bytes_ += bytes;
  return true;
}

void MemoryBudget::take_regardless(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  used_bytes_ += bytes;
}

void MemoryBudget::give_back(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= bytes;
  stalled_ = false;
  freed_.notify_all();
}

}  // namespace warpscope
