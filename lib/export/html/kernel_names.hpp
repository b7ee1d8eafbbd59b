#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "analysis/summaries.hpp"
#include "report/distinct_names.hpp"

namespace warpscope::exports {

/// The short names of a page's kernels. Every part of the page uses the same, and no two kernels
/// share one.
class KernelNames {
 public:
  struct Names {
    const std::string& in_tables;
    /// For where there is little room: without its namespaces, unless another kernel reads so.
    const std::string& label;
  };

  explicit KernelNames(const analysis::Summaries& totals);

  /// The texts are valid as long as this object is.
  Names of(std::string_view demangled);
  bool has(std::string_view demangled) { return roles_of(demangled).is_kernel; }

 private:
  /// What is known of a text, in each role that it may have.
  struct Roles {
    const std::string* in_tables = nullptr;  ///< as a kernel's name; null until it is asked for
    NameId label = 0;                        ///< likewise
    /// The number of kernels that read so without their namespaces and signatures.
    std::uint32_t namesakes = 0;
    bool is_kernel = false;
    bool is_label = false;
  };

  Roles& roles_of(std::string_view text);

  report::DistinctNames distinct_;
  std::deque<Roles> roles_;  ///< by the texts of `distinct_`
};

}  // namespace warpscope::exports
