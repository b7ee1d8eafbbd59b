#pragma once

#include "cupti_backend/load/cupti.hpp"
#include "cupti_backend/load/driver.hpp"
#include "cupti_backend/trace/activity_kinds.hpp"
#include "cupti_backend/trace/launch_observer.hpp"
#include "cupti_backend/trace/queued_work.hpp"
#include "guest/worker.hpp"
#include "sources/probe.hpp"
#include "sources/source.hpp"

namespace warpscope::cupti {

/// What every part of the backend works with. It lasts as long as the process.
struct Cuda : Sinks {
  Driver driver;
  Cupti cupti;
  LaunchGate launch_gate{cupti.version};
  ActivityKinds kinds{cupti, launch_gate};
  QueuedWork queued_work{driver};
  LaunchMutex flush_mutex;  ///< see FlushLock
  /// How many streams of the process are being captured. A launch may then not run at once, and
  /// waiting for the GPU or allocating memory would break the capture.
  std::atomic<int> captures{0};
  std::atomic<bool> has_subscribed{false};
  /// Whether CUDA has run without our callbacks.
  std::atomic<bool> subscribed_late{false};
  /// Set once one has been imported, or could have been while we were not subscribed.
  std::atomic<bool> may_have_imported_pools{false};

  explicit Cuda(const Sinks& sinks)
      : Sinks(sinks), driver(Driver::load()), cupti(Cupti::load(driver.cuda_version)) {}

  /// The chip's name as CUPTI spells it. Initialises the profiler interface, once.
  std::string chip(std::uint32_t device) const;
  /// Throws Failure, naming the cause, if the device forbids this kind of profiling.
  void require_support(std::uint32_t device, CUpti_Profiler_API api) const;
  void synchronize(CUcontext context) const;
};

/// While one exists, this thread's CUDA calls are ours: they are not recorded or measured.
class OwnCalls {
 public:
  OwnCalls();
  ~OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;

 private:
  CriticalSection critical_;
  bool outer_;
};

/// Makes a context current for our own calls, on whichever thread needs it.
class InContext {
 public:
  InContext(const Driver& driver, CUcontext context);
  ~InContext();
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  OwnCalls own_calls_;
  const Driver& driver_;
  bool pushed_ = false;
};

/// The same, with other threads' launches kept out. For setting up and ending counters or samples,
/// which an attach, a timer or a pause does while the program launches.
class AloneInContext {
 public:
  AloneInContext(Cuda& cuda, CUcontext context)
      : current_(cuda.driver, context), closed_(cuda.launch_gate) {}

 private:
  InContext current_;
  LaunchGate::Closed closed_;
};

/// Marks the time of its life as disturbed.
class Disturbance {
 public:
  explicit Disturbance(EventSink& sink) : sink_(sink) { sink_.disturb(true); }
  ~Disturbance() { sink_.disturb(false); }
  Disturbance(const Disturbance&) = delete;
  Disturbance& operator=(const Disturbance&) = delete;

 private:
  EventSink& sink_;
};

}  // namespace warpscope::cupti
