#include "advice/guilty_lines.hpp"

#include <algorithm>

#include "advice/rules.hpp"

namespace warpscope::advice {
namespace {

using analysis::InstructionCounts;
using analysis::KernelLines;

/// The rules whose fault the counts of instructions show.
struct Excess {
  std::string_view rule;
  double (InstructionCounts::*of)() const;
  const char* noun;
};

constexpr Excess kExcesses[] = {
    {"uncoalesced", &InstructionCounts::excess_sectors, "excess sectors"},
    {"bank-conflict", &InstructionCounts::excess_wavefronts, "excess wavefronts"},
    {"divergence", &InstructionCounts::idle_lanes, "idle lanes"},
};

void add_source_line(const KernelLines& kernel, Finding& finding) {
  const analysis::HotLine* line = &kernel.lines.front();
  std::string why = line->samples != 0 ? "Hottest line" : "Line that runs most";
  const auto* excess = std::ranges::find(kExcesses, finding.rule, &Excess::rule);
  if (excess != std::end(kExcesses)) {
    const auto of_line = [&](const analysis::HotLine& one) {
      return std::max((one.counts.*excess->of)(), 0.0);
    };
    double whole = 0;
    for (const analysis::HotLine& one : kernel.lines) whole += of_line(one);
    if (whole > 0) {
      line = &*std::ranges::max_element(kernel.lines, {}, of_line);
      why = "Line with " + share_text(of_line(*line) / whole) + " of the " + excess->noun;
    }
  }
  if (line->file.empty()) return;
  finding.source = fmt::format("{}:{}", line->file, line->line);
  finding.source_role = why;
}

}  // namespace

void add_instruction_counts(const std::vector<KernelLines>& code, Facts& facts) {
  for (const KernelLines& counted : code) {
    if (counted.counted_launches == 0) continue;
    std::vector<KernelFacts*> shapes;
    double total_ns = 0, launches = 0;
    for (KernelFacts& kernel : facts.kernels) {
      if (kernel.name != counted.kernel) continue;
      shapes.push_back(&kernel);
      total_ns += kernel.total_ns();
      launches += static_cast<double>(kernel.launches);
    }
    const InstructionCounts& sum = counted.counts;
    for (KernelFacts* kernel : shapes) {
      const double weight = total_ns > 0 ? kernel->mean_ns.value_or(0) * launches / total_ns : 1;
      const double part = weight / static_cast<double>(counted.counted_launches);
      kernel->counts = std::make_unique<InstructionCounts>(InstructionCounts{
          sum.executed * part, sum.threads * part, sum.sectors * part, sum.ideal_sectors * part,
          sum.wavefronts * part, sum.ideal_wavefronts * part});
      kernel->counts_are_shared = shapes.size() > 1;
    }
  }
}

void add_source_lines(const std::vector<KernelLines>& code, std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    const auto kernel = std::ranges::find(code, finding.subject, &KernelLines::kernel);
    if (finding.is_kernel && kernel != code.end()) add_source_line(*kernel, finding);
  }
}

}  // namespace warpscope::advice
