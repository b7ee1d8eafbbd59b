#pragma once

#include <warpscope/records.hpp>

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "guest/mutex.hpp"

namespace warpscope::cupti {

/// CUPTI reports memory as each context sees it. This makes one allocation and one free of that.
///
/// Memory appears in every context of its GPU, also in one that is made later. When a context ends,
/// the others report the frees of its memory, and it reports theirs as freed. The last one reports
/// nothing, so those frees are supplied here, but only once the program allocates again, so that a
/// last cudaDeviceReset hides no leak. Safe on any thread.
class ContextMemory {
 public:
  /// `time_ns` is on CUPTI's clock, and `correlation` is that of the call that ends the context.
  void context_ends(std::uint32_t context, std::int64_t time_ns, std::uint32_t correlation);
  /// What to write for this record of an allocation or a free.
  std::vector<MemoryRecord> add(const MemoryRecord& record, std::uint32_t context);

 private:
  struct Ending {
    std::uint32_t context = 0;
    std::int64_t time_ns = 0;
    std::uint32_t correlation = 0;
  };
  struct Allocation {
    MemoryRecord record;
    std::set<std::uint32_t> contexts;
    bool freed = false;
  };

  std::vector<MemoryRecord> take_ended_before(std::int64_t time_ns);
  bool has_ended(std::uint32_t context, const MemoryRecord& record) const;
  bool is_new_allocation(const MemoryRecord& record, std::uint32_t context);
  bool is_new_free(const MemoryRecord& record, std::uint32_t context);

  Mutex mutex_;
  /// They come at once, and so ahead of the records from before them.
  std::deque<Ending> endings_;
  std::map<std::uint32_t, std::int64_t> ended_ns_;   ///< by context
  std::map<std::uint64_t, Allocation> allocations_;  ///< by address
};

}  // namespace warpscope::cupti
