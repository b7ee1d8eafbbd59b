// A table's columns, read in place. libprotobuf would first unpack each to eight times its size,
// which is slow, and lets a small file claim gigabytes before any length can be checked.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "format/read/chunk_envelope.hpp"

namespace warpscope::format {

/// The values of one packed field. Reading past its end throws MalformedChunk.
class PackedColumn {
 public:
  PackedColumn() = default;
  explicit PackedColumn(std::string_view bytes)
      : at_(reinterpret_cast<const std::uint8_t*>(bytes.data())), end_(at_ + bytes.size()) {}

  std::size_t bytes_left() const { return static_cast<std::size_t>(end_ - at_); }

  std::uint64_t varint() {
    // Most values are times of one or two bytes, in no pattern that a branch could learn.
    if (end_ - at_ >= 2 && (at_[0] & at_[1] & 0x80) == 0) [[likely]] {
      const std::uint64_t more = at_[0] >> 7;
      const std::uint64_t value = (at_[0] & 0x7FU) | ((std::uint64_t{at_[1]} << 7) & (0 - more));
      at_ += 1 + more;
      return value;
    }
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      value |= std::uint64_t{*at_ & 0x7FU} << shift;
      if (*at_++ < 0x80) return value;
    }
    fail();
  }

  /// For a column that has one byte left for each value.
  std::uint64_t single_byte() {
    if (*at_ >= 0x80) fail();
    return *at_++;
  }

  template <class Number>
  Number fixed() {
    if (bytes_left() < sizeof(Number)) fail();
    Number number;
    std::memcpy(&number, at_, sizeof number);
    at_ += sizeof number;
    return number;
  }

  /// Whether this is `count` times the same varint, as most columns are.
  bool repeats_one_varint(std::size_t count) const;
  void expect_end() const;

 private:
  [[noreturn]] static void fail();

  const std::uint8_t* at_ = nullptr;
  const std::uint8_t* end_ = nullptr;
};

/// One of the schema's tables: a count and packed columns.
class PackedTable {
 public:
  /// Above the field number of every table and column that this version knows.
  static constexpr std::uint32_t kFields = 32;

  /// Throws MalformedChunk, also for a count above `most_rows`.
  PackedTable(std::string_view message, std::size_t most_rows);

  std::size_t count() const { return count_; }
  /// Empty if absent. Throws MalformedChunk if it is not packed, or is in pieces.
  PackedColumn column(std::uint32_t field) const;

 private:
  std::size_t count_ = 0;
  std::array<std::string_view, kFields> columns_{};
  std::uint32_t irregular_ = 0;  ///< by bit; no fault in a field that is never asked for
};

}  // namespace warpscope::format
