// Steps and idle time in words. The results may hold any bytes.
#pragma once

#include <string>

#include "analysis/gaps.hpp"
#include "analysis/steps.hpp"
#include "analysis/unseen_work.hpp"

namespace warpscope::report {

/// What the host was doing, such as "loading code" or "sleeping, in forward".
std::string idle_text(const analysis::IdleReason& reason, const Symbols& symbols);

/// Such as "2 worker processes were computing, 61.0% of the time in ColorJitter.forward." Empty if
/// none was seen at work.
std::string helpers_sentence(const analysis::Helpers& helpers,
                             const analysis::Selection& selection);

/// A caution for the lines and states of so much idle time in the program's own code, beginning
/// with a space. Empty if it is long enough, or the process has no samples.
std::string few_samples_sentence(const Process& process, double idle_ns);

/// These two are cautions, in the form of a warning.
std::string unseen_work_text(const analysis::UnseenWork& work);
/// Empty unless measuring held up the steady steps for a twentieth of their time or more.
std::string held_steps_text(const analysis::Loop& loop);

/// How many steps there were, and how long one takes. The loop has steady steps.
std::string loop_sentence(const analysis::Loop& loop, const analysis::Selection& selection);

}  // namespace warpscope::report
