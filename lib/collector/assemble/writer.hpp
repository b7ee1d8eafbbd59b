#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/assemble/gpu_records.hpp"
#include "collector/assemble/host_events.hpp"
#include "collector/assemble/timeline.hpp"
#include "collector/events/inbox.hpp"
#include "format/write/ring_sink.hpp"
#include "guest/worker.hpp"

namespace warpscope::collector {

struct DumpRequest {
  /// When the snapshot was asked for. Without it, the dump is of now, and has no mark.
  std::optional<std::uint64_t> moment_ticks;
  /// Whether the sources have delivered all that had begun by then.
  bool caught_up = false;
  /// Only about this much of what the ring holds.
  std::optional<std::int64_t> last_ns;
};

/// The thread that turns one recording's events and buffers into chunks on disk. It never calls
/// into CUDA, so a GPU that hangs cannot stop what has been collected from being written.
class Writer {
 public:
  /// Writes the header to `sink`, and starts the thread.
  Writer(const RecordingOptions& options, std::shared_ptr<Inbox> inbox,
         std::unique_ptr<format::ChunkSink> sink);
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  const std::string& path() const { return timeline_.output.path(); }

  // These two suit any thread, and do not wait.
  std::vector<Incident> take_incidents() { return timeline_.incidents.take_new(); }
  std::size_t kept_bytes() const { return kept_bytes_; }

  // These wait for the thread for as long as it works, but for at most five seconds while the disk
  // holds it up. They suit any thread.
  /// Takes no more submissions, and waits until no thread is inside one that it has taken.
  void await_submissions(Deadline deadline);
  /// Writes everything that has reached the inbox or a source.
  void write_through();
  /// For a ring: writes what it holds to `to`, as a whole trace, with the ranges, calls and
  /// launches that are still open. The recording goes on. Throws Failure.
  void dump(std::unique_ptr<format::ChunkSink> to, const DumpRequest& request = {});
  /// Looks for incidents in all that has come, since the recording is about to end.
  void check_for_last_incidents();
  /// Writes the rest and the footer, and ends the thread. After false, the thread does that if the
  /// disk ever moves, so this object must be kept.
  bool finish();

  /// Throws Failure, with the cause, if the last write_through() or finish() found the trace
  /// lacking records, or the disk stalled.
  void throw_if_failed();

 private:
  /// Runs `task` on the thread. False if the disk has stalled.
  bool call(std::function<void()> task);
  void tick();
  void add_new_sources();
  /// Returns whether anything had come.
  bool absorb();
  void note_clock_step(const ClockReading& reading, std::int64_t step_ns);
  void write();
  void publish_failure();
  /// With --keep: looks for incidents, and ages the ring.
  void look_back(bool last);
  std::int64_t longest_wait_ns() const;
  void write_dump(std::unique_ptr<format::ChunkSink> to, const DumpRequest& request);
  /// Of the launches up to the moment that have no record: those that returned before
  /// `delivered_ns` are losses, and the others are unfinished.
  void dump_launches(TraceOutput& copy, std::int64_t since_ns, std::int64_t delivered_ns,
                     std::int64_t moment_ns);

  std::shared_ptr<Inbox> inbox_;
  std::vector<Source*> sources_;
  /// Set once the sources may be serving another recording.
  std::atomic<bool> left_behind_{false};
  std::atomic<bool> finishing_{false};
  std::atomic<bool> stalled_{false};
  std::atomic<bool> submissions_returned_{false};
  ClockReading start_ = ClockReading::now();
  /// The sink, if it is one. `timeline_` owns it.
  format::RingSink* const ring_;
  const std::optional<std::int64_t> keep_ns_;
  std::atomic<std::size_t> kept_bytes_{0};
  Deadline next_look_back_;
  Timeline timeline_;
  HostEvents host_events_{timeline_};
  GpuRecords gpu_records_{timeline_};
  std::uint64_t lost_kernels_ = 0;
  Deadline next_write_;
  Deadline earliest_idle_write_;
  Deadline next_sample_write_;
  bool finished_ = false;
  Mutex failure_mutex_;
  std::optional<std::string> failure_;
  std::unique_ptr<Worker> thread_;
};

}  // namespace warpscope::collector
