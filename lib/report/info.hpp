// What a trace is: its processes, devices, versions, options and losses.
#pragma once

#include <warpscope/trace.hpp>

#include <iosfwd>

#include "report/render.hpp"

namespace warpscope::report {

/// Both read every record, so that `complete` vouches for the whole file.
void print_info(const Trace& trace, std::ostream& out, const Style& style);
/// One object.
void write_info_json(const Trace& trace, std::ostream& out);

}  // namespace warpscope::report
