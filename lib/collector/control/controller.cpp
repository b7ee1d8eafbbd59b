#include "collector/control/controller.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/failure.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "collector/process_header.hpp"
#include "guest/fork_guard.hpp"
#include "guest/log.hpp"

namespace warpscope::collector {
namespace {

using namespace std::chrono_literals;

constexpr const char* kDefaultOutput = "warpscope-%p.wstrace";
constexpr std::string_view kCaptureByApi = "api";
constexpr auto kTimerPeriod = 5ms;
constexpr auto kGentleSnapshotPatience = 250ms;

/// The default, with a number if an earlier session has taken that name.
std::string unused_output() {
  std::string name = kDefaultOutput;
  for (unsigned number = 2; file_exists(expand_file_name(name)); ++number) {
    name = fmt::format("warpscope-%p-{}.wstrace", number);
  }
  return name;
}

Deadline now() { return std::chrono::steady_clock::now(); }

Deadline drain_deadline(const Recording& recording) {
  return after(std::chrono::nanoseconds(recording.options.drain_timeout_ns));
}

/// Whether a signal handler has interrupted our own work on this thread.
bool interrupted() { return CriticalSection::holds_this_thread(); }

void refuse_if_interrupted() {
  if (interrupted()) throw Misuse("this is a signal handler that has interrupted Warpscope itself");
}

Note no_gpu_note(const std::string& reason) {
  return {"no-gpu-tracing", "GPU work is not recorded: " + reason + ". See `warpscope doctor`"};
}

Note never_captured_note(const Recording& recording) {
  const std::string& capture = recording.options.capture;
  std::string reason = "the program ended before --delay was over";
  if (recording.decision == Decision::kPaused) {
    reason = "the session was paused until its end";
  } else if (recording.decision == Decision::kOutsideCapture) {
    reason = capture == kCaptureByApi
                 ? "--capture api waits for cudaProfilerStart, which was never called"
                 : "no range or scope named '" + capture + "' began (see --capture)";
    if (capture != kCaptureByApi && lower_case(capture) == kCaptureByApi) {
      reason += ". For cudaProfilerStart, write --capture api in small letters";
    }
  }
  return {"never-captured", "nothing was recorded: " + reason};
}

/// `settings` over the `defaults`, less what only the process as a whole can be.
Settings over_defaults(Settings settings, Settings defaults) {
  for (const char* name : {"standby", "graph-stacks"}) defaults.erase(name);
  settings.merge(defaults);
  return settings;
}

RecordingOptions options_from_environment() {
  Settings settings = settings_from_environment();
  const RecordingOptions given = parse_options(settings);
  // A record for each node slows a graph too much to be left on.
  if (given.keep_ns && !given.wants_counters()) settings.try_emplace("graph-trace", "graph");
  return parse_options(settings);
}

/// Returns why it failed, which has been noted, or nothing.
std::string set_active(Recording& recording, Source& source, bool active) {
  try {
    source.set_active(active);
    return "";
  } catch (const Failure& failure) {
    const bool is_gpu = recording.has_gpu && &source == recording.sources.back();
    recording.inbox->note(is_gpu ? no_gpu_note(failure.what())
                                 : Note{"source-failed", failure.what()});
    return failure.what();
  }
}

/// Last to first, so that each source stops before those that it feeds.
void stop_sources(const std::vector<Source*>& sources, Deadline deadline, bool process_exits) {
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    (*source)->stop(deadline, process_exits);
  }
}

void log_decision(const Recording& recording) {
  if (recording.awaits_gpu || !recording.decision) return;
  recording.decisions->append(IfFull::kKeep, EventType::kDecision,
                              static_cast<std::uint32_t>(*recording.decision));
}

}  // namespace

Recording* Controller::running() const {
  return state_ == State::kRecording || state_ == State::kExiting ? recording_.get() : nullptr;
}

void Controller::publish() {
  process_.publish(state_ == State::kArmed || standby_ || running() != nullptr,
                   recording_ ? &recording_->options : nullptr);
}

void Controller::arm() {
  const std::lock_guard lock(lifecycle_);
  if (state_ != State::kIdle || environment_asks_.exchange(true)) return;
  state_ = State::kArmed;
  hub_.await_first_event();
  publish();
}

void Controller::on_first_event() {
  const std::lock_guard lock(lifecycle_);
  begin_from_environment();
}

void Controller::cuda_is_starting() {
  const std::lock_guard lock(lifecycle_);
  arm();
  begin_from_environment();
  uses_cuda_ = true;
  attach_gpu(true);
  if (!standby_) return;
  renew_exit_handler();
  try {
    if (standby_->graph_stacks) process_.gpu_source().stand_by(*standby_);
  } catch (const Failure& failure) {
    log(LogLevel::kWarning, std::string("--graph-stacks has no effect: ") + failure.what());
  }
}

void Controller::begin_from_environment() {
  if (state_ != State::kArmed) return;
  state_ = State::kIdle;
  try {
    RecordingOptions options = options_from_environment();
    if (options.standby) return stand_by(options);
    begin(std::move(options), after(-RunLink().run_age().value_or(process_age())));
    recording_->from_environment = true;
  } catch (const std::exception& error) {
    hub_.disconnect();
    publish();
    log(LogLevel::kError, std::string(error.what()) + ". The program runs on, unrecorded");
  }
}

void Controller::stand_by(const RecordingOptions& options) {
  configure_log(options.log_level, options.log_file);
  for (Source* source : process_.host_sources()) source->stand_by(options);
  hub_.stand_by();
  standby_ = options;
  publish();
  add_first_exit_handler();
  listen();
}

void Controller::add_first_exit_handler() {
  // A child may have inherited glibc's list of handlers locked. Until it starts CUDA, which needs
  // that list too, its parent's handler or the library's destructor is early enough.
  if (!process_.is_forked()) renew_exit_handler();
}

void Controller::listen() {
  try {
    process_.listen();
  } catch (const std::exception& error) {
    log(LogLevel::kError, std::string("no command can reach this process: ") + error.what());
  }
}

void Controller::begin(RecordingOptions options, Deadline origin, AwaitsGpu awaits_gpu,
                       std::unique_ptr<format::ChunkSink> client) {
  if (options.output.empty()) options.output = kDefaultOutput;
  if (!client) configure_log(options.log_level, options.log_file);
  const auto recording = std::make_shared<Recording>(std::move(options), origin, std::move(client));
  // The program runs on while CUPTI starts for a client, and must not seem idle meanwhile.
  recording->schedule.paused = recording->attached;
  recording->awaits_gpu = awaits_gpu == AwaitsGpu::kYes;
  const RecordingOptions& given = recording->options;
  const RunLink run;
  recording->schedule.max_captures = run.captures();
  if (run || needs_timer(recording->schedule, now())) {
    recording->timer =
        std::make_unique<Worker>("warpscope-timer", kTimerPeriod, [this, run] { on_timer(run); });
  }
  if (given.snapshot_causes != 0) {
    recording->snapshots = std::make_unique<AutoSnapshots>(
        *recording, [this, &from = *recording](auto to) { snapshot(from, std::move(to)); });
  }
  {
    // A watched range that another thread opens from connect() on waits here, and is then counted.
    const std::lock_guard switching(switching_);
    {
      const std::lock_guard replacing(pointer_mutex_);
      recording_ = recording;
    }
    state_ = State::kRecording;
    apply_schedule(*recording);
    recording->epoch =
        hub_.connect(recording->inbox, given.nvtx,
                     given.capture == kCaptureByApi ? "" : given.capture, given.step);
    for (Source* source : process_.host_sources()) {
      try {
        start_source(*recording, *source, false);
        if (recording->decision == Decision::kRecord) set_active(*recording, *source, true);
      } catch (const Failure& failure) {
        recording->inbox->note({"source-failed", failure.what()});
      }
    }
  }
  publish();
  add_first_exit_handler();
  if (given.keep_ns) listen();
  log(LogLevel::kInfo, "recording to " + (given.keep_ns ? "memory" : recording->writer.path()));
}

void Controller::start_source(Recording& recording, Source& source, bool cuda_is_starting) {
  const unsigned wanted = source.claims(recording.options);
  if (const unsigned taken = wanted & recording.claimed; taken != 0) {
    throw Failure(std::string("another part of this recording already uses ") +
                  ((taken & kGpuCounters) != 0 ? "the GPU's counters" : "CUPTI"));
  }
  source.start({recording.options, recording.inbox->budget(), recording.gpus, cuda_is_starting});
  recording.claimed |= wanted;
  recording.sources.push_back(&source);
  recording.inbox->add_source({&source, source.make_interpreter()});
}

void Controller::attach_gpu(bool cuda_is_starting) {
  Recording* recording = running();
  if (recording == nullptr || std::exchange(recording->tried_gpu, true)) return;
  try {
    Source& gpu = process_.gpu_source();
    const std::lock_guard switching(switching_);
    start_source(*recording, gpu, cuda_is_starting);
    recording->has_gpu = true;
    if (recording->decision == Decision::kRecord) {
      recording->gpu_error = set_active(*recording, gpu, true);
      begin_generation(*recording, !cuda_is_starting);
      // The first repeat may be what starts CUDA.
      for (auto open = recording->open_steps; open > 0; --open) gpu.step(true);
    }
    renew_exit_handler();
  } catch (const Failure& failure) {
    recording->gpu_error = failure.what();
    recording->inbox->note(no_gpu_note(failure.what()));
  }
}

void Controller::begin_generation(Recording& recording, bool calls_under_way) {
  // Only now that tracing is fully on: a launch from before may leave no record, and is not lost.
  const GenerationStart start{hub_.reserve_generation(), current_thread_id(), calls_under_way};
  recording.decisions->append(IfFull::kKeep, EventType::kGeneration, 0, start);
  hub_.set_generation(start.generation);
}

void Controller::apply_schedule(Recording& recording) {
  Decision decision = decide(recording.schedule, now());
  if (decision == Decision::kOutsideCapture && recording.decision == Decision::kRecord) {
    ++recording.schedule.ended_captures;
    decision = decide(recording.schedule, now());
  }
  const std::optional<Decision> before = std::exchange(recording.decision, decision);
  if (before == decision) return;
  if (decision != Decision::kRecord) {
    hub_.set_generation(kNoGeneration);
    log_decision(recording);
    // Once it is over, the timer is about to stop the sources.
    if (before != Decision::kRecord || decision == Decision::kOver) return;
    for (Source* source : recording.sources) set_active(recording, *source, false);
    return;
  }
  for (Source* source : recording.sources) set_active(recording, *source, true);
  log_decision(recording);
  if (recording.has_gpu) begin_generation(recording, true);
  if (!recording.schedule.first_recorded) recording.schedule.first_recorded = now();
}

Controller::Session Controller::start_session(const Settings& settings, IfExists if_exists) {
  refuse_if_interrupted();
  RecordingOptions options = parse_options(over_defaults(settings, settings_from_environment()));
  if (options.standby) throw Failure("a session records, so it cannot have the standby option");

  const std::lock_guard lock(lifecycle_);
  if (session_open_)
    throw Misuse("a session is already recording; stop it before starting another");
  begin_from_environment();
  if (recording_ && recording_->attached) {
    recording_->inbox->note(
        {"attach-cut-short",
         "recording ended early, since the program began a session of its own"});
    release();
  }
  if (!recording_) {
    if (options.replay == ReplayMode::kApplication) {
      throw Failure("application replay starts the program again, so it needs `warpscope run`");
    }
    for (Source* source : process_.host_sources()) source->check(options);
    try {
      process_.gpu_source().check(options);
    } catch (const NoGpu&) {  // NOLINT(bugprone-empty-catch): attaching reports it, below
    }
  }
  // The check may have started CUDA, and with it a recording that the environment asks for.
  if (!recording_) {
    if (if_exists != IfExists::kAppend && !options.keep_ns) {
      if (options.output.empty() && if_exists == IfExists::kFail) options.output = unused_output();
      open_output(expand_file_name(options.output.empty() ? kDefaultOutput : options.output),
                  if_exists);
    }
    begin(std::move(options), now(), AwaitsGpu::kYes);
  }
  attach_gpu(false);
  if (const std::lock_guard switching(switching_); std::exchange(recording_->awaits_gpu, false)) {
    log_decision(*recording_);
  }
  if (recording_->has_gpu) uses_cuda_ = true;
  Session session{recording_, recording_->from_environment, recording_->gpu_error};
  if (session.joined) set_api_capture(true);
  session_open_ = true;
  return session;
}

Controller::Session Controller::attach(const Settings& settings,
                                       std::unique_ptr<format::ChunkSink> sink) {
  if (uses_cuda_ && !exiting_) {
    // Loading CUPTI takes the loader's lock, whose holder may be about to take ours.
    const auto no_forks = hold_off_forks();
    process_.gpu_source();
  }
  const std::lock_guard lock(lifecycle_);
  if (exiting_) throw Failure("it is exiting");
  if (recording_) {
    throw Failure(recording_->attached ? "another command is attached to it"
                                       : "it has a recording of its own");
  }
  RecordingOptions options =
      parse_options(over_defaults(settings, standby_ ? standby_->settings : Settings()));
  if (options.replay == ReplayMode::kApplication) {
    throw Failure("application replay starts the program again, so it needs `warpscope run`");
  }
  options.settings["standby"] = "on";  // The header then tells that the program ran for longer.
  if (uses_cuda_) process_.gpu_source().check(options);
  begin(std::move(options), now(), AwaitsGpu::kNo, std::move(sink));
  // CUPTI stays out of a process that has no GPU, which may yet fork workers that have.
  if (uses_cuda_) attach_gpu(false);
  const std::lock_guard switching(switching_);
  recording_->schedule.paused = false;
  apply_schedule(*recording_);
  return {recording_, false, recording_->gpu_error};
}

std::shared_ptr<Recording> Controller::present_recording() {
  const std::lock_guard lock(pointer_mutex_);
  return recording_;
}

bool Controller::has_ended(const Session& attached) {
  return present_recording() != attached.recording || state_ == State::kEnded;
}

void Controller::detach(const Session& attached) {
  const std::lock_guard lock(lifecycle_);
  if (attached.recording == recording_) release();
}

std::shared_ptr<Recording> Controller::keeping() {
  refuse_if_interrupted();
  if (state_ == State::kArmed) on_first_event();
  std::shared_ptr<Recording> recording = present_recording();
  return recording && recording->options.keep_ns && state_ != State::kEnded ? recording : nullptr;
}

control::Status Controller::status() {
  using Mode = control::Status::Mode;
  control::Status status{.uses_cuda = uses_cuda_};
  const std::shared_ptr<Recording> recording = present_recording();
  if (!recording) return status;
  status.keep_ns = recording->options.keep_ns.value_or(0);
  status.kept_bytes = recording->writer.kept_bytes();
  status.mode = state_ == State::kEnded && !recording->attached ? Mode::kEnded
                : status.keep_ns != 0                           ? Mode::kKeeping
                : recording->attached                           ? Mode::kAttached
                                                                : Mode::kRecording;
  return status;
}

void Controller::snapshot(Recording& recording, std::unique_ptr<format::ChunkSink> to,
                          const control::SnapshotOptions& options) {
  DumpRequest request{read_ticks(), true, options.last_ns};
  std::unique_lock switching(switching_);
  const std::vector<Source*> sources = recording.sources;
  switching.unlock();
  const std::chrono::nanoseconds patience =
      options.gentle ? kGentleSnapshotPatience
                     : std::chrono::nanoseconds(recording.options.drain_timeout_ns);
  for (Source* source : sources) request.caught_up &= source->catch_up(patience, !options.gentle);
  recording.writer.dump(std::move(to), request);
}

bool Controller::Session::can_pause() const {
  return !joined || recording->options.capture == kCaptureByApi;
}

void Controller::set_paused(const Session& session, bool paused) {
  refuse_if_interrupted();
  if (session.joined) {
    // Whoever started the outer recording decides what it covers: --capture api asks for this.
    set_api_capture(!paused);
    return;
  }
  const std::lock_guard switching(switching_);
  if (running() != session.recording.get()) return;
  session.recording->schedule.paused = paused;
  apply_schedule(*session.recording);
}

bool Controller::set_api_capture(bool open) {
  const std::lock_guard switching(switching_);
  Recording* recording = running();
  if (recording == nullptr) return false;
  const bool was_recording = recording->decision == Decision::kRecord;
  if (recording->options.capture == kCaptureByApi) {
    recording->schedule.open_captures = open ? 1 : 0;
    apply_schedule(*recording);
  }
  return was_recording;
}

void Controller::profiler_api(bool start) {
  if (interrupted() || !set_api_capture(start) || start) return;
  const std::lock_guard lock(lifecycle_);
  write_finished_capture();
}

void Controller::write_finished_capture() {
  // A worker may be killed as soon as it has stopped its capture. But a program may also stop
  // thousands of times, or beside a kernel that waits for it, so waits for the GPU are rationed.
  Recording* recording = running();
  if (recording == nullptr) return;
  const Deadline began = now();
  const Deadline deadline = began + recording->stop_waits.left(began);
  for (Source* source : recording->sources) source->flush(deadline);
  recording->stop_waits.spend(began, now());
  recording->writer.write_through();
}

void Controller::on_watched_range(std::uint32_t epoch, std::uint8_t which, bool begins) {
  if (interrupted()) return;
  std::unique_lock switching(switching_);
  // Each change is counted by the recording in which its range began, or not at all.
  const auto count = [&](WatchedRange kind) {
    Recording* recording = running();
    if ((which & kind) == 0 || recording == nullptr || recording->epoch != epoch) return false;
    (kind == kStepRange ? recording->open_steps : recording->schedule.open_captures) +=
        begins ? 1 : -1;
    if (kind == kCaptureRange) apply_schedule(*recording);
    if (kind == kStepRange && recording->options.snapshot_causes != 0) {
      recording->decisions->append(IfFull::kKeep, EventType::kStep, current_thread_id(), begins);
    }
    return true;
  };
  if (begins) count(kCaptureRange);
  if (count(kStepRange)) {
    // A source that starts after this copy is made hears of the step from attach_gpu() instead.
    const std::vector<Source*> sources = recording_->sources;
    switching.unlock();
    for (Source* source : sources) source->step(begins);
    switching.lock();
  }
  if (!begins) count(kCaptureRange);
}

void Controller::on_timer(const RunLink& run) {
  const bool asked = run.asks_to_finish();
  const auto is_over = [&] {
    const std::lock_guard switching(switching_);
    Recording* recording = running();
    if (recording != nullptr) apply_schedule(*recording);
    return recording != nullptr && (asked || recording->decision == Decision::kOver);
  };
  if (!is_over()) return;
  const std::lock_guard lock(lifecycle_);
  // Again, since another recording may have begun while this thread waited.
  if (!is_over()) return;
  end();
  run.report(recording_->schedule.captures_are_over() ? run_link::kCapturesOver
                                                      : run_link::kDurationOver);
}

void Controller::flush(const Session& session) {
  refuse_if_interrupted();
  const std::lock_guard lock(lifecycle_);
  Recording& recording = *session.recording;
  if (running() == &recording) {
    const Deadline deadline = drain_deadline(recording);
    for (Source* source : recording.sources) source->flush(deadline);
    recording.writer.write_through();
  }
  recording.writer.throw_if_failed();
}

void Controller::write_through() {
  if (abandoned_) return;
  if (const std::shared_ptr<Recording> recording = present_recording())
    recording->writer.write_through();
}

void Controller::stop_session(const Session& session) {
  if (abandon_if_interrupted()) return;
  const std::lock_guard lock(lifecycle_);
  if (session.recording != recording_) return;  // it is the parent's, in a forked child
  session_open_ = false;
  if (session.joined) {
    set_api_capture(false);
    write_finished_capture();
  } else {
    release();
  }
  session.recording->writer.throw_if_failed();
}

void Controller::release() {
  end();
  {
    const std::lock_guard switching(switching_);
    const std::lock_guard replacing(pointer_mutex_);
    recording_ = nullptr;
    state_ = State::kIdle;
  }
  publish();
}

void Controller::end() {
  Recording* recording = running();
  if (recording == nullptr) return;
  std::unique_lock switching(switching_);
  state_ = State::kEnded;
  hub_.set_generation(kNoGeneration);
  recording->decisions->append(IfFull::kKeep, EventType::kDecision,
                               static_cast<std::uint32_t>(Decision::kOver));
  if (!recording->schedule.first_recorded) recording->inbox->note(never_captured_note(*recording));
  const std::vector<Source*> sources = std::exchange(recording->sources, {});
  switching.unlock();

  // No thread of a recording outlasts it, or it would keep a process alive that has no others.
  if (recording->timer) recording->timer->retire();
  const Deadline deadline = drain_deadline(*recording);
  if (recording->has_gpu && !sources.empty()) recording->writer.await_submissions(deadline);
  stop_sources(sources, deadline, false);
  hub_.disconnect();
  const bool snapshots_done = !recording->snapshots || recording->snapshots->finish();
  if (!recording->writer.finish() || !snapshots_done) stalled_.push_back(recording_);
  publish();
}

bool Controller::abandon_if_interrupted() {
  if (!interrupted()) return false;
  if (abandoned_.exchange(true)) return true;
  // Time for our threads to write what they have, and then to leave the libraries that they use
  // before those are torn down.
  std::this_thread::sleep_for(500ms);
  process_.abandon_sources();
  std::this_thread::sleep_for(100ms);
  return true;
}

void Controller::prepare_for_exit() {
  if (abandon_if_interrupted()) return;
  const std::lock_guard lock(lifecycle_);
  exiting_ = true;
  std::unique_lock switching(switching_);
  Recording* recording = running();
  if (recording == nullptr || (state_ == State::kExiting && recording->sources.empty())) return;
  state_ = State::kExiting;
  const std::vector<Source*> sources = std::exchange(recording->sources, {});
  switching.unlock();
  stop_sources(sources, drain_deadline(*recording), true);
  recording->writer.write_through();
}

void Controller::finish_at_exit() {
  if (abandon_if_interrupted()) return;
  prepare_for_exit();
  const std::lock_guard lock(lifecycle_);
  end();
}

}  // namespace warpscope::collector
