#include "advice/advice.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "advice/blame.hpp"
#include "advice/guilty_lines.hpp"
#include "advice/job_findings.hpp"
#include "advice/next_steps.hpp"
#include "advice/pauses.hpp"
#include "advice/prediction.hpp"
#include "advice/rules.hpp"
#include "advice/verdict.hpp"
#include "analysis/dense_map.hpp"
#include "analysis/names.hpp"
#include "analysis/snapshot.hpp"
#include "report/idle_text.hpp"
#include "report/job_text.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

struct TimelineRule {
  std::string_view name;
  Faults (*check)(const Facts&);
  bool needs_sound_timeline = true;
};

struct KernelRule {
  std::string_view name;
  std::optional<KernelFault> (*check)(const KernelFacts&);
};

// Equal savings rank in the order of these tables, which have causes before their symptoms.
constexpr TimelineRule kTimelineRules[] = {
    {"failed-call", failed_call, false},
    {"slow-step", slow_step, false},
    {"stall", stall, false},
    {"input-wait", input_wait},
    {"host-bound", host_bound},
    {"page-faults", page_faults},
    {"alloc-in-loop", alloc_in_loop},
    {"small-copies", small_copies},
    {"pageable-copy", pageable_copy},
    {"sync-in-loop", sync_in_loop},
    {"launch-bound", launch_bound},
    {"transfer-bound", transfer_bound},
    {"no-overlap", no_overlap},
    {"cold-start", cold_start, false},
    {"throttled", throttled},
};

constexpr KernelRule kKernelRules[] = {
    {"spill", spill},           {"uncoalesced", uncoalesced},     {"bank-conflict", bank_conflict},
    {"divergence", divergence}, {"small-grid", small_grid},       {"low-occupancy", low_occupancy},
    {"tail-wave", tail_wave},   {"barrier-stall", barrier_stall}, {"latency-bound", latency_bound},
};

/// A kernel's fault must be worth this share of the kernel's own time, and of all kernels' time.
constexpr double kSmallestOwnShare = 0.1;
constexpr double kSmallestKernelShare = 0.05;
/// And this long, which is about what two runs of one kernel differ by.
constexpr double kSmallestKernelSavingNs = 10e3;
/// A kernel that runs for less in all is not worth anyone's time.
constexpr double kShortestKernelTotalNs = 70e3;

Candidate to_candidate(std::string_view rule, Fault fault, const Facts& facts, Blame& blame) {
  Finding finding{std::string(rule),         std::move(fault.subject.text), fault.is_kernel, "",
                  std::move(fault.evidence), std::move(fault.advice)};
  finding.line = fault.is_kernel ? blame.of(fault.subject.stacks)
                                 : blame.with_caller(fault.subject.stacks, facts);
  if (finding.line) finding.line->follows_fault = fault.subject.precedes_line;
  if (fault.saving_ns) {
    finding.saving_ns = whole_ns(std::min(*fault.saving_ns, fault.involved_ns));
    finding.involved_ns = whole_ns(fault.involved_ns);
  }
  return {std::move(finding), std::move(fault.fix), fault.is_latent};
}

double least_kernel_saving_ns(const Facts& facts) {
  return std::max(kSmallestKernelSavingNs, kSmallestKernelShare * facts.kernel_total_ns);
}

struct NotableKernel {
  const KernelFacts* facts;
  double all_ns;  ///< of all its shapes
};

/// The shapes of those that take long enough for a fault to matter, or may do so.
std::vector<NotableKernel> notable_kernels(const Facts& facts) {
  struct Whole {
    double ns = 0;
    bool lacks_times = false;
  };
  analysis::DenseMap<std::string_view, Whole> by_name;
  for (const KernelFacts& kernel : facts.kernels) {
    Whole& whole = by_name[kernel.name];
    whole.ns += kernel.total_ns();
    whole.lacks_times |= !kernel.mean_ns;
  }
  std::vector<NotableKernel> notable;
  for (const KernelFacts& kernel : facts.kernels) {
    const Whole& whole = by_name[kernel.name];
    if ((whole.lacks_times || whole.ns >= least_kernel_saving_ns(facts)) &&
        !analysis::communicates(kernel.name)) {
      notable.push_back({&kernel, whole.ns});
    }
  }
  return notable;
}

/// One for each kernel name. Its shapes' savings add up, and the costliest shape is the evidence.
Faults check_kernels(const KernelRule& rule, const std::vector<NotableKernel>& kernels,
                     double least_ns) {
  struct Sum {
    Fault fault;
    double all_ns = 0;
    std::size_t shapes = 0;
  };
  std::map<std::string_view, Sum> by_name;
  for (const auto& [kernel, all_ns] : kernels) {
    const std::optional<KernelFault> found = rule.check(*kernel);
    if (!found || !(found->share >= kSmallestOwnShare)) continue;
    const Fault first{std::string(kernel->name), found->evidence, found->advice, {}, 0, true};
    Sum& sum = by_name.try_emplace(kernel->name, Sum{first, all_ns}).first->second;
    ++sum.shapes;
    for (const auto& [stack, launches] : kernel->launched_by.ns) {
      sum.fault.subject.stacks.add(stack, launches * found->share * kernel->mean_ns.value_or(1));
    }
    if (!kernel->mean_ns) continue;
    sum.fault.saving_ns = sum.fault.saving_ns.value_or(0) + found->share * kernel->total_ns();
    sum.fault.involved_ns += kernel->total_ns();
  }
  Faults faults;
  for (auto& [name, sum] : by_name) {
    Fault& fault = sum.fault;
    if (fault.saving_ns) {
      if (*fault.saving_ns < least_ns || fault.involved_ns < kShortestKernelTotalNs) continue;
      fault.fix = Fix{.kernel_shares = {{name, *fault.saving_ns / sum.all_ns}}};
    }
    if (sum.shapes > 1) {
      fault.evidence += " That is the costliest of " + report::counted(sum.shapes, "launch shape") +
                        " with this fault.";
    }
    faults.push_back(std::move(fault));
  }
  return faults;
}

std::vector<Finding> check_process(const Facts& facts, Blame& blame) {
  const bool has_calls = (facts.process->kinds & kCalls) != 0;
  std::vector<Candidate> candidates;
  for (const TimelineRule& rule : kTimelineRules) {
    if (rule.needs_sound_timeline && !facts.timeline_is_sound) continue;
    for (Fault& fault : rule.check(facts)) {
      if (!has_calls) fault.fix.reset();
      candidates.push_back(to_candidate(rule.name, std::move(fault), facts, blame));
    }
  }
  const std::vector<NotableKernel> kernels = notable_kernels(facts);
  for (const KernelRule& rule : kKernelRules) {
    for (Fault& fault : check_kernels(rule, kernels, least_kernel_saving_ns(facts))) {
      candidates.push_back(to_candidate(rule.name, std::move(fault), facts, blame));
    }
  }
  std::vector<Finding> findings = predict(std::move(candidates), facts);
  const auto explains_idle_time = [&](const Finding& finding) {
    return finding.rule != "failed-call" && finding.rule != "cold-start" &&
           !(facts.loop_is_dominant && finding.gains_outside_steps &&
             finding.matters_after.empty()) &&
           std::max(finding.worth_ns(), finding.predicted_later_ns) >=
               whole_ns(judged_idle_ns(facts) / 10);
  };
  if (std::ranges::any_of(findings, explains_idle_time)) return findings;
  const auto add = [&](std::string_view rule, Fault fault) {
    findings.push_back(to_candidate(rule, std::move(fault), facts, blame).finding);
  };
  const auto rare = rare_long_pauses(facts);
  if (!rare) {
    for (Fault& fault : mostly_idle(facts)) add("host-bound", std::move(fault));
  } else if (rare->first == PauseKind::kInput) {
    add("input-wait", input_fault(rare->second, facts));
  } else {
    add("host-bound", host_fault(rare->second, facts));
  }
  return findings;
}

ProcessFindings findings_of(const Facts& facts, Blame& blame) {
  const Process& process = *facts.process;
  ProcessFindings result{process.id, facts.selection->trace().origin_ns() + process.header.start_ns,
                         process.description(), facts.timeline.busy_ns > 0,
                         check_process(facts, blame)};
  for (Finding& finding : result.findings) finding.rank = process.header.rank;
  return result;
}

/// Of a thousand ranks, only the busiest and those with counters are needed to the end.
class KeptFacts {
 public:
  void add(Facts facts) {
    const auto load = [](const Facts& one) {
      return std::pair(one.kernel_total_ns, one.timeline.busy_ns);
    };
    const bool is_busiest = all.empty() || load(facts) > load(busiest());
    if (!is_busiest && !has_counters(facts)) return;
    if (is_busiest && !all.empty() && !has_counters(busiest())) {
      all.erase(all.begin() + static_cast<std::ptrdiff_t>(busiest_));
    }
    if (is_busiest) busiest_ = all.size();
    all.push_back(std::move(facts));
  }
  const Facts& busiest() const { return all.at(busiest_); }

  std::deque<Facts> all;

 private:
  static bool has_counters(const Facts& facts) {
    return (facts.process->kinds & kMeasurements) != 0;
  }

  std::size_t busiest_ = 0;
};

std::vector<Verdict> verdicts(const std::deque<Facts>& all) {
  std::vector<const KernelFacts*> measured;
  for (const Facts& facts : all) {
    for (const KernelFacts& kernel : facts.kernels) {
      if (kernel.counters) measured.push_back(&kernel);
    }
  }
  std::ranges::stable_sort(measured, std::greater(), &KernelFacts::total_ns);
  std::vector<Verdict> result;
  std::set<std::pair<std::string_view, std::string>> judged;
  for (const KernelFacts* kernel : measured) {
    Verdict verdict = judge(*kernel);
    if (judged.emplace(kernel->name, verdict.shape).second) result.push_back(std::move(verdict));
  }
  return result;
}

/// A sentence to append, if it was measuring that disturbed the kernels' times.
std::string where_to_find_times(const Trace& trace, const Facts& facts) {
  if ((trace.kinds() & (kMeasurements | kInstructions)) == 0) return "";
  if (!facts.steady || !facts.loop_is_dominant) {
    return " A run without counters has them, and so does one with --top and --replay kernel.";
  }
  return fmt::format(
      " `advise --from {}us --until {}us` judges the {} steps after the last that was measured.",
      facts.steady->start_ns / 1000, facts.steady->end_ns() / 1000 + 1, count_text(facts.steps));
}

/// Empty if every rule was checked.
std::string what_was_not_judged(const Trace& trace, const Facts& facts) {
  if ((trace.kinds() & (kKernels | kCopies | kMeasurements)) == 0) {
    return "The trace holds no GPU work to judge.";
  }
  const analysis::Filter& filter = facts.selection->filter();
  if (facts.kernels.empty() && facts.timeline.busy_ns == 0 && !filter.empty()) {
    return "No GPU work passes the filter, so nothing was judged.";
  }
  if (filter.picks_work()) {
    return "Waits, launches and copies were not judged, because the filter leaves out other work.";
  }
  if (facts.unseen_work) {
    return "Waits, launches and copies were not judged, because " +
           report::unseen_work_text(*facts.unseen_work) + ".";
  }
  if (!facts.timeline_is_sound) {
    return "Waits, launches and copies were not judged, because many kernels have no undisturbed "
           "times." +
           where_to_find_times(trace, facts);
  }
  if ((trace.kinds() & kCalls) != 0) return "";
  return "Waits, allocations and failed calls were not judged, because the trace has no API calls.";
}

std::vector<std::string> notes(const Facts& facts, const std::string& unjudged) {
  std::vector<std::string> result;
  const Timeline& timeline = facts.timeline;
  if (timeline.start_up.count != 0) {
    result.push_back(fmt::format(
        "Set apart: starting CUDA took {}. It shows under {}, which is not slow itself.",
        time_text(timeline.start_up.ns), facts.symbols->name(timeline.start_up_call)));
  }
  if (timeline.loading.count != 0) {
    result.push_back(fmt::format("Set apart: {} loaded code, and took {}.",
                                 report::counted(timeline.loading.count, "call"),
                                 time_text(timeline.loading.ns)));
  }
  if (timeline.unrecorded_ns > 0) {
    result.push_back(fmt::format(
        "Set apart: {} between GPU work were {}, and do not count as idle.",
        time_text(timeline.unrecorded_ns),
        facts.selection->filter().range.empty() ? "not recorded"
                                                : "outside the chosen ranges or not recorded"));
  }
  if (!facts.held_steps.empty()) result.push_back("Set apart: " + facts.held_steps + ".");
  if (!unjudged.empty()) result.push_back(unjudged);
  const bool has_window = facts.selection->filter().from_ns || facts.selection->filter().to_ns;
  if (facts.steady_only_from_ns) {
    result.push_back(fmt::format(
        "The chosen time is all start-up and warm-up, so what is found in it may happen only once. "
        "The steady steps begin at {}.",
        time_text(*facts.steady_only_from_ns)));
  } else if (facts.steady && facts.loop_is_dominant &&
             (has_window || facts.loop_begins_unseen || analysis::is_excerpt(*facts.process))) {
    result.push_back(fmt::format("The {} part of the run has {} steady steps of {}.",
                                 has_window ? "chosen" : "recorded", count_text(facts.steps),
                                 time_text(facts.step_ns)));
  } else if (facts.steady && facts.loop_is_dominant) {
    result.push_back(fmt::format(
        "Set apart: the first {} were start-up and warm-up. After them came {} steps of {}.",
        time_text(facts.steady->start_ns), count_text(facts.steps), time_text(facts.step_ns)));
  } else if (facts.steady) {
    result.push_back(fmt::format(
        "A loop of {} steps of {} began at {}. It is the lesser part of the run.",
        count_text(facts.steps), time_text(facts.step_ns), time_text(facts.steady->start_ns)));
  } else if (judged_idle_ns(facts) > 0) {
    result.emplace_back(
        "The chosen time has under 3 steps after the warm-up, so a longer one may rank findings "
        "otherwise. Idle time before its first GPU work and after its last was not judged.");
  }
  return result;
}

JudgedProcesses judge_processes(const analysis::Selection& selection, bool is_part,
                                KeptFacts& kept) {
  const Trace& trace = selection.trace();
  std::optional<analysis::RankSummarizer> summarizer;
  if (is_part || trace.processes().size() > 1) {
    summarizer.emplace(selection,
                       analysis::SummaryOptions{.is_part = is_part,
                                                .describe = report::line_describer(selection)});
  }
  JudgedProcesses judged;
  Blame blame(selection);
  const std::vector<analysis::KernelLines> code = analysis::summarize_lines(selection);
  gather_facts(selection, [&](Facts facts, const analysis::Loop& loop) {
    add_instruction_counts(code, facts);
    add_source_lines(code, judged.findings.emplace_back(findings_of(facts, blame)).findings);
    if (summarizer) judged.ranks.push_back(summarizer->summarize(*facts.process, &loop));
    kept.add(std::move(facts));
  });
  return judged;
}

}  // namespace

JudgedProcesses judge_part(const analysis::Selection& selection) {
  KeptFacts kept;
  return judge_processes(selection, true, kept);
}

Advice advise(const analysis::Selection& selection) {
  const Trace& trace = selection.trace();
  KeptFacts kept;
  JudgedProcesses judged = judge_processes(selection, false, kept);
  if (judged.findings.empty()) {
    return {.notes = {trace.processes().empty() ? "The trace holds no process to judge."
                                                : "No process passes the filter."}};
  }
  const analysis::Job job(std::move(judged.ranks));
  Advice advice{.findings = job_findings(std::move(judged.findings), job),
                .verdicts = verdicts(kept.all)};
  // Counters tell nothing of a program that hangs.
  const bool hangs = std::ranges::count(advice.findings, "stall", &Finding::rule) != 0 ||
                     !job.stuck.empty() || job.names_absent_rank();
  if (!hangs) advice.next_steps = next_steps(trace, kept.busiest(), advice.findings);
  advice.unjudged = what_was_not_judged(trace, kept.busiest());
  advice.notes = notes(kept.busiest(), advice.unjudged);
  if (!job.stuck.empty())
    advice.notes.push_back("The job hangs: " + report::stuck_sentence(job) + ".");
  std::vector<std::string> caveats;
  report::add_rank_caveats(job, caveats);
  for (const std::string& caveat : caveats) advice.notes.push_back("In this job, " + caveat + ".");
  return advice;
}

}  // namespace warpscope::advice
