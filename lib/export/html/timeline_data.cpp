#include "export/html/timeline_data.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <variant>

#include "analysis/dense_map.hpp"
#include "base/json.hpp"
#include "export/html/columns.hpp"
#include "export/html/drawn_ranks.hpp"
#include "export/html/event_catalog.hpp"
#include "export/html/idle_data.hpp"
#include "export/html/readings.hpp"
#include "export/html/series.hpp"
#include "report/safe_text.hpp"
#include "report/units.hpp"

namespace warpscope::exports {
namespace {

constexpr std::int64_t kFinestResolutionNs = 1000;

/// Each range may have arguments of its own. Those that come after this many are left out.
constexpr std::size_t kMostTypesWithArguments = 100'000;

Json quantity_json(const Quantity* quantity) {
  if (quantity == nullptr) return {};
  return Json::object(
      {{"unit", quantity->unit}, {"resolution", quantity->resolution}, {"peak", quantity->peak}});
}

/// LoopData in page/script/types.d.ts. It appends the columns of the steps.
Json loop_json(const analysis::Loop* loop, std::string& columns) {
  if (loop == nullptr) return {};
  append_spans(columns, loop->steps);
  append_plain(columns, loop->steps, &analysis::Step::left_out_ns);
  return Json::object({{"pid", loop->process->header.pid},
                       {"count", loop->steps.size()},
                       {"firstNumber", loop->first_number},
                       {"warmUp", loop->warm_up},
                       {"dominant", loop->dominant}});
}

/// It takes the events from before the filter's window too, and keeps those that reach into it.
/// They tell what the GPU and the threads were doing when the window began.
class PageTimeline : public TimelineSink {
 public:
  PageTimeline(const analysis::Selection& selection, KernelNames& kernel_names,
               std::size_t max_events, DrawnRanks drawn)
      : selection_(selection),
        trace_(selection.trace()),
        catalog_(selection, kernel_names),
        max_events_(max_events),
        from_ns_(selection.filter().from_ns.value_or(0)),
        drawn_(std::move(drawn)) {}

  bool nests() const override { return false; }
  bool draws(const Process& process) const override { return drawn_.is_drawn[process.index]; }

  void on_group(const Group& group) override {
    static constexpr std::array kKinds = {"device", "process", "thread", "condition"};
    groups_.push_back(Json::object({{"process", group.process->index},
                                    {"name", report::printable(group.name)},
                                    {"rank", group.rank()},
                                    {"kind", kKinds.at(static_cast<std::size_t>(group.kind))},
                                    {"id", group.id}}));
  }

  void on_track(const Track& track) override {
    Series& series = tracks_.emplace_back(Series{track.group->index, track.name, track.rank(),
                                                 track.quantity, track.group->process->end_ns});
    if (track.kind == TrackKind::kRanges) {
      series.domain = catalog_.text(trace_.symbols().name(track.id));
    }
    if (track.quantity != nullptr) series.curve.emplace(*track.quantity);
  }

  void on_slice(const Track& track, const Slice& slice) override {
    if (slice.start_ns < from_ns_ && slice.end_ns() <= from_ns_) return;
    EventType type = slice.type;
    if (type.arguments != 0 && types_.size() >= kMostTypesWithArguments && !types_.contains(type)) {
      type.arguments = 0;
    }
    PageEvent event{slice, slice.correlation,        slice.amount, 0,
                    0,     types_.position_of(type), slice.path,   slice.stack};
    if (slice.measurement != nullptr) {
      event.amount = catalog_.launch(*track.group->process, *slice.measurement);
    }
    EventSeries& events = tracks_[track.index].events;
    held_ -= events.size();
    events.add(event, resolution_ns_);
    held_ += events.size();
    ++seen_;
    // Each track keeps one event however coarse they get.
    while (held_ > std::max(max_events_, tracks_.size())) coarsen();
  }

  void on_value(const Track& track, const Span& span, double value) override {
    if (span.start_ns >= from_ns_) tracks_[track.index].curve->add(span, value);
  }

  TimelineData finish(const analysis::Loop* loop) {
    TimelineData data;
    std::vector<Json> tracks;
    std::vector<std::optional<std::uint32_t>> listed(types_.size());
    bool curves_coarsened = false;
    for (Series& series : tracks_) {
      if (series.curve) {
        series.curve->finish(series.end_ns);
        series.curve->append_columns(data.columns);
        curves_coarsened |= series.curve->coarsened();
      }
      for (PageEvent& event : series.events.events()) {
        std::optional<std::uint32_t>& number = listed[event.type];
        if (!number) number = catalog_.type(types_.entry(event.type).first);
        event.type = *number;
        event.path = catalog_.path(event.path);
        event.stack = catalog_.stack(event.stack);
      }
      series.events.append_columns(data.columns);
      if (series.size() != 0) tracks.push_back(track_json(series));
      series.events = {};
    }
    types_ = {};
    const bool merged = held_ < seen_ || !drawn_.remark.empty();
    const Json idle = merged ? Json() : idle_json(selection_, max_events_, catalog_, data.columns);
    catalog_.append_columns(data.columns);
    const Json steps = loop_json(loop, data.columns);
    const Json readings = readings_json(selection_, data.columns);
    const std::optional<std::int64_t> until_ns = selection_.filter().to_ns;
    const auto describe = [&](const Process& process) {
      return Json::object({{"name", report::printable(drawn_.names[process.index])},
                           {"rank", process.header.rank},
                           {"pid", process.header.pid},
                           {"host", report::printable(process.header.host)},
                           {"lifetime", process.end_ns - process.header.start_ns},
                           {"hasCalls", (process.kinds & kCalls) != 0},
                           {"included", selection_.includes(process)}});
    };
    data.json = Json::object({{"duration", trace_.end_ns()},
                              {"from", from_ns_},
                              {"until", until_ns},
                              {"merged", merged},
                              {"idle", idle},
                              {"loop", steps},
                              {"owners", catalog_.owners.json()},
                              {"processes", Json::array_of(trace_.processes(), describe)},
                              {"groups", Json::array_of(groups_)},
                              {"tracks", Json::array_of(tracks)},
                              {"texts", catalog_.texts.take()},
                              {"typeCount", catalog_.type_count()},
                              {"details", catalog_.details.take()},
                              {"pathCount", catalog_.path_count()},
                              {"stackCount", catalog_.stack_count()},
                              {"readings", readings},
                              {"measures", catalog_.measures.take()},
                              {"shapes", catalog_.shapes.take()},
                              {"hasEveryShape", catalog_.has_every_shape()},
                              {"hasEveryCounter", catalog_.launches_left_out() == 0},
                              {"launches", catalog_.launches.take()}});
    data.remarks = remarks(curves_coarsened);
    return data;
  }

 private:
  struct Series {
    std::uint32_t group;
    std::string name;
    std::int32_t rank;
    const Quantity* quantity;
    std::int64_t end_ns;
    EventSeries events;
    std::optional<CurveSeries> curve;
    std::uint32_t domain = 0;  ///< of ranges, as a text of the catalog

    std::size_t size() const { return curve ? curve->size() : events.size(); }
  };

  static Json track_json(const Series& series) {
    return Json::object({{"group", series.group},
                         {"name", report::printable(series.name)},
                         {"rank", series.rank},
                         {"domain", series.domain},
                         {"count", series.size()},
                         {"quantity", quantity_json(series.quantity)}});
  }

  void coarsen() {
    resolution_ns_ = resolution_ns_ > INT64_MAX / 2
                         ? INT64_MAX
                         : std::max(2 * resolution_ns_, kFinestResolutionNs);
    held_ = 0;
    for (Series& series : tracks_) {
      series.events.coarsen(resolution_ns_);
      held_ += series.events.size();
    }
  }

  std::vector<std::string> remarks(bool curves_coarsened) const {
    std::vector<std::string> all;
    if (!drawn_.remark.empty()) all.push_back(drawn_.remark);
    if (held_ < seen_) {
      all.push_back("The trace has " + report::counted(seen_, "event") + ", and this page holds " +
                    report::format_count(static_cast<std::int64_t>(max_events_)) +
                    " at most, so neighbours that fit within " +
                    report::format_duration(static_cast<double>(resolution_ns_)) +
                    " are merged on the timeline. The tables count every event, but cannot follow "
                    "a span. To see each event, "
                    "export a shorter window with --from and --until, or raise --max-events.");
    }
    if (curves_coarsened) {
      all.push_back("Curves with more than " + report::counted(CurveSeries::kMaxPoints, "sample") +
                    " show the mean of neighbouring samples, or for memory their peak.");
    }
    if (catalog_.launches_left_out() != 0) {
      all.push_back("The timeline leaves out the counters of the last " +
                    report::counted(catalog_.launches_left_out(), "launch", "launches") +
                    ". The tables include them.");
    }
    return all;
  }

  const analysis::Selection& selection_;
  const Trace& trace_;
  EventCatalog catalog_;
  std::size_t max_events_;
  std::int64_t from_ns_;
  DrawnRanks drawn_;
  std::vector<Json> groups_;
  std::deque<Series> tracks_;
  analysis::DenseMap<EventType, std::monostate> types_;
  std::int64_t resolution_ns_ = 0;
  std::size_t held_ = 0;
  std::uint64_t seen_ = 0;
};

}  // namespace

TimelineData make_timeline_data(report::Reports& reports, KernelNames& kernel_names,
                                std::size_t max_events) {
  const analysis::Selection& selection = reports.selection();
  analysis::Filter from_the_start = selection.filter();
  from_the_start.from_ns.reset();
  PageTimeline timeline(selection, kernel_names, max_events, choose_drawn_ranks(reports));
  walk_timeline(selection.with(from_the_start), timeline);
  return timeline.finish(reports.main_loop());
}

}  // namespace warpscope::exports
