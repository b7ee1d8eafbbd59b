#pragma once

#include <map>
#include <vector>

#include "collector/assemble/captured_collectives.hpp"
#include "collector/assemble/intervals.hpp"
#include "collector/assemble/range_path.hpp"
#include "collector/events/event.hpp"

namespace warpscope::collector {

struct OpenRange {
  std::string name;
  std::uint32_t domain = 0;
  std::uint32_t thread = 0;
  RangeStyle style;
  std::int64_t start_ns = 0;
  // A loop pushes the same name again and again, so a stack's slot keeps what it worked out.
  RangePath path;
  std::uint64_t generation = 0;
  NameId name_id = 0;
  NameId domain_id = 0;
  std::string arguments;  ///< packed
};

/// The ranges that are open on one thread.
struct RangeStack {
  std::uint32_t thread = 0;
  std::vector<OpenRange> slots;
  std::size_t depth = 0;       ///< slots beyond this are only kept for reuse
  std::string mark_arguments;  ///< of the mark that comes next
  CollectiveWatcher collectives;
};

/// Replays range events in time order, writes each range as it closes, and knows which are open.
class RangeTracker {
 public:
  struct Attribution {
    const RangePath& path;
    bool inferred;
  };

  RangeTracker(TraceOutput& output, const Intervals& window, const Intervals& disturbance)
      : output_(output), window_(window), disturbance_(disturbance) {}

  void push(RangeStack& stack, const Event& event, std::int64_t now_ns);
  void pop(RangeStack& stack, std::uint32_t domain, std::int64_t now_ns);
  void mark(RangeStack& stack, const Event& event, std::int64_t now_ns);
  void start(const RangeStack& stack, const Event& event, std::int64_t now_ns);
  void end(std::uint64_t id, std::int64_t now_ns);
  void annotate(RangeStack& stack, const Event& event);

  /// Writes what is still open as unfinished.
  void abandon(RangeStack& stack, std::int64_t now_ns);
  void abandon_started(std::int64_t now_ns);

  /// The same for a dump, which leaves them open.
  void dump(RangeStack& stack, TraceOutput& to, std::int64_t now_ns);
  void dump_started(TraceOutput& to, std::int64_t now_ns);

  /// The ranges that own a call made now on the thread of `stack`. Valid until the next event.
  Attribution attribute(RangeStack& stack, RangeStack* main_thread);

 private:
  static OpenRange& fill_next_slot(RangeStack& stack, const Event& event, std::int64_t now_ns);
  const RangePath& started_path();
  void write(TraceOutput& to, OpenRange& range, RangeKind kind, std::size_t depth,
             std::int64_t end_ns, std::uint32_t flags);

  TraceOutput& output_;
  const Intervals& window_;
  const Intervals& disturbance_;
  bool noted_too_many_ = false;
  /// Start/end ranges, by id, which is also the order in which they began.
  std::map<std::uint64_t, OpenRange> started_;
  std::size_t started_bytes_ = 0;
  RangePath started_path_;
  bool started_changed_ = false;
};

}  // namespace warpscope::collector
