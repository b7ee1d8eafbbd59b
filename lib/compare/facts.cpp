// The circumstances of a run, which a comparison lists where they differ.
#include <algorithm>
#include <set>

#include <fmt/core.h>
#include "analysis/conditions.hpp"
#include "analysis/sort_by_key.hpp"
#include "analysis/summaries.hpp"
#include "base/text.hpp"
#include "compare/run_profile.hpp"
#include "report/circumstances.hpp"
#include "report/units.hpp"

namespace warpscope::compare {
namespace {

using enum Fact::Group;

class FactList {
 public:
  /// A fact that processes disagree on has each of their texts.
  void add(Fact::Group group, const std::string& what, const std::string& text,
           std::string_view subject = {}) {
    if (!text.empty()) texts_[{group, what, std::string(subject)}].insert(text);
  }

  /// Of several GPUs, the highest reading stands.
  void add_reading(const std::string& what, std::optional<double> number, const char* unit,
                   double tolerance) {
    if (!number) return;
    FactValue& value = facts_[{kCondition, what}];
    if (value.number < number) value = {report::format_fixed(*number, 0) + unit, number, tolerance};
  }

  Facts finish() {
    for (; !texts_.empty(); texts_.erase(texts_.begin())) {
      const auto& [fact, texts] = *texts_.begin();
      facts_[fact].text = join(texts, "; ");
    }
    return std::move(facts_);
  }

 private:
  std::map<Fact, std::set<std::string>> texts_;
  Facts facts_;
};

void add_set_up(const Trace& trace, FactList& facts) {
  facts.add(kSetUp, "processes", std::to_string(trace.processes().size()));
  for (const Run& run : trace.runs())
    facts.add(kSetUp, "command", report::command_text(run.command));
  for (const Process& process : trace.processes()) {
    const Header& header = process.header;
    if (trace.runs().empty()) facts.add(kSetUp, "command", report::command_text(header.command));
    facts.add(kSetUp, "host", header.host);
    facts.add(kSetUp, "Warpscope", header.writer);
    facts.add(kSetUp, "driver", process.versions.driver);
    if (process.versions.cuda_driver != 0)
      facts.add(kSetUp, "CUDA", std::to_string(process.versions.cuda_driver));
    if (process.versions.cupti != 0)
      facts.add(kSetUp, "CUPTI", std::to_string(process.versions.cupti));
    for (const Device& device : process.devices) {
      facts.add(kSetUp, "GPU", device.name);
      facts.add(kSetUp, "GPU identity", device.uuid);
    }
    for (const auto& [name, value] : header.options) {
      facts.add(kSetUp, "option", value, "--" + name);
    }
    for (const auto& [name, value] : header.environment) {
      if (name != "SLURM_JOB_ID") facts.add(kSetUp, "environment", value, name);
    }
  }
}

void add_conditions(const analysis::Selection& selection, FactList& facts) {
  constexpr double kClockStepMhz = 15;
  constexpr double kWarmerC = 5;
  for (const analysis::GpuCondition& gpu : analysis::summarize_conditions(selection)) {
    // The highest clock, since an idle GPU lowers it.
    facts.add_reading("SM clock", gpu.sm_clock_mhz.max(), " MHz", kClockStepMhz);
    facts.add_reading("memory clock", gpu.memory_clock_mhz.max(), " MHz", kClockStepMhz);
    facts.add_reading("temperature", gpu.temperature_c.max(), " C", kWarmerC);
    if (gpu.throttled_samples) {
      facts.add(
          kCondition, "throttling",
          gpu.throttle_reasons == 0 ? "none" : analysis::throttling_text(gpu.throttle_reasons));
    }
    if (gpu.other_processes)
      facts.add(kCondition, "other processes", std::to_string(*gpu.other_processes));
  }
}

std::string dims_text(const report::Dims& dims) {
  return report::format_value(dims, report::Type::kDims);
}

std::vector<KernelConfiguration> configurations_of(const analysis::Selection& selection,
                                                   const RunProfile& run) {
  const Symbols& symbols = selection.symbols();
  std::vector<KernelConfiguration> all;
  all.reserve(symbols.shape_count());
  std::vector<bool> listed;
  selection.for_each_batch(kKernels, [&](const Process&, const Batch& batch) {
    listed.resize(symbols.shape_count());
    for (const KernelRecord& kernel : batch.kernels) {
      if (listed[kernel.shape] || (kernel.flags & GpuWork::kWholeGraph) != 0) continue;
      listed[kernel.shape] = true;
      const auto position =
          run.measures.find_position({Kind::kKernel, symbols.kernel_name(kernel.shape)});
      if (!position) continue;
      const Shape& shape = symbols.shape(kernel.shape);
      all.push_back({*position,
                     {{shape.grid_x, shape.grid_y, shape.grid_z},
                      {shape.block_x, shape.block_y, shape.block_z},
                      shape.sm_count,
                      shape.registers,
                      shape.static_shared_bytes + shape.dynamic_shared_bytes}});
    }
  });
  analysis::sort_by_key(all, std::less(), &KernelConfiguration::first);
  return all;
}

void add_transfers(const analysis::Selection& selection, FactList& facts) {
  const analysis::Summaries summaries = analysis::summarize(selection, kCopies);
  for (const analysis::TransferSummary& transfer : summaries.transfers) {
    facts.add(kWork, "copies", std::to_string(transfer.calls), transfer.name);
    facts.add(kWork, "bytes copied", report::format_count(transfer.bytes.total().value_or(0)),
              transfer.name);
    facts.add(kWork, "pageable copies", std::to_string(transfer.pageable), transfer.name);
  }
}

}  // namespace

Facts KernelLaunches::facts(std::string_view kernel) const {
  FactList list;
  list.add(kWork, "launches", std::to_string(calls), kernel);
  for (const auto& [position, one] : configurations) {
    list.add(kWork, "shape",
             fmt::format("<<<{}, {}>>>{}", dims_text(one.grid), dims_text(one.block),
                         one.sm_count == 0 ? "" : " on " + report::counted(one.sm_count, "SM")),
             kernel);
    list.add(kWork, "registers", std::to_string(one.registers), kernel);
    list.add(kWork, "shared bytes", std::to_string(one.shared_bytes), kernel);
  }
  return list.finish();
}

bool KernelLaunches::operator==(const KernelLaunches& other) const {
  constexpr auto kOwn = &KernelConfiguration::second;
  return calls == other.calls &&
         std::ranges::equal(configurations, other.configurations, {}, kOwn, kOwn);
}

std::optional<KernelLaunches> RunProfile::launches_of(const Subject& kernel) const {
  const std::optional<std::uint32_t> position = measures.find_position(kernel);
  if (!position || !configurations) return std::nullopt;
  constexpr auto kKernel = &KernelConfiguration::first;
  return KernelLaunches{measures.entry(*position).second.calls,
                        {std::ranges::lower_bound(*configurations, *position, {}, kKernel),
                         std::ranges::upper_bound(*configurations, *position, {}, kKernel)}};
}

void add_facts(const analysis::Selection& selection, RunProfile& run) {
  FactList facts;
  add_set_up(selection.trace(), facts);
  add_conditions(selection, facts);
  add_transfers(selection, facts);
  run.facts = facts.finish();
  run.configurations = configurations_of(selection, run);
}

}  // namespace warpscope::compare
