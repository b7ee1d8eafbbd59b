// The time of a step, and what it is made of.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/operator_arguments.hpp"
#include "analysis/stack_totals.hpp"
#include "analysis/step_parts.hpp"
#include "analysis/work_operators.hpp"
#include "compare/run_profile.hpp"
#include "compare/steady_mean.hpp"
#include "report/frame_text.hpp"
#include "report/idle_text.hpp"

namespace warpscope::compare {
namespace {

Measure measure_steps(const analysis::Loop& loop) {
  SteadyMean batches(SteadyMean::WarmUp::kAlreadyLeftOut);
  for (std::size_t i = 0; i < loop.steady().size(); ++i) batches.expect();
  for (const analysis::Step& step : loop.steady()) batches.add(static_cast<double>(step.ns()));
  Observation observation{loop.mean_ns()};
  if (const std::optional<double> variance = batches.variance();
      variance && observation.value > 0) {
    observation.error = std::sqrt(*variance) / observation.value;
  }
  // A step that keeps the GPU busy is as steady as its kernels.
  constexpr double kGpuBoundShare = 0.95;
  return {observation, loop.steady().size(), loop.mean_busy_ns() < kGpuBoundShare * loop.mean_ns()};
}

Account line_account(const analysis::Selection& selection, FrameId line) {
  if (line == 0) return {Account::kLine};
  const StackFrame& frame = selection.symbols().frame(line);
  const std::string place = report::place_text(selection.file_labels(), frame);
  const std::string full = report::full_place_text(selection.symbols(), frame);
  return {Account::kLine, place, full.substr(0, full.size() - place.size())};
}

/// How many of `inner`'s steps one of `outer`'s holds, by the launches of nearly all their kernels.
/// It is 1 if they agree on no such number.
double steps_within(const RunProfile& outer, const RunProfile& inner) {
  constexpr double kLeastAgreement = 0.8, kSlack = 0.02;
  std::map<double, double> launches_by_count;
  double launches = 0;
  for (const auto& [account, spending] : inner.accounts) {
    if (account.kind != Account::kKernel || spending.launches == 0) continue;
    launches += spending.launches;
    const auto theirs = outer.accounts.find(account);
    const double ratio =
        theirs == outer.accounts.end() ? 0 : theirs->second.launches / spending.launches;
    if (std::abs(ratio - std::round(ratio)) < kSlack * ratio) {
      launches_by_count[std::round(ratio)] += spending.launches;
    }
  }
  for (const auto& [count, agreeing] : launches_by_count) {
    if (agreeing >= kLeastAgreement * launches) return count;
  }
  return 1;
}

void divide_steps(RunProfile& run, double count) {
  Measure& measure = run.measures[{Kind::kStep, kStepTime}];
  Observation divided = measure.observation.value_or(Observation{});
  divided.value /= count;
  measure.observation = divided;
  run.steps *= count;
  measure.calls = std::llround(run.steps);
  run.step_busy_ns /= count;
  for (auto& [account, spending] : run.accounts) {
    spending = {spending.ns / count, spending.launches / count};
  }
  run.warnings.push_back(fmt::format(
      "each of its steps holds {0} of another run's, so their times are divided by {0}", count));
}

}  // namespace

bool has_inner_loop_of(const RunProfile& inner, const RunProfile& outer) {
  constexpr double kFactor = 4;
  return inner.steps > kFactor * outer.steps && kFactor * inner.step_busy_ns < outer.step_busy_ns;
}

void align_steps(std::vector<RunProfile>& old_runs, std::vector<RunProfile>& new_runs) {
  const auto with_most_steps = [](const std::vector<RunProfile>& runs) -> const RunProfile& {
    return *std::ranges::max_element(runs, {}, &RunProfile::steps);
  };
  const RunProfile& before = with_most_steps(old_runs);
  const RunProfile& after = with_most_steps(new_runs);
  const RunProfile& inner = before.steps > after.steps ? before : after;
  for (std::vector<RunProfile>* runs : {&old_runs, &new_runs}) {
    for (RunProfile& run : *runs) {
      const double count = has_inner_loop_of(inner, run) ? steps_within(run, inner) : 1;
      if (count > 1) divide_steps(run, count);
    }
  }
}

void add_steps(const analysis::Selection& selection, RunProfile& run) {
  if (selection.filter().picks_work()) return;
  const std::optional<analysis::Loop> loop = analysis::main_loop(selection);
  if (!loop) return;
  run.measures[{Kind::kStep, kStepTime}] = measure_steps(*loop);
  run.steps = static_cast<double>(loop->steady().size());
  run.step_busy_ns = loop->mean_busy_ns();
  if (std::string text = report::held_steps_text(*loop); !text.empty()) {
    run.warnings.push_back(std::move(text));
  }

  const Symbols& symbols = selection.symbols();
  const auto add = [&](const Account& account, double ns, double launches) {
    if (account.name.empty()) return;
    Spending& spending = run.accounts[account];
    spending.ns += ns;
    spending.launches += launches;
  };
  for (const analysis::StepPart& part : divide_step(selection, *loop).parts) {
    add({Account::kCause,
         part.idle
             ? "idle: " + report::idle_text({part.idle->cause, {}, 0, part.idle->state}, symbols)
             : kBusy},
        part.ns, 0);
    add(line_account(selection, part.line), part.ns, 0);
  }
  analysis::WorkOperators operators(symbols);
  for (const auto& entry : total_by_stack(steady_part(selection, *loop), kKernels | kCopies).work) {
    const double ns = static_cast<double>(entry.work.gpu_ns().value_or(0)) / run.steps;
    const double launches = static_cast<double>(entry.work.kernels + entry.work.copies) / run.steps;
    add({Account::kKernel, std::string(entry.name)}, ns, launches);
    add({Account::kOperator,
         std::string(analysis::OperatorText(operators.of_stack(entry.stack).text).name)},
        ns, launches);
    add(line_account(selection, selection.user_lines().of(entry.stack)), 0, launches);
    add({Account::kCause, kBusy}, 0, launches);
  }
}

}  // namespace warpscope::compare
