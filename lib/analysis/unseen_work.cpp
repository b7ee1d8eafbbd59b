#include "analysis/unseen_work.hpp"

#include <algorithm>
#include <map>

#include "analysis/api_class.hpp"
#include "analysis/busy.hpp"
#include "analysis/distribution.hpp"
#include "analysis/names.hpp"
#include "analysis/pending.hpp"
#include "analysis/snapshot.hpp"

namespace warpscope::analysis {
namespace {

class UnseenWorkFinder : public RecordVisitor {
 public:
  UnseenWorkFinder(const Selection& selection, const Process& process)
      : symbols_(selection.symbols()),
        process_(process),
        unrecorded_(selection.unrecorded()),
        from_ns_(std::max(selection.filter().from_ns.value_or(INT64_MIN), process.header.start_ns)),
        to_ns_(std::min(selection.filter().to_ns.value_or(INT64_MAX), process.end_ns)) {}

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    if (has_times(kernel)) return add_timed(kernel);
    // Without a record, a launch is merely too recent for a snapshot.
    if (was_reported(kernel, symbols_)) add_untimed(kernel, symbols_.kernel_name(kernel.shape));
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    has_times(copy) ? add_timed(copy) : add_untimed(copy, name_of(copy.kind));
  }

  void on_call(const Process&, const CallRecord& call) override {
    if (open_.empty() || !completes_a_wait(symbols_, classes_, call)) return;
    if (!waits_for_all_work(process_, symbols_.name(call.name))) return;
    for (auto& [stream, work] : open_) work.over_by_ns = std::min(work.over_by_ns, call.end_ns());
  }

  std::optional<UnseenWork> finish() {
    for (const auto& [device, busy] : busy_) add_idle(device, to_ns_);
    found_.fills_gaps = between_work_ns_ > recorded_ns(all_work_.first_ns, all_work_.last_ns) / 20;
    const bool matters = found_.fills_gaps || found_.idle_ns > recorded_ns(from_ns_, to_ns_) / 20;
    return matters ? std::optional(found_) : std::nullopt;
  }

 private:
  /// The unfinished work of one stream.
  struct Open {
    std::string_view name;
    std::uint32_t device = 0;
    std::int64_t launched_ns = 0;
    std::int64_t over_by_ns = INT64_MAX;
    std::uint64_t last_correlation = 0;
  };

  void add_untimed(const GpuWork& work, std::string_view name) {
    if (!never_ended(work)) return;
    Open& open =
        open_.try_emplace({work.context, work.stream}, Open{name, work.device, work.start_ns})
            .first->second;
    busy_.try_emplace(work.device);
    open.over_by_ns = INT64_MAX;
    open.last_correlation = work.correlation;
  }

  /// Of the chosen time.
  std::int64_t recorded_ns(std::int64_t from_ns, std::int64_t to_ns) const {
    from_ns = std::max(from_ns, from_ns_);
    to_ns = std::min(to_ns, to_ns_);
    return to_ns <= from_ns ? 0 : to_ns - from_ns - unrecorded_.within(process_, from_ns, to_ns);
  }

  /// Counts and returns the time since a GPU's last work that is in doubt.
  std::int64_t add_idle(std::uint32_t device, std::int64_t until_ns) {
    const Open* oldest = nullptr;
    for (const auto& [stream, open] : open_) {
      if (open.device == device && (oldest == nullptr || open.launched_ns < oldest->launched_ns)) {
        oldest = &open;
      }
    }
    if (oldest == nullptr) return 0;
    const std::int64_t ns = recorded_ns(std::max(busy_[device].last_ns, oldest->launched_ns),
                                        std::min(until_ns, oldest->over_by_ns));
    if (found_.idle_ns == 0) found_.name = oldest->name;
    add_to(found_.idle_ns, ns);
    return ns;
  }

  void add_timed(const GpuWork& work) {
    const std::int64_t ns = add_idle(work.device, work.start_ns);
    if (!busy_[work.device].empty()) add_to(between_work_ns_, ns);
    std::erase_if(open_, [&](const auto& entry) {
      const auto& [stream, open] = entry;
      return open.over_by_ns <= work.start_ns || (stream == std::pair(work.context, work.stream) &&
                                                  work.correlation > open.last_correlation);
    });
    busy_[work.device].add(work);
    all_work_.add(work);
  }

  const Symbols& symbols_;
  const Process& process_;
  const UnrecordedTime& unrecorded_;
  const std::int64_t from_ns_;
  const std::int64_t to_ns_;
  ApiClasses classes_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Open> open_;
  std::map<std::uint32_t, Coverage> busy_;  ///< by device
  Coverage all_work_;
  std::int64_t between_work_ns_ = 0;
  UnseenWork found_;
};

}  // namespace

std::optional<UnseenWork> find_unseen_work(const Selection& selection, const Process& process) {
  // A process that was cut short has only the second note.
  const auto says_so = [](const Note& note) {
    return note.code == "unfinished" || note.code == "untraced-long-kernel";
  };
  if (!is_snapshot(process) && std::ranges::none_of(process.notes, says_so)) return std::nullopt;
  UnseenWorkFinder finder(selection, process);
  // It may have been launched before the chosen time, or outside the chosen ranges.
  selection.with({.devices = selection.filter().devices})
      .for_each_in_order(kKernels | kCopies | kCalls, {process.index}, finder);
  return finder.finish();
}

}  // namespace warpscope::analysis
