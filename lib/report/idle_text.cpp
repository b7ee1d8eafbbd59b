#include "report/idle_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "analysis/snapshot.hpp"
#include "base/text.hpp"
#include "report/frame_text.hpp"
#include "report/short_name.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

/// A function is named if the helpers spend this share of their time in it and in what it calls.
constexpr double kLeastShare = 0.4, kLeastShareOfSleepers = 0.9;
constexpr std::size_t kNativeNameWidth = 40;

struct Path {
  std::vector<FrameId> frames;  ///< outermost first
  double ns = 0;
};

/// The longest start that enough of the paths share, by their functions.
Path common_start(std::vector<Path> paths, double least_ns, const Symbols& symbols) {
  Path start;
  for (std::size_t depth = 0;; ++depth) {
    const auto function_of = [&](const Path& path) {
      const StackFrame& frame = symbols.frame(path.frames[depth]);
      return std::pair(frame.file, frame.function);
    };
    std::erase_if(paths, [&](const Path& path) { return path.frames.size() == depth; });
    std::map<std::pair<NameId, NameId>, double> callees;
    for (const Path& path : paths) callees[function_of(path)] += path.ns;
    const auto top = std::ranges::max_element(callees, {}, [](auto& one) { return one.second; });
    if (top == callees.end() || top->second < least_ns) return start;
    std::erase_if(paths, [&](const Path& path) { return function_of(path) != top->first; });
    start.frames.push_back(std::ranges::max_element(paths, {}, &Path::ns)->frames[depth]);
    start.ns = top->second;
  }
}

/// The last few that tell the user something: their own innermost function, the innermost module's
/// `forward` or other callable object, and the innermost function of all.
std::vector<std::string> telling_names(const std::vector<FrameId>& frames,
                                       analysis::FileLabels& files) {
  const Symbols& symbols = files.symbols();
  std::array<std::size_t, 3> chosen{frames.size() - 1, frames.size() - 1, frames.size() - 1};
  const auto is_own = [&](std::size_t i) {
    return analysis::origin_of(symbols, symbols.frame(frames[i])) == analysis::FrameOrigin::kUser;
  };
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const std::string& name = symbols.name(symbols.frame(frames[i]).function);
    // A forked worker's stack starts with the frames of the program that forked it.
    if (name.ends_with("_bootstrap")) chosen.fill(frames.size() - 1);
    if (is_own(i)) chosen[0] = i;
    if (name.ends_with("forward") || name.ends_with("__call__")) chosen[1] = i;
  }
  std::vector<std::string> names;
  for (const std::size_t i : std::set(chosen.begin(), chosen.end())) {
    const StackFrame& frame = symbols.frame(frames[i]);
    names.push_back(frame.kind == FrameKind::kNative
                        ? short_function(symbols, frame, kNativeNameWidth)
                        : symbols.name(frame.function));
    if (is_own(i)) names.back() += " (" + place_text(files, frame) + ")";
  }
  return names;
}

}  // namespace

std::string idle_text(const analysis::IdleReason& reason, const Symbols& symbols) {
  static constexpr std::array kByCause = {"not recorded",
                                          "Warpscope was measuring",
                                          "starting CUDA",
                                          "loading code",
                                          "allocating or freeing",
                                          "launching",
                                          "in a copy call",
                                          "in another CUDA call",
                                          "waiting in a synchronisation",
                                          "",
                                          "no process was running"};
  std::string text(reason.cause == analysis::IdleCause::kHostCode
                       ? words_for(reason.state)
                       : kByCause.at(static_cast<std::size_t>(reason.cause)));
  if (reason.stack_is_next && reason.stack != 0) text += ", before this line";
  return reason.range
             ? fmt::format("{}, in {}", text, analysis::range_label(symbols, *reason.range))
             : text;
}

std::string helpers_sentence(const analysis::Helpers& helpers,
                             const analysis::Selection& selection) {
  const Symbols& symbols = selection.symbols();
  std::map<analysis::HostState, double> by_state;
  std::vector<Path> paths;
  double whole_ns = 0;
  for (const auto& [seen, ns] : helpers.sampled_ns) {
    const analysis::Activity& activity = seen.second;
    whole_ns += ns;
    by_state[activity.state] += ns;
    Path& path = paths.emplace_back(Path{{}, ns});
    for (StackId id = activity.stack; id != 0; id = symbols.stack(id).caller) {
      path.frames.push_back(symbols.stack(id).frame);
    }
    std::ranges::reverse(path.frames);
  }
  if (whole_ns <= 0) return "";
  const analysis::HostState state =
      std::ranges::max_element(by_state, {}, [](auto& one) { return one.second; })->first;
  // Of threads that sleep in different places, nothing tells which one is waited for.
  const bool several_sleep = state == analysis::HostState::kSleeping && helpers.threads.seen() > 1;
  const double least_ns =
      several_sleep ? kLeastShareOfSleepers * by_state[state] : kLeastShare * whole_ns;
  const Path start = common_start(std::move(paths), least_ns, symbols);
  const std::size_t count = helpers.workers.count() + helpers.threads.count();
  const bool only_workers = helpers.threads.count() == 0;
  const std::string several = only_workers                   ? "worker processes"
                              : helpers.workers.count() == 0 ? "other threads"
                                                             : "other threads and processes";
  const bool is_one =
      count == 1 && (helpers.are_counted() || helpers.workers.seen() + helpers.threads.seen() == 1);
  const std::string who = is_one ? (only_workers ? "1 worker process was" : "1 other thread was")
                          : helpers.are_counted() ? fmt::format("{} {} were", count, several)
                                                  : several + " were";
  const std::string text = fmt::format("{} {}", who, words_for(state));
  const auto is_own = [&](FrameId frame) {
    return analysis::origin_of(symbols, symbols.frame(frame)) == analysis::FrameOrigin::kUser;
  };
  if (start.frames.empty() || (several_sleep && std::ranges::none_of(start.frames, is_own)))
    return text + ".";
  return fmt::format("{}, {} of the time in {}.", text, format_percent(100 * start.ns / whole_ns),
                     join(telling_names(start.frames, selection.file_labels()), " > "));
}

std::string few_samples_sentence(const Process& process, double idle_ns) {
  constexpr double kFiveSamplesNs = 50e6;
  if ((process.kinds & kThreadSamples) == 0 || idle_ns >= kFiveSamplesNs) return "";
  return " That time holds few samples of the host, so a longer run may name other lines.";
}

std::string unseen_work_text(const analysis::UnseenWork& work) {
  return fmt::format(
      "work that has no times ({}) is not known to have ended, so the GPU may have been busy for "
      "{} that count as idle",
      base_name(work.name), format_duration(static_cast<double>(work.idle_ns)));
}

std::string held_steps_text(const analysis::Loop& loop) {
  double held_ns = 0, own_ns = 0;
  for (const analysis::Step& step : loop.steady()) {
    held_ns += step.held_ns;
    own_ns += step.ns();
  }
  if (held_ns <= own_ns / 20) return "";
  return fmt::format(
      "measuring held the steps up for {}, which their times leave out. Workers and other threads "
      "ran on meanwhile, so the steps may have waited less for them than in a plain run",
      format_duration(held_ns));
}

std::string loop_sentence(const analysis::Loop& loop, const analysis::Selection& selection) {
  const bool several =
      std::ranges::count_if(selection.trace().processes(), [](const Process& process) {
        return (process.kinds & kKernels) != 0;
      }) > 1;
  const std::int64_t start_up_ns = loop.steps.front().start_ns;
  std::string start = fmt::format(
      ", after {} {} and {} of warm-up", format_duration(static_cast<double>(start_up_ns)),
      loop.begins_unseen ? "that were mostly not recorded" : "of start-up",
      counted(loop.warm_up, "step"));
  if (std::ranges::any_of(loop.steps, &analysis::Step::disturbed)) start += " and measuring";
  const Span steady = loop.steady_span();
  if (steady.start_ns - start_up_ns > steady.duration_ns / 2) {
    start += " that took " + format_duration(static_cast<double>(steady.start_ns - start_up_ns));
  }
  if (selection.filter().from_ns) start = " in the chosen time";
  return fmt::format(
      "{}{}{} of {}{}. The GPU is busy for {} of a step.",
      several ? "In " + loop.process->description() + ": " : "", loop.truncated ? "at least " : "",
      counted(loop.steady().size(), "step"), format_duration(loop.mean_ns()),
      analysis::is_excerpt(*loop.process) ? "" : start,
      format_percent(100 * std::min(loop.mean_busy_ns() / std::max(loop.mean_ns(), 1.0), 1.0)));
}

}  // namespace warpscope::report
