#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/output_file.hpp"
#include "collector/control/recording.hpp"
#include "collector/control/run_link.hpp"
#include "collector/events/event_hub.hpp"
#include "guest/mutex.hpp"
#include "options/control.hpp"

namespace warpscope::collector {

/// What the controller needs of the process around it.
class ProcessHooks {
 public:
  virtual ~ProcessHooks() = default;
  /// The sources that start with a recording.
  virtual std::vector<Source*> host_sources() = 0;
  /// The one that starts after them, once CUDA does or a session asks. Throws Failure.
  virtual Source& gpu_source() = 0;
  /// Abandons every source that has been made. It takes no lock.
  virtual void abandon_sources() = 0;
  /// Whether ranges are wanted now, and by which recording, if one exists.
  virtual void publish(bool wants_ranges, const RecordingOptions* options) = 0;
  /// Has Controller::prepare_for_exit() run before the exit handlers that exist now.
  virtual void add_exit_handler() = 0;
  virtual bool is_forked() const { return false; }
  /// Opens the control socket, unless it is open. Throws Failure.
  virtual void listen() {}
};

/// Owns the lifecycle: whether a recording exists, whether it records now, and which sources run.
/// The C API, the environment, the timer and the sources all go through it. One for the process,
/// never destroyed, and safe on any thread.
///
/// A signal handler may interrupt one of our CriticalSections and call in here, as by exit(). Such
/// a call never takes a lock. An ending abandons the recording, and any other request is refused.
class Controller final : public Control, private HubListener {
 public:
  enum class State {
    /// There is no recording. In standby, a client of the control socket may start one.
    kIdle,
    /// The environment asks for a recording, which begins at the first CUDA, NVTX or scope call.
    kArmed,
    /// The recording's Schedule says whether anything is recorded at this moment.
    kRecording,
    /// The exit handler has stopped the sources. The trace stays open for static destructors.
    kExiting,
    /// The trace is complete, but the environment or a session still holds the recording.
    kEnded
  };

  struct Session {
    std::shared_ptr<Recording> recording;
    /// Whether the recording is the environment's rather than the session's own.
    bool joined = false;
    /// Why GPU work is not being recorded, or empty.
    std::string gpu_error;

    bool can_pause() const;
  };

  explicit Controller(ProcessHooks& process) : process_(process), hub_(*this) {}

  EventHub& hub() { return hub_; }
  State state() const { return state_; }
  bool environment_asks() const { return environment_asks_; }

  /// The environment asks for a recording. Only the first request counts, and none in a session.
  void arm();
  /// From the driver, as it starts.
  void cuda_is_starting();

  /// Throws Misuse, or Failure for a bad option or output.
  Session start_session(const Settings& settings, IfExists if_exists);
  void set_paused(const Session& session, bool paused);
  /// Both wait for the work submitted so far, and write it. They throw Failure if the disk is full
  /// or has stalled. The session has then stopped all the same.
  void flush(const Session& session);
  void stop_session(const Session& session);

  /// For a client of the control socket: starts a recording that goes to `sink`, or with the keep
  /// setting, to a ring. It gives way to a session of the program's own. Throws Failure.
  Session attach(const Settings& settings, std::unique_ptr<format::ChunkSink> sink);
  bool has_ended(const Session& attached);
  /// Completes the trace, unless it is complete.
  void detach(const Session& attached);
  /// Neither waits. The first gives null unless a recording holds its recent past.
  std::shared_ptr<Recording> keeping();
  control::Status status();
  /// Gives `to` a whole trace of what the ring holds. It may wait for running work, but holds no
  /// lock meanwhile. Throws Failure.
  void snapshot(Recording& recording, std::unique_ptr<format::ChunkSink> to,
                const control::SnapshotOptions& options = {});

  /// For an exit handler: takes everything from the sources while their libraries still work.
  void prepare_for_exit();
  /// As the library is unloaded, after every exit handler and static destructor of the program.
  void finish_at_exit();

  void profiler_api(bool start) override;
  void write_through() override;
  void renew_exit_handler() override { process_.add_exit_handler(); }

 private:
  void on_first_event() override;
  void on_watched_range(std::uint32_t epoch, std::uint8_t which, bool begins) override;
  void on_timer(const RunLink& run);

  /// The recording, unless it has ended. Needs either lock.
  Recording* running() const;
  std::shared_ptr<Recording> present_recording();
  /// Returns whether the recording had been recording until now.
  bool set_api_capture(bool open);
  bool abandon_if_interrupted();

  enum class AwaitsGpu : bool { kNo, kYes };

  // These need `lifecycle_`.
  void begin(RecordingOptions options, Deadline origin, AwaitsGpu awaits_gpu = AwaitsGpu::kNo,
             std::unique_ptr<format::ChunkSink> client = nullptr);
  void stand_by(const RecordingOptions& options);
  void add_first_exit_handler();
  void listen();
  void begin_from_environment();
  void attach_gpu(bool cuda_is_starting);
  void write_finished_capture();
  void end();
  /// Ends the recording, and makes way for another.
  void release();
  void publish();

  // These need `switching_`. All but apply_schedule() also need `lifecycle_`.
  void start_source(Recording& recording, Source& source, bool cuda_is_starting);
  void apply_schedule(Recording& recording);
  void begin_generation(Recording& recording, bool calls_under_way);

  ProcessHooks& process_;
  EventHub hub_;
  std::atomic<bool> environment_asks_{false};
  std::atomic<bool> abandoned_{false};
  std::atomic<bool> exiting_{false};
  /// Whether CUDA has started, or a session has loaded the driver.
  std::atomic<bool> uses_cuda_{false};

  // The locks, in the order in which they are taken.
  /// Held for the whole of a start, a flush or a stop, so its holder may wait for the GPU or the
  /// disk. Recursive, since starting may initialise CUDA, which calls us.
  RecursiveMutex lifecycle_;
  /// Held while recording is switched on or off. Ranges and CUDA calls take it, so it is not held
  /// while records are awaited.
  Mutex switching_;
  /// Only lets `recording_` be copied.
  Mutex pointer_mutex_;

  std::atomic<State> state_{State::kIdle};
  /// Changed under all three locks.
  std::shared_ptr<Recording> recording_;
  bool session_open_ = false;
  /// In standby, the environment's options. They are the defaults of each attach.
  std::optional<RecordingOptions> standby_;
  /// Those whose writer is still held up by the disk, and needs them.
  std::vector<std::shared_ptr<Recording>> stalled_;
};

}  // namespace warpscope::collector
