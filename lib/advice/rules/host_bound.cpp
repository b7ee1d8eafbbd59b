#include "advice/pauses.hpp"

namespace warpscope::advice {

const char* host_remedy(analysis::HostState state) {
  using enum analysis::HostState;
  switch (state) {
    case kComputing:
      return "Make that code cheaper, move it to the GPU, or do it while the GPU works: launch the "
             "next step first, and wait for results only afterwards.";
    case kWaitingForCore:
      return "More threads want to run than there are cores. Use fewer workers, lower "
             "OMP_NUM_THREADS, or give the launching thread a core of its own.";
    case kThrottled:
      return "Raise the container's CPU limit, or lower the numbers of workers and OMP_NUM_THREADS "
             "to fit it. Libraries size their pools by the machine's cores, and not by the limit.";
    case kCollectingGarbage:
      return "Call gc.freeze() once the program is set up, and collect less often: raise "
             "gc.set_threshold, and call gc.collect() only every few hundred steps.";
    case kWaitingForGil:
      return "Another Python thread holds the GIL. Move its work into a process, or into a library "
             "that releases the GIL.";
    case kWaitingForLock:
      return "Let the other thread work a step ahead, make its work cheaper, or hold the lock for "
             "less time.";
    case kSleeping:
      return "Remove the sleep, or wait on an event or a queue that ends as soon as there is work.";
    case kCompiling:
      return "Code is compiled again in steady steps, mostly because a shape or a constant "
             "changes. "
             "Pad shapes to a few sizes, or pass the value as an argument. TORCH_LOGS=recompiles "
             "and "
             "JAX_LOG_COMPILES=1 name the cause.";
    case kUnknown:
      return "Shorten the host's work between launches, or do it while the GPU works. A longer run "
             "with the default --cpu on says what that work is.";
    default:
      return "Do what blocks there on another thread, while the GPU works. In an event loop, this "
             "is a wait for a timer or a request: start the next step without awaiting it.";
  }
}

Fault host_fault(const Pauses& pauses, const Facts& facts) {
  const analysis::HostState state = pauses.usual_state();
  std::string remedy = host_remedy(state);
  if (state == analysis::HostState::kWaitingForLock && facts.process->header.rank) {
    remedy +=
        " In a job, this may be a collective that runs on the host, as gloo's do. NCCL runs them "
        "on the GPU.";
  }
  return pause_fault(pauses, facts, fmt::format("the host is {}", words_for(state)), remedy);
}

Faults host_bound(const Facts& facts) {
  Faults faults;
  for (const Pauses& pauses : costly_pauses(facts, PauseKind::kOtherHostWork)) {
    faults.push_back(host_fault(pauses, facts));
  }
  return faults;
}

}  // namespace warpscope::advice
