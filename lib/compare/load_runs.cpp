#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "compare/run_profile.hpp"
#include "report/circumstances.hpp"
#include "report/reports.hpp"
#include "report/units.hpp"

namespace warpscope::compare {
namespace {

std::vector<std::string> trace_files(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    if (entry.path().extension() == ".wstrace") files.push_back(entry.path());
  }
  if (error) throw Failure("cannot read the folder " + path + ": " + error.message());
  if (files.empty()) {
    throw Failure("the folder " + path + " has no .wstrace file; `warpscope run --repeat 5 -o " +
                  path + " PROGRAM` fills it");
  }
  // Shorter names first puts run-2 before run-10.
  std::ranges::sort(files, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  return files;
}

/// Workers often leave by _exit, as Python's multiprocessing makes them, and so have no footer.
bool is_worker(const Trace& trace, const Process& process) {
  if (trace.runs().empty()) return process.index != 0;
  return std::ranges::none_of(trace.runs(),
                              [&](const Run& run) { return run.pid == process.header.pid; });
}

std::vector<std::string> problems_of(const Trace& trace) {
  std::vector<std::string> problems;
  for (const Run& run : trace.runs()) {
    if (run.exit_code != 0) problems.push_back("the program " + report::describe_ending(run));
  }
  if (trace.dropped() != 0)
    problems.push_back("it dropped " + report::counted(trace.dropped(), "record"));
  const bool runs_ended =
      std::ranges::all_of(trace.runs(), [](const Run& run) { return run.exit_code || run.signal; });
  bool damaged =
      !trace.complete() && runs_ended && std::ranges::all_of(trace.processes(), &Process::complete);
  for (const Process& process : trace.processes()) {
    for (const Note& note : process.notes) {
      // Records are missing, though nothing could count them.
      if (note.code == "cupti-stopped" || note.code == "other-client")
        problems.push_back(note.text);
    }
    damaged = damaged || process.missing_chunks != 0;
    if (!process.footer && !is_worker(trace, process))
      problems.push_back(process.description() + " was cut short");
  }
  if (damaged) problems.emplace_back("the file is damaged");
  return problems;
}

}  // namespace

std::vector<RunProfile> load_runs(const std::string& path, const analysis::Filter& filter,
                                  Extent extent, const RunProfile* like) {
  const std::vector<std::string> files = trace_files(path);
  std::vector<RunProfile> runs;
  runs.reserve(files.size());  // since growing would copy them
  for (const std::string& file : files) {
    const Trace trace(file);
    report::Reports reports(trace, filter);
    RunProfile& run = runs.emplace_back(RunProfile{file});
    run.texts = runs.front().texts;
    choose_main_launches(reports.selection(), like, run);
    if (like == nullptr) like = &run;
    add_measures(reports.selection(), run);
    if (run.measures.empty() && extent == Extent::kWholeRun) {
      const bool has_work = (trace.kinds() & (kKernels | kCopies)) != 0;
      throw Failure(file + " is empty: it has no kernel, copy or range to compare. " +
                    (has_work ? "Nothing passes the filter." : report::why_no_gpu_work(trace)));
    }
    run.warnings = reports.warnings();
    add_steps(reports.selection(), run);
    add_facts(reports.selection(), run);
    run.problems = problems_of(trace);
    if (extent == Extent::kOneKernel) keep_one_kernel(reports.selection(), run);
    run.gpu_work_ended = std::ranges::any_of(trace.processes(), [](const Process& process) {
      return process.footer && (process.kinds & (kKernels | kCopies)) != 0;
    });
  }
  return runs;
}

}  // namespace warpscope::compare
