#include "report/reports.hpp"

#include <algorithm>
#include <utility>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "report/caveats.hpp"
#include "report/circumstances.hpp"
#include "report/idle_text.hpp"
#include "report/job_text.hpp"
#include "report/reports/makers.hpp"
#include "report/safe_text.hpp"

namespace warpscope::report {
namespace {

constexpr std::uint32_t kWork = kKernels | kCopies;

constexpr ReportSpec kSpecs[] = {
    {"kernels", "time in each kernel", kernels_report, kKernels, kKernels},
    {"transfers", "copies and memsets by direction", transfers_report, kCopies, kCopies},
    {"api", "time in each CUDA call", api_report, kCalls, kCalls},
    {"ranges", "NVTX ranges and scopes, with the GPU work they launched", ranges_report,
     kWork | kRanges, kWork | kRanges},
    {"steps", "each round of the program's loop, and what differed in slow ones", steps_report,
     kWork | kCalls},
    {"step-parts", "where the time of a step goes", step_parts_report,
     kWork | kCalls | kThreadSamples},
    {"code", "GPU time, idle time and CUDA calls by line of your code", code_report,
     kWork | kCalls | kCallStacks},
    {"tree", "GPU time from your outermost function down to each kernel", tree_report,
     kWork | kCallStacks},
    {"full-tree", "the same with the frames of libraries", full_tree_report, kWork | kCallStacks},
    {"operators", "GPU time of each PyTorch or XLA operator", operators_report,
     kWork | kCallStacks},
    {"modules", "GPU time of each PyTorch module (run --torch)", modules_report,
     kWork | kCallStacks},
    {"busy", "how much of the time each GPU worked", busy_report, kWork, kWork | kCalls},
    {"gaps", "GPU idle time, by what the host was doing", gaps_report,
     kWork | kCalls | kThreadSamples},
    {"range-kernels", "the kernels that each range launched, and how often", range_kernels_report,
     kKernels | kRanges, kWork | kRanges},
    {"latency", "time from a launch call to the kernel's start", latency_report, kKernels | kCalls},
    {"api-gpu", "time in launch and copy calls beside the GPU time they asked for", api_gpu_report,
     kWork | kCalls},
    {"bandwidth", "copy bandwidth by direction and size", bandwidth_report, kCopies},
    {"ranks", "each process's work, and the imbalance between them", ranks_report, kWork},
    {"collectives", "NCCL's operations: size, transfer, waiting and bandwidth", collectives_report,
     kKernels | kCalls | kRanges},
    {"stragglers", "the ranks that others wait for, and why", stragglers_report,
     kWork | kCalls | kThreadSamples},
    {"clocks", "how far the hosts' clocks are apart, by the ends of collectives", clocks_report,
     kKernels},
    {"occupancy", "each launch shape's resources and theoretical occupancy", occupancy_report,
     kKernels},
    {"roofs", "each measured kernel's share of time, its busiest unit and how busy that is",
     roofs_report, kKernels | kMeasurements, 0, "", kMeasurements},
    {"metrics", "each kernel's metrics, by launch shape: min, max and average", metrics_report,
     kMeasurements, 0, "", kMeasurements},
    {"sections", "each kernel's sections; Launch and Occupancy need no counters", sections_report,
     kKernels | kMeasurements},
    {"sampled", "DRAM traffic and SM activity of each kernel (run --gpu-metrics)", sampled_report,
     kKernels | kGpuSamples, kWork | kRanges, "sampled-ranges", kGpuSamples},
    {"sampled-ranges", "the same for each range", sampled_ranges_report, kWork | kGpuSamples,
     kWork | kRanges, "", kGpuSamples},
    {"lines", "each kernel's hottest source lines (run --source)", lines_report,
     kSourceSamples | kInstructions, 0, "", kSourceSamples | kInstructions},
    {"instructions", "the same for each instruction, with its SASS", instructions_report,
     kSourceSamples | kInstructions, 0, "", kSourceSamples | kInstructions},
    {"memory", "peak memory, and what was never freed", memory_report, kMemory, 0,
     "memory-ranges,memory-code", kMemory},
    {"memory-ranges", "the same by the range that allocated", memory_ranges_report, kMemory},
    {"memory-code", "the same by the line that allocated", memory_code_report,
     kMemory | kCallStacks},
    {"unified-memory", "page faults and migrations (run --unified-memory)", unified_memory_report,
     kUnified, 0, "", kUnified},
    {"conditions", "clocks, temperature, power, throttling and other processes", conditions_report,
     kConditions},
    {"pending", "what had not finished at a snapshot or a kill", pending_report, kWork | kCalls},
    {"gpu-trace", "every kernel, copy and memset", gpu_trace_report, kWork},
    {"api-trace", "every CUDA call", api_trace_report, kCalls},
    {"range-trace", "every range and mark", range_trace_report, kRanges},
    {"memory-trace", "every allocation and free, with the memory in use", memory_trace_report,
     kMemory, 0, "", kMemory},
    {"launch-metrics", "the metrics of every measured launch", launch_metrics_report, kMeasurements,
     0, "", kMeasurements},
    {"launch-sections", "the sections of every launch", launch_sections_report,
     kKernels | kMeasurements},
};

}  // namespace

std::span<const ReportSpec> report_specs() { return kSpecs; }

const ReportSpec& find_report(std::string_view name) {
  std::string wanted = lower_case(trim(name));
  std::replace(wanted.begin(), wanted.end(), '_', '-');
  std::vector<std::string_view> names;
  for (const ReportSpec& spec : kSpecs) {
    if (spec.name == wanted) return spec;
    names.push_back(spec.name);
  }
  throw Failure("there is no report '" + printable(name) + "'; the reports are " +
                join(names, ", "));
}

Reports::Reports(const Trace& trace, analysis::Filter filter)
    : selection_(trace, std::move(filter)) {}

Table Reports::get(std::string_view name) {
  const ReportSpec& spec = find_report(name);
  Table table = spec.make(*this);
  table.name = spec.name;
  if (selection_.filter().picks_work() && (spec.name == "gaps" || spec.name.starts_with("step"))) {
    table.notes.emplace_back("--kernel, --file and --function do not narrow this report.");
  }
  const bool by_stack = selection_.filter().uses_stacks();
  // A listing has read no record yet, and only the records tell whether there are stacks.
  if (by_stack) summaries();
  const std::vector<std::string> caveats =
      caveats_about(selection_, spec.shows | (by_stack ? kCallStacks : 0));
  table.caveats.insert(table.caveats.end(), caveats.begin(), caveats.end());
  const std::uint32_t lacking = spec.shows & kAllRecords & ~kThreadSamples & ~trace().kinds();
  const bool would_have_rows =
      (trace().kinds() & spec.source) != 0 || (lacking == 0 && table.if_empty == Table().if_empty);
  if (const std::string flag = flag_that_asked_for(trace(), lacking & spec.source); !flag.empty()) {
    table.if_empty = "none";
    table.caveats.push_back(flag + " was given, but recorded nothing");
  } else if (by_stack && !analysis::has_stacks(symbols())) {
    table.caveats.push_back("--file and --function match nothing: " + why_no_stacks(trace()));
  } else if (!selection_.filter().empty() && would_have_rows) {
    table.if_empty = "none: nothing passes the filter";
  } else if (const std::string off = flag_that_turned_off(trace(), lacking); !off.empty()) {
    table.if_empty = "none: it was recorded with " + off;
  } else if (lacking != 0 && trace().dropped() != 0) {
    table.if_empty += "; but records were dropped, as the warnings say";
  }
  return table;
}

std::vector<Table> Reports::get(const std::vector<std::string>& names) {
  std::uint32_t kinds = 0;
  for (const std::string& name : names) kinds |= find_report(name).summarizes;
  if (kinds != 0) summaries(kinds);
  if (std::ranges::count(names, "stragglers") != 0) job(analysis::Depth::kSteps);
  std::vector<Table> tables;
  tables.reserve(names.size());
  for (const std::string& name : names) tables.push_back(get(name));
  return tables;
}

const analysis::Summaries& Reports::summaries(std::uint32_t kinds) {
  if (summaries_.empty() || (kinds & ~summarized_) != 0) {
    // A second request suggests a third, so that pass reads everything.
    summarized_ = summaries_.empty() ? kinds : analysis::kTimelineKinds;
    summaries_.push_back(analysis::summarize(selection_, summarized_));
  }
  return summaries_.back();
}

const analysis::SampledSummary& Reports::samples() {
  if (!samples_)
    samples_ = analysis::summarize_samples(selection_, summaries(kWork | kRanges).ranges);
  return *samples_;
}

const analysis::Loop* Reports::main_loop() {
  if (!std::exchange(sought_loop_, true)) loop_ = analysis::main_loop(selection_);
  return loop_ ? &*loop_ : nullptr;
}

const analysis::Job& Reports::job(analysis::Depth depth) {
  if (const auto deep = jobs_.lower_bound(depth); deep != jobs_.end()) return *deep->second;
  jobs_[depth] = std::make_shared<analysis::Job>(analysis::summarize_ranks(
      selection_, {.depth = depth, .describe = line_describer(selection_)}));
  return *jobs_[depth];
}

std::vector<std::string> Reports::warnings(std::uint32_t kinds) {
  const std::vector<std::string> of_gpus = condition_warnings(selection_);
  std::vector<std::string> all = trace().warnings();
  all.insert(all.end(), of_gpus.begin(), of_gpus.end());
  for (const Process& process : trace().processes()) {
    if (!selection_.includes(process)) continue;
    if (const auto unseen = analysis::find_unseen_work(selection_, process)) {
      all.push_back(unseen_work_text(*unseen));
      break;  // The ranks of a job would all say the same.
    }
  }
  for (std::string& caveat : caveats_about(selection_, kinds)) {
    if (std::ranges::count(all, caveat) == 0) all.push_back(std::move(caveat));
  }
  return all;
}

}  // namespace warpscope::report
