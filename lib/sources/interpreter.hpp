#pragma once

#include <cstdint>
#include <string>

#include "sources/sinks.hpp"

namespace warpscope {

enum class GpuClock { kWall, kMonotonicRaw };

/// What the collector knows of a submission when one of its records comes.
struct SubmissionState {
  Submission kind = Submission::kOther;
  /// Whether a record has come already.
  bool answered = false;
  /// Whether it ran under counter collection.
  bool disturbed = false;
};

/// What a recording lacks at its end, beyond the losses that have been counted.
struct MissingWork {
  std::uint64_t kernel_launches = 0;
  /// Those that no graph's record followed. A graph may be empty, so they need not be losses.
  std::uint64_t graph_launches = 0;
  /// Copies and memsets after the last submission that got a record. They too may be empty.
  std::uint64_t last_copies = 0;
  /// Kernels and copies that had finished, but whose times cannot be true.
  std::uint64_t untimed = 0;
};

/// For messages: "1 kernel or copy", "2 kernels or copies".
inline std::string work_text(std::uint64_t count) {
  return std::to_string(count) + (count == 1 ? " kernel or copy" : " kernels or copies");
}

/// What a source knows about the meaning of its own calls and records. The writer thread asks it,
/// so that none of this work falls on the program's threads. There is one for each recording. As
/// it stands, it takes everything at face value.
class Interpreter {
 public:
  virtual ~Interpreter() = default;

  /// The clock of the times in kernel, copy, memory, measurement and GPU sample records.
  virtual GpuClock clock() const { return GpuClock::kWall; }
  /// The lasting id for a correlation id as the source gave it. Later calls have higher ones.
  virtual std::uint64_t full_id(std::uint32_t correlation) const { return correlation; }
  /// Hears of each submission in time order. `previous` is the id of that thread's last, or 0.
  virtual void submitted(std::uint32_t /*correlation*/, std::uint32_t /*previous*/,
                         Diagnostics& /*diagnostics*/) {}
  /// A call has returned a `result` other than 0.
  virtual void call_failed(std::uint32_t /*result*/, Diagnostics& /*diagnostics*/) {}
  /// Whether such a result is a fault, rather than an answer that correct programs get.
  virtual bool is_error(std::uint32_t /*result*/) const { return true; }
  /// Whether such a record of this submission is the profiler's doing, and is to be left out.
  virtual bool is_own_kernel(SubmissionState /*submission*/) const { return false; }
  virtual bool is_own_copy(SubmissionState /*submission*/) const { return false; }
  /// Counts the losses, and gives the likely causes.
  virtual void explain(const MissingWork& /*missing*/, Diagnostics& /*diagnostics*/) const {}
};

}  // namespace warpscope
