// The cheapest clock there is. Only differences mean anything, and the collector maps them to time.
#pragma once

#include <cstdint>

#include "model/host.hpp"

namespace warpscope {

/// Whether the processor's counter runs at one rate and agrees between cores.
bool cycle_counter_is_steady();

inline std::uint64_t read_ticks() {
#if defined(__x86_64__)
  static const bool steady = cycle_counter_is_steady();
  if (steady) return __builtin_ia32_rdtsc();
#endif
  return static_cast<std::uint64_t>(monotonic_ns());
}

}  // namespace warpscope
