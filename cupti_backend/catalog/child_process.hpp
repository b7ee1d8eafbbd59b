#pragma once

#include <functional>
#include <string>

namespace warpscope::cupti {

/// The text that `work` returns in a child process; empty if it throws or crashes there.
std::string in_child_process(const std::function<std::string()>& work);

}  // namespace warpscope::cupti
