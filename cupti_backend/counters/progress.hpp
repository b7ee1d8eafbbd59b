#pragma once

#include <list>
#include <memory>
#include <string>

#include "guest/mutex.hpp"
#include "guest/worker.hpp"
#include "sources/sinks.hpp"

namespace warpscope::cupti {

/// Tells on stderr how collecting counters is getting on, and which launch is blocked. It has a
/// thread of its own, since the launching thread may be the one that is stuck. Safe on any thread.
class Progress {
  struct Held {
    std::string kernel;  ///< mangled
    std::string stage;
    Deadline since;
    bool blocks = false;
  };

 public:
  /// A launch whose call has not returned because of us.
  class Status {
   public:
    Status(Progress& progress, const char* kernel);
    ~Status();
    Status(const Status&) = delete;
    Status& operator=(const Status&) = delete;

    /// What happens now, such as "saving GPU memory".
    void stage(std::string text) { change(std::move(text), false); }
    /// From now on the call waits for the kernel, which may never end.
    void kernel_runs(std::string text = "") { change(std::move(text), true); }

   private:
    void change(std::string text, bool blocks);

    Progress& progress_;
    std::list<Held>::iterator held_;
  };

  /// With `quiet`, only a blocked launch is reported.
  Progress(Diagnostics& diagnostics, bool quiet);

  void count_measured(unsigned passes);
  /// Clears its line from a terminal, and says no more.
  void end();

 private:
  void tick();
  void report_blocked(const Held& launch);
  void print(const std::string& line, bool stays);

  Diagnostics& diagnostics_;
  const bool quiet_;
  const bool on_terminal_;
  Mutex mutex_;
  std::list<Held> held_;
  std::uint64_t measured_ = 0;
  std::uint64_t shown_measured_ = 0;
  unsigned passes_ = 0;
  std::string last_blocked_;
  Deadline next_line_ = kNoDeadline;
  bool line_is_shown_ = false;
  Worker thread_;
};

/// A kernel's name without its return type, template arguments and parameters.
std::string bare_kernel_name(const std::string& mangled);

}  // namespace warpscope::cupti
