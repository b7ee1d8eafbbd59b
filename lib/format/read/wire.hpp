// Walking a protobuf message in place.
#pragma once

#include <protozero/pbf_reader.hpp>

#include <string_view>

#include "format/read/chunk_envelope.hpp"

namespace warpscope::format {

constexpr std::uint32_t varint_tag(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t bytes_tag(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view view_of(protozero::pbf_reader& field) {
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

/// `visit(field)` must read or skip each field. Throws MalformedChunk.
template <class Visit>
void for_each_field(std::string_view message, Visit visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      visit(reader);
    }
  } catch (const protozero::exception&) {
    throw MalformedChunk("it is not protobuf");
  }
}

}  // namespace warpscope::format
