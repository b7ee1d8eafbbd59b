#pragma once

#include <string>

#include "analysis/selection.hpp"

namespace warpscope::exports {

/// Perfetto's own protobuf format, for ui.perfetto.dev and trace_processor. Throws Failure.
void write_perfetto(const analysis::Selection& selection, const std::string& path, bool overwrite);

}  // namespace warpscope::exports
