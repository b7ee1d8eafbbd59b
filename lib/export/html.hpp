#pragma once

#include <cstddef>
#include <string>

#include "analysis/selection.hpp"

namespace warpscope::exports {

/// Beyond this many events, a page merges the shortest with their neighbours, and says so.
inline constexpr std::size_t kDefaultMaxEvents = 1'500'000;

/// One page that needs no other file and no network. A Trace serves as a Selection. Throws Failure.
void write_html(const analysis::Selection& selection, const std::string& path, bool overwrite,
                std::size_t max_events = kDefaultMaxEvents);

}  // namespace warpscope::exports
