#include "collector/assemble/gpu_records.hpp"

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"

namespace warpscope::collector {
namespace {

/// GPU times are interpolated, so they may stray a little beyond what the host has seen.
constexpr std::int64_t kSlackNs = 10'000'000'000;

}  // namespace

bool GpuRecords::convert(Span& span, GpuClock clock) const {
  const Timebase& time = timeline_.time;
  const bool given = span.start_ns > 0 && span.start_ns < INT64_MAX / 2 && span.duration_ns >= 0 &&
                     span.duration_ns < INT64_MAX / 2;
  const Span placed = !given                     ? Span{}
                      : clock == GpuClock::kWall ? time.from_wall_clock(span)
                                                 : time.from_raw_clock(span);
  const bool valid = placed.start_ns >= time.start_ns() - kSlackNs && placed.duration_ns >= 0 &&
                     placed.end_ns() <= time.now_ns() + kSlackNs;
  span = valid ? placed : Span{time.now_ns(), 0};
  return valid;
}

SubmittedWork* GpuRecords::find_launch(std::uint64_t& correlation) {
  correlation = timeline_.interpreter->full_id(static_cast<std::uint32_t>(correlation));
  return timeline_.launches.find(correlation);
}

PathId GpuRecords::path_of(const SubmittedWork* launch, const RangePath& captured) {
  const PathId launched = launch != nullptr ? intern(launch->path, output_) : 0;
  if (!captured) return launched;
  if (launched == 0) return intern(captured, output_);
  // Ranges that were open at both the capture and the launch are listed once.
  std::vector<const RangePathNode*> own;
  for (const RangePathNode* node = captured.get(); node != nullptr; node = node->parent.get()) {
    const RangePathNode* open = launch->path.get();
    while (open != nullptr && (open->name != node->name || open->domain != node->domain)) {
      open = open->parent.get();
    }
    if (open == nullptr) own.push_back(node);
  }
  PathId path = launched;
  for (auto node = own.rbegin(); node != own.rend(); ++node) {
    path = intern_child(path, **node, output_);
  }
  return path;
}

bool GpuRecords::wanted(const SubmittedWork* launch, std::uint64_t correlation,
                        std::int64_t start_ns) const {
  if (launch != nullptr) return !launch->outside;
  if (start_ns < timeline_.time.start_ns()) return false;  // left over from an earlier session
  return !timeline_.generations.began_earlier(correlation, start_ns) &&
         timeline_.window.touched_since(start_ns);
}

bool GpuRecords::place(GpuWork& work, const SubmittedWork* launch) {
  if (convert(work)) {
    work.flags &= ~std::uint32_t{GpuWork::kUnfinished};
  } else {
    work.flags |= GpuWork::kUntimed;
    if (launch != nullptr) work.start_ns = launch->time_ns;
  }
  if (work.graph != 0) last_graph_record_ns_ = timeline_.time.now_ns();
  const bool late_node =
      launch == nullptr && work.graph != 0 && timeline_.launches.was_plain_graph(work.correlation);
  if (!late_node && !wanted(launch, work.correlation, work.start_ns)) return false;
  output_.make_room();
  const NodeOrigin& captured = timeline_.graph_origins.find(
      work.graph_node, launch != nullptr ? launch->time_ns : work.start_ns);
  if (captured.collectives) captured.collectives->write(work, output_);
  work.path = path_of(launch, captured.path);
  work.stack = timeline_.stacks.intern(
      captured.stack == 0 && launch != nullptr ? launch->stack : captured.stack, output_);
  if (launch != nullptr && launch->inferred) work.flags |= GpuWork::kInferred;
  if (launch != nullptr && launch->disturbed) {
    work.flags = (work.flags | GpuWork::kDisturbed) & ~std::uint32_t{GpuWork::kUnfinished};
  }
  return true;
}

ShapeId GpuRecords::shape_id(Shape shape, const char* name) {
  shape.name = timeline_.names.intern(name, output_);
  return output_.symbols().intern(shape);
}

void GpuRecords::count_untimed(const GpuWork& work) {
  if ((work.flags & (GpuWork::kUntimed | GpuWork::kDisturbed)) != GpuWork::kUntimed) return;
  ++((work.flags & GpuWork::kUnfinished) != 0 ? unfinished_ : untimed_);
}

void GpuRecords::kernel(KernelRecord record, Shape shape, const char* name) {
  SubmittedWork* launch = find_launch(record.correlation);
  if (launch != nullptr) {
    if (timeline_.interpreter->is_own_kernel(launch->state())) return;
    launch->answered = true;
  }
  if (!is_to_be_held(record, launch)) return write(record, shape, name, launch);
  timeline_.unfinished.add(record, {*launch, UnfinishedWork::Kernel{record, shape, name}});
}

void GpuRecords::write(KernelRecord record, Shape shape, const char* name,
                       const SubmittedWork* launch) {
  if (!place(record, launch)) return;
  if (timeline_.keeps) follow_progress(record, name);
  if (launch == nullptr && record.graph == 0) ++kernels_without_launch_;
  record.shape = shape_id(shape, name);
  count_untimed(record);
  output_.batch().kernels.push_back(record);
}

void GpuRecords::copy(CopyRecord record) {
  SubmittedWork* launch = find_launch(record.correlation);
  if (launch != nullptr && launch->kind != Submission::kKernel) launch->answered = true;
  if (launch != nullptr && timeline_.interpreter->is_own_copy(launch->state())) return;
  if (!is_to_be_held(record, launch)) return write(record, launch);
  timeline_.unfinished.add(record, {*launch, record});
}

void GpuRecords::write(CopyRecord record, const SubmittedWork* launch) {
  if (!place(record, launch)) return;
  if (timeline_.keeps) follow_progress(record, nullptr, record.kind);
  count_untimed(record);
  output_.batch().copies.push_back(record);
}

bool GpuRecords::is_to_be_held(const GpuWork& work, const SubmittedWork* launch) const {
  return (work.flags & GpuWork::kUnfinished) != 0 && timeline_.keeps && launch != nullptr &&
         !launch->outside && !launch->disturbed && timeline_.unfinished.has_room();
}

void GpuRecords::follow_progress(const GpuWork& work, const char* name, CopyKind direction) {
  if ((work.flags & GpuWork::kUntimed) != 0) return;
  timeline_.latest_work_start_ns = std::max(timeline_.latest_work_start_ns, work.start_ns);
  timeline_.latest_work_end_ns = std::max(timeline_.latest_work_end_ns, work.end_ns());
  if (!timeline_.unfinished.empty()) timeline_.unfinished.finished(work);
  StepWatch* steps = timeline_.incidents.steps();
  if (steps == nullptr) return;
  const std::uint64_t kind = work.graph != 0
                                 ? hash_bytes("graph", work.graph)
                                 : hash_bytes(name != nullptr ? name : "", unsigned(direction));
  steps->add_work(work, kind, name == nullptr && work.graph == 0,
                  direction == CopyKind::kHtoD || direction == CopyKind::kDtoH);
}

void GpuRecords::write(const UnfinishedWork::Item& item, bool has_finished) {
  const auto as_of_now = [&](auto record) {
    if (has_finished) record.flags &= ~std::uint32_t{GpuWork::kUnfinished};
    return record;
  };
  if (const auto* kernel = std::get_if<UnfinishedWork::Kernel>(&item.work)) {
    write(as_of_now(kernel->record), kernel->shape, kernel->name.c_str(), &item.launch);
  } else {
    write(as_of_now(std::get<CopyRecord>(item.work)), &item.launch);
  }
}

void GpuRecords::release_finished() {
  for (const UnfinishedWork::Item& item : timeline_.unfinished.take_finished()) {
    write(item, true);
    // The GPU was busy for an unknown part of this time, which must not count as idle.
    const std::int64_t since_ns = item.launch.time_ns;
    output_.make_room();
    output_.batch().pauses.push_back(
        {{since_ns, std::max<std::int64_t>(item.over_by_ns - since_ns, 0)}});
    output_.note({"untimed-by-snapshot",
                  "work that had not finished at an earlier snapshot is counted but not timed",
                  false});
  }
}

void GpuRecords::write_unfinished() {
  timeline_.unfinished.for_each([&](const UnfinishedWork::Item& item) { write(item, false); });
}

void GpuRecords::memory(MemoryRecord record) {
  SubmittedWork* launch = find_launch(record.correlation);
  if (launch != nullptr && launch->kind >= Submission::kCopy) launch->answered = true;
  if (!convert(record) && launch != nullptr) record.start_ns = launch->time_ns;
  if (!wanted(launch, record.correlation, record.start_ns)) return;
  output_.make_room();
  if (launch != nullptr) {
    record.path = intern(launch->path, output_);
    record.stack = timeline_.stacks.intern(launch->stack, output_);
  }
  output_.batch().memory.push_back(record);
}

void GpuRecords::unified(UnifiedRecord record) {
  convert(record);
  output_.make_room();
  output_.batch().unified.push_back(record);
}

void GpuRecords::measurement(const KernelRecord& launch, Shape shape, const std::string& name,
                             const std::vector<std::string>& counters,
                             const std::vector<double>& values) {
  MeasurementRecord record;
  static_cast<KernelRecord&>(record) = launch;
  record.flags |= GpuWork::kDisturbed;
  const SubmittedWork* submitted = find_launch(record.correlation);
  if (!place(record, submitted) && submitted != nullptr) return;
  record.shape = shape_id(shape, name.c_str());
  for (std::size_t i = 0; i < std::min(counters.size(), values.size()); ++i) {
    if (!std::isfinite(values[i])) continue;
    record.counters.push_back({output_.symbols().intern(counters[i]), values[i]});
  }
  output_.batch().measurements.push_back(std::move(record));
}

void GpuRecords::gpu_sample(GpuSampleRecord record) {
  if (!convert(record)) return output_.lose("these samples came with no valid time", 1);
  output_.make_room();
  output_.batch().gpu_samples.push_back(record);
}

void GpuRecords::source_sample(SourceSampleRecord record, std::string_view function,
                               std::string_view file, std::string_view stall) {
  convert(record, GpuClock::kWall);
  output_.make_room();
  record.function = output_.symbols().intern(function.substr(0, kMaxNameBytes));
  record.file = output_.symbols().intern(file.substr(0, kMaxNameBytes));
  record.stall = output_.symbols().intern(stall);
  output_.batch().source_samples.push_back(record);
}

void GpuRecords::instruction(InstructionRecord record, std::string_view function,
                             std::string_view file) {
  convert(record, GpuClock::kWall);
  output_.make_room();
  record.function = output_.symbols().intern(function.substr(0, kMaxNameBytes));
  record.file = output_.symbols().intern(file.substr(0, kMaxNameBytes));
  output_.batch().instructions.push_back(record);
}

void GpuRecords::condition(ConditionRecord record) {
  convert(record, GpuClock::kWall);
  output_.make_room();
  output_.batch().conditions.push_back(record);
}

void GpuRecords::thread_sample(ThreadSampleRecord record, const char* system_call) {
  convert(record, GpuClock::kWall);
  output_.make_room();
  record.system_call = output_.symbols().intern(system_call);
  record.stack = timeline_.stacks.intern(record.stack, output_);
  output_.batch().thread_samples.push_back(record);
}

void GpuRecords::pause(PauseRecord record) {
  convert(record, GpuClock::kWall);
  output_.make_room();
  output_.batch().pauses.push_back(record);
}

void GpuRecords::finish(std::uint64_t lost_kernels) {
  // A graph's records can carry the wrong id, so a graph launch counts as unanswered only if no
  // graph's record came after it.
  const LaunchTable::Unanswered known = timeline_.launches.unanswered(last_graph_record_ns_);
  const LaunchTable::Unanswered forgotten = timeline_.launches.forgotten();
  if (forgotten.kernels + forgotten.graphs != 0) {
    output_.note({"launches-forgotten",
                  "too many launches awaited their records at once, so some work is not credited "
                  "to its ranges"});
  }
  const std::uint64_t unanswered = known.kernels + forgotten.kernels;
  const std::uint64_t explained = lost_kernels + kernels_without_launch_;
  timeline_.interpreter->explain(
      {.kernel_launches = unanswered - std::min(unanswered, explained),
       .graph_launches = lost_kernels == 0 ? known.graphs : 0,
       .last_copies = lost_kernels == 0 ? timeline_.launches.last_unanswered_copies() : 0,
       .untimed = untimed_},
      timeline_);
  if (unfinished_ != 0) {
    output_.note({"unfinished",
                  work_text(unfinished_) +
                      " had not finished when recording ended, or when records were "
                      "taken early (see --drain-timeout); such work is counted but not timed"});
  }
}

}  // namespace warpscope::collector
