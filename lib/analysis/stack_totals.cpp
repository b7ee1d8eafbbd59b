#include "analysis/stack_totals.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "analysis/gaps.hpp"
#include "analysis/names.hpp"
#include "analysis/numbering.hpp"

namespace warpscope::analysis {
namespace {

/// Copies are numbered by their kind, and kernels after them.
constexpr std::uint32_t kFirstKernelNumber = UINT8_MAX + 1;

class LineTable {
 public:
  explicit LineTable(UserLines& lines) : lines_(lines) {}

  LineTotals& of(StackId stack) {
    const FrameId line = lines_.of(stack);
    LineTotals& totals = totals_[line];
    totals.line = line;
    return totals;
  }

  void add_work(const std::vector<StackWork>& all) {
    std::map<std::pair<FrameId, std::string_view>, LaunchedWork> by_name;
    for (const StackWork& entry : all) {
      of(entry.stack).work += entry.work;
      by_name[{lines_.of(entry.stack), entry.name}] += entry.work;
    }
    std::unordered_map<FrameId, std::int64_t> most_ns;
    for (const auto& [key, work] : by_name) {
      const std::int64_t ns = work.gpu_ns().value_or(0);
      const auto [most, first] = most_ns.try_emplace(key.first, ns);
      if (!first && ns <= most->second) continue;
      most->second = ns;
      totals_[key.first].top_work = key.second;
    }
  }

  std::vector<LineTotals> sorted() const {
    std::vector<LineTotals> all;
    all.reserve(totals_.size());
    for (const auto& [line, totals] : totals_) all.push_back(totals);
    std::ranges::stable_sort(all, std::greater(), [](const LineTotals& totals) {
      return std::tuple(totals.total_ns(), totals.work.kernels, totals.calls.ns);
    });
    return all;
  }

 private:
  UserLines& lines_;
  std::map<FrameId, LineTotals> totals_;
};

}  // namespace

StackTotals total_by_stack(const Selection& selection, std::uint32_t kinds) {
  StackTotals totals;
  KernelNumbers kernels(selection.symbols());
  DenseMap<std::pair<StackId, std::uint32_t>, StackWork> work;
  const auto work_of = [&](StackId stack, std::uint32_t number,
                           std::string_view name) -> LaunchedWork& {
    StackWork& entry = work[{stack, number}];
    if (entry.work.kernels + entry.work.copies == 0) entry = {stack, name, number};
    return entry.work;
  };
  selection.for_each_batch(kinds, [&](const Process&, const Batch& batch) {
    for (const KernelRecord& kernel : batch.kernels) {
      const std::uint32_t number = kernels.of(kernel.shape);
      work_of(kernel.stack, kFirstKernelNumber + number, kernels.name(number)).add(kernel);
    }
    for (const CopyRecord& copy : batch.copies) {
      work_of(copy.stack, static_cast<std::uint32_t>(copy.kind), name_of(copy.kind)).add(copy);
    }
    for (const CallRecord& call : batch.calls) {
      CallTotals& calls = grown_to(totals.calls, call.stack);
      ++calls.calls;
      if (call.timed()) add_to(calls.ns, call.duration_ns);
    }
  });
  totals.work = work.take_values();
  return totals;
}

std::int64_t LineTotals::total_ns() const {
  std::int64_t total = work.gpu_ns().value_or(0);
  add_to(total, idle_ns);
  return total;
}

std::vector<LineTotals> total_by_line(const Selection& selection) {
  const StackTotals stacks = total_by_stack(selection, kKernels | kCopies | kCalls);
  if (!has_stacks(selection.symbols())) return {};
  LineTable table(selection.user_lines());
  table.add_work(stacks.work);
  // Calls and idle time belong to no one kernel.
  if (!selection.filter().kernel.empty()) return table.sorted();
  for (StackId stack = 0; stack < stacks.calls.size(); ++stack) {
    if (stacks.calls[stack].calls == 0) continue;
    CallTotals& calls = table.of(stack).calls;
    calls.calls += stacks.calls[stack].calls;
    add_to(calls.ns, stacks.calls[stack].ns);
  }
  for (const GpuGaps& gpu : find_gaps(selection)) {
    for (const IdlePart& part : gpu.parts) {
      const bool programs_own =
          part.cause > IdleCause::kLoading && part.cause <= IdleCause::kHostCode;
      if (programs_own && part.between_work_ns != 0 && selection.includes_stack(part.stack)) {
        add_to(table.of(part.stack).idle_ns, part.between_work_ns);
      }
    }
  }
  return table.sorted();
}

}  // namespace warpscope::analysis
