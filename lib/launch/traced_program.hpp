#pragma once

#include <sys/types.h>
#include <warpscope/metadata.hpp>

#include <string>
#include <vector>

#include "launch/child.hpp"
#include "launch/recorder.hpp"

namespace warpscope::launch {

/// A program that can be run under the library, as often as needed.
class TracedProgram {
 public:
  /// Keeps references to both. Throws CannotStart, or Failure if the library is missing.
  TracedProgram(const RunRequest& request, const Messages& say);

  /// Runs it once and appends to the trace at `path`, which is absolute. The options are `settings`
  /// alone, whatever our own environment says. Each run starts standard input at the same place, if
  /// that is a file. Throws CannotStart, or Failure if the trace cannot be written.
  ProgramExit run(const Settings& settings, const std::string& path, Environment extra = {}) const;

  /// Runs it once with --standby or --keep among the `settings`. Throws CannotStart.
  ProgramExit run_without_trace(const Settings& settings) const;

  const std::string& path() const { return program_; }

 private:
  Environment environment_for(const Settings& settings) const;
  /// Waits for what the program left running, and returns warnings of what the trace may lack.
  std::vector<Note> finish(Child& child, const ProgramExit& exit, const std::string& path,
                           bool quiet) const;

  const RunRequest& request_;
  const Messages& say_;
  std::string program_;
  std::string library_;
  off_t input_offset_;
  mutable unsigned runs_ = 0;
};

}  // namespace warpscope::launch
