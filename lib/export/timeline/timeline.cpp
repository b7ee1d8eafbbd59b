#include "export/timeline/timeline.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "analysis/unrecorded.hpp"
#include "export/timeline/layout.hpp"

namespace warpscope::exports {
namespace {

// clang-format off
enum QuantityId : std::uint32_t {
  kSmActive, kIssued, kTensorActive, kDramRead, kDramWrite, kPcieRead, kPcieWrite,
  kAllocated, kSmClock, kPower, kTemperature
};
// clang-format on

constexpr Quantity kQuantities[] = {{"SM active", "%", 0.1},
                                    {"Instruction issue", "%", 0.1},
                                    {"Tensor cores active", "%", 0.1},
                                    {"DRAM read", "GB/s", 0.01},
                                    {"DRAM write", "GB/s", 0.01},
                                    {"PCIe read", "GB/s", 0.01},
                                    {"PCIe write", "GB/s", 0.01},
                                    {"Memory allocated", "B", 1, true},
                                    {"SM clock", "MHz", 1},
                                    {"Power", "W", 0.1},
                                    {"Temperature", "C", 1}};

/// A sample ends a moment before or after the next begins.
constexpr std::int64_t kLargestSampleGapNs = 1'000'000;
/// How long a state is shown after the moment that it was seen.
constexpr std::int64_t kStateWidthNs = 2'000'000;

Slice make_slice(const Process& process, const Span& span, Category category,
                 std::uint32_t subject) {
  Slice slice{span, {.category = category, .subject = subject}};
  slice.type.process = static_cast<std::uint32_t>(process.index);
  return slice;
}

Slice work_slice(const Process& process, const GpuWork& work, Category category,
                 std::uint32_t subject) {
  Slice slice = make_slice(process, work, category, subject);
  slice.type.device = work.device;
  slice.type.graph = work.graph;
  slice.type.flags = work.flags;
  slice.correlation = work.correlation;
  slice.path = work.path;
  slice.stack = work.stack;
  slice.type.instant = (work.flags & GpuWork::kUntimed) != 0;
  return slice;
}

class Walker : public RecordVisitor {
 public:
  Walker(const Symbols& symbols, TimelineSink& sink) : sink_(sink), layout_(symbols, sink) {}

  void on_kernel(const Process& process, const KernelRecord& kernel) override {
    hold_for(kernel);
    held_kernels_.emplace_back(&process, kernel);
  }

  void on_measurement(const Process& process, const MeasurementRecord& measurement) override {
    hold_for(measurement);
    held_measurements_[{&process, measurement.correlation, measurement.graph_node}] = measurement;
  }

  void on_copy(const Process& process, const CopyRecord& copy) override {
    release_kernels_before(copy);
    Slice slice = work_slice(process, copy, Category::kCopy, static_cast<std::uint32_t>(copy.kind));
    slice.amount = copy.bytes;
    slice.type.merged = copy.merged;
    slice.type.source = copy.source;
    slice.type.destination = copy.destination;
    slice.type.source_device = copy.source_device;
    slice.type.destination_device = copy.destination_device;
    emit({&process, GroupKind::kDevice, copy.device, TrackKind::kStream, copy.stream}, slice);
  }

  void on_call(const Process& process, const CallRecord& call) override {
    Slice slice = make_slice(process, call, Category::kCall, call.name);
    slice.type.outcome = call.result;
    slice.type.flags = call.flags;
    slice.correlation = call.correlation;
    slice.path = call.path;
    slice.stack = call.stack;
    emit({&process, GroupKind::kThread, call.thread, TrackKind::kCalls}, slice);
  }

  void on_range(const Process& process, const RangeRecord& range) override {
    Slice slice = make_slice(process, range, Category::kRange, range.name);
    slice.type.outcome = static_cast<std::uint32_t>(range.kind);
    slice.type.flags = range.flags;
    slice.type.color = range.color;
    slice.type.arguments = range.arguments;
    slice.type.instant = range.kind == RangeKind::kMark;
    const bool anywhere = range.kind == RangeKind::kStartEnd;
    emit({&process, anywhere ? GroupKind::kProcess : GroupKind::kThread,
          anywhere ? 0 : range.thread, TrackKind::kRanges, range.domain},
         slice);
  }

  void on_unified(const Process& process, const UnifiedRecord& event) override {
    Slice slice =
        make_slice(process, event, Category::kUnified, static_cast<std::uint32_t>(event.kind));
    slice.type.outcome = static_cast<std::uint32_t>(event.cause);
    slice.amount = event.amount;
    slice.type.instant = event.duration_ns == 0;
    const bool on_host = event.kind == UnifiedKind::kCpuFault;
    emit({&process, on_host ? GroupKind::kProcess : GroupKind::kDevice, on_host ? 0 : event.device,
          TrackKind::kUnified},
         slice);
  }

  void on_memory(const Process& process, const MemoryRecord& event) override {
    if (event.operation == MemoryOperation::kPoolResize || event.kind == MemoryKind::kPinned ||
        event.kind == MemoryKind::kPageable) {
      return;
    }
    DeviceState& device = devices_[{&process, event.device}];
    // A block that was allocated before recording began is not in the total, so its free is not.
    // The pieces that the driver takes for graphs have no address, and add up.
    const bool allocates = event.operation == MemoryOperation::kAllocate;
    std::uint64_t& held = device.blocks[event.address];
    const std::uint64_t freed = event.address != 0 ? held
                                : allocates        ? 0
                                                   : std::min(held, event.bytes);
    const std::uint64_t taken = allocates ? event.bytes : 0;
    held += taken - freed;
    device.allocated_bytes += taken - freed;
    if (held == 0) device.blocks.erase(event.address);
    plot(process, event.device, kAllocated, {event.start_ns, 0},
         static_cast<double>(device.allocated_bytes));
  }

  void on_gpu_sample(const Process& process, const GpuSampleRecord& sample) override {
    if (sample.duration_ns <= 0) return;
    std::optional<std::int64_t>& until_ns = devices_[{&process, sample.device}].sampled_until_ns;
    if (until_ns && sample.start_ns - *until_ns > sample.duration_ns / 2) {
      emit({&process, GroupKind::kDevice, sample.device, TrackKind::kUnsampled},
           make_slice(process, {*until_ns, sample.start_ns - *until_ns}, Category::kUnsampled, 0));
    }
    until_ns = std::max(until_ns.value_or(0), sample.end_ns());

    const auto ns = static_cast<double>(sample.duration_ns);  // bytes a nanosecond are GB/s
    const std::array<double, 7> values{sample.sm_active_pct,         sample.instructions_pct,
                                       sample.tensor_active_pct,     sample.dram_read_bytes / ns,
                                       sample.dram_write_bytes / ns, sample.pcie_read_bytes / ns,
                                       sample.pcie_write_bytes / ns};
    for (std::uint32_t i = 0; i < values.size(); ++i) {
      plot(process, sample.device, static_cast<QuantityId>(kSmActive + i), sample, values[i]);
    }
  }

  void on_condition(const Process& process, const ConditionRecord& state) override {
    const Span moment{state.start_ns, 0};
    plot(process, state.device, kSmClock, moment, state.sm_clock_mhz);
    plot(process, state.device, kPower, moment, state.power_mw / 1000.0);
    plot(process, state.device, kTemperature, moment, state.temperature_c);
  }

  /// Like samples in a row become one slice. It ends just after the last, since the state may have
  /// changed at any time before the next. A helper's are too far apart for a track.
  void on_thread_sample(const Process& process, const ThreadSampleRecord& sample) override {
    if (sample.is_helper()) return;
    Slice next =
        make_slice(process, sample, Category::kState, static_cast<std::uint32_t>(sample.state));
    next.duration_ns = std::min(next.duration_ns, kStateWidthNs);
    next.type.outcome = sample.system_call;
    next.stack = sample.stack;
    const auto [entry, added] = held_states_.try_emplace(sample.thread, next, sample.end_ns());
    if (added) return;
    auto& [held, sampled_until_ns] = entry->second;
    const bool follows =
        next.start_ns - std::exchange(sampled_until_ns, sample.end_ns()) < kLargestSampleGapNs;
    if (follows && held.type == next.type && held.stack == next.stack) {
      held.duration_ns = next.end_ns() - held.start_ns;
      return;
    }
    held.duration_ns = std::min(held.duration_ns, next.start_ns - held.start_ns);
    emit({&process, GroupKind::kThread, sample.thread, TrackKind::kStates}, held);
    held = next;
  }

  void release_states(const Process& process) {
    for (const auto& [thread, held] : std::exchange(held_states_, {})) {
      emit({&process, GroupKind::kThread, thread, TrackKind::kStates}, held.first);
    }
  }

  /// As much of it as lies in the filter's window.
  void add_unrecorded(const Process& process, const Span& span, const analysis::Filter& filter) {
    const std::int64_t from_ns =
        std::max({span.start_ns, filter.from_ns.value_or(0), std::int64_t{0}});
    const std::int64_t to_ns = std::min(span.end_ns(), filter.to_ns.value_or(INT64_MAX));
    if (from_ns >= to_ns) return;
    emit({&process, GroupKind::kProcess, 0, TrackKind::kUnrecorded},
         make_slice(process, {from_ns, to_ns - from_ns}, Category::kUnrecorded, 0));
  }

  void release_kernels() {
    for (const auto& [process, kernel] : held_kernels_) {
      Slice slice = work_slice(*process, kernel, Category::kKernel, kernel.shape);
      const auto found = held_measurements_.find({process, kernel.correlation, kernel.graph_node});
      if (found != held_measurements_.end()) slice.measurement = &found->second;
      emit({process, GroupKind::kDevice, kernel.device, TrackKind::kStream, kernel.stream}, slice);
    }
    held_kernels_.clear();
    held_measurements_.clear();
  }

 private:
  struct DeviceState {
    std::unordered_map<std::uint64_t, std::uint64_t> blocks;
    std::uint64_t allocated_bytes = 0;
    std::optional<std::int64_t> sampled_until_ns;
  };

  /// A measurement repeats its kernel's times, so the two arrive among the same ties, in either
  /// order. Holding those back joins them without an index.
  void hold_for(const Span& span) {
    release_kernels_before(span);
    held_span_ = span;
  }

  void release_kernels_before(const Span& span) {
    if (span.start_ns != held_span_.start_ns || span.duration_ns != held_span_.duration_ns) {
      release_kernels();
    }
  }

  void emit(const RowKey& key, const Slice& slice) {
    sink_.on_slice(layout_.place(key, slice), slice);
  }

  /// What was not measured is NaN or negative.
  void plot(const Process& process, std::uint32_t device, QuantityId id, const Span& span,
            double value) {
    if (!std::isfinite(value) || value < 0) return;
    const GroupKind group = id >= kSmClock ? GroupKind::kCondition : GroupKind::kDevice;
    const RowKey key{&process, group, device, TrackKind::kCurve, id};
    sink_.on_value(layout_.curve(key, kQuantities[id]), span, value);
  }

  TimelineSink& sink_;
  Layout layout_;
  std::map<std::pair<const Process*, std::uint32_t>, DeviceState> devices_;
  /// By thread, with the time at which its next sample was due.
  std::map<std::uint32_t, std::pair<Slice, std::int64_t>> held_states_;
  Span held_span_;
  std::vector<std::pair<const Process*, KernelRecord>> held_kernels_;
  std::map<std::tuple<const Process*, std::uint64_t, std::uint64_t>, MeasurementRecord>
      held_measurements_;
};

}  // namespace

void walk_timeline(const analysis::Selection& selection, TimelineSink& sink) {
  const analysis::UnrecordedTime unrecorded(selection.trace());
  Walker walker(selection.symbols(), sink);
  std::vector<std::reference_wrapper<const Process>> by_rank(selection.trace().processes().begin(),
                                                             selection.trace().processes().end());
  std::ranges::stable_sort(by_rank, {},
                           [](const Process& one) { return one.header.rank.value_or(INT32_MAX); });
  for (const Process& process : by_rank) {
    if (!selection.includes(process) || !sink.draws(process)) continue;
    selection.for_each_in_order(kAllRecords & ~(kSourceSamples | kInstructions | kPauses),
                                {process.index}, walker);
    walker.release_kernels();
    walker.release_states(process);
    for (const Span& span : unrecorded.of(process))
      walker.add_unrecorded(process, span, selection.filter());
  }
}

}  // namespace warpscope::exports
