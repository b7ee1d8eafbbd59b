#pragma once

#include <warpscope/metadata.hpp>

#include <string>

namespace warpscope::format {

/// A warpscope.v1.Metadata.
std::string encode_metadata(const Metadata& metadata);

}  // namespace warpscope::format
