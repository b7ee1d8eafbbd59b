#include "analysis/step_parts.hpp"

#include <algorithm>
#include <map>

#include "analysis/operator_arguments.hpp"
#include "analysis/stack_totals.hpp"
#include "analysis/work_operators.hpp"

namespace warpscope::analysis {
namespace {

std::deque<StepPart> busy_parts(const Selection& selection, double busy_ns) {
  WorkOperators operators(selection.symbols());
  std::map<FrameId, std::map<std::pair<std::string_view, bool>, double>> by_line;
  double whole_ns = 0;
  for (const StackWork& entry : total_by_stack(selection, kKernels | kCopies).work) {
    const std::string_view name = OperatorText(operators.of_stack(entry.stack).text).name;
    const auto ns = static_cast<double>(entry.work.gpu_ns().value_or(0));
    by_line[selection.user_lines().of(entry.stack)]
           [{name.empty() ? entry.name : name, !name.empty()}] += ns;
    whole_ns += ns;
  }
  const double scale = busy_ns / std::max(whole_ns, 1.0);
  std::deque<StepPart> parts;
  for (const auto& [line, by_name] : by_line) {
    const auto& [top, top_ns] =
        *std::ranges::max_element(by_name, {}, [](auto& one) { return one.second; });
    StepPart& part = parts.emplace_back(
        StepPart{{}, line, 0, std::string(top.first), top.second, top_ns * scale});
    for (const auto& entry : by_name) part.ns += entry.second * scale;
  }
  return parts;
}

}  // namespace

StepParts divide_step(const Selection& selection, const Loop& loop) {
  const Selection steady = steady_part(selection, loop);
  std::vector<GpuGaps> gpus = find_gaps(steady);
  if (gpus.empty()) return {};
  GpuGaps& gpu = *std::ranges::max_element(gpus, {}, &GpuGaps::busy_ns);
  Filter its_work = steady.filter();
  its_work.devices = {gpu.gpu.id};
  const auto steps = static_cast<double>(loop.steady().size());
  StepParts result{busy_parts(steady.with(its_work), static_cast<double>(gpu.busy_ns) / steps),
                   gpu.helpers.without_bystanders()};

  UserLines& lines = selection.user_lines();
  for (IdlePart& part : gpu.parts) {
    if (lines.of(part.stack) != 0) part.range.reset();
  }
  merge_by_line(gpu, lines);
  std::ranges::stable_sort(result.parts, std::greater(), &StepPart::ns);
  const std::ptrdiff_t busy_count = std::ssize(result.parts);
  for (const IdlePart& part : gpu.parts) {
    if (part.cause <= IdleCause::kProfiler) continue;
    result.parts.push_back({part, lines.of(part.stack), static_cast<double>(part.idle_ns) / steps});
  }
  std::ranges::inplace_merge(result.parts, result.parts.begin() + busy_count, std::greater(),
                             &StepPart::ns);
  return result;
}

}  // namespace warpscope::analysis
