#include "export/html/kernel_names.hpp"

#include <utility>

#include "analysis/numbering.hpp"
#include "report/short_name.hpp"

namespace warpscope::exports {
namespace {

constexpr std::size_t kNameWidth = 72;

}  // namespace

KernelNames::KernelNames(const analysis::Summaries& totals) {
  for (const analysis::KernelSummary& kernel : totals.kernels) {
    roles_of(kernel.name).is_kernel = true;
    distinct_.introduce(std::string(kernel.name));
    ++roles_of(report::unscoped_name(kernel.name)).namesakes;
  }
}

KernelNames::Roles& KernelNames::roles_of(std::string_view text) {
  return analysis::grown_to(roles_, distinct_.texts().intern(text));
}

KernelNames::Names KernelNames::of(std::string_view demangled) {
  Roles& kernel = roles_of(demangled);
  if (kernel.in_tables == nullptr) {
    kernel.in_tables = &distinct_.of(std::string(demangled), kNameWidth);
    std::string wanted = *kernel.in_tables;
    const std::size_t own = wanted.find("::" + report::base_name(demangled));
    if (own < wanted.find('<') && roles_of(report::unscoped_name(demangled)).namesakes < 2) {
      wanted.erase(0, own + 2);
    }
    std::string label = wanted;
    for (int use = 2; std::exchange(roles_of(label).is_label, true); ++use) {
      label = wanted + " #" + std::to_string(use);
    }
    kernel.label = distinct_.texts().intern(label);
  }
  return {*kernel.in_tables, distinct_.texts().name(kernel.label)};
}

}  // namespace warpscope::exports
