#include "format/read/chunk_envelope.hpp"

#include <protozero/pbf_reader.hpp>

#include <cstring>

#include "format/fields.hpp"
#include "format/layout.hpp"

namespace warpscope::format {
namespace {

using protozero::pbf_wire_type;

constexpr std::uint32_t number(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::varint);
}
constexpr std::uint32_t bytes(std::uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::length_delimited);
}

std::string_view view_of(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

void read_field(protozero::pbf_reader& reader, Envelope& envelope) {
  using F = fields::Chunk;
  switch (reader.tag_and_type()) {
    case number(F::format_version):
      envelope.version = reader.get_uint32();
      break;
    case bytes(F::recording_id): {
      const std::string_view id = view_of(reader);
      if (id.size() != envelope.recording.size()) throw MalformedChunk("a bad recording id");
      std::memcpy(envelope.recording.data(), id.data(), id.size());
      break;
    }
    case number(F::sequence):
      envelope.sequence = reader.get_uint64();
      break;
    case number(F::begin_ns):
      envelope.begin_ns = reader.get_int64();
      break;
    case number(F::end_ns):
      envelope.end_ns = reader.get_int64();
      break;
    case number(F::records):
      envelope.records = reader.get_uint32();
      break;
    case number(F::kinds):
      envelope.kinds = reader.get_uint32();
      break;
    case bytes(F::metadata):
      envelope.metadata = view_of(reader);
      break;
    case bytes(F::batch):
    case bytes(F::batch_zstd):
      envelope.compressed = reader.tag() == F::batch_zstd;
      envelope.batch = view_of(reader);
      break;
    default:
      reader.skip();
  }
}

}  // namespace

Envelope parse_envelope(std::string_view body) {
  Envelope envelope;
  try {
    protozero::pbf_reader reader(body.data(), body.size());
    while (envelope.version <= kVersion && reader.next()) read_field(reader, envelope);
  } catch (const protozero::exception&) {
    throw MalformedChunk("it is not protobuf");
  }
  if (envelope.version > kVersion) return envelope;
  if (envelope.version == 0) throw MalformedChunk("no format version");
  if (envelope.records > kMaxRows) throw MalformedChunk("it claims too many records");
  if (envelope.sequence > std::uint64_t{kMaxTimeNs}) throw MalformedChunk("a bad sequence number");
  if (envelope.begin_ns < 0 || envelope.end_ns < envelope.begin_ns ||
      envelope.end_ns > kMaxTimeNs) {
    throw MalformedChunk("bad time bounds");
  }
  return envelope;
}

void check_field_count(std::string_view message, std::size_t limit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    for (std::size_t count = 0; reader.next(); reader.skip()) {
      if (++count > limit) throw MalformedChunk("it has too many entries");
    }
  } catch (const protozero::exception&) {
    throw MalformedChunk("it is not protobuf");
  }
}

}  // namespace warpscope::format
