#pragma once

#include <string>

#include "analysis/selection.hpp"

namespace warpscope::exports {

/// A database with the tables that CUDA analysis scripts query, and Warpscope's own. Throws
/// Failure.
void write_sqlite(const analysis::Selection& selection, const std::string& path, bool overwrite);

}  // namespace warpscope::exports
