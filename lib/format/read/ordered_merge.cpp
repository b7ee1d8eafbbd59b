#include "format/read/ordered_merge.hpp"

#include <algorithm>
#include <memory>
#include <tuple>

namespace warpscope::format {
namespace {

/// Beyond this many, the chunk that is needed last is let go and decoded again later. That happens
/// when many chunks each hold a range that began long before the rest of their records.
constexpr std::size_t kResidentChunks = 24;

struct Position {
  std::int64_t start_ns;
  std::int64_t duration_ns;
  RecordKinds kind;
  std::uint32_t row;
};

bool earlier(const Position& a, const Position& b) {
  return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.duration_ns > b.duration_ns;
}

struct Decoded {
  Batch batch;
  std::vector<Position> order;
};

struct Cursor {
  const ChunkEntry* chunk = nullptr;
  std::unique_ptr<Decoded> decoded;
  std::size_t next = 0;
  Position at{};
};

/// The order of a heap whose top is the earliest.
bool later(const Cursor& a, const Cursor& b) { return earlier(b.at, a.at); }

void decode(Cursor& cursor, const ChunkLoader& load) {
  cursor.decoded = std::make_unique<Decoded>();
  auto& [batch, order] = *cursor.decoded;
  load(*cursor.chunk, batch);
  order.reserve(batch.size());
  for_each_table(batch, [&all = order](RecordKinds kind, const auto& rows) {
    const auto middle = static_cast<std::ptrdiff_t>(all.size());
    for (std::uint32_t row = 0; row < rows.size(); ++row) {
      all.push_back({rows[row].start_ns, rows[row].duration_ns, kind, row});
    }
    const auto by_time = [](const Position& a, const Position& b) { return earlier(a, b); };
    if (!std::is_sorted(all.begin() + middle, all.end(), by_time)) {
      std::stable_sort(all.begin() + middle, all.end(), by_time);
    }
    std::inplace_merge(all.begin(), all.begin() + middle, all.end(), by_time);
  });
}

void deliver(const Process& process, const Batch& batch, const Position& at, RecordVisitor& to) {
  switch (at.kind) {
    case kKernels:
      return to.on_kernel(process, batch.kernels[at.row]);
    case kCopies:
      return to.on_copy(process, batch.copies[at.row]);
    case kCalls:
      return to.on_call(process, batch.calls[at.row]);
    case kRanges:
      return to.on_range(process, batch.ranges[at.row]);
    case kMeasurements:
      return to.on_measurement(process, batch.measurements[at.row]);
    case kMemory:
      return to.on_memory(process, batch.memory[at.row]);
    case kUnified:
      return to.on_unified(process, batch.unified[at.row]);
    case kGpuSamples:
      return to.on_gpu_sample(process, batch.gpu_samples[at.row]);
    case kSourceSamples:
      return to.on_source_sample(process, batch.source_samples[at.row]);
    case kConditions:
      return to.on_condition(process, batch.conditions[at.row]);
    case kAllRecords:
      return;
  }
}

void let_go_of_furthest(std::vector<Cursor>& cursors) {
  Cursor* furthest = nullptr;
  std::size_t resident = 0;
  for (Cursor& cursor : cursors) {
    if (!cursor.decoded) continue;
    ++resident;
    if (furthest == nullptr || later(cursor, *furthest)) furthest = &cursor;
  }
  if (resident > kResidentChunks) furthest->decoded.reset();
}

}  // namespace

void merge_in_order(const TraceIndex& index, std::uint32_t kinds, const ChunkLoader& load,
                    RecordVisitor& visitor) {
  std::vector<const ChunkEntry*> waiting;
  for (const ChunkEntry& chunk : index.chunks) {
    if ((chunk.kinds & kinds) != 0) waiting.push_back(&chunk);
  }
  std::stable_sort(waiting.begin(), waiting.end(),
                   [](auto* a, auto* b) { return a->begin_ns < b->begin_ns; });

  std::vector<Cursor> heap;
  for (auto unopened = waiting.begin(); unopened != waiting.end() || !heap.empty();) {
    const std::int64_t opens_ns = unopened == waiting.end() ? INT64_MAX : (*unopened)->begin_ns;
    Cursor cursor;
    if (heap.empty() || opens_ns <= heap.front().at.start_ns) {
      let_go_of_furthest(heap);
      cursor.chunk = *unopened++;
      decode(cursor, load);
    } else {
      std::pop_heap(heap.begin(), heap.end(), later);
      cursor = std::move(heap.back());
      heap.pop_back();
      if (!cursor.decoded) decode(cursor, load);
      const auto& order = cursor.decoded->order;
      const Process& process = index.processes[cursor.chunk->process];
      for (; cursor.next < order.size(); ++cursor.next) {
        const Position& at = order[cursor.next];
        if (at.start_ns >= opens_ns || (!heap.empty() && earlier(heap.front().at, at))) break;
        deliver(process, cursor.decoded->batch, at, visitor);
      }
    }
    if (cursor.next >= cursor.decoded->order.size()) continue;
    cursor.at = cursor.decoded->order[cursor.next];
    heap.push_back(std::move(cursor));
    std::push_heap(heap.begin(), heap.end(), later);
  }
}

}  // namespace warpscope::format
