#include "advice/fix.hpp"

#include <algorithm>

namespace warpscope::advice {

Fix& Fix::operator+=(const Fix& other) {
  // Two fixes of a pause remove different parts of it. Each fix of GPU work shortens what is left.
  const auto shorten = [](double& share, double more) { share += (1 - share) * more; };
  for (const auto& [stack, share] : other.pause_shares) {
    pause_shares[stack] = std::min(pause_shares[stack] + share, 1.0);
  }
  faster_workers |= other.faster_workers;
  waits.insert(other.waits.begin(), other.waits.end());
  graphs |= other.graphs;
  pinning |= other.pinning;
  no_allocations |= other.no_allocations;
  no_small_copies |= other.no_small_copies;
  shorten(copy_share, other.copy_share);
  shorten(kernel_share, other.kernel_share);
  for (const auto& [name, share] : other.kernel_shares) shorten(kernel_shares[name], share);
  return *this;
}

}  // namespace warpscope::advice
