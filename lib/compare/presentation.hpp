#pragma once

#include <iosfwd>

#include "compare/comparison.hpp"
#include "report/render.hpp"

namespace warpscope::compare {

/// CSV and JSON have every row. People see each row that changed and the largest of the rest,
/// unless they ask for `all`. What CSV has no place for goes to `messages`.
void write_comparison(const Comparison& comparison, report::Format format,
                      const report::Style& style, bool all, std::ostream& out,
                      std::ostream& messages);

}  // namespace warpscope::compare
