// What the page holds of one track, and how that is thinned out and packed. page/script/model.js
// reads the columns back.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "export/timeline/timeline.hpp"

namespace warpscope::exports {

/// One event, or several neighbours merged into one.
struct PageEvent : Span {
  std::uint64_t correlation = 0;
  std::uint64_t amount = 0;
  std::uint64_t merged = 0;  ///< how many further events it stands for
  std::int64_t idle_ns = 0;  ///< between them
  std::uint32_t type = 0;
  PathId path = 0;
  StackId stack = 0;
};

/// Events that do not overlap, in order of time.
class EventSeries {
 public:
  /// Merges it with the event before if both fit within `resolution_ns`.
  void add(const PageEvent& event, std::int64_t resolution_ns);
  void coarsen(std::int64_t resolution_ns);

  std::size_t size() const { return events_.size(); }
  std::deque<PageEvent>& events() { return events_; }
  void append_columns(std::string& bytes) const;

 private:
  std::deque<PageEvent> events_;
};

/// A quantity's values. Beyond kMaxPoints, neighbours are combined.
class CurveSeries {
 public:
  static constexpr std::size_t kMaxPoints = 100'000;

  explicit CurveSeries(const Quantity& quantity) : quantity_(quantity) {}

  void add(Span span, double value);
  /// Lets a last value that has no duration hold until then.
  void finish(std::int64_t end_ns);

  std::size_t size() const { return points_.size(); }
  bool coarsened() const { return resolution_ns_ != 0; }
  void append_columns(std::string& bytes) const;

 private:
  struct Point : Span {
    double value = 0;
    std::int64_t measured_ns = 0;
  };

  void append(Point point);
  void keep(const Span& span, double value);

  Quantity quantity_;
  std::vector<Point> points_;
  /// A value that holds until the next.
  std::optional<Point> open_;
  std::int64_t resolution_ns_ = 0;
};

}  // namespace warpscope::exports
