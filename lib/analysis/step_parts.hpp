// Where the time of a mean steady step goes.
#pragma once

#include <deque>
#include <string>

#include "analysis/gaps.hpp"
#include "analysis/steps.hpp"

namespace warpscope::analysis {

struct StepPart {
  /// Absent for time in which the GPU worked. It has no range if it has a line.
  std::optional<IdleReason> idle;
  FrameId line = 0;
  double ns = 0;
  /// The operator, or else the kernel or copy, that has most of the GPU's time.
  std::string top_work;
  bool is_operator = false;
  double top_ns = 0;
};

struct StepParts {
  std::deque<StepPart> parts;  ///< the longest first. They add up to the step
  Helpers helpers;
};

/// Of the loop's busiest GPU. Work that overlaps shares the busy time in proportion.
StepParts divide_step(const Selection& selection, const Loop& loop);

}  // namespace warpscope::analysis
