// A trace as tracks of slices and curves: what the Perfetto, Chrome and HTML exports all draw.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "analysis/selection.hpp"

namespace warpscope::exports {

/// In the order in which they are shown within a process.
enum class GroupKind : std::uint8_t { kDevice, kProcess, kThread, kCondition };

/// The tracks of one thread, of one device's work or its condition, or of the process as a whole.
struct Group {
  std::uint32_t index = 0;  ///< counts groups from 0
  const Process* process = nullptr;
  GroupKind kind = GroupKind::kProcess;
  std::uint32_t id = 0;  ///< of the thread or device
  std::string name;

  /// Its place among the groups of its process.
  std::int32_t rank() const;
};

/// A quantity that changes over time.
struct Quantity {
  std::string_view name;
  std::string_view unit;
  /// Differences smaller than this mean nothing.
  double resolution = 1;
  /// Whether several values are summed up by their largest rather than by their mean.
  bool peak = false;
};

/// In the order in which they are shown within a group.
enum class TrackKind : std::uint8_t {
  kRanges,
  kCalls,
  kStates,
  kStream,
  kUnified,
  kCurve,
  kUnsampled,
  kUnrecorded
};

/// One lane of a row. Slices that overlap go to further lanes, which are tracks of the same name.
struct Track {
  std::uint32_t index = 0;  ///< counts tracks from 0
  const Group* group = nullptr;
  TrackKind kind = TrackKind::kStream;
  std::uint32_t id = 0;  ///< of the stream, the domain's name or the quantity
  std::uint32_t lane = 0;
  std::string name;
  const Quantity* quantity = nullptr;  ///< of a curve

  /// Its place among the tracks of its group, which its lanes share.
  std::int32_t rank() const;
};

enum class Category : std::uint8_t {
  kKernel,
  kCopy,
  kCall,
  kRange,
  kUnified,
  kUnsampled,
  kUnrecorded,
  kState
};

/// What many slices have in common. event_text.hpp puts it into words.
struct EventType {
  Category category = Category::kKernel;
  /// A ShapeId, CopyKind, NameId, UnifiedKind or ThreadState, by category.
  std::uint32_t subject = 0;
  /// A call's result, a RangeKind, a MigrationCause or the name of a system call.
  std::uint32_t outcome = 0;
  std::uint32_t process = 0;
  std::uint32_t device = 0;
  std::uint32_t graph = 0;
  std::uint32_t flags = 0;  ///< the record's
  std::uint32_t color = 0;  ///< ARGB, or 0
  MemoryKind source = MemoryKind::kUnknown;
  MemoryKind destination = MemoryKind::kUnknown;
  std::uint32_t source_device = 0;
  std::uint32_t destination_device = 0;
  std::uint32_t merged = 0;  ///< as CopyRecord::merged
  ArgumentsId arguments = 0;
  /// A mark, or work without valid times.
  bool instant = false;

  /// Those that mostly tell types apart, for a hash.
  auto fields() const {
    return std::tuple(subject, category, process, graph, color, outcome, merged, arguments);
  }
  bool operator==(const EventType&) const = default;
};

struct Slice : Span {
  EventType type;
  std::uint64_t correlation = 0;
  std::uint64_t amount = 0;  ///< bytes, or page faults
  PathId path = 0;
  StackId stack = 0;
  /// A kernel's counters, valid during the call.
  const MeasurementRecord* measurement = nullptr;
};

/// Groups and tracks are announced before their first use, and live until the walk ends.
class TimelineSink {
 public:
  virtual ~TimelineSink() = default;

  /// Whether a track can hold a slice inside another. If not, each depth gets a lane.
  virtual bool nests() const { return true; }
  virtual bool draws(const Process&) const { return true; }
  virtual void on_group(const Group& group) = 0;
  virtual void on_track(const Track& track) = 0;
  /// A track's slices come in order of their start.
  virtual void on_slice(const Track& track, const Slice& slice) = 0;
  /// A value with no duration holds until the next.
  virtual void on_value(const Track& track, const Span& span, double value) = 0;
};

/// One pass over each process in turn. Memory grows with the number of tracks, and of allocations
/// that are live at once.
void walk_timeline(const analysis::Selection& selection, TimelineSink& sink);

}  // namespace warpscope::exports
