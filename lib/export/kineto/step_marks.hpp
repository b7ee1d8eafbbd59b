#pragma once

#include <vector>

#include "analysis/selection.hpp"

namespace warpscope::exports::kineto {

struct StepMark {
  std::size_t number = 0;  ///< as in the report `steps`
  Span span;
};

/// For each step of the process's loop, when the host submitted it: from its first call that has
/// GPU work to the next step's. Readers assign GPU work to a step by the time of its call.
std::vector<StepMark> submitted_steps(const analysis::Selection& selection, const Process& process);

}  // namespace warpscope::exports::kineto
