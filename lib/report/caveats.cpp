#include "report/caveats.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include "analysis/asked_for.hpp"

namespace warpscope::report {
namespace {

struct Concern {
  std::string_view text;
  std::uint32_t kinds;
};

constexpr std::uint32_t kGpuWork = kKernels | kCopies;

/// By how a note's code starts, the first that matches.
constexpr Concern kNotes[] = {
    {"counters-", kMeasurements},
    {"graph-not-measured", kMeasurements},
    {"nothing-measured", kMeasurements},
    {"one-context", kMeasurements},
    {"peer-kernels", kMeasurements},
    {"top-", kMeasurements},
    {"padded-durations", kMeasurements},
    {"replay-", kMeasurements},
    {"step-differed", kMeasurements},
    {"gpu-metrics-", kGpuSamples},
    {"samples-", kGpuSamples},
    {"source-failed", kAllRecords},
    {"source-", kSourceSamples},
    {"cubins", kSourceSamples | kInstructions},
    {"instructions-", kInstructions},
    {"memory-", kMemory},
    {"unified-memory-", kUnified},
    {"peer-copies-", kCopies},
    {"untraced-calls", kCalls},
    {"untraced-copies", kCopies},
    {"untraced-memsets", kCopies},
    {"untraced-start", kGpuWork | kCalls | kMemory},
    {"untraced-", kKernels},
    {"launches-forgotten", kRanges},
    {"graph-nodes", kRanges},
    {"ranges-", kRanges},
    {"graphs-unanswered", kGpuWork},
    {"copies-unanswered", kCopies | kMemory},
    {"late-work", kGpuWork},
    {"cupti-stopped", kAllRecords},
    {"other-client", kGpuWork | kMemory},
    {"no-gpu-tracing", kGpuWork},
    {"never-captured", kAllRecords},
    {"cpu-samples", kThreadSamples},
    {"stacks-", kCallStacks},
    {"torch-hook", kCallStacks},
};

/// By words in the cause of a loss, the first that matches.
constexpr Concern kLosses[] = {
    {"source", kSourceSamples},
    {"sample", kGpuSamples | kSourceSamples},
    {"kernel launches", kKernels},
};

constexpr Concern kFlags[] = {
    {"source", kSourceSamples},   {"source-period", kSourceSamples},
    {"gpu-metrics", kGpuSamples}, {"gpu-metrics-interval", kGpuSamples},
    {"metrics", kMeasurements},   {"set", kMeasurements},
    {"section", kMeasurements},   {"instructions", kInstructions},
};

constexpr Concern kOnByDefault[] = {{"memory", kMemory}, {"nvtx", kRanges}, {"api", kCalls}};

std::uint32_t kinds_of_note(std::string_view code) {
  for (const auto& [start, kinds] : kNotes) {
    if (code.starts_with(start)) return kinds;
  }
  return 0;
}

std::uint32_t kinds_of_loss(std::string_view cause) {
  for (const auto& [words, kinds] : kLosses) {
    if (cause.find(words) != std::string_view::npos) return kinds;
  }
  return 0;
}

/// Even a stripped program has frames in the C library, whose functions have names.
bool names_were_not_looked_up(const Symbols& symbols) {
  bool any_native = false;
  for (FrameId id = 1; id < symbols.frame_count(); ++id) {
    const StackFrame& frame = symbols.frame(id);
    if (frame.kind != FrameKind::kNative) continue;
    if (frame.function != 0) return false;
    any_native = true;
  }
  return any_native;
}

}  // namespace

std::string why_no_stacks(const Trace& trace) {
  const bool turned_off = std::ranges::any_of(trace.processes(), [](const Process& process) {
    const auto option = process.header.options.find("stacks");
    return option != process.header.options.end() && option->second == "none";
  });
  return turned_off
             ? "the trace has no call stacks, because it was recorded with --stacks none"
             : "the trace has no call stacks. Record it again with this Warpscope to get them";
}

std::vector<std::string> caveats_about(const analysis::Selection& selection, std::uint32_t kinds) {
  std::set<std::string_view> endings;
  std::set<std::string_view> remarks;
  bool has_pauses = false;
  for (const Process& process : selection.trace().processes()) {
    if (!selection.includes(process)) continue;
    has_pauses = has_pauses || analysis::has_unrecorded_time(process);
    for (const Note& note : process.notes) {
      if ((kinds_of_note(note.code) & kinds) != 0)
        (note.warning ? endings : remarks).insert(note.text);
    }
    for (const auto& [cause, count] : process.losses) {
      if ((kinds_of_loss(cause) & kinds) != 0) endings.insert(cause);
    }
  }
  std::vector<std::string> caveats;
  if (!endings.empty()) caveats = selection.trace().warnings();
  // A warning is a note's text or a loss's cause, alone or after words that end in a colon.
  std::erase_if(caveats, [&](std::string_view warning) {
    while (!endings.contains(warning)) {
      const std::size_t colon = warning.find(": ");
      if (colon == std::string_view::npos) return true;
      warning.remove_prefix(colon + 2);
    }
    return false;
  });
  caveats.insert(caveats.end(), remarks.begin(), remarks.end());
  if (has_pauses && (kinds & kMemory) != 0) {
    caveats.emplace_back(
        "memory that was allocated or freed while nothing was recorded is missing, so what is in "
        "use may be more or less. A peak or an unfreed total that such a free could change is not "
        "given");
  }
  if ((kinds & kCallStacks) != 0 && names_were_not_looked_up(selection.symbols())) {
    caveats.emplace_back(
        "the names and lines of native frames have not been looked up. Run `warpscope resolve "
        "TRACE` on the machine that recorded the trace");
  }
  return caveats;
}

std::string flag_that_asked_for(const Trace& trace, std::uint32_t kinds) {
  for (const auto& [name, asks_for] : kFlags) {
    if ((asks_for & kinds) == 0) continue;
    const std::string option(name);
    const auto has = [&](const Process& process) { return analysis::asked_for(process, option); };
    if (std::ranges::any_of(trace.processes(), has)) return "--" + option;
  }
  return "";
}

std::string flag_that_turned_off(const Trace& trace, std::uint32_t kinds) {
  for (const auto& [name, records] : kOnByDefault) {
    if ((records & kinds) == 0) continue;
    for (const Process& process : trace.processes()) {
      const auto given = process.header.options.find(std::string(name));
      if (given != process.header.options.end() && says_off(given->second)) {
        return "--" + given->first + " " + given->second;
      }
    }
  }
  return "";
}

}  // namespace warpscope::report
