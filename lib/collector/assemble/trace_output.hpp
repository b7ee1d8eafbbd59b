#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "format/write/chunk_sink.hpp"
#include "options/options.hpp"

namespace warpscope::collector {

/// One recording's chunks on their way to a sink, and the count of what was written and what was
/// not. For the writer thread.
class TraceOutput {
 public:
  /// Opens the file. Throws Failure.
  explicit TraceOutput(const RecordingOptions& options);
  TraceOutput(std::unique_ptr<format::ChunkSink> sink, bool compress);

  Batch& batch() { return chunk_.batch; }
  Symbols& symbols() { return chunk_.symbols; }
  Metadata& metadata() { return chunk_.metadata; }
  /// Changes whenever ids from symbols() become invalid. Never 0.
  std::uint64_t generation() const { return generation_; }
  bool empty() const { return chunk_.empty(); }
  /// Of the threads and of the GPUs' condition.
  bool has_only_samples() const {
    const Batch& rows = chunk_.batch;
    return chunk_.metadata.empty() &&
           rows.size() == rows.thread_samples.size() + rows.conditions.size();
  }
  const std::string& path() const { return sink_->path(); }

  /// Call before taking the ids for a record: it may write a chunk.
  void make_room() {
    if (--records_until_check_ == 0 || chunk_.symbols.name_bytes() > kCheckedNameBytes)
      check_size();
  }

  /// Also logs it, once.
  void note(const Note& note);
  void lose(const std::string& cause, std::uint64_t records);

  /// Records that cannot be written are dropped and counted. Metadata waits for the next write.
  void write();
  void write_footer(std::int64_t end_ns);
  /// Why the trace lacks something that it was given, if it does. Once records are lost, it stays.
  std::optional<std::string> failure() const;

  /// Writes what a ring holds to `to`, as a whole trace that ends at `end_ns`. This recording goes
  /// on unchanged. `add_open` adds what has not finished, such as open ranges, to the output that
  /// it is given. Chunks that end before `since_ns` are left out. Throws Failure if the sink is no
  /// ring, or the copy could not be written whole.
  void dump(std::unique_ptr<format::ChunkSink> to, std::int64_t end_ns,
            const std::function<void(TraceOutput&)>& add_open, std::int64_t since_ns = 0);

 private:
  static constexpr std::size_t kCheckedNameBytes = 1U << 20;

  void check_size();
  void add_note(const Note& note);
  void drop_labels();
  bool try_append(std::uint64_t headroom_bytes);

  std::unique_ptr<format::ChunkSink> sink_;
  bool compress_;
  format::ChunkBuilder chunk_;
  std::uint64_t generation_ = 1;
  std::uint32_t records_until_check_ = 1;
  std::uint64_t dumps_ = 0;
  std::uint64_t written_ = 0;
  std::map<std::string, std::uint64_t> losses_;
  std::set<std::string> noted_texts_;
  std::set<std::string> noted_codes_;
  std::string latest_failure_;
  bool latest_append_failed_ = false;
  bool is_copy_ = false;
};

}  // namespace warpscope::collector
