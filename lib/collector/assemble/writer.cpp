#include "collector/assemble/writer.hpp"

#include <future>

#include "base/failure.hpp"
#include "collector/process_header.hpp"
#include "guest/last_thread.hpp"
#include "guest/log.hpp"
#include "records/snapshot_marks.hpp"

namespace warpscope::collector {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 25ms;
/// With the sources' flush period, this bounds what a crash can lose. Shorter makes more chunks,
/// each with its own name table.
constexpr auto kWritePeriod = 300ms;
/// A program that has gone quiet may be about to _exit, so its last records go out sooner.
constexpr auto kIdleWritePeriod = 75ms;
/// Samples come all the time, also from a server that idles for days.
constexpr auto kSampleWritePeriod = 1s;
constexpr auto kStallPatience = 5s;
constexpr auto kLookBackPeriod = 100ms;
/// Records come well within this time of their work's end.
constexpr std::int64_t kDeliveryNs = 500'000'000;

/// For the losses that only a dump has.
struct DumpDiagnostics final : Diagnostics {
  TraceOutput& output;

  explicit DumpDiagnostics(TraceOutput& to) : output(to) {}
  void note(Note note) override { output.note(note); }
  void lose(const char* cause, std::uint64_t records, std::uint64_t) override {
    output.lose(cause, records);
  }
};

std::string stall_text(const std::string& path) {
  return "cannot write '" + path + "': the disk has taken nothing for " +
         std::to_string(kStallPatience.count()) + " s";
}

}  // namespace

Writer::Writer(const RecordingOptions& options, std::shared_ptr<Inbox> inbox,
               std::unique_ptr<format::ChunkSink> sink)
    : inbox_(std::move(inbox)),
      ring_(dynamic_cast<format::RingSink*>(sink.get())),
      keep_ns_(options.keep_ns),
      timeline_(std::move(sink), options, start_) {
  Metadata& metadata = timeline_.output.metadata();
  metadata.header = describe_process(options, timeline_.time.start_ns());
  metadata.clocks.push_back(start_.clocks);
  // Now, so that even a process that is killed at once is in the trace.
  write();
  thread_ = std::make_unique<Worker>("warpscope-write", kTick, [this] { tick(); });
  inbox_->budget()->set_waker([this] { thread_->wake(); });
}

Writer::~Writer() { inbox_->budget()->set_waker(nullptr); }

void Writer::tick() {
  if (finished_) return;
  const bool busy = absorb();
  if (timeline_.output.empty()) {
    next_write_ = after(kWritePeriod);
    next_sample_write_ = after(kSampleWritePeriod);
  } else if (timeline_.output.has_only_samples()) {
    next_write_ = after(kWritePeriod);
    if (passed(next_sample_write_)) write();
  } else if (passed(busy ? next_write_ : earliest_idle_write_)) {
    write();
  }
  if (passed(next_look_back_)) look_back(false);
  if (!busy) exit_if_only_our_threads_remain();
}

std::int64_t Writer::longest_wait_ns() const {
  std::chrono::nanoseconds longest{0};
  for (const Source* source : sources_) longest = std::max(longest, source->longest_wait());
  return longest.count();
}

void Writer::look_back(bool last) {
  next_look_back_ = after(kLookBackPeriod);
  if (ring_ == nullptr || !keep_ns_) return;
  const std::int64_t now_ns = timeline_.time.now_ns();
  std::optional<std::int64_t> waiting_since_ns = host_events_.oldest_call_ns();
  if (const std::int64_t for_gpu_ns = longest_wait_ns(); for_gpu_ns != 0) {
    waiting_since_ns = std::min(waiting_since_ns.value_or(now_ns), now_ns - for_gpu_ns);
  }
  if (timeline_.window.on() || last) {
    timeline_.incidents.check(now_ns, waiting_since_ns, timeline_.latest_work_start_ns, last);
  }

  std::optional<Span> before_hang;
  const std::int64_t waited_ns = now_ns - waiting_since_ns.value_or(now_ns);
  if (!timeline_.unfinished.empty() || waited_ns > std::min(kDeliveryNs, *keep_ns_ / 2)) {
    const std::int64_t end_ns = std::max(timeline_.latest_work_end_ns, timeline_.time.start_ns());
    before_hang = Span{end_ns - *keep_ns_, *keep_ns_ + kDeliveryNs};
  }
  ring_->forget_before(now_ns - *keep_ns_, before_hang);
  kept_bytes_ = ring_->bytes();
}

void Writer::check_for_last_incidents() {
  if (finishing_) return;
  call([this] {
    absorb();
    look_back(true);
  });
}

void Writer::write() {
  timeline_.output.write();
  next_write_ = after(kWritePeriod);
  earliest_idle_write_ = after(kIdleWritePeriod);
  next_sample_write_ = after(kSampleWritePeriod);
}

void Writer::add_new_sources() {
  for (Inbox::StartedSource& started : inbox_->take_new_sources()) {
    sources_.push_back(started.source);
    if (started.interpreter) timeline_.interpreter = std::move(started.interpreter);
  }
}

bool Writer::absorb() {
  // Records first, then the clock, then the threads: so each record's launch is among the events
  // that are replayed before it.
  add_new_sources();
  std::vector<Collected> collected;
  for (Source* source : sources_) {
    if (!left_behind_) collected.push_back(source->collect());
  }
  Inbox::Delivery delivery = inbox_->take();
  const ClockReading reading = ClockReading::now();
  if (const std::int64_t step_ns = timeline_.time.advance(reading)) {
    note_clock_step(reading, step_ns);
  }
  add_new_sources();
  for (auto& log : inbox_->take_new_logs()) host_events_.add_thread(std::move(log));

  const bool busy = host_events_.replay(reading.ticks) != 0;
  for (const Collected& write_to : collected) {
    if (write_to) write_to(gpu_records_);
  }
  for (Inbox::Post& post : delivery.posts) {
    std::exchange(post.write, nullptr)(gpu_records_);
    inbox_->budget()->give_back(post.bytes);
  }
  gpu_records_.release_finished();
  for (const Note& note : delivery.notes) timeline_.output.note(note);
  for (const auto& [cause, records] : delivery.losses) timeline_.output.lose(cause, records);
  lost_kernels_ += delivery.lost_kernels;
  return busy;
}

void Writer::note_clock_step(const ClockReading& reading, std::int64_t step_ns) {
  timeline_.output.metadata().clocks.push_back(reading.clocks);
  timeline_.output.note({"clock-step", "the wall clock stepped by " +
                                           std::to_string(step_ns / 1'000'000) +
                                           " ms. The step was taken out, but GPU times within a "
                                           "second of it may be off"});
}

bool Writer::call(std::function<void()> task) {
  stalled_ = !thread_->call_unless_blocked(std::move(task), kStallPatience);
  return !stalled_;
}

void Writer::await_submissions(Deadline deadline) {
  const auto check = [this] {
    absorb();
    submissions_returned_ = host_events_.close_submissions();
  };
  while (call(check) && !submissions_returned_ && !passed(deadline)) {
    std::this_thread::sleep_for(200us);
  }
}

void Writer::write_through() {
  if (finishing_) return;
  call([this] {
    if (finished_) return;
    absorb();
    write();
    publish_failure();
  });
}

void Writer::dump_launches(TraceOutput& copy, std::int64_t since_ns, std::int64_t delivered_ns,
                           std::int64_t moment_ns) {
  MissingWork missing;
  timeline_.launches.for_each_owed([&](const SubmittedWork& launch) {
    if (launch.time_ns > moment_ns) return;
    if (launch.returned_ns == 0 || launch.returned_ns > delivered_ns) {
      host_events_.dump_launch(launch, copy);
    } else if (launch.kind == Submission::kKernel && launch.time_ns >= since_ns) {
      ++missing.kernel_launches;
    }
  });
  missing.kernel_launches -= std::min(missing.kernel_launches, lost_kernels_);
  DumpDiagnostics diagnostics(copy);
  timeline_.interpreter->explain(missing, diagnostics);
}

void Writer::write_dump(std::unique_ptr<format::ChunkSink> to, const DumpRequest& request) {
  if (finished_) throw Failure("the recording has ended");
  // Before the records are taken: all that is older than this is then among them.
  const std::int64_t oldest_awaited_ns = timeline_.time.now_ns() - longest_wait_ns();
  absorb();
  const std::int64_t now_ns = timeline_.time.now_ns();
  const std::int64_t moment_ns =
      request.moment_ticks ? timeline_.time.from_ticks(*request.moment_ticks) : now_ns;
  const std::int64_t since_ns = request.last_ns ? moment_ns - *request.last_ns : 0;
  const std::int64_t held_since_ns = std::max(since_ns, keep_ns_ ? now_ns - *keep_ns_ : 0);
  const auto add_open = [&](TraceOutput& copy) {
    host_events_.dump(copy);
    GpuRecords(timeline_, copy).write_unfinished();
    dump_launches(copy, held_since_ns, request.caught_up ? moment_ns : oldest_awaited_ns,
                  moment_ns);
    timeline_.incidents.mark(copy, held_since_ns);
    if (!request.moment_ticks) return;
    write_snapshot_mark(copy, snapshot_marks::kMoment, {moment_ns, 0}, RangeKind::kMark);
    // The records of what was launched since then have not all come.
    copy.batch().pauses.push_back({{moment_ns, now_ns - moment_ns}});
  };
  timeline_.output.dump(std::move(to), now_ns, add_open, since_ns);
}

void Writer::dump(std::unique_ptr<format::ChunkSink> to, const DumpRequest& request) {
  const std::string path = to->path();
  // The task owns what it uses, since a disk that stalls may leave it behind.
  const auto task = std::make_shared<std::packaged_task<void()>>(
      [this, request, to = std::move(to)]() mutable { write_dump(std::move(to), request); });
  std::future<void> result = task->get_future();
  if (finishing_ || !thread_->call_unless_blocked([task] { (*task)(); }, kStallPatience)) {
    throw Failure(finishing_ ? "the recording has ended" : stall_text(path));
  }
  result.get();
}

bool Writer::finish() {
  finishing_ = true;
  const bool done = call([this] {
    absorb();
    host_events_.finish();
    if (left_behind_) {
      timeline_.output.note({"disk-stalled",
                             "the disk had stalled when recording ended, so the last GPU work may "
                             "be missing"});
    }
    // Nobody will read a ring now, so its warnings would only be noise on stderr.
    if (ring_ == nullptr) gpu_records_.finish(lost_kernels_);
    timeline_.output.metadata().clocks.push_back(ClockReading::now().clocks);
    timeline_.output.write_footer(timeline_.time.now_ns());
    publish_failure();
    finished_ = true;
  });
  if (done) return thread_->stop(kNoDeadline);
  left_behind_ = true;
  thread_->retire();
  log(LogLevel::kWarning, stall_text(path()) + ". The trace is cut short");
  return false;
}

void Writer::publish_failure() {
  const std::lock_guard lock(failure_mutex_);
  failure_ = timeline_.output.failure();
}

void Writer::throw_if_failed() {
  if (stalled_) throw Failure(stall_text(path()));
  const std::lock_guard lock(failure_mutex_);
  if (failure_) throw Failure(*failure_);
}

}  // namespace warpscope::collector
