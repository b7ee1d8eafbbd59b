// The GPU's idle time in the program's own code, as the rules about the host see it.
#pragma once

#include <optional>
#include <vector>

#include "advice/rules.hpp"

namespace warpscope::advice {

/// The pauses of one kind that lead to the launches of one user line, or all those in a state that
/// can interrupt any line. Without call stacks, they are all one.
struct Pauses {
  double ns = 0;
  double longest_ns = 0;
  /// Of a wait for workers, the rest of its gaps. The wait would grow by what was saved there.
  double hidden_ns = 0;
  std::uint64_t count = 0;
  std::map<analysis::HostState, double> by_state;
  std::map<NameId, double> by_system_call;
  bool in_data_loader = false;
  StackTimes stacks;
  StackTimes next_stacks;  ///< the part with no sampled stack, which has the next launch's
  analysis::Helpers helpers;
  Fix fix;

  analysis::HostState usual_state() const;
};

enum class PauseKind : std::uint8_t { kInput, kFreeingUploads, kOtherHostWork };

/// Those that recur, and take enough of the time to be a fault.
std::vector<Pauses> costly_pauses(const Facts& facts, PauseKind kind);

/// The time and the fix of all those in which the host frees pageable memory that it has uploaded.
Pauses freeing_of_uploads(const Facts& facts);

/// The kind of the pauses that are much of the GPU's idle time, though they are too few to be a
/// habit. Empty unless the GPU is idle for most of a step.
std::optional<std::pair<PauseKind, Pauses>> rare_long_pauses(const Facts& facts);

/// What `input-wait` and `host-bound` say of them.
Fault input_fault(const Pauses& pauses, const Facts& facts);
Fault host_fault(const Pauses& pauses, const Facts& facts);

/// A fault with the evidence that both rules give.
Fault pause_fault(const Pauses& pauses, const Facts& facts, std::string subject,
                  std::string advice);

/// What to do about a host that is in this state while the GPU is idle.
const char* host_remedy(analysis::HostState state);

/// For a GPU that is idle for most of a step, though no rule finds a cause that is large enough.
Faults mostly_idle(const Facts& facts);

/// The idle time that findings must explain: that of the steady steps, or of a chosen time that has
/// too few. Without either it is 0, since the pauses may be phases of the program.
double judged_idle_ns(const Facts& facts);

}  // namespace warpscope::advice
