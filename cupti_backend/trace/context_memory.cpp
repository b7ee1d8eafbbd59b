#include "cupti_backend/trace/context_memory.hpp"

#include <utility>

namespace warpscope::cupti {
namespace {

/// Frees go unseen in a pause, so allocations could pile up for ever.
constexpr std::size_t kMostAllocations = 1U << 16;

/// Pools and the memory of graphs belong to the device.
bool belongs_to_context(const MemoryRecord& record) {
  return record.pool == 0 && record.address != 0;
}

/// Threads' records come in no order, so another GPU may seem to use an address that is taken.
bool is_same_memory(const MemoryRecord& a, const MemoryRecord& b) {
  return a.bytes == b.bytes && a.kind == b.kind &&
         (a.device == b.device || a.kind == MemoryKind::kPinned);
}

}  // namespace

void ContextMemory::context_ends(std::uint32_t context, std::int64_t time_ns,
                                 std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  endings_.push_back({context, time_ns, correlation});
  ended_ns_[context] = time_ns;
}

std::vector<MemoryRecord> ContextMemory::take_ended_before(std::int64_t time_ns) {
  std::vector<MemoryRecord> frees;
  for (; !endings_.empty() && endings_.front().time_ns < time_ns; endings_.pop_front()) {
    const Ending& ending = endings_.front();
    for (auto& [address, allocation] : allocations_) {
      allocation.contexts.erase(ending.context);
      if (!allocation.contexts.empty() || allocation.freed) continue;
      MemoryRecord& freed = frees.emplace_back(allocation.record);
      freed.operation = MemoryOperation::kFree;
      freed.start_ns = ending.time_ns;
      freed.correlation = ending.correlation;
    }
    std::erase_if(allocations_, [](const auto& entry) { return entry.second.contexts.empty(); });
  }
  return frees;
}

bool ContextMemory::has_ended(std::uint32_t context, const MemoryRecord& record) const {
  const auto ended = ended_ns_.find(context);
  return ended != ended_ns_.end() && ended->second <= record.start_ns;
}

bool ContextMemory::is_new_allocation(const MemoryRecord& record, std::uint32_t context) {
  if (has_ended(context, record)) ended_ns_.erase(context);  // Its id is in use again.
  const auto known = allocations_.find(record.address);
  if (known != allocations_.end()) {
    Allocation& allocation = known->second;
    const bool is_same = !allocation.freed && is_same_memory(allocation.record, record);
    if (is_same && allocation.contexts.insert(context).second) return false;
  }
  if (allocations_.size() < kMostAllocations) allocations_[record.address] = {record, {context}};
  return true;
}

bool ContextMemory::is_new_free(const MemoryRecord& record, std::uint32_t context) {
  if (has_ended(context, record)) return false;
  const auto known = allocations_.find(record.address);
  if (known == allocations_.end() || known->second.contexts.erase(context) == 0) return true;
  const bool is_first = !std::exchange(known->second.freed, true);
  if (known->second.contexts.empty()) allocations_.erase(known);
  return is_first;
}

std::vector<MemoryRecord> ContextMemory::add(const MemoryRecord& record, std::uint32_t context) {
  const std::lock_guard lock(mutex_);
  const bool frees = record.operation == MemoryOperation::kFree;
  std::vector<MemoryRecord> due;
  if (!frees) due = take_ended_before(record.start_ns);
  if (!belongs_to_context(record) ||
      (frees ? is_new_free(record, context) : is_new_allocation(record, context))) {
    due.push_back(record);
  }
  return due;
}

}  // namespace warpscope::cupti
