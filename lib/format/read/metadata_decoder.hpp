#pragma once

#include <warpscope/metadata.hpp>

#include <string_view>

namespace warpscope::format {

/// Parses a warpscope.v1.Metadata. Throws MalformedChunk.
Metadata decode_metadata(std::string_view bytes);

}  // namespace warpscope::format
