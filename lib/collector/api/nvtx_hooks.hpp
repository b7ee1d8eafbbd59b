#pragma once

#include <cstdint>

namespace warpscope::collector {

/// The NVTX domain in which scopes are mirrored, and which our own hooks leave out.
inline constexpr const char* kMirrorDomain = "Warpscope scopes";

/// Points one NVTX instance's functions at the hub. Every library that uses NVTX has its own.
bool install_nvtx_hooks(const void* (*export_table)(std::uint32_t));

}  // namespace warpscope::collector
