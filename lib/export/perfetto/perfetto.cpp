#include "export/perfetto.hpp"

#include <algorithm>

#include "export/perfetto/packet_stream.hpp"
#include "export/perfetto_fields.hpp"
#include "export/process_ids.hpp"
#include "export/timeline/clock_shifts.hpp"
#include "export/timeline/event_text.hpp"
#include "export/timeline/flows.hpp"
#include "export/timeline/stack_words.hpp"
#include "report/reports.hpp"
#include "report/safe_text.hpp"

namespace warpscope::exports {
namespace {

namespace fields = format::fields;
using TrackField = fields::TrackDescriptor;
using Event = fields::TrackEvent;
using Names = PacketStream::Names;
using protozero::pbf_writer;

enum EventKind : std::int32_t { kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4 };
constexpr std::int32_t kOrderedByRank = 3;
constexpr std::int32_t kUnitBytes = 3;
/// More dots than any metric has. Only a damaged trace could have a name with more.
constexpr std::ptrdiff_t kMaxNesting = 8;

// Processes, their rows, groups and tracks take turns, so that their ids differ and stay small.
constexpr std::uint64_t kWarningsUuid = 1;
std::uint64_t uuid_of(const Process& process) { return 4 * process.index + 2; }
std::uint64_t uuid_of_rows(const Process& process) { return 4 * process.index + 3; }
std::uint64_t uuid_of(const Group& group) { return 4 * std::uint64_t{group.index} + 4; }
std::uint64_t uuid_of(const Track& track) { return 4 * std::uint64_t{track.index} + 5; }

class PerfettoWriter : public TimelineSink {
 public:
  PerfettoWriter(const analysis::Selection& selection, ExportFile& file)
      : trace_(selection.trace()), packets_(file), flows_(trace_), stacks_(selection) {}

  void add_process(const Process& process, std::uint32_t pid) {
    describe(uuid_of(process), [&](pbf_writer& track) {
      pbf_writer about(track, TrackField::process);
      about.add_uint32(fields::ProcessDescriptor::pid, pid);
      about.add_string(fields::ProcessDescriptor::process_name,
                       report::valid_utf8(process.description()));
    });
    // Perfetto ignores child_ordering on a process's track, so the groups go under one of ours.
    describe(uuid_of_rows(process), [&](pbf_writer& track) {
      place(track, "CUDA", uuid_of(process), 0);
      track.add_int32(TrackField::child_ordering, kOrderedByRank);
    });
  }

  void on_group(const Group& group) override {
    describe(uuid_of(group), [&](pbf_writer& track) {
      place(track, group.name, uuid_of_rows(*group.process), group.rank());
      track.add_int32(TrackField::child_ordering, kOrderedByRank);
    });
  }

  void on_track(const Track& lane) override {
    describe(uuid_of(lane), [&](pbf_writer& track) {
      place(track, lane.name, uuid_of(*lane.group), lane.rank());
      if (lane.quantity == nullptr) return;
      pbf_writer counter(track, TrackField::counter);
      const std::string_view unit = lane.quantity->unit;
      if (unit == "B") {
        counter.add_int32(fields::CounterDescriptor::unit, kUnitBytes);
      } else {
        counter.add_string(fields::CounterDescriptor::unit_name, unit.data(), unit.size());
      }
    });
  }

  /// The end is written at once, ahead of its time: Perfetto sorts packets, and keeps ties in
  /// order.
  void on_slice(const Track& track, const Slice& slice) override {
    add_event(uuid_of(track), slice.start_ns, slice.type.instant ? kInstant : kBegin,
              [&](pbf_writer& event) {
                name(event, name_of(slice.type.category), event_name(slice.type, trace_.symbols()));
                std::vector<Detail> details = slice_details(slice, trace_);
                stacks_.add_details(slice, details);
                for (const Detail& detail : details) annotate(event, detail);
                if (slice.stack != 0) add_stack(event, slice.stack);
                if (const auto flow = flows_.add(track, slice)) {
                  // Perfetto joins the slices of one id in order of time, until one ends it.
                  const bool ends =
                      slice.type.category != Category::kCall && flow->whole() && !flow->backward();
                  event.add_fixed64(ends ? Event::terminating_flow_ids : Event::flow_ids, flow->id);
                }
              });
    if (!slice.type.instant) add_event(uuid_of(track), slice.end_ns(), kEnd, [](pbf_writer&) {});
  }

  void on_value(const Track& track, const Span& span, double value) override {
    add_event(uuid_of(track), span.start_ns, kCounter,
              [&](pbf_writer& event) { event.add_double(Event::double_counter_value, value); });
  }

  void finish(const std::vector<std::string>& warnings) {
    if (!warnings.empty()) {
      describe(kWarningsUuid,
               [](pbf_writer& track) { track.add_string(TrackField::name, "Warpscope warnings"); });
    }
    for (const std::string& warning : warnings) {
      add_event(kWarningsUuid, 0, kInstant, [&](pbf_writer& e) { name(e, "warning", warning); });
    }
    packets_.flush();
  }

 private:
  template <class Fill>
  void describe(std::uint64_t uuid, Fill&& fill) {
    packets_.add([&](pbf_writer& packet) {
      pbf_writer track(packet, fields::TracePacket::track_descriptor);
      track.add_uint64(TrackField::uuid, uuid);
      fill(track);
    });
  }

  static void place(pbf_writer& track, const std::string& name, std::uint64_t parent,
                    std::int32_t rank) {
    track.add_string(TrackField::name, report::valid_utf8(name));
    track.add_uint64(TrackField::parent_uuid, parent);
    track.add_int32(TrackField::sibling_order_rank, rank);
  }

  template <class Fill>
  void add_event(std::uint64_t track, std::int64_t time_ns, EventKind kind, Fill&& fill) {
    packets_.add([&](pbf_writer& packet) {
      packet.add_int64(fields::TracePacket::timestamp, time_ns);
      pbf_writer event(packet, fields::TracePacket::track_event);
      event.add_int32(Event::type, kind);
      event.add_uint64(Event::track_uuid, track);
      fill(event);
    });
  }

  void name(pbf_writer& event, std::string_view category, std::string_view text) {
    event.add_uint64(Event::category_iids, packets_.intern(Names::kCategories, category));
    event.add_uint64(Event::name_iid, packets_.intern(Names::kEvents, text));
  }

  void annotate(pbf_writer& event, const Detail& detail) {
    pbf_writer annotation(event, Event::debug_annotations);
    fill_annotation(annotation, detail.key, detail);
  }

  /// Perfetto turns the dots of a name into underscores, and joins nested names with dots. So the
  /// parts of a name such as dram__bytes.sum are nested.
  void fill_annotation(pbf_writer& annotation, std::string_view key, const Detail& detail) {
    using Field = fields::DebugAnnotation;
    const std::size_t dot =
        std::ranges::count(key, '.') <= kMaxNesting ? key.find('.') : std::string_view::npos;
    annotation.add_uint64(Field::name_iid,
                          packets_.intern(Names::kAnnotations, key.substr(0, dot)));
    if (dot != std::string_view::npos) {
      pbf_writer entry(annotation, Field::dict_entries);
      fill_annotation(entry, key.substr(dot + 1), detail);
    } else if (const auto* count = std::get_if<std::uint64_t>(&detail.value)) {
      annotation.add_uint64(Field::uint_value, *count);
    } else if (const auto* whole = std::get_if<std::int64_t>(&detail.value)) {
      annotation.add_int64(Field::int_value, *whole);
    } else if (const auto* real = std::get_if<double>(&detail.value)) {
      annotation.add_double(Field::double_value, *real);
    } else {
      annotation.add_string(Field::string_value,
                            report::valid_utf8(std::get<std::string>(detail.value)));
    }
  }

  void add_stack(pbf_writer& event, StackId stack) {
    using Field = fields::DebugAnnotation;
    pbf_writer annotation(event, Event::debug_annotations);
    annotation.add_uint64(Field::name_iid, packets_.intern(Names::kAnnotations, "stack"));
    annotation.add_uint64(Field::string_value_iid,
                          packets_.intern(Names::kValues, stacks_.whole(stack)));
  }

  const Trace& trace_;
  PacketStream packets_;
  Flows flows_;
  StackWords stacks_;
};

}  // namespace

void write_perfetto(const analysis::Selection& selection, const std::string& path, bool overwrite) {
  const Trace& trace = selection.trace();
  ExportFile file(trace, path, overwrite);
  PerfettoWriter writer(selection, file);
  const std::vector<std::uint32_t> pids = distinct_pids(trace);
  for (const Process& process : trace.processes()) {
    if (selection.includes(process)) writer.add_process(process, pids[process.index]);
  }
  std::vector<std::string> warnings = walk_on_one_clock(selection, writer);
  std::ranges::move(report::Reports(trace, selection.filter()).warnings(kMemory),
                    std::back_inserter(warnings));
  writer.finish(warnings);
  file.close();
}

}  // namespace warpscope::exports
