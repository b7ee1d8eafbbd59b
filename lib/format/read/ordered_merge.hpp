#pragma once

#include <warpscope/trace.hpp>

#include <functional>

#include "format/read/trace_index.hpp"

namespace warpscope::format {

/// Decodes a chunk into a batch, or leaves the batch empty.
using ChunkLoader = std::function<void(const ChunkEntry&, Batch&)>;

/// Visits records by start time. A chunk is decoded when the merge reaches its earliest record,
/// so only chunks that overlap in time are in memory together.
void merge_in_order(const TraceIndex& index, std::uint32_t kinds, const ChunkLoader& load,
                    RecordVisitor& visitor);

}  // namespace warpscope::format
