// The time in which a process was running but not recording. It is neither busy nor idle.
#pragma once

#include <warpscope/trace.hpp>

#include <vector>

namespace warpscope::analysis {

/// Whether --capture, --delay or --duration chose the part of the process that was recorded.
bool is_partial(const Process& process);
/// Whether it is partial, or the program paused its session.
bool has_unrecorded_time(const Process& process);
/// Whether its unrecorded time is a guess. Traces of version 0.1.0 do not store their pauses, and
/// with `--capture api` nothing else in them marks the end of a capture.
bool unrecorded_time_is_guessed(const Process& process);

/// The same time as `spans`, in order, with none empty and no two that touch.
std::vector<Span> united(std::vector<Span> spans);

class UnrecordedTime {
 public:
  /// Reads no record of a process that recorded all the time.
  explicit UnrecordedTime(const Trace& trace);

  /// United. The last may lie after the recording's end, where the process is known to have run on.
  const std::vector<Span>& of(const Process& process) const { return spans_[process.index]; }
  /// When any of these processes, by index, was not recording. United.
  std::vector<Span> of(const std::vector<std::size_t>& processes) const;
  /// How much of it lies between two times, of which the first is no later than the second.
  std::int64_t within(const Process& process, std::int64_t from_ns, std::int64_t to_ns) const;
  /// Where the time begins that a snapshot holds whole.
  std::int64_t forgotten_until_ns(const Process& process) const {
    return forgotten_until_ns_[process.index];
  }

 private:
  void add_time_between_recordings(const Trace& trace);

  std::vector<std::vector<Span>> spans_;
  std::vector<std::int64_t> forgotten_until_ns_;
};

}  // namespace warpscope::analysis
