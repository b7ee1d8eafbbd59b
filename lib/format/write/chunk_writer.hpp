#pragma once

#include <warpscope/metadata.hpp>
#include <warpscope/records.hpp>
#include <warpscope/symbols.hpp>

#include <memory>
#include <string>
#include <string_view>

#include "format/write/batch_encoder.hpp"

namespace warpscope::format {

RecordingId new_recording_id();

/// Gathers one recording's next chunk and turns it into bytes; where they go is the caller's
/// business. Fill `metadata` and `batch`, with ids from `symbols`. For one thread at a time.
class ChunkWriter {
 public:
  explicit ChunkWriter(const RecordingId& id, bool compress = true, std::uint64_t sequence = 0);
  ~ChunkWriter();
  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;

  Metadata metadata;
  Symbols symbols;
  Batch batch;

  bool empty() const { return metadata.empty() && batch.size() == 0; }
  /// How many records may be added between two calls of full().
  static constexpr std::uint32_t kRecordsPerCheck = 64;
  /// Whether it is time to write. The reader's limits leave room for a good deal more.
  bool full() const;

  /// The chunk's bytes, valid until the next call. Changes nothing, so a chunk that could not be
  /// stored can be tried again with less in it. Throws Failure rather than exceed the
  /// reader's limits.
  std::string_view encode();
  /// Starts the next chunk. Every id from `symbols` becomes invalid.
  void advance();

 private:
  struct Compressor;

  RecordingId id_;
  std::uint64_t sequence_;
  std::unique_ptr<Compressor> compressor_;
  EncodedBatch encoded_batch_;
  std::string body_;
  std::string chunk_;
};

}  // namespace warpscope::format
