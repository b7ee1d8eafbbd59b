// The reports about a program's loop.
#include "analysis/step_parts.hpp"
#include "base/text.hpp"
#include "report/frame_text.hpp"
#include "report/idle_text.hpp"
#include "report/reports/line_cells.hpp"
#include "report/reports/makers.hpp"
#include "report/reports/stream.hpp"
#include "report/short_name.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

using analysis::Loop;
using analysis::Step;

constexpr const char* kNoLoop = "none: no sequence of launches repeats 4 times or more";
constexpr const char* kLaterStepsAreMissing =
    "steps were sought only among the first 524,288 launches. --from chooses later ones";
/// Of the time that three steps in four stay under.
constexpr double kSlowFactor = 1.5;
/// Of the median. It decides where over a quarter of the steps are slow.
constexpr double kSurelySlowFactor = 4;

/// With fewer, a sentence about helpers would tell of chance.
constexpr std::uint64_t kFewestHelperSamples = 20;

/// Tells a slow step from the steady ones, and says how it differs.
class SlowSteps {
 public:
  SlowSteps(const Loop& loop, const analysis::Selection& selection) : selection_(selection) {
    const auto steady = loop.steady().empty() ? loop.steps : loop.steady();
    std::vector<Step> sorted(steady.begin(), steady.end());
    std::ranges::sort(sorted, {}, &Step::ns);
    usual_ = sorted[(sorted.size() - 1) / 2];
    slow_ns_ = std::min(kSlowFactor * static_cast<double>(sorted[(sorted.size() - 1) * 3 / 4].ns()),
                        kSurelySlowFactor * static_cast<double>(usual_.ns()));
  }

  bool is_slow(const Step& step) const { return static_cast<double>(step.ns()) > slow_ns_; }

  std::string difference(const Step& step) const {
    const auto more_ns = static_cast<double>(step.ns() - usual_.ns());
    const auto more_busy_ns = static_cast<double>(step.busy_ns - usual_.busy_ns);
    std::vector<std::string> parts;
    if (more_busy_ns < 0.8 * more_ns) {
      parts.push_back("idle " + format_duration(more_ns - more_busy_ns) + " longer" +
                      cause_text(step, more_ns - more_busy_ns));
    }
    if (more_busy_ns > 0.2 * more_ns) {
      parts.push_back("busy " + format_duration(more_busy_ns) + " longer");
    }
    if (step.kernels > usual_.kernels) {
      parts.push_back(counted(step.kernels - usual_.kernels, "more kernel"));
    }
    return join(parts, "; ");
  }

 private:
  std::string cause_text(const Step& step, double more_idle_ns) const {
    const analysis::LongestIdle idle =
        step.cold_ns > step.longest_idle.ns
            ? analysis::LongestIdle{step.cold_ns, analysis::IdleCause::kLoading}
            : step.longest_idle;
    if (static_cast<double>(idle.ns) < more_idle_ns / 4) return ", in many short gaps";
    const Symbols& symbols = selection_.symbols();
    const FrameId line = selection_.user_lines().of(idle.activity.stack);
    const auto ns = static_cast<double>(idle.ns);
    const bool is_all_of_it = std::abs(ns - more_idle_ns) < more_idle_ns / 5;
    return (is_all_of_it ? ", " : ", and spent " + format_duration(ns) + " ") +
           idle_text({.cause = idle.cause, .state = idle.activity.state}, symbols) +
           (line == 0 ? "" : " at " + place_text(selection_.file_labels(), symbols.frame(line)));
  }

  const analysis::Selection& selection_;
  Step usual_;
  double slow_ns_ = 0;
};

void emit_steps(const Loop& loop, const analysis::Selection& selection, const Emit& emit) {
  if (loop.steps.empty()) return;
  const SlowSteps slow(loop, selection);
  for (std::size_t i = 0; i < loop.steps.size(); ++i) {
    const Step& step = loop.steps[i];
    const bool warm_up = i < loop.warm_up;
    const std::string difference = step.disturbed       ? "disturbed by measuring"
                                   : slow.is_slow(step) ? slow.difference(step)
                                                        : "";
    const std::string kind = warm_up ? "warm-up" : slow.is_slow(step) ? "slow" : "";
    std::string remark = difference.empty() ? kind : kind + ": " + difference;
    if (!step.disturbed && step.held_ns > step.ns() / 20) {
      remark += (remark.empty() ? "" : "; ") + std::string("without ") +
                format_duration(static_cast<double>(step.held_ns)) + " of measuring";
    }
    emit({loop.process->header.pid, loop.first_number + i, step.start_ns, step.ns(), step.busy_ns,
          step.kernels, step.copies, warm_up, slow.is_slow(step), text_or_null(difference),
          text_or_null(remark)});
  }
}

void add_caveats(const Loop* loop, Table& table) {
  if (loop == nullptr) return;
  if (loop->truncated) table.caveats.emplace_back(kLaterStepsAreMissing);
  if (std::string text = held_steps_text(*loop); !text.empty()) {
    table.caveats.push_back(std::move(text));
  }
}

std::string part_text(const analysis::StepPart& part, const analysis::Helpers& helpers,
                      const Symbols& symbols) {
  constexpr std::size_t kNameWidth = 24;
  if (!part.idle) {
    const std::string name =
        part.is_operator ? part.top_work : short_name(part.top_work, kNameWidth);
    const bool nearly_all = part.top_ns > 0.95 * part.ns;
    return "GPU: " + name + (nearly_all ? "" : " " + format_duration(part.top_ns) + ", ...");
  }
  if (part.idle->state == analysis::HostState::kWaitingForWorkers && helpers.are_counted() &&
      helpers.workers.count() != 0) {
    return "waiting for " + counted(helpers.workers.count(), "worker");
  }
  return idle_text(*part.idle, symbols);
}

}  // namespace

Table steps_report(Reports& reports) {
  Table table{
      .title = "Steps",
      .columns = {pid_column(reports.trace()),
                  {"step", "Step", Type::kId},
                  {"start_ns", "Start", Type::kTime, Show::kIfRoom},
                  {"duration_ns", "Duration", Type::kDuration},
                  {"busy_ns", "GPU busy", Type::kDuration},
                  {"kernels", "Kernels", Type::kCount},
                  {"copies", "Copies", Type::kCount, Show::kData},
                  {"warm_up", "Warm-up", Type::kFlag, Show::kData},
                  {"slow", "Slow", Type::kFlag, Show::kData},
                  {"difference", "Difference", Type::kText, Show::kData},
                  {"remark", "Remark"}},
      .notes = {"A step runs from the end of the previous step's GPU work to the end of its "
                "own."},
      .if_empty = kNoLoop};
  add_caveats(reports.main_loop(), table);
  table.for_each_row = streamed([&reports](const Emit& emit) {
    const Loop* known = reports.main_loop();
    for (const Process& process : reports.trace().processes()) {
      if (!reports.selection().includes(process)) continue;
      if (known != nullptr && known->process == &process) {
        emit_steps(*known, reports.selection(), emit);
      } else {
        emit_steps(find_steps(reports.selection(), process), reports.selection(), emit);
      }
    }
  });
  return table;
}

Table step_parts_report(Reports& reports) {
  const Loop* loop = reports.main_loop();
  analysis::StepParts step =
      loop != nullptr ? divide_step(reports.selection(), *loop) : analysis::StepParts();
  const auto lines = std::make_shared<LineCells>(reports.selection());
  double whole_ns = 0, host_ns = 0;
  for (const analysis::StepPart& part : step.parts) {
    if (part.idle && part.idle->cause == analysis::IdleCause::kHostCode) host_ns += part.ns;
    lines->introduce(part.line);
    whole_ns += part.ns;
  }
  Table table{.title = "Where a step goes",
              .columns = Columns{{"time_pct", "Share", Type::kPercent},
                                 {"step_ns", "Time", Type::kDuration},
                                 {"cause", "Cause", Type::kText, Show::kData},
                                 {"host_state", "State", Type::kText, Show::kData},
                                 {"name", "GPU work, or idle while the host was"}} +
                         lines->minor_columns(),
              .if_empty = "none: the program has no loop with 3 steps or more after its warm-up"};
  add_caveats(loop, table);
  if (loop != nullptr && host_ns > whole_ns / 4) {
    const double ns = host_ns * static_cast<double>(loop->steady().size());
    if (const std::string text = few_samples_sentence(*loop->process, ns); !text.empty()) {
      table.notes.push_back("In all steps, the GPU waited " + format_duration(ns) +
                            " for the program's own code." + text);
    }
  }
  if (const std::string text = helpers_sentence(step.helpers, reports.selection());
      !text.empty() && step.helpers.samples >= kFewestHelperSamples) {
    table.notes.push_back("While the GPU was idle, " + text);
  }
  set_rows(table, std::move(step.parts),
           [lines, whole_ns, helpers = step.helpers,
            &symbols = reports.symbols()](const analysis::StepPart& part) {
             return Row{ratio(part.ns, whole_ns, kAsPercent), part.ns,
                        part.idle ? name_of(part.idle->cause) : "busy",
                        part.idle ? state_cell(part.idle->state) : Value(),
                        part_text(part, helpers, symbols)} +
                    lines->minor_cells(part.line);
           });
  return table;
}

}  // namespace warpscope::report
