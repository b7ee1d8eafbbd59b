#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/guarded_descriptor.hpp"

namespace warpscope::format {

/// Appends whole chunks to a file that other processes append to as well. It never truncates what
/// others wrote, and survives a host that closes its descriptor or changes directory.
class TraceFile {
 public:
  /// An append that asks for less headroom than this still sets this much aside if it can.
  static constexpr std::uint64_t kReserveBytes = 64U << 10;
  /// The part of that which only footers may take, and not a new process's header.
  static constexpr std::uint64_t kLastReserveBytes = 16U << 10;

  /// Creates the file if need be. Throws Failure.
  explicit TraceFile(const std::string& path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  /// Writes all of `chunk` or none of it, and only if `headroom_bytes` would still be free
  /// afterwards. Where the file system can, it sets that room aside, so that no other program takes
  /// it. Throws Failure.
  void append(std::string_view chunk, std::uint64_t headroom_bytes = 0);

  const std::string& path() const { return path_; }

 private:
  void open();
  void secure_room(std::uint64_t file_bytes, std::uint64_t chunk_bytes,
                   std::uint64_t headroom_bytes);
  bool set_aside(std::uint64_t offset, std::uint64_t bytes);

  std::string path_;
  GuardedDescriptor file_;
  std::uint64_t set_aside_until_ = 0;
};

}  // namespace warpscope::format
