#pragma once

#include "cupti_backend/doctor/diagnosis.hpp"

namespace warpscope::cupti {

/// Looks for other tools that would compete for CUPTI or the counters.
Check check_rivals();

}  // namespace warpscope::cupti
