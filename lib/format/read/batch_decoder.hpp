#pragma once

#include <warpscope/records.hpp>
#include <warpscope/symbols.hpp>

#include <memory>

#include "format/read/chunk_envelope.hpp"

namespace warpscope::format {

/// Decodes batches, moving their ids into one Symbols and their times onto one origin. It keeps
/// its buffers from one batch to the next.
class BatchDecoder {
 public:
  BatchDecoder(Symbols& symbols, std::int64_t origin_ns);
  ~BatchDecoder();
  BatchDecoder(const BatchDecoder&) = delete;
  BatchDecoder& operator=(const BatchDecoder&) = delete;

  /// Inflates the chunk's batch and interns its symbols. The bytes of `chunk` must outlive
  /// read_records(). Throws MalformedChunk.
  void open(const Envelope& chunk);
  /// Replaces `out` with the open chunk's records of the `kinds` asked for. It does not touch the
  /// Symbols, so it can run on another thread. Throws MalformedChunk.
  void read_records(std::uint32_t kinds, Batch& out) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpscope::format
