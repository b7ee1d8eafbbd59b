#include "collector/assemble/host_events.hpp"

#include <unistd.h>

#include <algorithm>
#include <queue>

namespace warpscope::collector {
namespace {

/// A wait or a copy that takes this long was held up by the GPU.
constexpr std::int64_t kLongCallNs = 250'000'000;

}  // namespace

HostEvents::HostEvents(Timeline& timeline)
    : timeline_(timeline), ranges_(timeline.output, timeline.window, timeline.disturbance) {}

void HostEvents::add_thread(std::shared_ptr<ThreadLog> log) {
  Thread& thread = threads_.emplace_back();
  thread.ranges.thread = log->thread_id();
  thread.log = std::move(log);
  if (thread.ranges.thread == static_cast<std::uint32_t>(getpid())) main_thread_ = &thread.ranges;
}

std::size_t HostEvents::replay(std::uint64_t cutoff_ticks) {
  using NextEvent = std::pair<std::uint64_t, Thread*>;
  std::priority_queue<NextEvent, std::vector<NextEvent>, std::greater<>> next_events;
  const auto enqueue = [&](Thread& thread) {
    const Event* event = thread.log->peek();
    if (event != nullptr && event->ticks <= cutoff_ticks)
      next_events.emplace(event->ticks, &thread);
  };
  for (Thread& thread : threads_) enqueue(thread);

  std::size_t count = 0;
  while (!next_events.empty()) {
    Thread& thread = *next_events.top().second;
    next_events.pop();
    const std::uint64_t until = next_events.empty() ? cutoff_ticks : next_events.top().first;
    for (const Event* event = nullptr;
         (event = thread.log->peek()) != nullptr && event->ticks <= until; ++count) {
      thread.log->pop(*event);
      handle(thread, *event);
    }
    enqueue(thread);
  }

  for (Thread& thread : threads_) {
    const std::uint64_t dropped = thread.log->take_dropped();
    timeline_.output.lose(kLostToBufferLimit, dropped);
    if (dropped != 0) thread.open_calls = {};  // Their ends may be among those.
  }
  threads_.remove_if([](const Thread& thread) { return thread.exited; });
  return count;
}

void HostEvents::handle(Thread& thread, const Event& event) {
  const std::int64_t now_ns = timeline_.time.from_ticks(event.ticks);
  switch (static_cast<EventType>(event.type)) {
    case EventType::kPush:
      return ranges_.push(thread.ranges, event, now_ns);
    case EventType::kPop:
      return ranges_.pop(thread.ranges, event.value, now_ns);
    case EventType::kMark:
      return ranges_.mark(thread.ranges, event, now_ns);
    case EventType::kStart:
      return ranges_.start(thread.ranges, event, now_ns);
    case EventType::kEnd:
      return ranges_.end(event.as<std::uint64_t>(), now_ns);
    case EventType::kArguments:
      return ranges_.annotate(thread.ranges, event);
    case EventType::kSubmit:
      return submit(thread, event, now_ns);
    case EventType::kCall:
      return call(thread, event.as<FinishedCall>(), now_ns);
    case EventType::kEnterCall:
      return enter_call(thread, event.as<EnteredCall>(), now_ns);
    case EventType::kNameLaunch:
      if (SubmittedWork* launch =
              timeline_.launches.find(timeline_.interpreter->full_id(event.value))) {
        launch->kernel = event.as<const char*>();
      }
      return;
    case EventType::kStep:
      if (StepWatch* steps = timeline_.incidents.steps()) {
        steps->range_changed(event.value, event.as<bool>(), now_ns);
      }
      return;
    case EventType::kAddNode:
      return add_node(thread, event.as<GraphNodes>(), now_ns);
    case EventType::kRemoveNode:
      return timeline_.graph_origins.remove(event.as<std::uint64_t>());
    case EventType::kDisturb:
      return timeline_.disturbance.set(event.value != 0, now_ns);
    case EventType::kDecision:
      return decide(static_cast<Decision>(event.value), now_ns);
    case EventType::kGeneration:
      return timeline_.generations.begin(event.as<GenerationStart>(), now_ns);
    case EventType::kDisturbWork:
      if (SubmittedWork* launch =
              timeline_.launches.find(timeline_.interpreter->full_id(event.value))) {
        launch->disturbed = true;
      }
      return;
    case EventType::kThreadExit:
      ranges_.abandon(thread.ranges, now_ns);
      if (main_thread_ == &thread.ranges) main_thread_ = nullptr;
      thread.exited = true;
      return;
  }
}

void HostEvents::decide(Decision decision, std::int64_t now_ns) {
  const bool records = decision == Decision::kRecord;
  if (records != timeline_.window.on()) timeline_.window.set(records, now_ns);
  StepWatch* steps = timeline_.incidents.steps();
  if (steps != nullptr && decision != Decision::kOver) steps->forget();
  const bool first = !std::exchange(decided_, true);
  if (records) {
    write_pause(timeline_.output, now_ns);
    paused_since_ns_.reset();
  } else if (!paused_since_ns_ && decision != Decision::kOver) {
    // The wait for the last records is no pause, since the GPU's work in it is recorded.
    paused_since_ns_ = first ? timeline_.time.start_ns() : now_ns;
  }
}

void HostEvents::write_pause(TraceOutput& to, std::int64_t end_ns) const {
  if (!paused_since_ns_) return;
  to.make_room();
  to.batch().pauses.push_back({{*paused_since_ns_, end_ns - *paused_since_ns_}});
}

void HostEvents::submit(Thread& thread, const Event& event, std::int64_t now_ns) {
  const auto [generation, kind, stack] = event.as<Submitted>();
  const auto [path, inferred] = ranges_.attribute(thread.ranges, main_thread_);
  thread.submitting = !closed_ && timeline_.generations.owns(generation);
  const std::uint32_t previous = std::exchange(thread.last_submitted, event.value);
  timeline_.interpreter->submitted(event.value, thread.submitting ? previous : 0, timeline_);
  const std::uint64_t correlation = timeline_.interpreter->full_id(event.value);
  timeline_.generations.submitted(correlation, generation,
                                  std::exchange(thread.last_generation, generation),
                                  thread.ranges.thread);
  if (previous == 0) timeline_.generations.first_seen(correlation, thread.ranges.thread, now_ns);
  timeline_.launches.add({.correlation = correlation,
                          .time_ns = now_ns,
                          .path = path,
                          .stack = stack,
                          .kind = kind,
                          .inferred = inferred,
                          .outside = !thread.submitting,
                          // Counters may have had tracing switched off for it.
                          .answered = kind == Submission::kGraph && timeline_.disturbance.on()});
}

void HostEvents::call(Thread& thread, const FinishedCall& call, std::int64_t now_ns) {
  const std::uint64_t correlation = timeline_.interpreter->full_id(call.correlation);
  const std::int64_t start_ns = std::min(now_ns, timeline_.time.from_ticks(call.start.ticks));
  SubmittedWork* launch = call.submitted ? timeline_.launches.find(correlation) : nullptr;
  thread.submitting = false;
  if (launch != nullptr) launch->returned_ns = now_ns;
  if (timeline_.keeps) follow_call(thread, call, {start_ns, now_ns - start_ns});
  if (call.result != 0) timeline_.interpreter->call_failed(call.result, timeline_);
  if (launch != nullptr && (call.result != 0 || (call.flags & CallRecord::kCaptured) != 0)) {
    launch->answered = true;
  }
  const bool wanted =
      launch != nullptr ? !launch->outside : timeline_.generations.owns(call.start.generation);
  if (call.name == nullptr || !wanted) return;

  const auto [path, inferred] = launch != nullptr
                                    ? RangeTracker::Attribution{launch->path, launch->inferred}
                                    : ranges_.attribute(thread.ranges, main_thread_);
  TraceOutput& output = timeline_.output;
  output.make_room();
  CallRecord& record = output.batch().calls.emplace_back();
  record.start_ns = start_ns;
  record.duration_ns = now_ns - start_ns;
  record.correlation = correlation;
  record.name = timeline_.names.intern(call.name, output);
  record.thread = thread.ranges.thread;
  record.result = call.result;
  record.path = intern(path, output);
  record.stack = timeline_.stacks.intern(call.start.stack, output);
  record.flags = call.flags;
  if (inferred) record.flags |= CallRecord::kInferred;
  if (timeline_.disturbance.touched_since(start_ns)) record.flags |= CallRecord::kDisturbed;
}

void HostEvents::enter_call(Thread& thread, const EnteredCall& call, std::int64_t now_ns) {
  if (!timeline_.generations.owns(call.start.generation)) return;
  thread.open_calls.at(call.driver ? 1 : 0) = {
      call, ranges_.attribute(thread.ranges, main_thread_).path, now_ns};
}

void HostEvents::follow_call(Thread& thread, const FinishedCall& call, const Span& span) {
  thread.open_calls[1].call.name = nullptr;
  if ((call.flags & CallRecord::kDriver) == 0) thread.open_calls[0].call.name = nullptr;
  const std::string_view name = call.name != nullptr ? call.name : "";
  const auto [known, is_new] = api_classes_.try_emplace(call.name, ApiClass::kOther);
  if (is_new && !name.empty()) known->second = describe_api(name).api_class;
  const ApiClass api_class = known->second;
  const std::uint64_t correlation = timeline_.interpreter->full_id(call.correlation);

  StepWatch* steps = timeline_.incidents.steps();
  if (steps != nullptr && api_class == ApiClass::kWait) steps->add_wait(correlation);
  // Correct programs ask questions that fail, and --api all lists those.
  if (call.result != 0 && (api_class != ApiClass::kOther || name.find("Get") == name.npos) &&
      timeline_.interpreter->is_error(call.result)) {
    timeline_.incidents.call_failed(call.name, call.result, span);
  }
  if (timeline_.unfinished.empty()) return;
  const bool may_wait = api_class == ApiClass::kWait || api_class == ApiClass::kCopy;
  if (waits_for_whole_gpu(name) || (may_wait && span.duration_ns >= kLongCallNs)) {
    timeline_.unfinished.all_finished_before(correlation, span.end_ns());
  }
}

void HostEvents::add_node(Thread& thread, const GraphNodes& nodes, std::int64_t now_ns) {
  GraphOrigins& origins = timeline_.graph_origins;
  const bool stored =
      nodes.original != 0
          ? origins.copy(nodes.node, nodes.original, now_ns)
          : origins.add(nodes.node, {ranges_.attribute(thread.ranges, nullptr).path, nodes.stack,
                                     thread.ranges.collectives.of_new_node(thread.ranges)});
  if (!stored) {
    timeline_.output.note({"graph-nodes",
                           "over a million graph nodes exist; later ones are not credited to the "
                           "ranges and lines that captured them"});
  }
}

bool HostEvents::close_submissions() {
  closed_ = true;
  return std::none_of(threads_.begin(), threads_.end(),
                      [](const Thread& thread) { return thread.submitting; });
}

void HostEvents::finish() {
  for (Thread& thread : threads_) ranges_.abandon(thread.ranges, timeline_.time.now_ns());
  ranges_.abandon_started(timeline_.time.now_ns());
  write_pause(timeline_.output, timeline_.time.now_ns());
}

void HostEvents::dump(TraceOutput& to) {
  const std::int64_t now_ns = timeline_.time.now_ns();
  for (Thread& thread : threads_) ranges_.dump(thread.ranges, to, now_ns);
  ranges_.dump_started(to, now_ns);
  write_pause(to, now_ns);
  for (const Thread& thread : threads_) {
    for (const auto& [call, path, start_ns] : thread.open_calls) {
      if (call.name == nullptr) continue;
      to.make_room();
      CallRecord record{{start_ns, now_ns - start_ns},
                        timeline_.interpreter->full_id(call.correlation)};
      record.name = to.symbols().intern(call.name);
      record.thread = thread.ranges.thread;
      record.path = intern(path, to);
      record.stack = timeline_.stacks.intern(call.start.stack, to);
      record.flags = CallRecord::kUnfinished;
      if (call.driver) record.flags |= CallRecord::kDriver;
      to.batch().calls.push_back(record);
    }
  }
}

void HostEvents::dump_launch(const SubmittedWork& launch, TraceOutput& to) {
  to.make_room();
  // Only a launch's record gives its shape and its stream.
  KernelRecord record;
  record.start_ns = launch.time_ns;
  record.correlation = launch.correlation;
  record.path = intern(launch.path, to);
  record.stack = timeline_.stacks.intern(launch.stack, to);
  record.flags = GpuWork::kUnfinished | GpuWork::kUntimed;
  if (launch.inferred) record.flags |= GpuWork::kInferred;
  const char* name = launch.kernel != nullptr            ? launch.kernel
                     : launch.kind == Submission::kGraph ? "[unfinished graph]"
                                                         : "[unfinished kernel]";
  record.shape = to.symbols().intern(Shape{to.symbols().intern(name), 0, 0, 0, 0, 0, 0});
  to.batch().kernels.push_back(record);
}

std::optional<std::int64_t> HostEvents::oldest_call_ns() const {
  std::optional<std::int64_t> oldest_ns;
  for (const Thread& thread : threads_) {
    for (const OpenCall& open : thread.open_calls) {
      if (open.call.name == nullptr) continue;
      oldest_ns = std::min(oldest_ns.value_or(open.start_ns), open.start_ns);
    }
  }
  return oldest_ns;
}

}  // namespace warpscope::collector
