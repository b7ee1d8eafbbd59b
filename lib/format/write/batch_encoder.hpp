#pragma once

#include <warpscope/records.hpp>
#include <warpscope/symbols.hpp>

#include <string>

namespace warpscope::format {

/// Appends a warpscope.v1.Batch that holds `batch` and all of `symbols`.
void encode_batch(const Symbols& symbols, const Batch& batch, std::string& out);

}  // namespace warpscope::format
