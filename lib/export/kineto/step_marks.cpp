#include "export/kineto/step_marks.hpp"

#include <algorithm>
#include <unordered_map>

#include "analysis/steps.hpp"

namespace warpscope::exports::kineto {

std::vector<StepMark> submitted_steps(const analysis::Selection& selection,
                                      const Process& process) {
  const analysis::Loop loop = analysis::find_steps(selection, process);
  const std::vector<analysis::Step>& steps = loop.steps;
  if (steps.empty()) return {};
  analysis::Filter filter = selection.filter();
  filter.process_index = process.index;
  const analysis::Selection own = selection.with(filter);

  // Correlations count up, so a step's lowest is that of its first call.
  std::vector<std::uint64_t> firsts(steps.size(), UINT64_MAX);
  std::uint64_t last = 0;
  const auto place = [&](const GpuWork& work) {
    const auto step = std::ranges::lower_bound(steps, work.end_ns(), {}, &Span::end_ns);
    if (step == steps.end() || work.end_ns() <= steps[0].start_ns) return;
    std::uint64_t& first = firsts[step - steps.begin()];
    first = std::min(first, work.correlation);
    last = std::max(last, work.correlation);
  };
  own.for_each_batch(kKernels | kCopies, [&](const Process&, const Batch& batch) {
    std::ranges::for_each(batch.kernels, place);
    std::ranges::for_each(batch.copies, place);
  });

  std::unordered_map<std::uint64_t, std::size_t> numbers;
  for (std::size_t i = 0; i < steps.size(); ++i) numbers[firsts[i]] = loop.first_number + i;
  std::vector<StepMark> marks;
  std::int64_t end_ns = 0;
  own.for_each_batch(kCalls, [&](const Process&, const Batch& batch) {
    for (const CallRecord& call : batch.calls) {
      if (const auto first = numbers.extract(call.correlation)) {
        marks.push_back({first.mapped(), {call.start_ns, 0}});
      }
      if (call.correlation <= last) end_ns = std::max(end_ns, call.end_ns());
    }
  });
  std::ranges::sort(marks, {}, [](const StepMark& mark) { return mark.span.start_ns; });
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const std::int64_t until_ns = i + 1 < marks.size() ? marks[i + 1].span.start_ns : end_ns;
    marks[i].span.duration_ns = until_ns - marks[i].span.start_ns;
  }
  return marks;
}

}  // namespace warpscope::exports::kineto
