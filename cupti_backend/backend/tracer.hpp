#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "cupti_backend/trace/activity_buffers.hpp"
#include "cupti_backend/trace/callbacks.hpp"
#include "cupti_backend/trace/subscription.hpp"
#include "guest/mutex.hpp"
#include "guest/worker.hpp"

namespace warpscope::cupti {

/// Keeps CUPTI subscribed and tracing for as long as a recording or a probe needs it, and gets
/// buffers back from it. Safe on any thread. Never destroyed.
///
/// A flush can block behind a running kernel, so the program's threads never make one while work
/// may be running: they ask the flushing thread, and wait only until a deadline.
class Tracer {
 public:
  Tracer(Cuda& cuda, Lifecycle& lifecycle);

  ActivityBuffers buffers;
  Callbacks callbacks;

  /// These throw Failure, with everything undone. Where a peer copy cannot happen yet, those are
  /// not traced until expect_peer_copies().
  void attach_recording(const SourceContext& context);
  void set_recording_active(bool active);
  void set_probing(bool probing);

  void detach_recording(Deadline deadline);
  /// Stays subscribed with nothing to trace, to hear when a context ends.
  void keep_subscribed(bool keep);
  /// Within cuInit: subscribes for good, with nothing to trace. Throws Failure.
  void stand_by();
  /// Frees CUPTI for other tools. No other thread may be inside a CUDA call.
  void leave_if_idle();
  void on_driver_ready();
  void expect_peer_copies();
  /// Returns whether the records of all the work submitted so far have come.
  bool drain(Deadline deadline);
  /// As Source::catch_up.
  bool catch_up(std::chrono::nanoseconds patience, bool by_force);
  /// Takes whatever CUPTI still holds, finished or not.
  void force_out();
  /// Runs `task` on the flushing thread.
  bool call(std::function<void()> task, Deadline deadline);
  /// From now on, CUPTI is only called when asked.
  void stop_periodic_flushes();

 private:
  bool may_subscribe();
  void stop_putting_off();
  void subscribe_late();
  void apply();
  void choose_delivery();
  void release_held_buffers();
  void tick();
  void flush(bool forced);

  Cuda& cuda_;
  std::atomic<bool> periodic_{false};
  std::atomic<bool> cupti_is_ready_{false};
  std::atomic<bool> driver_ready_{false};
  std::atomic<std::size_t> lent_limit_bytes_{0};
  std::atomic<std::int64_t> hold_limit_ns_{0};

  Mutex mutex_;
  std::optional<Subscription> subscription_;
  TraceSelection selection_;
  std::shared_ptr<Worker> flusher_;
  bool recording_ = false;
  bool active_ = false;
  /// Also in pauses. CUPTI refuses to trace kernels again while its PC sampler is set up, and
  /// cannot sample a kernel that has run in between.
  bool traces_throughout_ = false;
  /// Counters or samples. They have stretches that a delivery must stay out of: see FlushLock.
  bool measures_ = false;
  bool probing_ = false;
  bool keep_subscribed_ = false;
  bool stands_by_ = false;
  bool cuda_is_starting_ = false;
  std::optional<Worker> starter_;
  /// Set while a recording waits for `starter_`.
  std::optional<std::int64_t> put_off_since_ns_;
  /// After a pause, tracing stays on until the work from before it has been reported.
  int ticks_since_pause_ = -1;
  std::uint64_t pause_mark_ = 0;
};

}  // namespace warpscope::cupti
