// A trace knows which operator made each CUDA call, but not when that operator began or ended. So
// an operator's event runs from the start of its first call to the end of its last.
#include <algorithm>
#include <map>
#include <set>

#include "analysis/api_class.hpp"
#include "analysis/arguments.hpp"
#include "analysis/operator_arguments.hpp"
#include "analysis/operator_names.hpp"
#include "analysis/work_operators.hpp"
#include "base/pattern.hpp"
#include "export/kineto/events.hpp"
#include "export/kineto/step_marks.hpp"
#include "export/process_ids.hpp"
#include "export/timeline/lanes.hpp"

namespace warpscope::exports::kineto {
namespace {

using analysis::WorkOperator;

constexpr std::string_view kStepPrefix = "ProfilerStep";
/// The name by which readers know the backward pass.
constexpr std::string_view kBackwardPrefix = "autograd::engine::evaluate_function: ";

constexpr std::pair<std::string_view, std::string_view> kTypeNames[] = {
    {"f64", "double"},         {"f32", "float"},      {"f16", "c10::Half"},
    {"bf16", "c10::BFloat16"}, {"i64", "long int"},   {"i32", "int"},
    {"i16", "short int"},      {"i8", "signed char"}, {"u8", "unsigned char"}};

std::string_view type_name(std::string_view ours) {
  for (const auto& [name, theirs] : kTypeNames) {
    if (name == ours) return theirs;
  }
  return ours;
}

void add_shapes(Json& event, const analysis::OperatorText& text) {
  if (!text.whole) return;
  const analysis::OperatorArguments arguments(text.arguments);
  constexpr auto kCompact = Json::Layout::kCompact;
  Json sizes = Json::array({}, kCompact);
  Json types = Json::array({}, kCompact);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<analysis::TensorShape> tensor = arguments.tensor(i);
    sizes.push_back(Json::array_of(tensor ? tensor->sizes : std::vector<double>(), {}, kCompact));
    const bool is_scalar = arguments.flag(i).has_value() || arguments.number(i).has_value();
    types.push_back(tensor ? type_name(tensor->type) : is_scalar ? "Scalar" : "");
  }
  event.add("Input Dims", sizes).add("Input type", types);
}

/// One call of an operator.
struct Operator {
  WorkOperator known;
  std::vector<CallRecord> calls;
  /// The stacks of the calls that submitted work.
  std::set<StackId> launch_sites;

  Span span() const { return {calls[0].start_ns, calls.back().end_ns() - calls[0].start_ns}; }
};

class HostEvents : public RecordVisitor {
 public:
  HostEvents(const Symbols& symbols, std::uint32_t pid, EventFile& file)
      : symbols_(symbols), pid_(pid), file_(file), operators_(symbols) {}

  void on_range(const Process& process, const RangeRecord& range) override {
    Thread& thread = thread_of(process, range.thread);
    // An operator must not reach across the edge of a range, or the two would not nest.
    write_held(thread);
    const std::string& name = symbols_.name(range.name);
    const std::string_view called = analysis::operator_of_range(name);
    const std::uint32_t lane = range.kind == RangeKind::kStartEnd
                                   ? 1 + thread.other_lanes.place(range)
                                   : nested_lane(thread, range);
    const Place place{pid_, range.thread + std::uint64_t{lane} * kPidLimit};
    if (lane != 0 && named_lanes_.insert(place.tid).second) {
      file_.describe(place, "thread_name", "name",
                     fmt::format("ranges of thread {}", range.thread));
    }
    static constexpr std::string_view kOwnKeys[] = {"External id"};
    Json arguments = compact({{kOwnKeys[0], ++last_id_}});
    for (const auto& [key, value] : analysis::arguments_of(symbols_, range.arguments, kOwnKeys)) {
      arguments.add(key, analysis::value_json(symbols_, *value));
    }
    if (!called.empty()) {
      close_ranges(thread, range.start_ns);
      thread.operator_ranges.emplace_back(range.end_ns(), last_id_);
      return file_.add_span(place, "cpu_op", called, range, arguments);
    }
    // Readers fail on a name that starts like a step's and has no number.
    const bool is_step = name.starts_with(kStepPrefix) && step_name_.search(name);
    has_own_steps_ |= is_step;
    file_.add_span(place, "user_annotation",
                   name.starts_with(kStepPrefix) && !is_step ? " " + name : name, range, arguments);
  }

  void on_call(const Process& process, const CallRecord& call) override {
    Thread& thread = thread_of(process, call.thread);
    close_ranges(thread, call.start_ns);
    const WorkOperator known = operators_.of_stack(call.stack);
    // A range of emit_nvtx has the operator's real times, so it is preferred.
    if (!thread.operator_ranges.empty() || known.source == WorkOperator::Source::kNone) {
      write_held(thread);
      return write_call(call,
                        thread.operator_ranges.empty() ? 0 : thread.operator_ranges.back().second);
    }
    if (!thread.held.empty()) {
      const Operator& last = thread.held.back();
      const bool same_place =
          last.calls.back().path == call.path && last.known.backward_node == known.backward_node;
      if (same_place && continues(last, known, call)) return hold(thread.held.back(), call);
      // A node that launches work itself is an operator, and so a second one is a second node.
      const bool same_node = same_place && !known.backward_node.empty() &&
                             (known.text != known.backward_node || last.known.text != known.text);
      if (!same_node) write_held(thread);
    }
    hold(thread.held.emplace_back(Operator{known}), call);
  }

  OperatorIds finish() {
    for (auto& [id, thread] : threads_) write_held(thread);
    return std::move(ids_);
  }

  bool has_own_steps() const { return has_own_steps_; }

  /// On a track of their own, since they need not nest with the program's ranges.
  void add_steps(const std::vector<StepMark>& steps) {
    const Place place{pid_, kPidLimit};
    if (!steps.empty()) file_.describe(place, "thread_name", "name", "steps");
    for (const auto& [number, span] : steps) {
      file_.add_span(place, "user_annotation", fmt::format("{}#{}", kStepPrefix, number), span,
                     compact({{"External id", ++last_id_}}));
    }
  }

 private:
  struct Thread {
    /// The operator that may go on, after the others of its node of the backward pass.
    std::vector<Operator> held;
    /// The end and the id of each open range that is an operator.
    std::vector<std::pair<std::int64_t, std::uint64_t>> operator_ranges;
    std::vector<std::int64_t> open_ends;
    Lanes other_lanes{false};
  };

  Thread& thread_of(const Process& process, std::uint32_t id) {
    const auto [entry, added] = threads_.try_emplace(id);
    if (added) {
      const std::string* label = process.label(LabelKind::kThread, id);
      file_.describe({pid_, id}, "thread_name", "name",
                     fmt::format("thread {}{}", id, label != nullptr ? " (" + *label + ")" : ""));
    }
    return entry->second;
  }

  /// 0, the thread's own track, unless it partly overlaps a range there, as another domain's may.
  static std::uint32_t nested_lane(Thread& thread, const Span& range) {
    std::vector<std::int64_t>& ends = thread.open_ends;
    while (!ends.empty() && ends.back() <= range.start_ns) ends.pop_back();
    if (!ends.empty() && ends.back() < range.end_ns()) return 1 + thread.other_lanes.place(range);
    ends.push_back(range.end_ns());
    return 0;
  }

  static void close_ranges(Thread& thread, std::int64_t now_ns) {
    auto& open = thread.operator_ranges;
    while (!open.empty() && open.back().first <= now_ns) open.pop_back();
  }

  bool submits_work(const CallRecord& call) {
    const analysis::ApiClass kind = classes_.of(symbols_, call.name);
    return kind == analysis::ApiClass::kLaunch || kind == analysis::ApiClass::kCopy;
  }

  /// Whether the call was made by the same call of the operator as the one before.
  bool continues(const Operator& last, const WorkOperator& known, const CallRecord& call) {
    if (last.known.source != known.source || last.known.text != known.text) return false;
    if (known.source == WorkOperator::Source::kHook) {
      const StackFrame& frame = symbols_.frame(symbols_.stack(known.place).frame);
      const bool is_first = (frame.flags & StackFrame::kFirstWork) != 0 && submits_work(call);
      return !is_first || last.launch_sites.empty();
    }
    // Without the hook, only a second launch from the same place shows that a new call has begun.
    return symbols_.stack(last.known.place).caller == symbols_.stack(known.place).caller &&
           !last.launch_sites.contains(call.stack);
  }

  void hold(Operator& into, const CallRecord& call) {
    into.calls.push_back(call);
    if (submits_work(call)) into.launch_sites.insert(call.stack);
  }

  /// Outermost first, which is how readers nest events that have the same times.
  void write_held(Thread& thread) {
    if (thread.held.empty()) return;
    const Operator& first = thread.held[0];
    const Place place{pid_, first.calls[0].thread};
    if (const std::string_view node = first.known.backward_node; !node.empty()) {
      const std::int64_t start_ns = first.span().start_ns;
      file_.add_span(place, "cpu_op", std::string(kBackwardPrefix).append(node),
                     {start_ns, thread.held.back().span().end_ns() - start_ns},
                     compact({{"External id", ++last_id_}}));
    }
    for (const Operator& called : thread.held) {
      const analysis::OperatorText text(called.known.text);
      Json arguments = compact({{"External id", ++last_id_}});
      add_shapes(arguments, text);
      file_.add_span(place, "cpu_op", text.name, called.span(), arguments);
      for (const CallRecord& call : called.calls) write_call(call, last_id_);
    }
    thread.held.clear();
  }

  /// `operator_id` is 0 outside operators.
  void write_call(const CallRecord& call, std::uint64_t operator_id) {
    const Place place{pid_, call.thread};
    Json arguments = compact({{"correlation", call.correlation}});
    if (operator_id != 0) arguments.add("External id", operator_id);
    file_.add_span(place, (call.flags & CallRecord::kDriver) != 0 ? "cuda_driver" : "cuda_runtime",
                   symbols_.name(call.name), call, arguments);
    if (!submits_work(call)) return;
    if (operator_id != 0) ids_[call.correlation] = operator_id;
    file_.add_flow(place, true, call.correlation, call.start_ns);
  }

  const Symbols& symbols_;
  std::uint32_t pid_;
  EventFile& file_;
  analysis::WorkOperators operators_;
  analysis::ApiClasses classes_;
  Pattern step_name_{R"(^ProfilerStep\s*#\s*\d)"};
  std::map<std::uint32_t, Thread> threads_;
  std::set<std::uint64_t> named_lanes_;
  OperatorIds ids_;
  std::uint64_t last_id_ = 0;
  bool has_own_steps_ = false;
};

}  // namespace

OperatorIds write_host_events(const analysis::Selection& selection, const Process& process,
                              std::uint32_t pid, EventFile& file) {
  HostEvents events(selection.symbols(), pid, file);
  selection.for_each_in_order(kCalls | kRanges, {process.index}, events);
  if (!events.has_own_steps()) events.add_steps(submitted_steps(selection, process));
  return events.finish();
}

}  // namespace warpscope::exports::kineto
