#include "collector/assemble/range_tracker.hpp"

#include <algorithm>
#include <utility>

#include "collector/assemble/range_arguments.hpp"
#include "sources/domains.hpp"

namespace warpscope::collector {
namespace {

/// Work is credited to this many of a thread's outermost ranges, and of the newest start/end ones.
constexpr std::size_t kMaxPathDepth = 64;
constexpr std::size_t kMaxStartedInPath = 8;
constexpr std::size_t kMaxStartedBytes = 8U << 20;

const RangePath& extend(const RangePath& parent, OpenRange& range) {
  if (!range.path || range.path->parent != parent) {
    range.path = std::make_shared<RangePathNode>(RangePathNode{parent, range.name, range.domain});
  }
  return range.path;
}

RangeKind stack_kind(const OpenRange& range) {
  return range.domain == kScopeDomain ? RangeKind::kScope : RangeKind::kPushPop;
}

std::size_t bytes_held(const OpenRange& range) {
  return sizeof range + range.name.size() + range.arguments.size();
}

}  // namespace

OpenRange& RangeTracker::fill_next_slot(RangeStack& stack, const Event& event,
                                        std::int64_t now_ns) {
  if (stack.depth == stack.slots.size()) stack.slots.emplace_back();
  OpenRange& range = stack.slots[stack.depth];
  const std::string_view name = event.text_after<RangeStyle>();
  if (range.name != name || range.domain != event.value) {
    range.name = name;
    range.domain = event.value;
    range.path = nullptr;
    range.generation = 0;
  }
  range.thread = stack.thread;
  range.style = event.as<RangeStyle>();
  range.start_ns = now_ns;
  range.arguments.clear();
  return range;
}

void RangeTracker::push(RangeStack& stack, const Event& event, std::int64_t now_ns) {
  fill_next_slot(stack, event, now_ns);
  ++stack.depth;
}

void RangeTracker::pop(RangeStack& stack, std::uint32_t domain, std::int64_t now_ns) {
  // Each domain is a stack of its own, so the range to close need not be the innermost.
  for (std::size_t depth = stack.depth; depth-- > 0;) {
    OpenRange& range = stack.slots[depth];
    if (range.domain != domain) continue;
    write(output_, range, stack_kind(range), depth, now_ns, 0);
    if (domain > kScopeDomain) stack.collectives.closed(range);
    std::rotate(&range, &range + 1, stack.slots.data() + stack.depth);
    --stack.depth;
    return;
  }
}

void RangeTracker::mark(RangeStack& stack, const Event& event, std::int64_t now_ns) {
  OpenRange& range = fill_next_slot(stack, event, now_ns);
  range.arguments.swap(stack.mark_arguments);
  write(output_, range, RangeKind::kMark, stack.depth, now_ns, 0);
}

void RangeTracker::annotate(RangeStack& stack, const Event& event) {
  const auto& [kind, id] = event.as<ArgumentTarget>();
  const std::string_view arguments = event.text_after<ArgumentTarget>();
  if (kind == ArgumentTarget::kNextMark) {
    stack.mark_arguments = arguments;
  } else if (kind == ArgumentTarget::kInnermost) {
    std::size_t depth = stack.depth;
    while (depth != 0 && stack.slots[depth - 1].domain != event.value) --depth;
    if (depth != 0) stack.slots[depth - 1].arguments += arguments;
  } else if (const auto found = started_.find(id); found != started_.end()) {
    found->second.arguments += arguments;
    started_bytes_ += arguments.size();
  }
}

void RangeTracker::start(const RangeStack& stack, const Event& event, std::int64_t now_ns) {
  const auto& [style, id] = event.as<StartedRange>();
  OpenRange& range = started_[id];
  range = {std::string(event.text_after<StartedRange>()), event.value, stack.thread, style, now_ns};
  started_bytes_ += bytes_held(range);
  started_changed_ = true;
  while (started_bytes_ > kMaxStartedBytes) {
    OpenRange& oldest = started_.begin()->second;
    write(output_, oldest, RangeKind::kStartEnd, 0, now_ns, RangeRecord::kUnfinished);
    started_bytes_ -= bytes_held(oldest);
    started_.erase(started_.begin());
    output_.note({"ranges-cut", "too many start/end ranges were open; the oldest were cut off"});
  }
}

void RangeTracker::end(std::uint64_t id, std::int64_t now_ns) {
  const auto found = started_.find(id);
  if (found == started_.end()) return;
  write(output_, found->second, RangeKind::kStartEnd, 0, now_ns, 0);
  started_bytes_ -= bytes_held(found->second);
  started_.erase(found);
  started_changed_ = true;
}

void RangeTracker::dump(RangeStack& stack, TraceOutput& to, std::int64_t now_ns) {
  for (std::size_t depth = stack.depth; depth-- > 0;) {
    OpenRange& range = stack.slots[depth];
    write(to, range, stack_kind(range), depth, now_ns, RangeRecord::kUnfinished);
  }
}

void RangeTracker::dump_started(TraceOutput& to, std::int64_t now_ns) {
  for (auto& [id, range] : started_) {
    write(to, range, RangeKind::kStartEnd, 0, now_ns, RangeRecord::kUnfinished);
  }
}

void RangeTracker::abandon(RangeStack& stack, std::int64_t now_ns) {
  dump(stack, output_, now_ns);
  stack.depth = 0;
}

void RangeTracker::abandon_started(std::int64_t now_ns) {
  dump_started(output_, now_ns);
  started_.clear();
  started_bytes_ = 0;
  started_changed_ = true;
}

const RangePath& RangeTracker::started_path() {
  if (!started_changed_) return started_path_;
  started_changed_ = false;
  started_path_ = nullptr;
  const auto count = static_cast<std::ptrdiff_t>(std::min(started_.size(), kMaxStartedInPath));
  for (auto entry = std::prev(started_.end(), count); entry != started_.end(); ++entry) {
    started_path_ = extend(started_path_, entry->second);
  }
  return started_path_;
}

RangeTracker::Attribution RangeTracker::attribute(RangeStack& stack, RangeStack* main_thread) {
  const bool inferred = stack.depth == 0 && main_thread != nullptr && main_thread->depth != 0;
  RangeStack& owner = inferred ? *main_thread : stack;
  const bool too_many = owner.depth > kMaxPathDepth || started_.size() > kMaxStartedInPath;
  if (too_many && !std::exchange(noted_too_many_, true)) {
    output_.note({"ranges-without-work",
                  "some ranges lack their GPU work, since too many were open. Work counts for a "
                  "thread's outermost 64 ranges and for the newest 8 start/end ranges. Look for a "
                  "push without its pop, or a start without its end"});
  }
  const RangePath* path = &started_path();
  for (std::size_t depth = 0; depth < std::min(owner.depth, kMaxPathDepth); ++depth) {
    path = &extend(*path, owner.slots[depth]);
  }
  return {*path, inferred};
}

void RangeTracker::write(TraceOutput& to, OpenRange& range, RangeKind kind, std::size_t depth,
                         std::int64_t end_ns, std::uint32_t flags) {
  if (!window_.touched_since(range.start_ns)) return;
  to.make_room();
  if (range.generation != to.generation()) {
    range.generation = to.generation();
    range.name_id = to.symbols().intern(range.name);
    range.domain_id =
        range.domain <= kScopeDomain ? 0 : to.symbols().intern(domain_name(range.domain));
  }
  RangeRecord& record = to.batch().ranges.emplace_back();
  record.start_ns = range.start_ns;
  record.duration_ns = std::max<std::int64_t>(0, end_ns - range.start_ns);
  record.name = range.name_id;
  record.domain = range.domain_id;
  record.thread = range.thread;
  record.color = range.style.color;
  record.category = range.style.category;
  record.depth = static_cast<std::uint32_t>(depth);
  record.kind = kind;
  if (!range.arguments.empty()) record.arguments = intern_arguments(range.arguments, to.symbols());
  record.flags = flags;
  if (disturbance_.touched_since(range.start_ns)) record.flags |= RangeRecord::kDisturbed;
}

}  // namespace warpscope::collector
