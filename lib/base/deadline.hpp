#pragma once

#include <chrono>

namespace warpscope {

using Deadline = std::chrono::steady_clock::time_point;

/// Not the clock's maximum. Built for a glibc before 2.30, a timed wait adds what remains to the
/// system clock, and would spin if that overflowed.
inline constexpr Deadline kNoDeadline{std::chrono::years(100)};

inline Deadline after(std::chrono::nanoseconds wait) {
  return std::chrono::steady_clock::now() + wait;
}
inline bool passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

}  // namespace warpscope
