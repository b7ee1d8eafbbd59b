#include "export/timeline/flows.hpp"

#include "analysis/api_class.hpp"

namespace warpscope::exports {
namespace {

/// A stream's queue holds about a thousand launches, so this covers hundreds of full queues.
constexpr std::size_t kMaxWaiting = 1U << 18;

bool submits_work(const std::string& call) {
  const analysis::ApiClass kind = analysis::classify_api(call);
  return kind == analysis::ApiClass::kLaunch || kind == analysis::ApiClass::kCopy;
}

}  // namespace

std::optional<Flow> Flows::open(const Track& track, const Slice& slice) {
  const EventType& type = slice.type;
  if (type.category != Category::kCall || type.outcome != 0 || slice.correlation == 0 ||
      (type.flags & CallRecord::kCaptured) != 0 || !submits_work(symbols_.name(type.subject))) {
    return std::nullopt;
  }
  if (by_age_.size() == kMaxWaiting) {
    waiting_.erase(by_age_.front());
    by_age_.pop_front();
  }
  const Key& key = by_age_.emplace_back(type.process, slice.correlation);
  return waiting_[key] = {++count_, &track, slice.start_ns};
}

std::optional<Flow> Flows::close(const Slice& slice) {
  const Category category = slice.type.category;
  if (category != Category::kKernel && category != Category::kCopy) return std::nullopt;
  const auto node = waiting_.extract({slice.type.process, slice.correlation});
  return node ? std::optional(node.mapped()) : std::nullopt;
}

}  // namespace warpscope::exports
