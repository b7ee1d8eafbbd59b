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

  /// Replaces `out` with the chunk's records of the `kinds` asked for. Throws MalformedChunk.
  void decode(const Envelope& chunk, std::uint32_t kinds, Batch& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpscope::format
