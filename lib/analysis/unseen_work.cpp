#include "analysis/unseen_work.hpp"

#include <algorithm>
#include <map>

#include "analysis/api_class.hpp"
#include "analysis/busy.hpp"
#include "analysis/names.hpp"
#include "analysis/pending.hpp"
#include "analysis/snapshot.hpp"

namespace warpscope::analysis {
namespace {

class UnseenWorkFinder : public RecordVisitor {
 public:
  explicit UnseenWorkFinder(const Selection& selection)
      : symbols_(selection.symbols()),
        from_ns_(selection.filter().from_ns.value_or(INT64_MIN)),
        to_ns_(selection.filter().to_ns.value_or(INT64_MAX)) {}

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    if (has_times(kernel)) return add_timed(kernel);
    // Without a record, a launch is merely too recent for a snapshot.
    const bool reported = symbols_.shape(kernel.shape).grid_x != 0 || kernel.graph != 0;
    if (reported) add_untimed(kernel, symbols_.kernel_name(kernel.shape));
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    has_times(copy) ? add_timed(copy) : add_untimed(copy, name_of(copy.kind));
  }

  void on_call(const Process& process, const CallRecord& call) override {
    if (open_.empty() || process.devices.size() > 1) return;
    if (!completes_a_wait(symbols_, classes_, call)) return;
    if (!waits_for_whole_gpu(symbols_.name(call.name))) return;
    for (auto& [stream, work] : open_) work.over_by_ns = std::min(work.over_by_ns, call.end_ns());
  }

  std::optional<UnseenWork> result() const {
    if (found_.idle_ns == 0 || found_.idle_ns < chosen_.extent_ns() / 20) return std::nullopt;
    return found_;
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
    open.over_by_ns = INT64_MAX;
    open.last_correlation = work.correlation;
  }

  void add_timed(const GpuWork& work) {
    std::int64_t& busy_until_ns = busy_until_.try_emplace(work.device, work.start_ns).first->second;
    const Open* oldest = nullptr;
    for (const auto& [stream, open] : open_) {
      if (open.device == work.device && (!oldest || open.launched_ns < oldest->launched_ns)) {
        oldest = &open;
      }
    }
    if (oldest != nullptr) {
      const std::int64_t from_ns = std::max({busy_until_ns, oldest->launched_ns, from_ns_});
      const std::int64_t to_ns = std::min({work.start_ns, oldest->over_by_ns, to_ns_});
      if (found_.idle_ns == 0) found_.name = oldest->name;
      if (to_ns > from_ns) found_.idle_ns += to_ns - from_ns;
    }
    std::erase_if(open_, [&](const auto& entry) {
      const auto& [stream, open] = entry;
      return open.over_by_ns <= work.start_ns || (stream == std::pair(work.context, work.stream) &&
                                                  work.correlation > open.last_correlation);
    });
    busy_until_ns = std::max(busy_until_ns, work.end_ns());
    if (work.start_ns >= from_ns_ && work.start_ns < to_ns_) chosen_.add(work);
  }

  const Symbols& symbols_;
  const std::int64_t from_ns_;
  const std::int64_t to_ns_;
  ApiClasses classes_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Open> open_;
  std::map<std::uint32_t, std::int64_t> busy_until_;  ///< by device
  Coverage chosen_;
  UnseenWork found_;
};

}  // namespace

std::optional<UnseenWork> find_unseen_work(const Selection& selection, const Process& process) {
  // A process that was cut short has only the second note.
  const auto says_so = [](const Note& note) {
    return note.code == "unfinished" || note.code == "untraced-long-kernel";
  };
  if (!is_snapshot(process) && std::ranges::none_of(process.notes, says_so)) return std::nullopt;
  UnseenWorkFinder finder(selection);
  // It may have been launched before the chosen time, or outside the chosen ranges.
  selection.with({.devices = selection.filter().devices})
      .for_each_in_order(kKernels | kCopies | kCalls, {process.index}, finder);
  return finder.result();
}

}  // namespace warpscope::analysis
