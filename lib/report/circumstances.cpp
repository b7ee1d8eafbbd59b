#include "report/circumstances.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include <fmt/core.h>
#include "analysis/conditions.hpp"
#include "analysis/summaries.hpp"
#include "base/text.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

/// The errors that most often keep a program from running anything.
constexpr std::pair<std::uint32_t, const char*> kErrorHints[] = {
    {2, "out of memory"},
    {9, "the launch configuration is invalid"},
    {35, "the driver is too old for this CUDA runtime"},
    {46, "the GPU is busy or unavailable"},
    {100, "no GPU is visible; check CUDA_VISIBLE_DEVICES"},
    {209, "the program has no code for this GPU; check nvcc's -arch"},
    {222, "the driver is too old for the program's PTX; compile for this GPU with -arch=native"},
    {701, "the kernel needs too many registers or threads"},
};

std::optional<std::string> first_failure(const Trace& trace) {
  std::optional<CallRecord> first;
  trace.for_each_batch(kCalls, [&](const Process&, const Batch& batch) {
    for (const CallRecord& call : batch.calls) {
      if (analysis::failed(call) && (!first || call.start_ns < first->start_ns)) first = call;
    }
  });
  if (!first) return std::nullopt;
  std::string text = trace.symbols().name(first->name) + " failed with CUDA error " +
                     std::to_string(first->result);
  for (const auto& [code, hint] : kErrorHints) {
    if (code == first->result) text += std::string(": ") + hint;
  }
  return text + ".";
}

std::optional<std::string> option(const Trace& trace, const std::string& name) {
  for (const Process& process : trace.processes()) {
    const auto found = process.header.options.find(name);
    if (found != process.header.options.end()) return found->second;
  }
  return std::nullopt;
}

constexpr const char* kSeeWarnings = "The warnings below give the likely reason.";

std::string why_no_process(const Trace& trace) {
  if (!trace.warnings().empty()) return kSeeWarnings;
  const std::string next = " `warpscope doctor` checks this machine.";
  for (const Run& run : trace.runs()) {
    if (run.exit_code == 0) continue;
    return "The program " + describe_ending(run) +
           " before it started CUDA, as it may if there is no driver." + next;
  }
  return "The program never started CUDA. It may not use the GPU, or it found no driver, or it did "
         "its work in a process that lost Warpscope's variables, as happens under sudo, ssh, "
         "env -i or a container, or in one that changed to a user who cannot read "
         "libwarpscope.so." +
         next;
}

}  // namespace

GpuNames::GpuNames(const Trace& trace) {
  for (const Process& process : trace.processes()) {
    const std::string& host = process.header.host;
    several_hosts_ = several_hosts_ || host != trace.processes()[0].header.host;
    for (const Device& device : process.devices) uuids_[{host, device.id}].insert(device.uuid);
  }
}

std::string GpuNames::of(const analysis::Gpu& gpu) const {
  const Header& header = gpu.process->header;
  std::string text = fmt::format("GPU {}", gpu.id);
  if (several_hosts_) text += " on " + header.host;
  if (gpu.device == nullptr) return text;
  if (uuids_.at({header.host, gpu.id}).size() > 1)
    text += fmt::format(" of process {}", header.pid);
  return gpu.device->name.empty() ? text : fmt::format("{} ({})", text, gpu.device->name);
}

std::string command_text(const std::vector<std::string>& command) {
  std::vector<std::string> words;
  for (const std::string& word : command) {
    if (!word.empty() && word.find_first_of(" \t\n'\"\\$&|;<>()*?`") == std::string::npos) {
      words.push_back(word);
      continue;
    }
    std::string& quoted = words.emplace_back("'");
    for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
    quoted += '\'';
  }
  return join(words, " ");
}

std::string describe_ending(const Run& run) {
  if (run.exit_code) return "exited with status " + std::to_string(*run.exit_code);
  if (!run.signal) return "was not seen to end";
  return fmt::format("was killed by signal {} ({})", *run.signal, strsignal(*run.signal));
}

std::vector<std::string> condition_warnings(const analysis::Selection& selection) {
  std::vector<std::string> warnings;
  const GpuNames names(selection.trace());
  for (const analysis::GpuCondition& gpu : analysis::summarize_conditions(selection)) {
    const std::string which = names.of(gpu.gpu);
    // A card touches its power cap now and then, and gives up a step or two of its clock.
    const auto lowest = gpu.throttled_clock_mhz.min();
    const bool trifling = gpu.throttle_reasons == analysis::kPowerCap && lowest &&
                          *lowest < gpu.sm_clock_mhz.max() &&
                          *lowest > 0.97 * *gpu.sm_clock_mhz.max();
    if (const std::uint64_t throttled = gpu.throttled_samples.value_or(0);
        throttled != 0 && !trifling) {
      std::string text = fmt::format("{} was throttled ({}) in {} of {}", which,
                                     analysis::throttling_text(gpu.throttle_reasons), throttled,
                                     counted(gpu.samples, "sample"));
      if (lowest) text += fmt::format(", down to {} MHz", *lowest);
      warnings.push_back(text + ", so times may be longer than usual");
    }
    if (const std::int32_t others = gpu.other_processes.value_or(0); others > 0) {
      warnings.push_back(which + " was shared with " +
                         counted(others, "other process", "other processes") +
                         ", whose work can add to these times");
    }
  }
  return warnings;
}

std::vector<std::string> remarks(const Trace& trace) {
  std::vector<std::string> texts;
  std::set<std::string_view> seen;
  const auto add = [&](const std::vector<Note>& notes) {
    for (const Note& note : notes) {
      if (!note.warning && seen.insert(note.text).second) texts.push_back(note.text);
    }
  };
  for (const Run& run : trace.runs()) add(run.notes);
  for (const Process& process : trace.processes()) add(process.notes);
  return texts;
}

std::string why_no_gpu_work(const Trace& trace) {
  const std::vector<Process>& processes = trace.processes();
  if (processes.empty()) return why_no_process(trace);
  if (const std::optional<std::string> failure = first_failure(trace)) return *failure;
  if (std::ranges::any_of(processes, [](const Process& process) {
        return std::ranges::any_of(process.notes, &Note::warning);
      })) {
    return kSeeWarnings;
  }
  if (const std::optional<std::string> capture = option(trace, "capture")) {
    return *capture == "api"
               ? "With --capture api, only work between cudaProfilerStart and cudaProfilerStop is "
                 "recorded."
               : "With --capture, only work inside a range named '" + *capture + "' is recorded.";
  }
  if (const std::optional<std::string> delay = option(trace, "delay")) {
    return "The program may have done its work before --delay " + *delay + " had passed.";
  }
  if (const std::optional<std::string> duration = option(trace, "duration")) {
    return "--duration " + *duration + " may have ended before the program's first work.";
  }
  if (!trace.complete()) {
    const bool ended_well = !trace.runs().empty() && trace.runs().front().exit_code == 0;
    return std::string("The program was cut short before its records were written.") +
           (ended_well ? " A process may have left by _exit, as Python's forked multiprocessing "
                         "workers do. Those of its spawn method end in order."
                       : "");
  }
  if ((trace.kinds() & kCalls) == 0 && std::ranges::all_of(processes, [](const Process& process) {
        return process.devices.empty();
      })) {
    return "The program never started CUDA, or this machine has no GPU or driver. `warpscope "
           "doctor` checks it.";
  }
  return "The program started CUDA, but launched no kernel and copied nothing.";
}

}  // namespace warpscope::report
