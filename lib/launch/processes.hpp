// Other processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

namespace warpscope::launch {

struct ProcessStatus {
  /// The first 15 characters of its program's name.
  std::string name;
  pid_t parent = 0;
  /// False once it has ended, even if its parent has yet to collect it.
  bool running = false;
  /// By a signal, as with Ctrl-Z, or by a debugger.
  bool stopped = false;
};

/// A process that does not exist is not running.
ProcessStatus process_status(pid_t pid);

/// Its children, theirs, and so on, but none of `spared` or below them.
std::set<pid_t> descendants_of(pid_t root, const std::set<pid_t>& spared = {});

/// While this exists, a descendant whose parent ends becomes our child rather than init's. That is
/// the only sure way to see a detached worker that has not started CUDA yet.
class Orphans {
 public:
  Orphans();
  ~Orphans();
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;

  /// Collects those that have ended, and returns the rest. It takes every child that is newer than
  /// this object for an orphan, except `spared`.
  std::set<pid_t> reap(pid_t spared = 0) const;
  /// Every child that is newer than this object, and all that descend from those.
  std::set<pid_t> with_descendants() const;

 private:
  std::set<pid_t> earlier_children_;
  int was_reaper_ = 0;
};

}  // namespace warpscope::launch
