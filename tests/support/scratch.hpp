#pragma once

#include <string>
#include <string_view>

namespace warpscope::test {

/// A path that nothing has used, in a folder that is removed when the test program ends.
std::string scratch_path(const std::string& name = "trace.wstrace");

std::string read_file(const std::string& path);
/// Writes a new scratch file and returns its path.
std::string write_scratch_file(std::string_view bytes);

}  // namespace warpscope::test
