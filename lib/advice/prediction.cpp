#include "advice/prediction.hpp"

#include <algorithm>

#include "advice/replay.hpp"
#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

/// A fault is hidden if its fix gains less than this share of its upper bound, and of the time.
constexpr double kLeastOfItsBound = 0.25, kLeastOfTheTime = 0.03;
/// Each takes three replays.
constexpr std::size_t kMostPredictions = 24;

/// A framework's longer gaps between launches look like work of the host's, but a graph has none.
bool is_cured_by_graphs(const Candidate& pauses, const Candidate& largest, const Replay& replay) {
  if (!largest.fix->graphs || pauses.fix->pause_shares.empty()) return false;
  Fix both = *largest.fix;
  both += *pauses.fix;
  return replay.gain_of(both).run_ns - static_cast<double>(*largest.finding.predicted_ns) <
         kLeastOfItsBound * static_cast<double>(*pauses.finding.predicted_ns);
}

/// What a wait costs after the other fixes. Nothing if that is under a share of the time then left.
std::optional<double> later_cost(const Fix& wait, Fix others, double least_share,
                                 const Replay& replay, const Facts& facts) {
  const double others_ns = replay.gain_of(others).run_ns;
  others += wait;
  const double ns = replay.gain_of(others).run_ns - others_ns;
  if (ns < least_share * (facts.timeline.span_ns - others_ns)) return std::nullopt;
  return ns;
}

/// Slow launches keep the host behind the GPU, and so hide a wait, even where they are too few to
/// draw a finding.
std::optional<double> cost_of_latent_wait(Candidate& wait, Fix others, const Replay& replay,
                                          const Facts& facts) {
  if (auto ns = later_cost(*wait.fix, others, kSmallestLatentShare, replay, facts)) return ns;
  others.graphs = true;
  const std::optional<double> ns = later_cost(*wait.fix, others, kLeastOfTheTime, replay, facts);
  if (ns)
    wait.finding.evidence += " The saving assumes that launches are quick too, as in a graph.";
  return ns;
}

/// The first of `ranked`, or null. What happens before or after the loop cannot hide a wait in it.
const Candidate* largest_that_may_hide(const Candidate* wait,
                                       const std::vector<Candidate*>& ranked) {
  for (const Candidate* other : ranked) {
    if (other != wait && !other->finding.gains_outside_steps) return other;
  }
  return nullptr;
}

/// 0 if the steps leave time out, as they do for collecting samples. The replay's cost has that
/// too.
double tracing_step_ns(const Replay& replay, const Facts& facts) {
  const auto span_ns = static_cast<double>(facts.steady.value_or(Span{}).duration_ns);
  if (facts.steps * facts.step_ns < 0.99 * span_ns) return 0;
  return replay.cost_of_tracing().steady_ns / facts.steps;
}

}  // namespace

std::vector<Finding> predict(std::vector<Candidate> candidates, const Facts& facts) {
  if (std::ranges::all_of(candidates, &Candidate::is_latent)) return {};
  std::vector<Candidate*> replayed;
  for (Candidate& candidate : candidates) {
    if (candidate.fix && candidate.finding.saving_ns) replayed.push_back(&candidate);
  }
  std::ranges::stable_sort(replayed, std::greater(),
                           [](auto* one) { return one->finding.saving_ns; });
  replayed.resize(facts.timeline_is_sound ? std::min(replayed.size(), kMostPredictions) : 0);
  std::optional<Replay> replay;
  if (!replayed.empty()) replay.emplace(facts);

  Fix all;
  for (Candidate* one : replayed) {
    Gain gain = replay->gain_of(*one->fix);
    if (one->fix->graphs) {  // which also removes longer gaps than its rule counts
      if (gain.run_ns > 1.1 * static_cast<double>(*one->finding.saving_ns)) {
        one->finding.evidence += " A graph would also remove longer gaps, of up to 1 ms.";
      }
      one->finding.saving_ns = std::max(*one->finding.saving_ns, whole_ns(gain.run_ns));
      one->finding.involved_ns = std::max(one->finding.involved_ns, one->finding.saving_ns);
    }
    // Beyond the time that the cause takes up, a gain rests on small effects that are guesses.
    if (const auto most_ns = static_cast<double>(*one->finding.saving_ns); gain.run_ns > most_ns) {
      gain = {most_ns, gain.steady_ns * most_ns / gain.run_ns};
    }
    one->finding.predicted_ns = whole_ns(gain.run_ns);
    if (facts.steady) {
      one->finding.gains_outside_steps = gain.steady_ns < gain.run_ns / 2;
      one->finding.step_ns = whole_ns(facts.step_ns);
      one->finding.tracing_step_ns = whole_ns(tracing_step_ns(*replay, facts));
      one->finding.predicted_step_ns =
          whole_ns(std::min(gain.steady_ns / facts.steps, facts.step_ns));
    }
    all += *one->fix;
  }
  std::ranges::stable_sort(replayed, std::greater(),
                           [](auto* one) { return one->finding.predicted_ns; });

  std::set<const Candidate*> pointless;
  std::optional<double> all_ns;  // replayed for the first finding that needs it
  for (Candidate* one : replayed) {
    Finding& finding = one->finding;
    const double least_ns = std::min(kLeastOfItsBound * static_cast<double>(*finding.saving_ns),
                                     kLeastOfTheTime * facts.timeline.span_ns);
    if (!one->is_latent && static_cast<double>(*finding.predicted_ns) >= least_ns) {
      if (is_cured_by_graphs(*one, *replayed[0], *replay)) pointless.insert(one);
      continue;
    }
    Fix others;
    for (const Candidate* other : replayed) {
      if (other != one) others += *other->fix;
    }
    // It may be hidden by the largest of the others, or only by all of them together.
    const Candidate* largest = one->is_latent
                                   ? largest_that_may_hide(one, replayed)
                                   : replayed[one == replayed[0] && replayed.size() > 1 ? 1 : 0];
    std::optional<double> later_ns;
    if (!one->is_latent) {
      if (!all_ns) all_ns = replay->gain_of(all).run_ns;
      Fix both = *largest->fix;
      if (largest != one) both += *one->fix;
      const double ns = std::max(
          *all_ns - replay->gain_of(others).run_ns,
          replay->gain_of(both).run_ns - static_cast<double>(*largest->finding.predicted_ns));
      if (ns >= least_ns) later_ns = ns;
    } else if (largest != nullptr) {
      later_ns = cost_of_latent_wait(*one, others, *replay, facts);
    }
    if (later_ns) {
      finding.matters_after = largest->finding.rule;
      finding.predicted_later_ns = whole_ns(*later_ns);
      // Its bound was the whole gap after each wait, which the larger fault fills.
      if (one->is_latent) {
        finding.saving_ns =
            std::min(finding.saving_ns, std::max(finding.predicted_ns, finding.predicted_later_ns));
      }
    } else {
      pointless.insert(one);
    }
  }

  std::vector<Finding> findings;
  for (Candidate& candidate : candidates) {
    const bool stays_latent = candidate.is_latent && candidate.finding.matters_after.empty();
    if (pointless.contains(&candidate) || stays_latent) continue;
    findings.push_back(std::move(candidate.finding));
  }
  return findings;
}

}  // namespace warpscope::advice
