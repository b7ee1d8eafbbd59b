#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "export/timeline/lanes.hpp"
#include "export/timeline/timeline.hpp"

namespace warpscope::exports {

/// Where a record belongs, before lanes.
struct RowKey {
  const Process* process;
  GroupKind group;
  std::uint32_t group_id;
  TrackKind kind;
  std::uint32_t id = 0;

  auto fields() const { return std::tie(process, group, group_id, kind, id); }
  bool operator<(const RowKey& other) const { return fields() < other.fields(); }
};

/// Makes and names groups and tracks as records call for them, and announces each to the sink.
class Layout {
 public:
  Layout(const Symbols& symbols, TimelineSink& sink) : symbols_(symbols), sink_(sink) {}

  const Track& place(const RowKey& key, const Span& span);
  const Track& curve(const RowKey& key, const Quantity& quantity);

 private:
  struct Row {
    Lanes lanes;
    std::vector<const Track*> tracks;
  };

  const Group& group(const RowKey& key);
  std::string row_name(const RowKey& key) const;
  const Track& add_track(const RowKey& key, Row& row, const Quantity* quantity);

  const Symbols& symbols_;
  TimelineSink& sink_;
  std::map<std::tuple<const Process*, GroupKind, std::uint32_t>, Group> groups_;
  std::map<RowKey, Row> rows_;
  std::deque<Track> tracks_;
};

}  // namespace warpscope::exports
