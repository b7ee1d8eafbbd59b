#include "export/kineto.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>

#include "base/failure.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "export/kineto/events.hpp"
#include "export/process_ids.hpp"
#include "report/reports.hpp"

namespace warpscope::exports {
namespace {

/// Each rank's process. A trace with none has one rank whose process is null.
using Ranks = std::map<std::int64_t, const Process*>;

/// Launchers and data loaders are left out, unless no process has GPU work. A process that has no
/// rank, or one that is taken, gets the next after all the others.
Ranks ranks_of(const analysis::Selection& selection) {
  std::vector<const Process*> processes;
  for (const Process& process : selection.trace().processes()) {
    if (selection.includes(process)) processes.push_back(&process);
  }
  const auto is_idle = [](const Process* one) { return (one->kinds & (kKernels | kCopies)) == 0; };
  if (!std::ranges::all_of(processes, is_idle)) std::erase_if(processes, is_idle);
  Ranks ranks;
  std::vector<const Process*> others;
  for (const Process* process : processes) {
    const std::int32_t rank = process->header.rank.value_or(-1);
    if (rank < 0 || !ranks.emplace(rank, process).second) others.push_back(process);
  }
  for (const Process* process : others) {
    ranks.emplace(ranks.empty() ? 0 : ranks.rbegin()->first + 1, process);
  }
  if (ranks.empty()) ranks.emplace(0, nullptr);
  return ranks;
}

bool names_folder(const std::string& path) {
  std::error_code error;
  return path.ends_with('/') || std::filesystem::is_directory(path, error);
}

std::string file_of(const Ranks& ranks, std::int64_t rank, const std::string& path) {
  if (names_folder(path)) {
    return fmt::format("{}/rank-{}.pt.trace.json", without_ending(path, "/"), rank);
  }
  if (ranks.size() == 1) return path;
  const std::string_view stem =
      without_ending(without_ending(without_ending(path, ".gz"), ".json"), ".pt.trace");
  return fmt::format("{}.rank-{}{}", stem, rank, path.substr(stem.size()));
}

/// What the launcher said, since a trace may hold only some of a job's ranks.
std::int64_t world_size(const Ranks& ranks, const Header& header) {
  std::int64_t size = 0;
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "WORLD_SIZE"}) {
    const auto found = header.environment.find(variable);
    if (found == header.environment.end()) continue;
    std::from_chars(found->second.data(), found->second.data() + found->second.size(), size);
  }
  return std::max(size, ranks.rbegin()->first + 1);
}

Json properties_of(const Device& device) {
  return Json::object({{"id", device.id},
                       {"name", device.name},
                       {"totalGlobalMem", device.memory_bytes},
                       {"computeMajor", device.compute_major},
                       {"computeMinor", device.compute_minor},
                       {"maxThreadsPerBlock", device.max_threads_per_block},
                       {"maxThreadsPerMultiprocessor", device.max_threads_per_sm},
                       {"regsPerBlock", device.registers_per_block},
                       {"regsPerMultiprocessor", device.registers_per_sm},
                       {"warpSize", device.warp_size},
                       {"sharedMemPerBlock", device.shared_bytes_per_block},
                       {"sharedMemPerMultiprocessor", device.shared_bytes_per_sm},
                       {"numSms", device.sm_count},
                       {"sharedMemPerBlockOptin", device.shared_bytes_per_block_optin}});
}

Json facts_of(const Trace& trace, const Ranks& ranks, std::int64_t rank, const Process& process,
              const std::string& path) {
  // The rank comes early and after a space, since some readers search the text for it.
  const Json job =
      Json::object({{"rank", rank}, {"world_size", world_size(ranks, process.header)}});
  return Json::object({{"schemaVersion", 1},
                       {"distributedInfo", job},
                       {"deviceProperties", Json::array_of(process.devices, properties_of)},
                       {"host_name", process.header.host},
                       {"displayTimeUnit", "ms"},
                       {"baseTimeNanoseconds", trace.origin_ns()},
                       {"traceName", path.substr(path.rfind('/') + 1)},
                       {"writer", "Warpscope " WARPSCOPE_VERSION}},
                      Json::Layout::kLines);
}

void write_events(const analysis::Selection& selection, const Process& process,
                  const std::vector<std::string>& warnings, kineto::EventFile& file) {
  // The format takes a GPU's ordinal for its pid, and in a container a process may have the same.
  const std::uint32_t own = process.header.pid;
  const std::uint32_t pid = own == 0 || process.device(own) != nullptr ? kPidLimit + own : own;
  // Holistic Trace Analysis takes event 0 for "none", so that must not be a call or a kernel.
  file.describe({pid}, "process_name", "name", process.description());
  file.describe({pid}, "process_labels", "labels", "CPU");
  if (process.index < selection.trace().processes().size()) {
    const kineto::OperatorIds operators = kineto::write_host_events(selection, process, pid, file);
    kineto::write_gpu_events(selection, process, operators, file);
  }
  const Span extent = file.extent();
  for (const std::string& text : warnings) file.add(warning_event(text, pid, extent.start_ns));
  // Readers take the time that was profiled from this event.
  file.add(compact({{"ph", "X"},
                    {"cat", "Trace"},
                    {"name", "PyTorch Profiler (0)"},
                    {"pid", "Spans"},
                    {"tid", "PyTorch Profiler"},
                    {"ts", microseconds(extent.start_ns)},
                    {"dur", microseconds(extent.duration_ns)},
                    {"args", compact({{"Op count", 0}})}}));
}

}  // namespace

std::vector<std::string> kineto_files(const analysis::Selection& selection,
                                      const std::string& path) {
  const Ranks ranks = ranks_of(selection);
  std::vector<std::string> files;
  files.reserve(ranks.size());
  for (const auto& [rank, process] : ranks) files.push_back(file_of(ranks, rank, path));
  return files;
}

void write_kineto(const analysis::Selection& selection, const std::string& path, bool overwrite) {
  const Trace& trace = selection.trace();
  if (std::error_code error; names_folder(path)) {
    std::filesystem::create_directories(path, error);
    if (error) throw Failure("cannot create the folder '" + path + "': " + error.message());
  }
  if (!overwrite) {
    // Before any is written, so that a refusal leaves no ranks of this run among those of another.
    for (const std::string& name : kineto_files(selection, path)) {
      if (std::error_code error; std::filesystem::is_regular_file(name, error))
        refuse_existing(name);
    }
  }
  const std::vector<std::string> warnings = report::Reports(trace, selection.filter()).warnings();
  const Process nobody{.index = SIZE_MAX};
  const Ranks ranks = ranks_of(selection);
  for (const auto& [rank, found] : ranks) {
    const Process& process = found != nullptr ? *found : nobody;
    const std::string name = file_of(ranks, rank, path);
    kineto::EventFile file(trace, name, overwrite, facts_of(trace, ranks, rank, process, name));
    write_events(selection, process, warnings, file);
    file.close();
  }
}

}  // namespace warpscope::exports
