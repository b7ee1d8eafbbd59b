// Any kind of event, or pair of kinds in a row, may mark the start of a step. Such a mark cuts the
// sequence into pieces, and is good if like pieces cover most of the time.
#include "analysis/loop_search.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "analysis/dense_map.hpp"
#include "analysis/numbering.hpp"

namespace warpscope::analysis {
namespace {

using Events = std::span<const LoopEvent>;

constexpr std::size_t kFewestIrregularSteps = 16;
/// Of the events of two pieces, those that must be of the same kinds.
constexpr double kLeastLikeness = 0.8;
/// The same for a piece and the typical one, which may be far apart.
constexpr double kLeastOfTypical = 0.6;
/// A loop counts if it covers this much of the time that the best one does.
constexpr double kLeastCoverage = 0.75;
/// No model has this many layers, so a loop that is this much inside another is the steps.
constexpr std::size_t kMostLayers = 150;
constexpr std::size_t kMostMarksCompared = 24;
constexpr std::size_t kMostUnlikeFirstSteps = 8;

template <class Number>
Number quantile(std::vector<Number> values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

bool near(std::size_t a, std::size_t b) { return 8 * std::max(a, b) <= 9 * std::min(a, b); }

class Likeness {
 public:
  /// The share of `wanted` that has an event of its kind in `other`, each used once.
  double share_of(Events wanted, Events other) {
    std::size_t found = 0;
    // Comparing costs the length of both, so a far shorter piece is not worth it.
    if (2 * other.size() < wanted.size()) return 0;
    for (const LoopEvent& event : wanted) ++grown_to(counts_, event.kind);
    for (const LoopEvent& event : other) {
      std::uint32_t& count = grown_to(counts_, event.kind);
      found += count > 0 ? 1 : 0;
      count -= count > 0 ? 1 : 0;
    }
    for (const LoopEvent& event : wanted) counts_[event.kind] = 0;
    return static_cast<double>(found) / static_cast<double>(wanted.size());
  }

 private:
  std::vector<std::uint32_t> counts_;  ///< by kind; all 0 between calls
};

/// Piece i runs from positions[i] to positions[i + 1].
struct Mark {
  std::vector<std::uint32_t> positions;
  std::size_t usual_length = 0;
  std::vector<bool> like;  ///< by piece
  double covered_ns = 0;
  std::size_t typical = 0;  ///< the like piece in the middle of that time

  std::size_t length(std::size_t piece) const { return positions[piece + 1] - positions[piece]; }
  Events piece(Events events, std::size_t number) const {
    return events.subspan(positions[number], length(number));
  }

  /// A rare, long piece counts as an ordinary one, or one pause could decide everything.
  void measure(Events events) {
    std::vector<std::int64_t> times;
    for (std::size_t i = 0; i < like.size(); ++i) {
      if (like[i]) times.push_back(events[positions[i + 1]].done_ns - events[positions[i]].done_ns);
    }
    covered_ns = 0;
    if (times.size() + 1 < kFewestSteps) return;
    const std::int64_t most_ns = quantile(times, 0.9);
    for (const std::int64_t ns : times) covered_ns += static_cast<double>(std::min(ns, most_ns));
    double so_far_ns = 0;
    auto time = times.begin();
    for (std::size_t i = 0; i < like.size() && 2 * so_far_ns <= covered_ns; ++i) {
      if (!like[i]) continue;
      so_far_ns += static_cast<double>(std::min(*time++, most_ns));
      typical = i;
    }
  }

  void judge_by_length(Events events) {
    std::vector<std::size_t> lengths(positions.size() - 1);
    for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = length(i);
    usual_length = quantile(lengths, 0.5);
    for (const std::size_t one : lengths) like.push_back(near(one, usual_length));
    measure(events);
  }

  /// Each piece against its neighbours, so that the kernels may change slowly. Then against the
  /// piece in the middle of their time, since two phases of a program may share a mark.
  void judge_by_content(Events events, Likeness& likeness) {
    std::vector<bool> resembles(like.size());
    for (std::size_t i = 0; i + 1 < like.size(); ++i) {
      if (like[i] && like[i + 1] &&
          likeness.share_of(piece(events, i), piece(events, i + 1)) >= kLeastLikeness) {
        resembles[i] = resembles[i + 1] = true;
      }
    }
    like = std::move(resembles);
    measure(events);
    for (std::size_t i = 0; i < like.size(); ++i) {
      like[i] = like[i] && belongs(events, i, likeness);
    }
    measure(events);
  }

  bool belongs(Events events, std::size_t number, Likeness& likeness) const {
    return likeness.share_of(piece(events, typical), piece(events, number)) >= kLeastOfTypical;
  }

  bool computes(Events events) const {
    return !std::ranges::all_of(piece(events, typical), &LoopEvent::is_copy);
  }

  bool involves_host(Events events) const {
    std::size_t with = 0, all = 0;
    for (std::size_t i = 0; i < like.size(); ++i) {
      if (!like[i]) continue;
      ++all;
      with += std::ranges::any_of(piece(events, i), &LoopEvent::involves_host) ? 1 : 0;
    }
    return with >= kLeastLikeness * all;
  }
};

class Search {
 public:
  explicit Search(Events events) : events_(events) {
    for (const LoopEvent& event : events_) ++grown_to(events_of_kind_, event.kind);
    DenseMap<std::uint64_t, std::uint32_t> counts;
    std::vector<std::uint32_t> occurrences;  // as positions in `counts`
    occurrences.reserve(2 * events_.size());
    for_each_key([&](std::uint64_t key, std::size_t) {
      ++counts.entry(occurrences.emplace_back(counts.position_of(key))).second;
    });
    std::vector<Mark*> marks;
    for (const auto& [key, count] : counts) {
      marks.push_back(count >= kFewestSteps ? &marks_[key] : nullptr);
    }
    auto occurrence = occurrences.begin();
    for_each_key([&](std::uint64_t, std::size_t position) {
      if (Mark* mark = marks[*occurrence++]) mark->positions.push_back(position);
    });
    for (auto& entry : marks_) entry.second.judge_by_length(events_);
  }

  Likeness likeness;

  /// Of nested loops, the innermost whose rounds compute and involve the host, or else the
  /// outermost.
  const Mark* best() {
    const Mark* chosen = nullptr;
    for (const Mark* outer : levels()) {
      if (chosen != nullptr && chosen->computes(events_) &&
          (chosen->involves_host(events_) ||
           chosen->like.size() >= kMostLayers * outer->like.size())) {
        break;
      }
      chosen = outer;
    }
    return chosen;
  }

  /// The first mark in a step that occurs once in each, and how far into the step it lies.
  std::pair<Mark, std::size_t> earliest_like(const Mark& mark, std::size_t step_start) {
    std::vector<std::pair<const Mark*, std::size_t>> found;
    std::map<std::size_t, std::size_t> votes;
    for (std::size_t offset = 0; offset < mark.usual_length; ++offset) {
      for (const std::uint64_t key : keys_at(std::min(step_start + offset, events_.size() - 1))) {
        const auto other = marks_.find(key);
        if (other == marks_.end() || !near(other->second.usual_length, mark.usual_length) ||
            other->second.covered_ns < kLeastCoverage * mark.covered_ns) {
          continue;
        }
        found.emplace_back(&other->second, offset);
        ++votes[other->second.positions.size()];
      }
    }
    // Some are missing from the first step, and some also occur outside the loop.
    const auto fewer_votes = [&](const auto& a, const auto& b) {
      const std::size_t count_a = a.first->positions.size(), count_b = b.first->positions.size();
      return std::pair(votes[count_a], count_a) < std::pair(votes[count_b], count_b);
    };
    if (found.empty()) return {mark, 0};
    const auto [chosen, offset] = *std::ranges::max_element(found, fewer_votes);
    Mark judged = *chosen;
    judged.judge_by_content(events_, likeness);
    return judged.covered_ns > 0 ? std::pair(judged, offset) : std::pair(mark, std::size_t{0});
  }

  /// For steps whose lengths differ, as they do where a batch or a model's path changes. Such a
  /// step lies between two events that involve the host, and has mostly the kinds that the last one
  /// had.
  std::vector<std::size_t> irregular_steps(const Mark* regular) const {
    // A regular loop that covers little may be a few steps that happen to be alike. One with as
    // many steps is the same loop, whose long pauses it does not count.
    const double least_ns = regular == nullptr ? 0 : 3 * regular->covered_ns;
    const auto regular_steps = static_cast<std::size_t>(
        regular == nullptr ? 0 : std::count(regular->like.begin(), regular->like.end(), true));
    std::vector<const Mark*> ranked;
    for (const auto& [key, mark] : marks_) {
      const auto involves_host = [&](std::uint32_t at) { return events_[at].involves_host; };
      if (key <= UINT32_MAX && mark.positions.size() >= kFewestIrregularSteps &&
          !near(regular_steps, mark.like.size()) &&
          std::ranges::all_of(mark.positions, involves_host)) {
        ranked.push_back(&mark);
      }
    }
    ranked.resize(std::min(ranked.size(), kMostMarksCompared));
    for (const Mark* mark : ranked) {
      std::size_t alike = 0;
      std::set<std::uint32_t> before;
      for (std::size_t i = 0; i < mark->like.size(); ++i) {
        std::set<std::uint32_t> kinds;
        for (const LoopEvent& event : mark->piece(events_, i)) kinds.insert(event.kind);
        const auto shared =
            std::ranges::count_if(kinds, [&](auto kind) { return before.contains(kind); });
        alike += shared > 1 && 2 * static_cast<std::size_t>(shared) >=
                                   std::max(kinds.size(), before.size())
                     ? 1
                     : 0;
        before = std::move(kinds);
      }
      const std::int64_t ns =
          events_[mark->positions.back()].done_ns - events_[mark->positions[0]].done_ns;
      if (alike >= kLeastLikeness * mark->like.size() && static_cast<double>(ns) > least_ns) {
        return {mark->positions.begin(), mark->positions.end()};
      }
    }
    return {};
  }

 private:
  std::array<std::uint64_t, 2> keys_at(std::size_t position) const {
    const std::uint64_t before = position == 0 ? UINT32_MAX : events_[position - 1].kind + 1;
    return {events_[position].kind, before << 32U | events_[position].kind};
  }

  /// But for those of kinds that are too rare to mark steps.
  template <class Visit>
  void for_each_key(Visit visit) const {
    for (std::size_t position = 0; position < events_.size(); ++position) {
      if (events_of_kind_[events_[position].kind] < kFewestSteps) continue;
      for (const std::uint64_t key : keys_at(position)) visit(key, position);
    }
  }

  /// One mark for each loop that covers enough, the innermost first.
  std::vector<const Mark*> levels() {
    std::vector<Mark*> ranked;
    for (auto& entry : marks_) ranked.push_back(&entry.second);
    std::ranges::stable_sort(ranked, std::greater(), &Mark::covered_ns);
    std::vector<const Mark*> found;
    double best_ns = 0;
    std::size_t compared = 0;
    for (Mark* mark : ranked) {
      if (mark->covered_ns <= kLeastCoverage * best_ns || compared == kMostMarksCompared) break;
      const auto same_level = [&](const Mark* other) {
        return near(other->usual_length, mark->usual_length) &&
               other->covered_ns >= mark->covered_ns;
      };
      if (std::ranges::any_of(found, same_level)) continue;
      ++compared;
      mark->judge_by_content(events_, likeness);
      best_ns = std::max(best_ns, mark->covered_ns);
      found.push_back(mark);
    }
    std::erase_if(found,
                  [&](const Mark* one) { return one->covered_ns <= kLeastCoverage * best_ns; });
    std::ranges::stable_sort(found, {}, &Mark::usual_length);
    return found;
  }

  Events events_;
  std::vector<std::uint32_t> events_of_kind_;
  std::map<std::uint64_t, Mark> marks_;
};

std::size_t first_like(const Mark& mark) {
  return std::find(mark.like.begin(), mark.like.end(), true) - mark.like.begin();
}

std::size_t last_like(const Mark& mark) {
  return mark.like.rend() - std::find(mark.like.rbegin(), mark.like.rend(), true) - 1;
}

/// The start of some ordinary step. The pattern breaks off where the program's own loop ends, or
/// begins. The end is the better guide, since first steps differ from the others.
std::size_t a_step_start(Events events, const Mark& mark, bool whole) {
  const std::size_t piece = whole ? last_like(mark) : first_like(mark);
  const std::size_t length = mark.length(piece);
  std::size_t at = mark.positions[whole ? piece + 1 : piece];
  if (whole) {
    while (at < events.size() && events[at].kind == events[at - length].kind) ++at;
    return at - length;
  }
  while (at > 0 && events[at - 1].kind == events[at - 1 + length].kind) --at;
  return at;
}

}  // namespace

std::vector<std::size_t> find_loop(Events events, bool whole) {
  Search search(events);
  const Mark* best = search.best();
  std::vector<std::size_t> starts = search.irregular_steps(best);
  if (best == nullptr || !starts.empty()) return starts;
  const auto [mark, offset] = search.earliest_like(*best, a_step_start(events, *best, whole));

  std::size_t first = first_like(mark);
  for (std::size_t unlike = 0; first > 0 && unlike < kMostUnlikeFirstSteps; ++unlike, --first) {
    if (!mark.belongs(events, first - 1, search.likeness)) break;
  }
  // Rounds of another loop in between, such as a validation's, count towards the step before them.
  const std::size_t last = last_like(mark);
  for (std::size_t i = first; i <= last + 1; ++i) {
    if (i <= last && !mark.belongs(events, i, search.likeness)) continue;
    const std::size_t start = mark.positions[i] - std::min<std::size_t>(offset, mark.positions[i]);
    if (starts.empty() || start > starts.back()) starts.push_back(start);
  }
  // The last step has no mark after it. It may have been cut off, or be the next phase's first.
  const Events rest = events.subspan(starts.back())
                          .first(std::min(mark.length(last), events.size() - starts.back()));
  if (search.likeness.share_of(mark.piece(events, last), rest) >= kLeastLikeness) {
    starts.push_back(starts.back() + rest.size());
  }
  return starts.size() > kFewestSteps ? starts : std::vector<std::size_t>();
}

}  // namespace warpscope::analysis
