#include "collector/events/thread_log.hpp"

#include <algorithm>
#include <utility>

namespace warpscope::collector {
namespace {

/// A thread starts small, since there may be thousands that log next to nothing.
constexpr std::size_t kFirstBlockBytes = 512;
constexpr std::size_t kBlockBytes = 16U << 10;

}  // namespace

ThreadLog::ThreadLog(std::uint32_t thread_id, std::shared_ptr<MemoryBudget> budget)
    : thread_id_(thread_id),
      budget_(std::move(budget)),
      tail_(new_block(kFirstBlockBytes)),
      head_(tail_) {
  budget_->take_regardless(kFirstBlockBytes);
}

ThreadLog::~ThreadLog() {
  while (head_ != nullptr) delete_block(std::exchange(head_, head_->next.load()));
}

ThreadLog::Block* ThreadLog::new_block(std::size_t capacity) {
  return new (::operator new(sizeof(Block) + capacity)) Block{.capacity = capacity};
}

void ThreadLog::delete_block(Block* block) {
  budget_->give_back(block->capacity);
  ::operator delete(block);
}

bool ThreadLog::grow(IfFull policy, std::size_t stride) {
  std::size_t capacity = std::max(stride, std::min(kBlockBytes, tail_->capacity * 4));
  if (!budget_->take(capacity)) {
    if (policy == IfFull::kDrop) return false;
    // No more than it needs, or the events that follow would get past the cap as well.
    capacity = stride;
    budget_->take_regardless(capacity);
  }
  Block* block = new_block(capacity);
  tail_->next.store(block, std::memory_order_release);
  tail_ = block;
  written_ = 0;
  return true;
}

bool ThreadLog::refill() {
  for (;;) {
    // In this order: a block that has a successor is not written again.
    Block* next = head_->next.load(std::memory_order_acquire);
    readable_ = head_->used.load(std::memory_order_acquire);
    if (read_ < readable_) return true;
    if (next == nullptr) return false;
    delete_block(std::exchange(head_, next));
    read_ = 0;
  }
}

}  // namespace warpscope::collector
