#include "advice/rules.hpp"
#include "analysis/operator_names.hpp"
#include "base/text.hpp"

namespace warpscope::advice {
namespace {

// Every program starts CUDA and loads its kernels once, and that is no fault. It becomes one where
// it lands in time that someone measures or waits for.

/// Loading a few small kernels takes less, and no program avoids that.
constexpr double kShortestColdNs = 5e6;
/// Of the repeats of a range, or of the timeline.
constexpr double kSmallestColdShare = 0.1;

/// A range of such a name is there to take the cold start.
bool is_in_warm_up(PathId path, const Symbols& symbols) {
  for (; path != 0; path = symbols.path(path).parent) {
    const std::string name = lower_case(symbols.name(symbols.path(path).name));
    if (name.find("warm") != std::string::npos) return true;
  }
  return false;
}

double ns_inside(const Tally& calls, NameId range, const Symbols& symbols) {
  double inside_ns = 0;
  for (const auto& [innermost, ns] : calls.ns_by_path) {
    PathId path = innermost;
    while (path != 0 && symbols.path(path).name != range) path = symbols.path(path).parent;
    if (path != 0 && !is_in_warm_up(innermost, symbols)) inside_ns += ns;
  }
  return inside_ns;
}

/// The repeated range that holds most of it. A range that runs once is the program's set-up, and
/// nobody times a framework's.
Faults in_repeated_range(const Facts& facts) {
  const Timeline& timeline = facts.timeline;
  Faults worst;
  for (const auto& [name, repeats] : timeline.cold_ranges) {
    if (analysis::is_frameworks_range(facts.symbols->name(name))) continue;
    const double start_up_ns = ns_inside(timeline.start_up, name, *facts.symbols);
    const double loading_ns = ns_inside(timeline.loading, name, *facts.symbols);
    const double cold_ns = start_up_ns + loading_ns;
    if (repeats.count < 2 || cold_ns < kShortestColdNs ||
        cold_ns < kSmallestColdShare * repeats.ns ||
        (!worst.empty() && worst[0].saving_ns >= cold_ns)) {
      continue;
    }
    worst = {{facts.symbols->name(name),
              fmt::format("Of the {} that its {} repeats took, {} went to starting CUDA and {} to "
                          "loading kernels, which happen only once.",
                          time_text(repeats.ns), count_text(repeats.count), time_text(start_up_ns),
                          time_text(loading_ns)),
              "Run it once as a warm-up before the repeats that count. That moves the cost out "
              "of them; it does not remove it.",
              cold_ns, repeats.ns}};
  }
  return worst;
}

}  // namespace

Faults cold_start(const Facts& facts) {
  if (Faults faults = in_repeated_range(facts); !faults.empty()) return faults;
  const Timeline& timeline = facts.timeline;
  const double idle_ns = timeline.late_loading_idle_ns;
  if (!facts.timeline_is_sound || is_in_warm_up(timeline.loading.usual_path(), *facts.symbols) ||
      idle_ns < kShortestColdNs || idle_ns < kSmallestColdShare * (timeline.span_ns + idle_ns)) {
    return {};
  }
  return {{located("lazy loading", timeline.loading, facts),
           fmt::format("With the program well under way, the GPU sat idle for {} while code was "
                       "loaded, against "
                       "{} for the rest of its timeline.",
                       time_text(idle_ns), time_text(timeline.span_ns)),
           "Launch each kernel once before the part that you time, or set "
           "CUDA_MODULE_LOADING=EAGER. That moves the cost to the start; it does not remove it.",
           idle_ns, idle_ns}};
}

}  // namespace warpscope::advice
