#include "collector/recording.hpp"

#include "collector/log.hpp"

namespace warpscope::collector {
namespace {

using std::chrono::nanoseconds;

constexpr std::chrono::milliseconds kTimerPeriod{5};
constexpr std::string_view kCaptureByApi = "api";

}  // namespace

Recording::Recording(RecordingOptions options, EventHub& hub, Deadline origin, bool is_session)
    : options_(std::move(options)),
      is_session_(is_session),
      hub_(hub),
      inbox_(std::make_shared<Inbox>(options_.buffer_limit_bytes)),
      writer_(options_, inbox_),
      delay_end_(origin + nanoseconds(options_.delay_ns)) {
  const std::lock_guard lock(mutex_);
  delayed_ = !passed(delay_end_);
  if (delayed_ || options_.duration_ns) {
    timer_ = std::make_unique<Worker>("warpscope-timer", kTimerPeriod, [this] { check_timers(); });
  }
  // The window opens in a log of its own, thread 0's, before any other thread can log an event.
  window_open_ = ever_open_ = !delayed_ && options_.capture.empty();
  if (window_open_) {
    const auto log = inbox_->open_log(0);
    // A thread that has been held up since the last session may yet announce a call to this one.
    if (is_session) log->append(IfFull::kKeep, EventType::kAttach, 0);
    log->append(IfFull::kKeep, EventType::kWindow, 1);
    log->append(IfFull::kKeep, EventType::kThreadExit, 0);
    if (options_.duration_ns) duration_end_ = after(nanoseconds(*options_.duration_ns));
  }
  hub_.connect(inbox_, options_.nvtx, options_.capture == kCaptureByApi ? "" : options_.capture,
               options_.step);
  log(LogLevel::kInfo, "recording to " + path());
}

Recording::~Recording() { timer_.reset(); }

Deadline Recording::drain_deadline() const { return after(nanoseconds(options_.drain_timeout_ns)); }

std::string Recording::attach(Backend& backend, bool cuda_is_starting) {
  const std::lock_guard lock(mutex_);
  if (stopped_ || backend_ != nullptr) return "";
  backend.start(options_, inbox_->budget(), cuda_is_starting);
  writer_.read_from(backend);
  backend_ = &backend;
  if (!window_open_) return "";
  // Launches made while tracing is half switched on leave no record, and must not count as lost.
  if (!cuda_is_starting) hub_.window(false);
  if (is_session_) hub_.attached();
  std::string error = backend.set_active(true);
  if (!cuda_is_starting) hub_.window(true);
  // The first repeat may be what starts CUDA.
  for (int open = open_steps_; open > 0; --open) backend.step(true);
  return error;
}

void Recording::update_window() {
  const bool open =
      !stopped_ && !paused_ && !delayed_ && (options_.capture.empty() || open_captures_ > 0);
  if (open == window_open_) return;
  window_open_ = open;
  Backend* backend = exiting_ ? nullptr : backend_.load();
  if (!open) hub_.window(false);
  if (backend != nullptr && !stopped_) backend->set_active(open);
  if (open) hub_.window(true);
  if (open && !std::exchange(ever_open_, true) && options_.duration_ns) {
    duration_end_ = after(nanoseconds(*options_.duration_ns));
  }
}

void Recording::set_paused(bool paused) {
  const std::lock_guard lock(mutex_);
  paused_ = paused;
  update_window();
}

void Recording::profiler_api(bool start) {
  if (options_.capture != kCaptureByApi) return;
  const std::lock_guard lock(mutex_);
  open_captures_ = start ? 1 : 0;
  update_window();
}

void Recording::watched_range(std::uint8_t which, bool begins) {
  const auto capture = [&] {
    if ((which & kCaptureRange) == 0) return;
    const std::lock_guard lock(mutex_);
    open_captures_ += begins ? 1 : -1;
    update_window();
  };
  if (begins) capture();
  if ((which & kStepRange) != 0) {
    open_steps_ += begins ? 1 : -1;
    if (Backend* backend = backend_) backend->step(begins);
  }
  if (!begins) capture();
}

void Recording::check_timers() {
  std::unique_lock lock(mutex_);
  if (delayed_ && passed(delay_end_)) {
    delayed_ = false;
    update_window();
  }
  const bool over = !stopped_ && duration_end_ && passed(*duration_end_);
  lock.unlock();
  if (over) stop();
}

void Recording::flush() {
  const std::lock_guard lock(stop_mutex_);
  if (Backend* backend = backend_) backend->drain(drain_deadline());
  writer_.write_through();
}

void Recording::release_backend(bool process_exits) {
  Backend* backend = backend_.exchange(nullptr);
  if (backend == nullptr) return;
  const Deadline deadline = drain_deadline();
  if (!process_exits) writer_.await_submissions(deadline);
  backend->stop(deadline, process_exits);
}

void Recording::prepare_for_exit() {
  const std::lock_guard stopping(stop_mutex_);
  {
    const std::lock_guard lock(mutex_);
    if (stopped_ || std::exchange(exiting_, true)) return;
  }
  release_backend(true);
  writer_.write_through();
}

void Recording::note_if_never_captured() {
  if (ever_open_) return;
  std::string reason = "the program ended before --delay was over";
  if (!delayed_) {
    reason = options_.capture == kCaptureByApi
                 ? "--capture api waits for cudaProfilerStart, which was never called"
                 : "no range or scope named '" + options_.capture + "' began (see --capture)";
  }
  inbox_->note({"never-captured", "nothing was recorded: " + reason});
}

void Recording::stop() {
  const std::lock_guard stopping(stop_mutex_);
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopped_, true)) return;
    update_window();
    note_if_never_captured();
  }
  release_backend(false);
  hub_.disconnect();
  writer_.finish();
}

}  // namespace warpscope::collector
