#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// Copies must take this share of the timeline, or something else holds the program back more.
constexpr double kSmallestCopyShare = 0.4;

/// Whether the bus would still set the pace if pinned copies and kernels overlapped as far as they
/// can. It carries both directions at once, so the busier one decides, and that has at least half.
bool outlasts_kernels(double alone_ns, const Timeline& timeline) {
  const double download_ns = timeline.pinned_download_ns;
  const double one_way_ns = std::max(download_ns, timeline.pinned_copies.ns - download_ns);
  return std::max(alone_ns / 2, std::min(alone_ns, one_way_ns)) >= timeline.kernel_ns;
}

}  // namespace

Faults transfer_bound(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  const double alone_ns = timeline.copy_ns - timeline.copy_beside_kernel_ns;
  const double exposed_ns = exposed_copy_ns(timeline);
  if (timeline.kernel_ns == 0 || !outlasts_kernels(exposed_ns, timeline) ||
      !matters(alone_ns, timeline, kSmallestCopyShare)) {
    return {};
  }
  const Tally& pinned = timeline.pinned_copies;
  const Tally& pageable = timeline.pageable_copies;
  return {{located("host-device copies", pageable.ns > pinned.ns ? pageable : pinned, facts),
           fmt::format("{} copies moved {} in {}, while all kernels together ran for {}.{}",
                       count_text(pinned.count + pageable.count),
                       bytes_text(pinned.bytes + pageable.bytes), time_text(timeline.copy_ns),
                       time_text(timeline.kernel_ns),
                       pageable.count == 0
                           ? ""
                           : " Pinning would shorten them, and this saving counts only the rest."),
           "Keep the data on the GPU from one kernel to the next, and copy only inputs and final "
           "results.",
           exposed_ns, timeline.copy_ns, false, Fix{.copy_share = 1}}};
}

}  // namespace warpscope::advice
