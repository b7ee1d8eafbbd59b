#include "export/chrome.hpp"

#include "export/export_file.hpp"
#include "export/json_text.hpp"
#include "export/process_ids.hpp"
#include "export/timeline/event_text.hpp"
#include "export/timeline/flows.hpp"
#include "report/reports.hpp"

namespace warpscope::exports {
namespace {

/// The format counts microseconds. Three decimals, made without rounding, keep every nanosecond.
std::string microseconds(std::int64_t ns) {
  return std::to_string(ns / 1000) + "." + std::to_string(1000 + ns % 1000).substr(1);
}

std::string arguments(const std::vector<Detail>& details) {
  std::string joined = "{";
  for (const auto& [key, value] : details) {
    if (joined.size() > 1) joined += ',';
    joined += json::text(key) + ":";
    joined += std::visit([](const auto& any) { return json::value(any); }, value);
  }
  return joined + "}";
}

/// The format has only processes and threads, so each track becomes a thread.
class ChromeWriter : public TimelineSink {
 public:
  ChromeWriter(const Trace& trace, ExportFile& file)
      : trace_(trace), file_(file), pids_(distinct_pids(trace)), flows_(trace.symbols()) {}

  void add_process(const Process& process) {
    add(R"("ph":"M","name":"process_name","pid":)" + std::to_string(pids_[process.index]) +
        R"(,"args":)" + json::object({{"name", json::text(process.description())}}));
  }

  void on_group(const Group&) override {}

  void on_track(const Track& track) override {
    if (track.quantity != nullptr) return;
    std::string name = track.group->name + " / " + track.name;
    if (track.lane != 0) name += " (lane " + std::to_string(track.lane + 1) + ")";
    add(R"("ph":"M","name":"thread_name")" + place(track) + R"(,"args":)" +
        json::object({{"name", json::text(name)}}));
    // Viewers order threads of equal index by name.
    add(R"("ph":"M","name":"thread_sort_index")" + place(track) + R"(,"args":)" +
        json::object({{"sort_index", json::value(track.group->rank())}}));
  }

  void on_slice(const Track& track, const Slice& slice) override {
    const std::string phase = slice.type.instant
                                  ? R"("ph":"i","s":"t")"
                                  : R"("ph":"X","dur":)" + microseconds(slice.duration_ns);
    add(phase + moment(track, slice.start_ns) + R"(,"cat":)" +
        json::text(name_of(slice.type.category)) + R"(,"name":)" +
        json::text(event_name(slice.type, trace_.symbols())) + R"(,"args":)" +
        arguments(slice_details(slice, trace_)));
    flows_.open(track, slice);
    if (const auto flow = flows_.close(slice); flow && !slice.type.instant) {
      const std::string link = R"(,"cat":"flow","name":"submit","id":)" + std::to_string(flow->id);
      add(R"("ph":"s")" + moment(*flow->track, flow->start_ns) + link);
      add(R"("ph":"f","bp":"e")" + moment(track, slice.start_ns) + link);
    }
  }

  void on_value(const Track& track, const Span& span, double value) override {
    add(R"("ph":"C")" + moment(track, span.start_ns) + R"(,"name":)" +
        json::text("GPU " + std::to_string(track.group->id) + " " + track.name) + R"(,"args":)" +
        json::object({{track.quantity->unit, json::value(value)}}));
  }

 private:
  std::string place(const Track& track) const {
    // Above real ids, since a viewer takes a thread whose id is a pid for that process's main one.
    return R"(,"pid":)" + std::to_string(pids_[track.group->process->index]) + R"(,"tid":)" +
           std::to_string(2 * kPidLimit + track.index);
  }

  std::string moment(const Track& track, std::int64_t time_ns) const {
    return R"(,"ts":)" + microseconds(time_ns) + place(track);
  }

  void add(const std::string& members) {
    file_.write(std::exchange(first_, false) ? "\n{" : ",\n{");
    file_.write(members);
    file_.write("}");
  }

  const Trace& trace_;
  ExportFile& file_;
  std::vector<std::uint32_t> pids_;
  Flows flows_;
  bool first_ = true;
};

}  // namespace

void write_chrome(const analysis::Selection& selection, const std::string& path, bool overwrite) {
  const Trace& trace = selection.trace();
  ExportFile file(trace, path, overwrite);
  file.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  ChromeWriter writer(trace, file);
  for (const Process& process : trace.processes()) {
    if (selection.includes(process)) writer.add_process(process);
  }
  walk_timeline(selection, writer);
  const auto warnings = report::Reports(trace, selection.filter()).warnings();
  file.write("\n],\"otherData\":");
  file.write(json::object({{"writer", json::text("Warpscope " WARPSCOPE_VERSION)},
                           {"origin_ns", json::value(trace.origin_ns())},
                           {"warnings", json::array(warnings, json::text)}}));
  file.write("}\n");
  file.close();
}

}  // namespace warpscope::exports
