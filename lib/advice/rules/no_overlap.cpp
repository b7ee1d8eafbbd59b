#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// Splitting work over streams is a large change, so it must promise this share of the timeline.
constexpr double kSmallestGain = 0.2;
/// A program that already overlaps this much of what it could has made the change.
constexpr double kOverlapThatCounts = 0.25;

}  // namespace

Faults no_overlap(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  const double together_ns = timeline.copy_beside_kernel_ns;
  const double saving_ns = std::min(exposed_copy_ns(timeline), timeline.kernel_ns - together_ns);
  if (together_ns > kOverlapThatCounts * (together_ns + saving_ns) ||
      !matters(saving_ns, timeline, kSmallestGain)) {
    return {};
  }
  return {{located("copies and kernels", timeline.pinned_copies, facts),
           fmt::format(
               "Copies of {} in all took {} and kernels {}, and they ran at the same time for {}.",
               bytes_text(timeline.pinned_copies.bytes + timeline.pageable_copies.bytes),
               time_text(timeline.copy_ns), time_text(timeline.kernel_ns), time_text(together_ns)),
           "Copy only what the other side needs. If it needs all of it, split the data into "
           "chunks, and give each chunk's cudaMemcpyAsync and kernel one of a "
           "few streams, with pinned host memory.",
           saving_ns, timeline.copy_ns, false, Fix{.copy_share = saving_ns / timeline.copy_ns}}};
}

}  // namespace warpscope::advice
