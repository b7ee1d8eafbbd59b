#include "advice/pauses.hpp"

#include <algorithm>

#include "advice/worker_pace.hpp"
#include "base/text.hpp"
#include "report/idle_text.hpp"
#include "report/units.hpp"

namespace warpscope::advice {
namespace {

using analysis::HostState;

/// Of the steady steps, or without a loop, of the timeline.
constexpr double kSmallestShare = 0.1;
constexpr std::uint64_t kFewestPausesInSteps = 3;
/// A state or a system call with less of the pauses is not named.
constexpr double kSmallestNamedShare = 0.15;
/// Of the idle time, for pauses that are too few to be a habit.
constexpr double kSmallestRareShare = 1.0 / 3;
/// Freeing memory has been seen to take up to 0.9 times as long as uploading it.
constexpr double kLongestFreeingPerUpload = 2;

template <class Key>
Key largest(const std::map<Key, double>& times) {
  return std::ranges::max_element(times, {}, [](const auto& one) { return one.second; })->first;
}

/// These have one cause, whichever line they interrupt.
bool strikes_anywhere(HostState state) {
  return state == HostState::kWaitingForCore || state == HostState::kThrottled ||
         state == HostState::kWaitingForGil || state == HostState::kCollectingGarbage;
}

double judged_ns(const Facts& facts) {
  return facts.steady ? facts.steps * facts.step_ns : facts.timeline.span_ns;
}

std::string states_text(const Pauses& pauses, const Symbols& symbols) {
  std::vector<std::pair<HostState, double>> states(pauses.by_state.begin(), pauses.by_state.end());
  std::ranges::stable_sort(states, std::greater(), [](const auto& one) { return one.second; });
  const NameId call = pauses.by_system_call.empty() ? 0 : largest(pauses.by_system_call);
  std::vector<std::string> parts;
  for (const auto& [state, ns] : states) {
    if (!parts.empty() && ns < kSmallestNamedShare * pauses.ns) break;
    parts.emplace_back(words_for(state));
    if (call != 0 && parts.size() == 1) parts.back() += " in " + symbols.name(call) + "()";
    if (ns < 0.9 * pauses.ns) parts.back() += " (" + share_text(ns / pauses.ns) + ")";
  }
  return join(parts, ", or ");
}

bool is_mostly_idle(const Facts& facts) {
  const double idle_ns = judged_idle_ns(facts);
  return facts.timeline_is_sound && idle_ns > judged_ns(facts) / 2 &&
         matters(idle_ns, facts.timeline);
}

/// One long pause is a phase of the program, and no habit.
bool are_a_costly_habit(const Pauses& pauses, const Facts& facts) {
  const double recurring_ns = pauses.ns + pauses.hidden_ns - pauses.longest_ns;
  return pauses.count >= (facts.steady ? kFewestPausesInSteps : kFewestLoopRounds) &&
         recurring_ns >= kSmallestShare * judged_ns(facts) && matters(recurring_ns, facts.timeline);
}

/// Samples can miss a short pause in a short run. Just before the next line, it can be on few
/// others.
bool is_on_line(const analysis::Activity& activity, FrameId line, const Facts& facts) {
  if (!activity.stack_is_next) {
    return activity.state == HostState::kComputing &&
           facts.symbols->stack(activity.stack).frame == line;
  }
  const StackFrame& own = facts.symbols->frame(line);
  const StackFrame& next = facts.symbols->frame(facts.selection->user_lines().of(activity.stack));
  return (facts.process->kinds & kThreadSamples) != 0 && activity.state == HostState::kUnknown &&
         next.file == own.file && next.line == own.line + 1;
}

/// All that is left for `x = x.to("cuda")` to do after its copy is to drop the host's tensor.
bool frees_an_upload(StackId next, const analysis::Activity& activity, double ns,
                     const Facts& facts) {
  const auto upload = facts.timeline.uploads_before.find(next);
  return upload != facts.timeline.uploads_before.end() &&
         is_on_line(activity, upload->second, facts) &&
         ns <= kLongestFreeingPerUpload * facts.timeline.pageable_copies.ns;
}

bool is_io(HostState state) {
  return state == HostState::kFileIo || state == HostState::kNetworkIo;
}

bool may_be_part_of_io(HostState state) { return is_io(state) || state == HostState::kComputing; }

/// Helpers are sampled during such waits, and say nothing about the rest of their gap.
bool may_wait_for_helpers(const std::pair<const HostState, double>& time) {
  return time.first != HostState::kComputing && time.first != HostState::kSleeping;
}

/// A read or a write computes as well as waits, and one change removes both. So on a line that does
/// both, they count as whichever takes longer.
std::map<FrameId, HostState> states_of_io_lines(const analysis::HostGapTotals& gaps,
                                                const Facts& facts) {
  std::map<FrameId, std::map<HostState, double>> lines;
  for (const auto& [activity, share] : gaps.shares) {
    if (!activity.stack_is_next && may_be_part_of_io(activity.state)) {
      lines[facts.selection->user_lines().of(activity.stack)][activity.state] += share;
    }
  }
  std::map<FrameId, HostState> usual;
  for (const auto& [line, states] : lines) {
    if (line != 0 && states.size() > 1) usual[line] = largest(states);
  }
  return usual;
}

HostState counted_state(const analysis::Activity& activity,
                        const std::map<FrameId, HostState>& io_lines, const Facts& facts) {
  const auto line = io_lines.find(facts.selection->user_lines().of(activity.stack));
  return may_be_part_of_io(activity.state) && line != io_lines.end() ? line->second
                                                                     : activity.state;
}

std::map<std::pair<HostState, FrameId>, Pauses> grouped_pauses(const Facts& facts, PauseKind kind) {
  std::map<std::pair<HostState, FrameId>, Pauses> groups;
  for (const auto& [gap, totals] : facts.timeline.host_gaps) {
    if (!gap.is_pause) continue;
    const FrameId line = facts.selection->user_lines().of(gap.next);
    const bool paced = is_paced_by_workers(totals, facts);
    const std::map<FrameId, HostState> io_lines = states_of_io_lines(totals, facts);
    std::map<Pauses*, double> shares;
    std::set<const Pauses*> pacing;
    for (const auto& [activity, share] : totals.shares) {
      const HostState state = counted_state(activity, io_lines, facts);
      const bool loads = facts.selection->host_states().is_in_data_loader(activity.stack);
      const bool anywhere = strikes_anywhere(state);
      const bool input =
          (loads && !anywhere) || is_io(state) || state == HostState::kWaitingForWorkers;
      const double ns = share * static_cast<double>(totals.ns);
      const PauseKind found = input ? PauseKind::kInput
                              : frees_an_upload(gap.next, activity, ns, facts)
                                  ? PauseKind::kFreeingUploads
                                  : PauseKind::kOtherHostWork;
      if (found != kind) continue;
      Pauses& pauses = groups[{input ? HostState::kUnknown : state, anywhere ? 0 : line}];
      shares[&pauses] += share;
      if (paced && awaits_their_pace(activity, facts)) pacing.insert(&pauses);
      pauses.by_state[activity.state] += ns;
      pauses.by_system_call[activity.system_call] += ns;
      pauses.stacks.add(activity.stack, ns);
      pauses.in_data_loader |= loads;
      if (activity.stack_is_next) pauses.next_stacks.add(activity.stack, ns);
    }
    for (const auto& [pauses, share] : shares) {
      pauses->ns += share * static_cast<double>(totals.ns);
      pauses->count += totals.count;
      pauses->longest_ns =
          std::max(pauses->longest_ns, share * static_cast<double>(totals.longest_ns));
      if (totals.helpers && std::ranges::any_of(pauses->by_state, may_wait_for_helpers)) {
        pauses->helpers += *totals.helpers;
      }
      pauses->fix.pause_shares[gap.next] = share;
      // A short wait for a lock, beside that for the workers, is not what sets the pace.
      if (!pacing.contains(pauses) || (kind != PauseKind::kInput && share <= 0.5)) continue;
      pauses->fix.faster_workers = true;
      pauses->hidden_ns += (1 - share) * static_cast<double>(totals.ns);
    }
  }
  return groups;
}

}  // namespace

double judged_idle_ns(const Facts& facts) {
  if (facts.steady) return facts.timeline.steady_idle_ns;
  const analysis::Filter& filter = facts.selection->filter();
  return filter.from_ns || filter.to_ns ? facts.timeline.span_ns - facts.timeline.busy_ns : 0;
}

HostState Pauses::usual_state() const { return largest(by_state); }

std::vector<Pauses> costly_pauses(const Facts& facts, PauseKind kind) {
  std::vector<Pauses> costly;
  for (auto& [key, pauses] : grouped_pauses(facts, kind)) {
    if (are_a_costly_habit(pauses, facts)) costly.push_back(std::move(pauses));
  }
  return costly;
}

Pauses freeing_of_uploads(const Facts& facts) {
  Pauses all;
  if (facts.timeline.uploads_before.empty()) return all;
  for (const auto& [key, pauses] : grouped_pauses(facts, PauseKind::kFreeingUploads)) {
    all.ns += pauses.ns;
    all.fix += pauses.fix;
  }
  return all;
}

std::optional<std::pair<PauseKind, Pauses>> rare_long_pauses(const Facts& facts) {
  if (!is_mostly_idle(facts)) return std::nullopt;
  std::optional<std::pair<PauseKind, Pauses>> longest;
  for (const PauseKind kind : {PauseKind::kInput, PauseKind::kOtherHostWork}) {
    for (auto& [key, pauses] : grouped_pauses(facts, kind)) {
      const double least_ns =
          longest ? longest->second.ns : kSmallestRareShare * judged_idle_ns(facts);
      if (pauses.ns > least_ns && !are_a_costly_habit(pauses, facts)) {
        longest.emplace(kind, std::move(pauses));
      }
    }
  }
  return longest;
}

Fault pause_fault(const Pauses& pauses, const Facts& facts, std::string subject,
                  std::string advice) {
  std::string evidence =
      fmt::format("The GPU sat idle for {} {} ({}) while the host was {}.",
                  time_text(facts.steady ? pauses.ns / facts.steps : pauses.ns),
                  facts.steady ? "a step" : "in " + report::counted(pauses.count, "pause"),
                  share_text(pauses.ns / judged_ns(facts)), states_text(pauses, *facts.symbols));
  evidence += report::few_samples_sentence(*facts.process, pauses.ns);
  const analysis::Helpers helpers = pauses.helpers.without_bystanders();
  const std::string meanwhile = report::helpers_sentence(helpers, *facts.selection);
  if (!meanwhile.empty()) evidence += " Meanwhile, " + meanwhile;
  if (!are_a_costly_habit(pauses, facts)) {
    evidence += fmt::format(
        " One pause of {} is much of that, so record more steps to see whether it recurs.",
        time_text(pauses.longest_ns));
  }
  Subject about(std::move(subject), pauses.stacks);
  const StackId most = pauses.stacks.ns.empty() ? 0 : largest(pauses.stacks.ns);
  const auto unsampled = pauses.next_stacks.ns.find(most);
  about.precedes_line =
      unsampled != pauses.next_stacks.ns.end() && unsampled->second > pauses.stacks.ns.at(most) / 2;
  if (pauses.usual_state() == HostState::kWaitingForGil) {
    // The line to change is the one that holds it.
    StackTimes holders;
    for (const auto& [seen, ns] : helpers.sampled_ns) holders.add(seen.second.stack, ns);
    if (!holders.ns.empty() && helpers.workers.count() == 0) about = {about.text, holders};
  }
  return {std::move(about), evidence, std::move(advice), pauses.ns, pauses.ns, false, pauses.fix};
}

Faults mostly_idle(const Facts& facts) {
  if (!facts.steady || !is_mostly_idle(facts)) return {};
  const Timeline& timeline = facts.timeline;
  const double idle_ns = timeline.steady_idle_ns;
  const analysis::IdleCause cause = largest(timeline.steady_idle_by_cause);
  const double ns = timeline.steady_idle_by_cause.at(cause);
  StackTimes stacks = timeline.steady_idle_stacks;
  Pauses own;
  for (const auto& [gap, totals] : timeline.host_gaps) {
    for (const auto& [activity, share] : totals.shares) {
      stacks.add(activity.stack, share * totals.ns);
      own.by_state[activity.state] += share * totals.ns;
      own.ns += share * totals.ns;
    }
  }
  const bool has_states = cause == analysis::IdleCause::kHostCode && own.ns > 0 &&
                          own.by_state[HostState::kUnknown] < own.ns;
  const std::string usual = has_states ? std::string(words_for(own.usual_state()))
                                       : report::idle_text({cause}, *facts.symbols);
  const std::string what = has_states ? "outside CUDA: " + states_text(own, *facts.symbols) : usual;
  return {
      {Subject("the host is " + usual, stacks),
       fmt::format("The GPU sat idle for {} a step ({}), in gaps with no one large cause. For {} "
                   "of that time the host was {}.{}",
                   time_text(idle_ns / facts.steps), share_text(idle_ns / judged_ns(facts)),
                   share_text(ns / idle_ns), what,
                   report::few_samples_sentence(*facts.process, idle_ns)),
       "Give each launch more work, as with a larger batch, or do less on the host between "
       "launches. `warpscope stats --report step-parts` lists the gaps.",
       idle_ns, idle_ns}};
}

}  // namespace warpscope::advice
