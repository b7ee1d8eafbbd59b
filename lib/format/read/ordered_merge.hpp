#pragma once

#include <warpscope/trace.hpp>

#include <functional>

#include "format/read/trace_index.hpp"

namespace warpscope::format {

/// Decodes a chunk into a batch, or leaves the batch empty.
using ChunkLoader = std::function<void(const ChunkEntry&, Batch&)>;

/// About 100 MB.
inline constexpr std::size_t kResidentRecords = 1U << 20;

/// Visits records by start time. A chunk is decoded when the merge reaches its earliest record,
/// so only chunks that overlap in time are in memory together. When those hold more than
/// `resident_records`, as with hundreds of processes, each keeps only its next few records and is
/// decoded again for more.
void merge_in_order(const TraceIndex& index, std::uint32_t kinds, const ChunkLoader& load,
                    RecordVisitor& visitor, std::size_t resident_records = kResidentRecords);

}  // namespace warpscope::format
