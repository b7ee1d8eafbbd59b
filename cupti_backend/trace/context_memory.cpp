#include "cupti_backend/trace/context_memory.hpp"

namespace warpscope::cupti {
namespace {

/// Frees go unseen in a pause, so the allocations of one context could pile up for ever.
constexpr std::size_t kMostAllocations = 1U << 16;

}  // namespace

void ContextMemory::context_ends(std::uint32_t context, std::int64_t time_ns,
                                 std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  // Its records may have yet to be decoded.
  contexts_[context].ending = {time_ns, correlation};
}

std::vector<MemoryRecord> ContextMemory::take_ended_before(std::int64_t time_ns) {
  std::vector<MemoryRecord> frees;
  std::erase_if(contexts_, [&](const auto& entry) {
    const auto& [allocations, ending] = entry.second;
    if (!ending || ending->time_ns >= time_ns) return false;
    for (const auto& [address, allocation] : allocations) {
      MemoryRecord& freed = frees.emplace_back(allocation);
      freed.operation = MemoryOperation::kFree;
      freed.start_ns = ending->time_ns;
      freed.correlation = ending->correlation;
    }
    return true;
  });
  return frees;
}

void ContextMemory::add(const MemoryRecord& record, std::uint32_t context, RecordOutput& output) {
  std::unique_lock lock(mutex_);
  if (record.operation == MemoryOperation::kFree) {
    for (auto& [id, other] : contexts_) other.allocations.erase(record.address);
    return;
  }
  const std::vector<MemoryRecord> frees = take_ended_before(record.start_ns);
  // Pools and the memory of graphs belong to the device.
  if (record.pool == 0 && record.address != 0) {
    auto& allocations = contexts_[context].allocations;
    if (allocations.size() < kMostAllocations) allocations[record.address] = record;
  }
  lock.unlock();
  for (const MemoryRecord& freed : frees) output.memory(freed);
}

}  // namespace warpscope::cupti
