#pragma once

#include <warpscope/records.hpp>

#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace warpscope::exports {

/// Spreads spans over lanes so that none partly overlap, which Perfetto would silently give wrong
/// durations. Spans must come in order of their start, the longer of two first.
class Lanes {
 public:
  /// With `nest`, lane 0 also takes a span that lies wholly inside the one that is open there.
  explicit Lanes(bool nest) : nest_(nest), count_(nest ? 1 : 0) {}

  /// The lowest lane that has room.
  std::uint32_t place(const Span& span) {
    if (nest_) {
      while (!open_ends_.empty() && open_ends_.back() <= span.start_ns) open_ends_.pop_back();
      if (open_ends_.empty() || span.end_ns() <= open_ends_.back()) {
        open_ends_.push_back(span.end_ns());
        return 0;
      }
    }
    for (; !busy_.empty() && busy_.top().first <= span.start_ns; busy_.pop()) {
      free_.push(busy_.top().second);
    }
    if (free_.empty()) free_.push(count_++);
    const std::uint32_t lane = free_.top();
    free_.pop();
    busy_.emplace(span.end_ns(), lane);
    return lane;
  }

 private:
  template <class T>
  using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  bool nest_;
  std::uint32_t count_;
  std::vector<std::int64_t> open_ends_;
  LeastFirst<std::pair<std::int64_t, std::uint32_t>> busy_;
  LeastFirst<std::uint32_t> free_;
};

}  // namespace warpscope::exports
