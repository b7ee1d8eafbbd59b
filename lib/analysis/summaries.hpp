// Totals by name. Names point into the trace's symbols, so the trace must outlive them.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "analysis/busy.hpp"
#include "analysis/distribution.hpp"
#include "analysis/selection.hpp"

namespace warpscope::analysis {

struct KernelSummary : Timing {
  std::string_view name;  ///< demangled
};

struct CallSummary : Timing {
  std::string_view name;
  /// Calls that returned an error. "Not ready", the answer to a query, is not one.
  std::uint64_t failures = 0;
  /// The part of the total in calls that created a context.
  std::int64_t start_up_ns = 0;
};

/// The copies of a batch that ran as one share its time and its bytes equally.
struct TransferSummary : Timing {
  std::string_view name;
  CopyKind kind = CopyKind::kUnknown;
  Distribution bytes;            ///< of every copy
  std::int64_t timed_bytes = 0;  ///< of those in `ns`
  std::uint64_t pageable = 0;    ///< copies to or from pageable memory

  void add(const CopyRecord& copy);
};

/// GPU work launched inside a range, nested ranges included. Times are sums.
struct LaunchedWork {
  std::uint64_t kernels = 0;
  std::uint64_t copies = 0;
  std::uint64_t untimed = 0;  ///< of both
  std::int64_t kernel_ns = 0;
  std::int64_t copy_ns = 0;

  void add(const KernelRecord& kernel);
  void add(const CopyRecord& copy);
  LaunchedWork& operator+=(const LaunchedWork& other);
  /// Absent if there was work but none of it was timed.
  std::optional<std::int64_t> gpu_ns() const;
};

struct RangeSummary : Timing {
  LaunchedWork work;
  NameId name = 0;  ///< for range_label()
  NameId domain = 0;
  RangeKind kind = RangeKind::kPushPop;
};

/// Each list has the most time first.
struct Summaries {
  std::deque<KernelSummary> kernels;
  std::deque<CallSummary> calls;
  std::deque<TransferSummary> transfers;
  std::deque<RangeSummary> ranges;
  /// Filled when both kernels and copies are read.
  std::vector<GpuBusy> gpus;
  /// The start of the last call that Warpscope held up to collect counters or samples.
  std::optional<std::int64_t> last_disturbance_ns;

  bool is_disturbed_between_work() const;
  /// Launches that are counted but have no time.
  std::uint64_t untimed_kernels() const;
};

inline constexpr std::uint32_t kTimelineKinds = kKernels | kCopies | kCalls | kRanges;

/// Where only their sum is wanted, all kernels share one entry, which has no name.
enum class KernelEntries : bool { kOneForEachName, kOneForAll };

/// One pass over the `kinds` of record. A range's work needs kKernels and kCopies too.
Summaries summarize(const Selection& selection, std::uint32_t kinds = kTimelineKinds,
                    KernelEntries entries = KernelEntries::kOneForEachName);

/// Puts the kernels, calls and transfers in order.
void sort_named(Summaries& summaries);

/// Whether a call's result is an error.
bool failed(const CallRecord& call);

}  // namespace warpscope::analysis
