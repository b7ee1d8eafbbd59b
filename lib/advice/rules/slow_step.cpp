// In a snapshot: how the slowest marked step differed from the usual one before it.
#include <algorithm>
#include <map>
#include <tuple>

#include "advice/rules.hpp"
#include "analysis/gaps.hpp"
#include "analysis/snapshot.hpp"
#include "analysis/stack_totals.hpp"
#include "base/text.hpp"
#include "report/frame_text.hpp"
#include "report/idle_text.hpp"
#include "report/short_name.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

constexpr std::size_t kMostDifferences = 3, kNameWidth = 40;
/// Of the time that the step lost.
constexpr double kSmallestExtraShare = 0.1;

/// One line's kernel or copy, or its idle time for one reason.
struct Part {
  bool is_work = false;
  std::string what;
  StackId stack = 0;
  bool precedes_line = false;
  /// The slow step's, less the usual one's.
  double extra_ns = 0;
  std::int64_t extra_launches = 0;
  std::int64_t extra_untimed = 0;
};

using Parts = std::map<std::tuple<bool, std::string, FrameId>, Part>;

void add_step(Parts& parts, const Facts& facts, const Span& step, int sign) {
  const analysis::Selection selection = facts.selection->with(
      {.from_ns = step.start_ns, .to_ns = step.end_ns(), .process_index = facts.process->index});
  const auto part_for = [&](const Part& like) -> Part& {
    const FrameId line = selection.user_lines().of(like.stack);
    return parts.try_emplace({like.is_work, like.what, line}, like).first->second;
  };
  for (const analysis::StackWork& entry : total_by_stack(selection, kKernels | kCopies).work) {
    Part& part = part_for({true, std::string(entry.name), entry.stack});
    part.extra_ns += sign * static_cast<double>(entry.work.gpu_ns().value_or(0));
    part.extra_launches += sign * static_cast<std::int64_t>(entry.work.kernels + entry.work.copies);
    part.extra_untimed += sign * static_cast<std::int64_t>(entry.work.untimed);
  }
  const std::vector<analysis::GpuGaps> gpus = find_gaps(selection);
  if (gpus.empty()) return;
  for (analysis::IdlePart idle : std::ranges::max(gpus, {}, &analysis::GpuGaps::busy_ns).parts) {
    if (idle.cause == analysis::IdleCause::kNotRecorded) continue;
    idle.range.reset();
    const bool precedes_line = std::exchange(idle.stack_is_next, false);
    part_for({false, report::idle_text(idle, *facts.symbols), idle.stack, precedes_line})
        .extra_ns += sign * static_cast<double>(idle.idle_ns);
  }
}

std::string describe(const Part& part, const Facts& facts) {
  const FrameId line = facts.selection->user_lines().of(part.stack);
  const std::string place = line == 0 ? ""
                                      : (part.precedes_line ? " before " : " at ") +
                                            report::place_text(facts.selection->file_labels(),
                                                               facts.symbols->frame(line));
  if (!part.is_work) {
    return fmt::format("the GPU was idle {} longer ({}{})", time_text(part.extra_ns), part.what,
                       place);
  }
  if (part.extra_untimed > 0) {
    return fmt::format("{}{} had not finished at an earlier snapshot, and so has no time",
                       report::short_name(part.what, kNameWidth), place);
  }
  const std::string more =
      part.extra_launches <= 0
          ? ""
          : ", in " + report::counted(part.extra_launches, "more launch", "more launches");
  return fmt::format("{}{} ran {} longer{}", report::short_name(part.what, kNameWidth), place,
                     time_text(part.extra_ns), more);
}

}  // namespace

Faults slow_step(const Facts& facts) {
  std::vector<analysis::SnapshotMarks::SlowStep> steps =
      analysis::find_snapshot_marks(facts.selection->trace(), *facts.process).slow_steps;
  std::erase_if(steps,
                [&](auto& one) { return !facts.selection->includes_time(one.step.start_ns); });
  if (steps.empty()) return {};
  const auto [slow, usual] =
      std::ranges::max(steps, {}, [](const auto& one) { return one.step.duration_ns; });
  const auto lost_ns = static_cast<double>(slow.duration_ns - usual.duration_ns);

  Parts by_key;
  add_step(by_key, facts, slow, 1);
  add_step(by_key, facts, usual, -1);
  // As when the ring has forgotten the step's start.
  const auto unrecorded_ns = static_cast<double>(
      facts.selection->unrecorded().within(*facts.process, slow.start_ns, slow.end_ns()));
  std::vector<Part> parts;
  for (auto& [key, part] : by_key) {
    if (part.extra_untimed > 0) part.extra_ns += unrecorded_ns;
    if (part.extra_ns > 0 && part.extra_ns >= kSmallestExtraShare * lost_ns) parts.push_back(part);
  }
  std::ranges::stable_sort(parts, std::greater(), &Part::extra_ns);
  parts.resize(std::min(parts.size(), kMostDifferences));

  Subject subject("the step at " + report::format_time(slow.start_ns));
  std::vector<std::string> differences;
  for (const Part& part : parts) {
    subject.stacks.add(part.stack, part.extra_ns);
    differences.push_back(describe(part, facts));
  }
  subject.precedes_line = !parts.empty() && parts.front().precedes_line;
  std::string evidence = fmt::format("It took {}, where the usual step takes {}. ",
                                     time_text(static_cast<double>(slow.duration_ns)),
                                     time_text(static_cast<double>(usual.duration_ns)));
  evidence += parts.empty()
                  ? "No single kernel or wait that was recorded accounts for a tenth of that."
                  : "In it, " + join(differences, "; ") + ".";
  if (unrecorded_ns > 0) {
    evidence += fmt::format(" The snapshot does not show what the GPU did for {} of it.",
                            time_text(unrecorded_ns));
  }
  if (steps.size() > 1) evidence += fmt::format(" It is the worst of {} slow steps.", steps.size());
  return {{std::move(subject), evidence,
           fmt::format("See that step alone with `warpscope stats TRACE --from {}ns --until {}ns`.",
                       slow.start_ns, slow.end_ns()),
           std::max(lost_ns, 0.0), static_cast<double>(slow.duration_ns)}};
}

}  // namespace warpscope::advice
