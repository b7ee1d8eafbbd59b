#include "analysis/pending.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/api_class.hpp"
#include "analysis/busy.hpp"
#include "analysis/names.hpp"
#include "analysis/snapshot.hpp"
#include "records/snapshot_marks.hpp"

namespace warpscope::analysis {
namespace {

using Kind = Pending::Kind;
using State = Pending::State;

/// A thread that has no later sample has ended.
constexpr std::int64_t kOldestSampleNs = 1'000'000'000;

/// It reads the GPU's work and the ranges first, and then the calls and the samples.
class PendingFinder : public RecordVisitor {
 public:
  PendingFinder(const Selection& selection, const Process& process)
      : selection_(selection),
        process_(process),
        snapshot_ns_(find_snapshot_marks(selection.trace(), process).moment_ns),
        moment_ns_(snapshot_ns_.value_or(process.end_ns)),
        was_cut_short_(!process.footer) {}

  std::vector<Pending> run() {
    selection_.for_each_in_order(kKernels | kCopies | kRanges, {process_.index}, *this);
    // Whatever the filter, or a launch would seem to have no record.
    if (was_cut_short_) collect_reported_launches();
    selection_.for_each_in_order(kCalls | kThreadSamples, {process_.index}, *this);
    add_work();
    for (const auto& [thread, sample] : last_samples_) {
      if (threads_in_calls_.contains(thread) || sample.end_ns() < moment_ns_ - kOldestSampleNs) {
        continue;
      }
      add(Kind::kThread, State::kSampled, words_for(selection_.host_states().of(sample)), sample)
          .thread = thread;
      found_.back().stack = sample.stack;
      if (const auto call = called_since_sample_.find(thread); call != called_since_sample_.end()) {
        found_.back().start_ns = std::max(sample.start_ns, call->second);
      }
    }
    std::erase_if(found_, [&](const Pending& one) {
      return one.state == State::kUnreported && one.start_ns < whole_gpu_waited_ns_;
    });
    std::ranges::stable_sort(found_, {}, [&](const Pending& one) {
      const bool waited_for =
          one.state == State::kUnreported && one.thread && one.start_ns < waited_ns_[*one.thread];
      return std::pair(waited_for, one.state);
    });
    return std::move(found_);
  }

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    if (!had_not_finished(kernel)) return note_end(kernel);
    const bool reported = was_reported(kernel, symbols());
    hold({kernel, Kind::kKernel, symbols().kernel_name(kernel.shape), reported});
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    if (!had_not_finished(copy)) return note_end(copy);
    hold({copy, Kind::kCopy, name_of(copy.kind), true});
  }

  void on_range(const Process&, const RangeRecord& range) override {
    const bool open = snapshot_ns_ ? spans_the_moment(range)
                                   : (range.flags & RangeRecord::kUnfinished) != 0 &&
                                         range.end_ns() + kOldestSampleNs >= moment_ns_;
    if (!open || symbols().name(range.domain) == snapshot_marks::kDomain) return;
    add(Kind::kRange, State::kOpen, symbols().name(range.name), range).thread = range.thread;
  }

  void on_call(const Process&, const CallRecord& call) override {
    if (const auto launch = launches_.find(call.correlation); launch != launches_.end()) {
      launch->second = call;
    }
    if (call.end_ns() <= moment_ns_) note_finished(call);
    Pending* added = nullptr;
    if (snapshot_ns_ && spans_the_moment(call)) {
      added = &add(Kind::kCall, State::kInCall, symbols().name(call.name), call);
      threads_in_calls_.insert(call.thread);
    } else if (was_cut_short_ && lacks_its_record(call)) {
      added = &add(Kind::kKernel, State::kUnreported, symbols().name(call.name), call);
    }
    if (added == nullptr) return;
    added->thread = call.thread;
    added->stack = call.stack;
    added->path = call.path;
  }

  void on_thread_sample(const Process&, const ThreadSampleRecord& sample) override {
    if ((!snapshot_ns_ && !was_cut_short_) || sample.is_helper() || sample.start_ns > moment_ns_) {
      return;
    }
    // A wait for a core is the tail of a sample, and says nothing of where the thread is stuck.
    const bool is_tail =
        sample.state == ThreadState::kWaitingForCore || sample.state == ThreadState::kThrottled;
    if (is_tail && last_samples_.contains(sample.thread)) return;
    ThreadSampleRecord& last = last_samples_[sample.thread];
    const bool has_called = called_since_sample_.erase(sample.thread) != 0;
    if (last.thread == 0 || has_called || last.stack != sample.stack ||
        last.state != sample.state) {
      last = sample;
    }
    last.duration_ns = sample.end_ns() - last.start_ns;
  }

 private:
  struct Work {
    GpuWork record;
    Kind kind;
    std::string_view name;
    bool reported;
  };

  const Symbols& symbols() const { return selection_.symbols(); }

  bool spans_the_moment(const Span& span) const {
    return span.start_ns <= moment_ns_ && span.end_ns() > moment_ns_;
  }

  void note_finished(const CallRecord& call) {
    called_since_sample_[call.thread] = call.end_ns();
    if (!completes_a_wait(symbols(), classes_, call)) return;
    waited_ns_[call.thread] = call.start_ns;
    if (waits_for_all_work(process_, symbols().name(call.name))) {
      whole_gpu_waited_ns_ = call.start_ns;
    }
  }

  bool had_not_finished(const GpuWork& work) const {
    if (never_ended(work)) return work.start_ns <= moment_ns_;
    return has_times(work) && snapshot_ns_ && work.end_ns() > moment_ns_;
  }

  void note_end(const GpuWork& work) {
    if (!has_times(work) || work.end_ns() > moment_ns_) return;
    std::int64_t& end_ns = stream_ends_ns_[{work.context, work.stream}];
    end_ns = std::max(end_ns, work.end_ns());
  }

  void hold(const Work& work) {
    work_.push_back(work);
    launches_.try_emplace(work.record.correlation);
  }

  Pending& add(Kind kind, State state, std::string_view name, const Span& span) {
    return found_.emplace_back(Pending{&process_, kind, state, name, span.start_ns, moment_ns_});
  }

  void collect_reported_launches() {
    struct Reader : RecordVisitor {
      std::vector<std::uint64_t> ids;
      void add(const GpuWork& work) {
        if (ids.empty() || ids.back() != work.correlation) ids.push_back(work.correlation);
      }
      void on_kernel(const Process&, const KernelRecord& work) override { add(work); }
      void on_copy(const Process&, const CopyRecord& work) override { add(work); }
    } reader;
    selection_.trace().for_each_in_order(kKernels | kCopies, {process_.index}, reader);
    reported_ = std::move(reader.ids);
    std::ranges::sort(reported_);
  }

  bool lacks_its_record(const CallRecord& call) {
    return classes_.of(symbols(), call.name) == ApiClass::kLaunch && call.result == 0 &&
           (call.flags & CallRecord::kCaptured) == 0 &&
           !symbols().name(call.name).ends_with("HostFunc") &&
           !std::ranges::binary_search(reported_, call.correlation);
  }

  void add_work() {
    std::ranges::stable_sort(work_, {}, [](const Work& work) {
      const GpuWork& record = work.record;
      return std::tuple(record.correlation, !record.timed(), record.start_ns, record.graph_node);
    });
    std::set<std::pair<std::uint32_t, std::uint32_t>> occupied_streams;
    for (const auto& [record, kind, name, reported] : work_) {
      const std::optional<CallRecord>& call = launches_.at(record.correlation);
      if ((call ? call->start_ns : record.start_ns) > moment_ns_) continue;
      const bool is_first =
          reported && occupied_streams.emplace(record.context, record.stream).second;
      const bool runs = has_times(record) ? record.start_ns <= moment_ns_ : is_first;
      Pending& added = add(kind,
                           !reported ? State::kUnreported
                           : runs    ? State::kRunning
                                     : State::kQueued,
                           name, record);
      if (call && !(has_times(record) && runs)) added.start_ns = call->start_ns;
      if (reported && runs && !has_times(record)) {
        added.start_ns = std::max(added.start_ns, stream_ends_ns_[{record.context, record.stream}]);
      }
      if (call) added.thread = call->thread;
      if (reported) added.stream = record.stream;
      added.ended_later = has_times(record);
      added.is_whole_graph = (record.flags & GpuWork::kWholeGraph) != 0;
      added.stack = record.stack;
      added.path = record.path;
    }
  }

  const Selection& selection_;
  const Process& process_;
  const std::optional<std::int64_t> snapshot_ns_;
  const std::int64_t moment_ns_;
  const bool was_cut_short_;
  ApiClasses classes_;
  std::vector<Work> work_;
  /// The call of each piece of that work, by correlation, if the trace has it.
  std::unordered_map<std::uint64_t, std::optional<CallRecord>> launches_;
  /// When the last finished work of each context's stream ended.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::int64_t> stream_ends_ns_;
  std::vector<std::uint64_t> reported_;
  std::set<std::uint32_t> threads_in_calls_;
  /// When each thread's latest call ended, if that was after its latest sample.
  std::map<std::uint32_t, std::int64_t> called_since_sample_;
  /// The start of the latest wait that returned: of each thread, and for the whole GPU.
  std::map<std::uint32_t, std::int64_t> waited_ns_;
  std::int64_t whole_gpu_waited_ns_ = INT64_MIN;
  /// By thread, its last run of like samples, as one.
  std::map<std::uint32_t, ThreadSampleRecord> last_samples_;
  std::vector<Pending> found_;
};

}  // namespace

std::vector<Pending> find_pending(const Selection& selection) {
  std::vector<Pending> all;
  for (const Process& process : selection.trace().processes()) {
    if (!selection.includes(process)) continue;
    const std::vector<Pending> found = PendingFinder(selection, process).run();
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

}  // namespace warpscope::analysis
