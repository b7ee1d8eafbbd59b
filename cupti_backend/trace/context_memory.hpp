#pragma once

#include <deque>
#include <map>
#include <vector>

#include "guest/mutex.hpp"
#include "sources/record_output.hpp"

namespace warpscope::cupti {

/// A context takes its memory with it, and CUPTI reports no frees for that. This supplies them, but
/// only once the program allocates again, so that a last cudaDeviceReset hides no leak. Safe on any
/// thread.
class ContextMemory {
 public:
  /// `time_ns` is on CUPTI's clock, and `correlation` is that of the call that ends the context.
  void context_ends(std::uint32_t context, std::int64_t time_ns, std::uint32_t correlation);
  /// Hears of an allocation or a free, and first writes the frees that are due before it.
  void add(const MemoryRecord& record, std::uint32_t context, RecordOutput& output);

 private:
  struct Ending {
    std::uint32_t context = 0;
    std::int64_t time_ns = 0;
    std::uint32_t correlation = 0;
  };
  struct Allocation {
    std::uint32_t context = 0;
    MemoryRecord record;
  };

  std::vector<MemoryRecord> take_ended_before(std::int64_t time_ns);

  Mutex mutex_;
  /// They come at once, and so ahead of the records from before them.
  std::deque<Ending> endings_;
  std::map<std::uint64_t, Allocation> allocations_;  ///< by address
};

}  // namespace warpscope::cupti
