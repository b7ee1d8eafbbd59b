#include "format/read/packed_table.hpp"

#include "format/fields.hpp"
#include "format/read/wire.hpp"

namespace warpscope::format {

bool PackedColumn::repeats_one_varint(std::size_t count) const {
  if (at_ == end_) return false;
  PackedColumn rest = *this;
  rest.varint();
  const std::size_t width = bytes_left() - rest.bytes_left();
  return width * count == bytes_left() && std::memcmp(at_, rest.at_, rest.bytes_left()) == 0;
}

void PackedColumn::expect_end() const {
  if (at_ != end_) fail();
}

void PackedColumn::fail() { throw MalformedChunk("its columns differ in length"); }

PackedTable::PackedTable(std::string_view message, std::size_t most_rows) {
  for_each_field(message, [&](protozero::pbf_reader& field) {
    const std::uint32_t number = field.tag();
    if (field.tag_and_type() == varint_tag(fields::Kernels::count)) {
      count_ = field.get_uint64();
    } else if (number >= kFields) {
      field.skip();
    } else if (field.tag_and_type() == bytes_tag(number) && columns_[number].empty()) {
      columns_[number] = view_of(field);
    } else {
      irregular_ |= 1U << number;
      field.skip();
    }
  });
  if (count_ > most_rows) throw MalformedChunk("a table claims too many rows");
}

PackedColumn PackedTable::column(std::uint32_t field) const {
  if ((irregular_ >> field & 1U) != 0) throw MalformedChunk("a column is not one packed field");
  return PackedColumn(columns_[field]);
}

}  // namespace warpscope::format
