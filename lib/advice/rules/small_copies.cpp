#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// Fewer are a program's parameters and results, and not a habit.
constexpr std::uint64_t kFewestCopies = 50;

bool mostly_downloads(const Timeline& timeline) {
  return 2 * timeline.small_downloads > timeline.small_copies.count;
}

const char* small_copies_remedy(const Facts& facts) {
  if (!runs_python(*facts.process)) {
    return mostly_downloads(facts.timeline)
               ? "Gather the results in one buffer on the GPU, and copy that once."
               : "Pack the pieces into one pinned buffer and copy that once. Pass single "
                 "values as kernel arguments.";
  }
  return reads_single_values(facts)
             ? "Each .item(), .get(), print or `if` on a GPU value is a copy and a wait. Add "
               "the values up on the GPU, or read the whole array once with .tolist()."
             : "Stack the pieces on the host and move them in one call. Create constants on "
               "the GPU once, before the loop.";
}

}  // namespace

bool reads_single_values(const Facts& facts) {
  return runs_python(*facts.process) && mostly_downloads(facts.timeline);
}

Faults many_small_copies(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  const Tally& copies = timeline.small_copies;
  // They may run beside kernels or each other, so only time without either counts.
  const double saving_ns =
      std::min(copies.ns - copies.bytes / kFastestBus, timeline.span_ns - timeline.kernel_ns);
  if (copies.count < kFewestCopies || !matters(saving_ns, timeline)) return {};
  return {
      {located(reads_single_values(facts) ? "reads of single values" : "small copies", copies,
               facts),
       fmt::format("{} copies of {} on average took {}, with the pauses between them, to move {}.",
                   count_text(copies.count), bytes_text(copies.bytes / copies.count),
                   time_text(copies.ns), bytes_text(copies.bytes)),
       small_copies_remedy(facts), saving_ns, copies.ns, false, Fix{.no_small_copies = true}}};
}

Faults small_copies(const Facts& facts) {
  return reads_single_values(facts) ? Faults() : many_small_copies(facts);
}

}  // namespace warpscope::advice
