#include "cupti_backend/trace/context_memory.hpp"

namespace warpscope::cupti {
namespace {

/// Frees go unseen in a pause, so allocations could pile up for ever.
constexpr std::size_t kMostAllocations = 1U << 16;

}  // namespace

void ContextMemory::context_ends(std::uint32_t context, std::int64_t time_ns,
                                 std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  endings_.push_back({context, time_ns, correlation});
}

std::vector<MemoryRecord> ContextMemory::take_ended_before(std::int64_t time_ns) {
  std::vector<MemoryRecord> frees;
  for (; !endings_.empty() && endings_.front().time_ns < time_ns; endings_.pop_front()) {
    const Ending& ending = endings_.front();
    std::erase_if(allocations_, [&](const auto& entry) {
      if (entry.second.context != ending.context) return false;
      MemoryRecord& freed = frees.emplace_back(entry.second.record);
      freed.operation = MemoryOperation::kFree;
      freed.start_ns = ending.time_ns;
      freed.correlation = ending.correlation;
      return true;
    });
  }
  return frees;
}

void ContextMemory::add(const MemoryRecord& record, std::uint32_t context, RecordOutput& output) {
  std::unique_lock lock(mutex_);
  if (record.operation == MemoryOperation::kFree) {
    allocations_.erase(record.address);
    return;
  }
  const std::vector<MemoryRecord> frees = take_ended_before(record.start_ns);
  // Pools and the memory of graphs belong to the device.
  if (record.pool == 0 && record.address != 0 && allocations_.size() < kMostAllocations) {
    allocations_[record.address] = {context, record};
  }
  lock.unlock();
  for (const MemoryRecord& freed : frees) output.memory(freed);
}

}  // namespace warpscope::cupti
