// The one analysis of idle time. Busy shares, `gaps` and the advice all stand on it.
#pragma once

#include <warpscope/records.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/api_class.hpp"

namespace warpscope::analysis {

/// Why the trace shows no GPU work. When several causes hold at once, the first listed counts.
enum class IdleCause : std::uint8_t {
  kNotRecorded,  ///< the GPU may have been busy, so this is no idle time
  kProfiler,     ///< in a call that collected counters
  kStartUp,
  kLoading,
  kAllocating,
  kLaunching,
  kCopying,
  kOtherCall,
  kWaiting,
  kHostCode,  ///< in no recorded call
  kNoProcess  ///< between one process and the next
};

/// "not-recorded", "profiler", "start-up", "loading", "allocating", "launching", "copying",
/// "other-call", "waiting", "host-code" or "no-process".
std::string_view name_of(IdleCause cause);

/// What a call's time goes to. Its flags count for more than its name: the first cudaMalloc mostly
/// starts CUDA.
IdleCause cause_of(const CallRecord& call, ApiClass api_class);

/// Some time over which nothing changes.
struct Stretch {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::optional<IdleCause> idle;  ///< absent while the GPU is busy
  StackId stack = 0;              ///< of the call that `idle` names

  /// Whether something that lasts until `until_ns` holds in this stretch, which then ends no later.
  /// So ask every question before taking the length.
  bool holds(std::int64_t until_ns) {
    if (until_ns > start_ns) end_ns = std::min(end_ns, until_ns);
    return until_ns > start_ns;
  }
  std::int64_t length_ns() const { return end_ns - start_ns; }
};

/// Cuts the time of a GPU into stretches, each busy or idle for one cause.
///
/// Take the records in order of their start: advance() to each, then add it. The cost of a record
/// does not depend on how many threads or processes there are.
class IdleTracker {
 public:
  /// `unrecorded` is in order, and its spans do not overlap.
  explicit IdleTracker(std::vector<Span> unrecorded = {});

  /// Passes over the time before `time_ns`, if it has not been visited yet.
  void skip_to(std::int64_t time_ns) { now_ns_ = std::max(now_ns_, time_ns); }
  void add_work(const Span& work) { extend(busy_until_, work); }
  /// `cause` is from cause_of().
  void add_call(const CallRecord& call, IdleCause cause) {
    const auto index = static_cast<std::size_t>(cause);
    if (call.end_ns() > in_call_until_.at(index)) call_stacks_[index] = call.stack;
    extend(in_call_until_[index], call);
  }

  /// Calls `visit(Stretch&)` until `time_ns` is reached. It may shorten a stretch with holds().
  /// Time in no call is kHostCode, for the visitor to explain further.
  template <class Visit>
  void advance(std::int64_t time_ns, const Visit& visit) {
    while (now_ns_ < time_ns) {
      Stretch stretch = next_stretch(time_ns);
      visit(stretch);
      now_ns_ = stretch.end_ns;
    }
  }

  std::int64_t busy_until() const { return busy_until_; }

 private:
  static constexpr auto kCallCauses = static_cast<std::size_t>(IdleCause::kHostCode);

  static constexpr std::int64_t kLongestQueuedGapNs = 20'000;

  static void extend(std::int64_t& until_ns, const Span& span) {
    until_ns = std::max(until_ns, span.end_ns());
  }
  Stretch next_stretch(std::int64_t limit_ns);

  std::vector<Span> unrecorded_;
  std::size_t next_unrecorded_ = 0;
  std::int64_t now_ns_ = INT64_MIN;
  std::int64_t busy_until_ = INT64_MIN;
  std::array<std::int64_t, kCallCauses> in_call_until_{};
  /// For each cause, of the call that ends last.
  std::array<StackId, kCallCauses> call_stacks_{};
};

}  // namespace warpscope::analysis
