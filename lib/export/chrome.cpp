#include "export/chrome.hpp"

#include <fmt/core.h>

#include "export/export_file.hpp"
#include "export/process_ids.hpp"
#include "export/timeline/clock_shifts.hpp"
#include "export/timeline/event_text.hpp"
#include "export/timeline/flows.hpp"
#include "export/timeline/stack_words.hpp"
#include "export/trace_events.hpp"
#include "report/reports.hpp"

namespace warpscope::exports {
namespace {

Json arguments(const std::vector<Detail>& details) {
  Json object = compact({});
  for (const auto& [key, value, is_argument] : details) {
    const auto* number = std::get_if<double>(&value);
    object.add(key, number != nullptr && !is_argument
                        ? real(*number)
                        : std::visit([](const auto& any) { return Json(any); }, value));
  }
  return object;
}

/// The format has only processes and threads, so each track becomes a thread.
class ChromeWriter : public TimelineSink {
 public:
  ChromeWriter(const analysis::Selection& selection, ExportFile& file)
      : trace_(selection.trace()),
        file_(file),
        pids_(distinct_pids(trace_)),
        flows_(trace_),
        stacks_(selection) {}

  void add_process(const Process& process) {
    write(compact({{"ph", "M"},
                   {"name", "process_name"},
                   {"pid", pids_[process.index]},
                   {"args", compact({{"name", process.description()}})}}));
  }

  void on_group(const Group&) override {}

  void on_track(const Track& track) override {
    if (track.quantity != nullptr) return;
    std::string name = track.group->name + " / " + track.name;
    if (track.lane != 0) name += fmt::format(" (lane {})", track.lane + 1);
    write(track, {{"ph", "M"}, {"name", "thread_name"}, {"args", compact({{"name", name}})}});
    // Viewers order threads of equal index by name.
    write(track, {{"ph", "M"},
                  {"name", "thread_sort_index"},
                  {"args", compact({{"sort_index", track.group->rank()}})}});
  }

  void on_slice(const Track& track, const Slice& slice) override {
    using Member = Json::Members::value_type;
    const bool instant = slice.type.instant;
    const Json start = microseconds(slice.start_ns);
    std::vector<Detail> details = slice_details(slice, trace_);
    stacks_.add_details(slice, details);
    write(track, {{"ph", instant ? "i" : "X"},
                  instant ? Member{"s", "t"} : Member{"dur", microseconds(slice.duration_ns)},
                  {"ts", start},
                  {"cat", name_of(slice.type.category)},
                  {"name", event_name(slice.type, trace_.symbols())},
                  {"args", arguments(details)}});
    if (const auto flow = flows_.add(track, slice); flow && flow->whole()) {
      const Flow::End from = flow->backward() ? *flow->work : *flow->call;
      const Flow::End to = flow->backward() ? *flow->call : *flow->work;
      write(*from.track, {{"ph", "s"},
                          {"ts", microseconds(from.start_ns)},
                          {"cat", "flow"},
                          {"name", "submit"},
                          {"id", flow->id}});
      write(*to.track, {{"ph", "f"},
                        {"bp", "e"},
                        {"ts", microseconds(to.start_ns)},
                        {"cat", "flow"},
                        {"name", "submit"},
                        {"id", flow->id}});
    }
  }

  /// Viewers do not show the file's otherData.
  void add_warning(const std::string& text) {
    write(warning_event(text, pids_.empty() ? 0 : pids_[0], 0));
  }

  void on_value(const Track& track, const Span& span, double value) override {
    write(track, {{"ph", "C"},
                  {"ts", microseconds(span.start_ns)},
                  {"name", fmt::format("GPU {} {}", track.group->id, track.name)},
                  {"args", compact({{track.quantity->unit, real(value)}})}});
  }

 private:
  void write(const Track& track, Json::Members members) {
    // Above real ids, since a viewer takes a thread whose id is a pid for that process's main one.
    const std::uint32_t thread = 2 * kPidLimit + track.index;
    write(compact(members).add("pid", pids_[track.group->process->index]).add("tid", thread));
  }

  void write(const Json& event) {
    file_.write(std::exchange(first_, false) ? "\n" : ",\n");
    file_.write(event.text());
  }

  const Trace& trace_;
  ExportFile& file_;
  std::vector<std::uint32_t> pids_;
  Flows flows_;
  StackWords stacks_;
  bool first_ = true;
};

}  // namespace

void write_chrome(const analysis::Selection& selection, const std::string& path, bool overwrite) {
  const Trace& trace = selection.trace();
  ExportFile file(trace, path, overwrite);
  file.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  ChromeWriter writer(selection, file);
  for (const Process& process : trace.processes()) {
    if (selection.includes(process)) writer.add_process(process);
  }
  std::vector<std::string> warnings = walk_on_one_clock(selection, writer);
  std::ranges::move(report::Reports(trace, selection.filter()).warnings(kMemory),
                    std::back_inserter(warnings));
  for (const std::string& warning : warnings) writer.add_warning(warning);
  file.write("\n],\"otherData\":");
  file.write(compact({{"writer", "Warpscope " WARPSCOPE_VERSION},
                      {"origin_ns", trace.origin_ns()},
                      {"warnings", Json::array_of(warnings)}})
                 .text());
  file.write("}\n");
  file.close();
}

}  // namespace warpscope::exports
