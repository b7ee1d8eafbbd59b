#include "export/html/series.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "export/html/columns.hpp"

namespace warpscope::exports {
namespace {

/// JavaScript's numbers are exact up to here, zigzag coding included.
constexpr double kLargestSteps = 1e15;

}  // namespace

void EventSeries::add(const PageEvent& event, std::int64_t resolution_ns) {
  if (events_.empty() || event.end_ns() - events_.back().start_ns >= resolution_ns) {
    events_.push_back(event);
    return;
  }
  PageEvent& last = events_.back();
  if (event.duration_ns - event.idle_ns > last.duration_ns - last.idle_ns) last.type = event.type;
  last.idle_ns += event.start_ns - last.end_ns() + event.idle_ns;
  last.duration_ns = event.end_ns() - last.start_ns;
  last.merged += event.merged + 1;
  last.correlation = last.amount = last.path = last.stack = 0;
}

void EventSeries::coarsen(std::int64_t resolution_ns) {
  for (auto finer = std::exchange(events_, {}); !finer.empty(); finer.pop_front()) {
    add(finer.front(), resolution_ns);
  }
}

void EventSeries::append_columns(std::string& bytes) const {
  append_spans(bytes, events_);
  append_deltas(bytes, events_, &PageEvent::type);
  append_deltas(bytes, events_, &PageEvent::correlation);
  append_deltas(bytes, events_, &PageEvent::path);
  append_deltas(bytes, events_, &PageEvent::stack);
  append_plain(bytes, events_, &PageEvent::amount);
  append_plain(bytes, events_, &PageEvent::merged);
  append_plain(bytes, events_, &PageEvent::idle_ns);
}

void CurveSeries::add(Span span, double value) {
  finish(span.start_ns);
  if (span.duration_ns == 0) {
    open_ = Point{span, value};
  } else {
    keep(span, value);
  }
}

void CurveSeries::finish(std::int64_t end_ns) {
  if (open_) keep({open_->start_ns, end_ns - open_->start_ns}, open_->value);
  open_.reset();
}

void CurveSeries::keep(const Span& span, double value) {
  const std::int64_t start_ns =
      std::max(span.start_ns, points_.empty() ? 0 : points_.back().end_ns());
  const std::int64_t duration_ns = span.end_ns() - start_ns;
  if (duration_ns <= 0) return;
  append({{start_ns, duration_ns}, value, duration_ns});
  while (points_.size() > kMaxPoints) {
    resolution_ns_ = std::max<std::int64_t>(2 * resolution_ns_, 1000);
    for (const Point& point : std::exchange(points_, {})) append(point);
  }
}

void CurveSeries::append(Point point) {
  if (points_.empty() || point.end_ns() - points_.back().start_ns > resolution_ns_) {
    points_.push_back(point);
    return;
  }
  Point& last = points_.back();
  last.measured_ns += point.measured_ns;
  const double weight = static_cast<double>(point.measured_ns) / last.measured_ns;
  last.value = quantity_.peak ? std::max(last.value, point.value)
                              : std::lerp(last.value, point.value, weight);
  last.duration_ns = point.end_ns() - last.start_ns;
}

void CurveSeries::append_columns(std::string& bytes) const {
  append_spans(bytes, points_);
  append_deltas(bytes, points_, [&](const Point& point) {
    return std::llround(std::min(point.value / quantity_.resolution, kLargestSteps));
  });
}

}  // namespace warpscope::exports
