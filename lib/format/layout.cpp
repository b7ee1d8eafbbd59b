#include "format/layout.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace warpscope::format {

std::uint64_t checksum(std::string_view body) { return XXH3_64bits(body.data(), body.size()); }

}  // namespace warpscope::format
