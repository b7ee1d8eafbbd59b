// Sentences about how a trace came about.
#pragma once

#include <string>
#include <vector>

#include "analysis/numbering.hpp"
#include "analysis/selection.hpp"

namespace warpscope::report {

/// "GPU 0 (NVIDIA H100)", with the host if the trace has several.
std::string describe_gpu(const Trace& trace, const analysis::Gpu& gpu);
/// As a shell would take it.
std::string command_text(const std::vector<std::string>& command);
/// "exited with status 3", "was killed by signal 11 (Segmentation fault)", ...
std::string describe_ending(const Run& run);

/// One for each GPU that was throttled, and one for each that was shared.
std::vector<std::string> condition_warnings(const analysis::Selection& selection);
/// The notes that are not warnings, each once.
std::vector<std::string> remarks(const Trace& trace);
/// The likeliest reason why a trace has no kernel or copy, and what to do about it.
std::string why_no_gpu_work(const Trace& trace);

}  // namespace warpscope::report
