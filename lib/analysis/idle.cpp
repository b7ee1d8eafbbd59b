#include "analysis/idle.hpp"

#include <utility>

namespace warpscope::analysis {

std::string_view name_of(IdleCause cause) {
  static constexpr std::array kWords = {"not-recorded", "profiler",  "start-up",  "loading",
                                        "allocating",   "launching", "copying",   "other-call",
                                        "waiting",      "host-code", "no-process"};
  return kWords.at(static_cast<std::size_t>(cause));
}

IdleCause cause_of(const CallRecord& call, ApiClass api_class) {
  using enum IdleCause;
  if (!call.timed()) return kProfiler;
  if (api_class == ApiClass::kStartUp || (call.flags & CallRecord::kCreatedContext) != 0) {
    return kStartUp;
  }
  if (api_class == ApiClass::kLoad || (call.flags & CallRecord::kLoadedCode) != 0) return kLoading;
  switch (api_class) {
    case ApiClass::kWait:
      return kWaiting;
    case ApiClass::kAllocate:
      return kAllocating;
    case ApiClass::kCopy:
      return kCopying;
    case ApiClass::kLaunch:
      return kLaunching;
    default:
      return kOtherCall;
  }
}

IdleTracker::IdleTracker(std::vector<Span> unrecorded) : unrecorded_(std::move(unrecorded)) {
  in_call_until_.fill(INT64_MIN);
}

Stretch IdleTracker::next_stretch(std::int64_t limit_ns) {
  Stretch stretch{now_ns_, limit_ns};
  // Work that was launched before a pause is recorded, so it counts even where it runs within one.
  if (stretch.holds(busy_until_)) return stretch;
  for (; next_unrecorded_ < unrecorded_.size(); ++next_unrecorded_) {
    const Span& pause = unrecorded_[next_unrecorded_];
    if (stretch.holds(pause.start_ns)) break;
    if (stretch.holds(pause.end_ns())) {
      stretch.idle = IdleCause::kNotRecorded;
      return stretch;
    }
  }
  std::size_t cause = 0;
  while (cause < in_call_until_.size() && !stretch.holds(in_call_until_[cause])) ++cause;
  stretch.idle = static_cast<IdleCause>(cause);
  if (cause < kCallCauses) stretch.stack = call_stacks_[cause];
  // A held call first waits for what is queued, and that work has its usual gaps.
  if (stretch.idle == IdleCause::kProfiler && now_ns_ == busy_until_ &&
      stretch.end_ns == limit_ns && stretch.length_ns() < kLongestQueuedGapNs) {
    stretch.idle = IdleCause::kWaiting;
  }
  return stretch;
}

}  // namespace warpscope::analysis
