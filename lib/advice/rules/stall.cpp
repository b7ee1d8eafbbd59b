// In a snapshot: what has been unfinished for far longer than a step.
#include <algorithm>

#include "advice/rules.hpp"
#include "analysis/names.hpp"
#include "analysis/pending.hpp"
#include "analysis/snapshot.hpp"
#include "report/short_name.hpp"

namespace warpscope::advice {
namespace {

using analysis::Pending;

constexpr std::size_t kStalledNameWidth = 48;

std::string stall_remedy(const Pending& stuck) {
  if (stuck.kind == Pending::Kind::kThread) return "Look for what that thread waits for.";
  if (analysis::communicates(stuck.name)) {
    return "It waits for other ranks. Read the snapshots of all ranks together, and check the "
           "network if none is named.";
  }
  if (stuck.is_whole_graph) {
    return "The graph is one record here. With --graph-trace node, a snapshot names the kernel "
           "that is stuck. If the graph has collectives, suspect a rank with no unfinished work.";
  }
  return stuck.kind == Pending::Kind::kCall
             ? "Look for the work or the other thread that the call waits for."
             : "Look for a loop in it that cannot end, or for a flag or an event that it waits "
               "for.";
}

}  // namespace

Faults stall(const Facts& facts) {
  if (!analysis::is_snapshot(*facts.process)) return {};
  // An idle server's threads wait for long too, so they count only in a stall that was noticed.
  const bool noticed =
      analysis::find_snapshot_marks(facts.selection->trace(), *facts.process).has_stall;
  const std::vector<Pending> pending =
      analysis::find_pending(facts.selection->with({.process_index = facts.process->index}));
  const auto stuck = std::ranges::find_if(pending, [&](const Pending& one) {
    using enum Pending::State;
    return (one.state == kRunning || one.state == kInCall || (one.state == kSampled && noticed)) &&
           !one.ended_later && analysis::is_hang(one.moment_ns - one.start_ns, facts.step_ns);
  });
  if (stuck == pending.end()) return {};
  // No work is stuck, so a long wait beside work that has just started is for a deep queue.
  const bool gpu_advances = std::ranges::any_of(pending, [](const Pending& one) {
    return one.state == Pending::State::kRunning &&
           one.moment_ns - one.start_ns < analysis::kShortestHangNs;
  });
  if (stuck->state == Pending::State::kInCall && gpu_advances) return {};
  const auto age_ns = static_cast<double>(stuck->moment_ns - stuck->start_ns);
  const bool is_thread = stuck->kind == Pending::Kind::kThread;
  Subject subject(is_thread ? fmt::format("the host is {}", stuck->name)
                            : report::short_name(stuck->name, kStalledNameWidth) + " does not end");
  subject.stacks.add(stuck->stack, age_ns);
  return {{std::move(subject), fmt::format("It had lasted {} at the snapshot.", time_text(age_ns)),
           stall_remedy(*stuck) + " `warpscope stats TRACE --report pending` lists all that was "
                                  "unfinished.",
           std::nullopt, age_ns}};
}

}  // namespace warpscope::advice
