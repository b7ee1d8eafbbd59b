#pragma once

#include <vector>

#include "advice/advice.hpp"
#include "advice/facts.hpp"

namespace warpscope::advice {

/// For the process whose kernels took most time.
std::vector<NextStep> next_steps(const Trace& trace, const Facts& facts,
                                 const std::vector<Finding>& findings);

/// A word as a POSIX shell must be given it.
std::string shell_word(const std::string& word);

}  // namespace warpscope::advice
