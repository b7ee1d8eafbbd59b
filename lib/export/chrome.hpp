#pragma once

#include <string>

#include "analysis/selection.hpp"

namespace warpscope::exports {

/// Chrome's trace event JSON. Throws Failure.
void write_chrome(const analysis::Selection& selection, const std::string& path, bool overwrite);

}  // namespace warpscope::exports
