#include "format/read/batch_decoder.hpp"

#include <zstd.h>

#include "format/fields.hpp"
#include "format/layout.hpp"
#include "format/read/table_decoder.hpp"
#include "format/read/wire.hpp"

namespace warpscope::format {
namespace {

void decode_counters(const PackedTable& table, const IdMaps& ids,
                     std::vector<MeasurementRecord>& rows) {
  PackedColumn counts = table.column(fields::Measurements::counter_count);
  PackedColumn names = table.column(fields::Measurements::counter_name);
  PackedColumn values = table.column(fields::Measurements::counter_value);
  if (counts.bytes_left() == 0) return;
  for (MeasurementRecord& row : rows) {
    const std::uint64_t count = counts.varint();
    if (count > values.bytes_left() / sizeof(double)) {
      throw MalformedChunk("it claims too many counters");
    }
    row.counters.resize(count);
    for (CounterValue& counter : row.counters) {
      counter = {ids.lookup<Coding::kName>(names.varint()), values.fixed<double>()};
    }
  }
  for (const PackedColumn& column : {counts, names, values}) column.expect_end();
}

}  // namespace

#define ADD_COLUMN(member, coding)    \
  decoder.add_column<Coding::coding>( \
      Fields::member, [](auto& row) -> auto& { return row.member; });

#define DECODE_ROWS(Message, table, rows)                                \
  if ((table).count() != 0) {                                            \
    using Fields = fields::Message;                                      \
    TableDecoder<decltype(rows)::value_type> decoder(table, ids, frame); \
    WARPSCOPE_COLUMNS_##Message(ADD_COLUMN) decoder.decode(rows);        \
  }

struct BatchDecoder::State {
  Symbols& symbols;
  TimeFrame frame;
  std::size_t records = 0;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string inflated;
  std::vector<std::string_view> names;
  std::array<std::string_view, PackedTable::kFields> tables;
  IdMaps ids;

  State(Symbols& all_symbols, std::int64_t origin_ns)
      : symbols(all_symbols), frame{.origin_ns = origin_ns} {
    if (!zstd) throw std::bad_alloc();
  }

  std::string_view inflate(std::string_view packed) {
    // "Unknown" and "error" are the two largest sizes.
    const unsigned long long size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > kMaxChunkBytes) throw MalformedChunk("its batch claims too large a size");
    if (inflated.size() < size) inflated.resize(size);
    if (ZSTD_decompressDCtx(zstd.get(), inflated.data(), size, packed.data(), packed.size()) !=
        size) {
      throw MalformedChunk("its batch does not decompress");
    }
    return {inflated.data(), size};
  }

  void split(std::string_view batch) {
    names.clear();
    tables = {};
    for_each_field(batch, [&](protozero::pbf_reader& field) {
      const std::uint32_t number = field.tag();
      if (number > fields::Batch::conditions || field.tag_and_type() != bytes_tag(number)) {
        field.skip();
      } else if (number == fields::Batch::names) {
        if (names.size() == kMaxRows) throw MalformedChunk("it has too many names");
        names.push_back(view_of(field));
      } else {
        if (!tables[number].empty()) throw MalformedChunk("a table comes twice");
        tables[number] = view_of(field);
      }
    });
  }

  void read_symbols() {
    ids.names.assign(1, 0);
    for (const std::string_view name : names) ids.names.push_back(symbols.intern(name));

    const PackedTable path_table(tables[fields::Batch::paths], kMaxRows);
    std::vector<PathNode> paths;
    DECODE_ROWS(Paths, path_table, paths)
    ids.paths.assign(1, 0);
    for (PathNode& node : paths) {
      node.parent = ids.lookup<Coding::kPath>(node.parent);
      ids.paths.push_back(symbols.intern(node));
    }

    const PackedTable shape_table(tables[fields::Batch::shapes], kMaxRows);
    std::vector<Shape> shapes;
    DECODE_ROWS(Shapes, shape_table, shapes)
    ids.shapes.clear();
    for (const Shape& shape : shapes) ids.shapes.push_back(symbols.intern(shape));
  }

  void read_records(std::uint32_t kinds, Batch& out) const {
    std::size_t rows_left = records;
#define DECODE_TABLE(Message, member, kind)                              \
  {                                                                      \
    const PackedTable table(tables[fields::Batch::member], rows_left);   \
    rows_left -= table.count();                                          \
    if ((kinds & (kind)) == 0 || table.count() == 0) out.member.clear(); \
    if ((kinds & (kind)) != 0) DECODE_ROWS(Message, table, out.member)   \
  }
    WARPSCOPE_RECORD_TABLES(DECODE_TABLE)

    if (!out.measurements.empty()) {
      decode_counters({tables[fields::Batch::measurements], kMaxRows}, ids, out.measurements);
    }
  }
};

BatchDecoder::BatchDecoder(Symbols& symbols, std::int64_t origin_ns)
    : state_(std::make_unique<State>(symbols, origin_ns)) {}

BatchDecoder::~BatchDecoder() = default;

void BatchDecoder::inflate(const Envelope& chunk) {
  state_->records = chunk.records;
  state_->frame.begin_ns = chunk.begin_ns;
  state_->frame.end_ns = chunk.end_ns;
  state_->split(chunk.compressed ? state_->inflate(chunk.batch) : chunk.batch);
}

void BatchDecoder::read_symbols() { state_->read_symbols(); }

void BatchDecoder::read_records(std::uint32_t kinds, Batch& out) const {
  state_->read_records(kinds, out);
}

}  // namespace warpscope::format
