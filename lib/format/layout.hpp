// The fixed bytes of a chunk, and the limits that a reader holds a file to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpscope::format {

inline constexpr std::uint32_t kVersion = 1;

/// The tag of Chunk.sync, its value, and the tag of Chunk.body_size.
inline constexpr std::string_view kSync{"\x09\x89WSTRC\x0D\x1A\x15", 10};
inline constexpr char kChunkTag = 0x0A;
inline constexpr char kChecksumTag = 0x19;
/// The sync, the body's size, and the checksum with its tag.
inline constexpr std::size_t kPreambleBytes = kSync.size() + 4 + 1 + 8;

/// Of a chunk's body, and of its batch once decompressed.
inline constexpr std::size_t kMaxChunkBytes = 16U << 20;
/// Of each of a batch's records, names, paths and shapes.
inline constexpr std::size_t kMaxRows = 1U << 18;

/// XXH3-64.
std::uint64_t checksum(std::string_view body);

}  // namespace warpscope::format
