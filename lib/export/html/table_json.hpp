#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/table.hpp"

namespace warpscope::exports {

/// A report's first rows as TableData in page/script/types.d.ts; absent if it has none.
std::optional<std::string> table_json(const report::Table& table, std::string_view title);

}  // namespace warpscope::exports
