#include "analysis/summaries.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/names.hpp"
#include "analysis/numbering.hpp"
#include "analysis/sort_by_key.hpp"

namespace warpscope::analysis {
namespace {

template <class Entries, class... Names>
void sort_by_time(Entries& entries, const Names&... names) {
  const auto time = [](const Timing& entry) { return std::pair(-entry.total_ns(), ~entry.calls); };
  sort_by_key(entries, std::less(), time, names...);
}

/// With many processes each gets less, so that the memory does not grow with their number.
std::size_t held_spans(const Trace& trace) {
  constexpr std::size_t kForAll = 1U << 22, kLeast = 1U << 10, kMost = 1U << 17;
  return std::clamp(kForAll / std::max<std::size_t>(trace.processes().size(), 1), kLeast, kMost);
}

class Summarizer {
 public:
  Summarizer(const Selection& selection, std::uint32_t kinds, KernelEntries entries)
      : selection_(selection),
        symbols_(selection.symbols()),
        kinds_(kinds),
        names_kernels_(entries == KernelEntries::kOneForEachName),
        kernels_(symbols_),
        ranges_(symbols_),
        busy_(held_spans(selection.trace())) {}

  Summaries run() {
    selection_.for_each_batch(kinds_, [&](const Process& process, const Batch& batch) {
      if (reads(kRanges)) by_path_.resize(symbols_.path_count());
      for (const KernelRecord& kernel : batch.kernels) add(kernel);
      for (const CopyRecord& copy : batch.copies) add(copy);
      for (const CallRecord& call : batch.calls) add(call);
      for (const RangeRecord& range : batch.ranges) add(range);
      if (reads(kKernels | kCopies)) busy_.add(process, batch);
    });
    result_.gpus = busy_.finish(selection_);
    if (reads(kRanges)) attribute_work();
    for (auto& [kind, transfer] : transfers_) result_.transfers.push_back(std::move(transfer));

    sort_named(result_);
    sort_by_time(
        result_.ranges,
        [&](const RangeSummary& range) { return std::string_view(symbols_.name(range.name)); },
        [&](const RangeSummary& range) { return std::string_view(symbols_.name(range.domain)); });
    return std::move(result_);
  }

 private:
  bool reads(std::uint32_t kinds) const { return (kinds_ & kinds) == kinds; }

  void add(const KernelRecord& kernel) {
    const std::uint32_t number = names_kernels_ ? kernels_.of(kernel.shape) : 0;
    if (number == kernel_entries_.size()) {
      kernel_entries_.push_back(&result_.kernels.emplace_back());
      if (names_kernels_) result_.kernels.back().name = kernels_.name(number);
    }
    kernel_entries_[number]->add(kernel);
    if (kernel.path != 0 && reads(kRanges)) by_path_[kernel.path].add(kernel);
  }

  void add(const CopyRecord& copy) {
    transfers_[copy.kind].add(copy);
    if (copy.path != 0 && reads(kRanges)) by_path_[copy.path].add(copy);
  }

  void add(const CallRecord& call) {
    CallSummary*& entry = grown_to(call_entries_, call.name);
    if (entry == nullptr) {
      entry = &result_.calls.emplace_back();
      entry->name = symbols_.name(call.name);
    }
    entry->add(call);
    if (failed(call)) ++entry->failures;
    if (!call.timed()) {
      result_.last_disturbance_ns =
          std::max(result_.last_disturbance_ns, std::optional(call.start_ns));
    } else if ((call.flags & CallRecord::kCreatedContext) != 0) {
      add_to(entry->start_up_ns, call.duration_ns);
    }
  }

  RangeSummary& range_entry(NameId name, NameId domain) {
    const std::uint32_t number = ranges_.of(name, domain);
    if (number >= range_count_) result_.ranges.resize(range_count_ = number + 1);
    RangeSummary& entry = result_.ranges[number];
    entry.name = name;
    entry.domain = domain;
    return entry;
  }

  void add(const RangeRecord& range) {
    RangeSummary& entry = range_entry(range.name, range.domain);
    if (entry.calls == 0 || entry.kind == RangeKind::kMark) entry.kind = range.kind;
    entry.add(range);
  }

  /// A range that has work but no record, as in a process that was cut short, has no calls.
  void attribute_work() {
    by_path_.resize(symbols_.path_count());
    const std::vector<bool> outermost = outermost_paths(symbols_, ranges_);
    for (auto id = static_cast<PathId>(by_path_.size() - 1); id > 0; --id) {
      const LaunchedWork& work = by_path_[id];
      if (work.kernels + work.copies == 0) continue;
      const PathNode& node = symbols_.path(id);
      by_path_[node.parent] += work;
      if (outermost[id] && selection_.includes_path(id)) {
        range_entry(node.name, node.domain).work += work;
      }
    }
    std::erase_if(result_.ranges, [](const RangeSummary& range) {
      return range.calls + range.work.kernels + range.work.copies == 0;
    });
  }

  const Selection& selection_;
  const Symbols& symbols_;
  std::uint32_t kinds_;
  bool names_kernels_;
  Summaries result_;
  KernelNumbers kernels_;
  RangeNumbers ranges_;
  std::uint32_t range_count_ = 0;
  std::vector<KernelSummary*> kernel_entries_;
  std::vector<CallSummary*> call_entries_;
  std::map<CopyKind, TransferSummary> transfers_;
  std::deque<LaunchedWork> by_path_;
  BusyMeter busy_;
};

}  // namespace

void TransferSummary::add(const CopyRecord& copy) {
  if (calls == 0) {
    kind = copy.kind;
    name = name_of(kind);
  }
  calls += copy.copies();
  if (copy.timed()) ns.add_shares(copy.duration_ns, copy.copies());
  bytes.add_shares(static_cast<std::int64_t>(copy.bytes), copy.copies());
  if (copy.timed()) add_to(timed_bytes, static_cast<std::int64_t>(copy.bytes));
  if (is_pageable(copy)) pageable += copy.copies();
}

void LaunchedWork::add(const KernelRecord& kernel) {
  ++kernels;
  if (!kernel.timed()) ++untimed;
  if (kernel.timed()) add_to(kernel_ns, kernel.duration_ns);
}

void LaunchedWork::add(const CopyRecord& copy) {
  copies += copy.copies();
  if (!copy.timed()) untimed += copy.copies();
  if (copy.timed()) add_to(copy_ns, copy.duration_ns);
}

LaunchedWork& LaunchedWork::operator+=(const LaunchedWork& other) {
  kernels += other.kernels;
  copies += other.copies;
  untimed += other.untimed;
  add_to(kernel_ns, other.kernel_ns);
  add_to(copy_ns, other.copy_ns);
  return *this;
}

std::optional<std::int64_t> LaunchedWork::gpu_ns() const {
  if (untimed != 0 && untimed == kernels + copies) return std::nullopt;
  std::int64_t total = kernel_ns;
  add_to(total, copy_ns);
  return total;
}

bool Summaries::is_disturbed_between_work() const {
  return std::ranges::any_of(
      gpus, [&](const GpuBusy& gpu) { return last_disturbance_ns > gpu.busy.first_ns; });
}

std::uint64_t Summaries::untimed_kernels() const {
  std::uint64_t count = 0;
  for (const KernelSummary& kernel : kernels) count += kernel.calls - kernel.ns.count();
  return count;
}

void sort_named(Summaries& summaries) {
  const auto own_name = [](const auto& entry) { return entry.name; };
  sort_by_time(summaries.kernels, own_name);
  sort_by_time(summaries.calls, own_name);
  sort_by_time(summaries.transfers, own_name);
}

Summaries summarize(const Selection& selection, std::uint32_t kinds, KernelEntries entries) {
  return Summarizer(selection, kinds & kTimelineKinds, entries).run();
}

bool failed(const CallRecord& call) {
  constexpr std::uint32_t kNotReady = 600;  // in both the runtime and the driver
  return call.result != 0 && call.result != kNotReady;
}

}  // namespace warpscope::analysis
