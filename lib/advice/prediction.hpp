// What each of one process's findings would really save.
#pragma once

#include <optional>
#include <vector>

#include "advice/advice.hpp"
#include "advice/facts.hpp"
#include "advice/fix.hpp"

namespace warpscope::advice {

struct Candidate {
  Finding finding;
  std::optional<Fix> fix;  ///< absent if its effect cannot be replayed
  bool is_latent = false;  ///< as in Fault
};

/// Fills in the predictions, and leaves out what would gain nothing even after the other fixes.
std::vector<Finding> predict(std::vector<Candidate> candidates, const Facts& facts);

}  // namespace warpscope::advice
