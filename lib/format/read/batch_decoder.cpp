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

/// By bit, the fields of a batch that are tables. Any other is from a later writer.
constexpr std::uint32_t table_fields() {
  std::uint32_t bits = 0;
  const auto add = [&]<class Row>(records::Table<Row> table) {
    static_assert(table.kField < PackedTable::kFields);
    bits |= 1U << table.kField;
    records::for_each_column<Row>([](auto column) {
      if (column.field >= PackedTable::kFields) throw std::logic_error("raise kFields");
    });
  };
  records::for_each_record_table(add);
  records::for_each_symbol_table(add);
  return bits;
}
constexpr std::uint32_t kTableFields = table_fields();

}  // namespace

struct BatchDecoder::State {
  Symbols& symbols;
  ResolvedFrames& resolved;
  bool resolves_frames = false;
  bool with_arguments = true;
  TimeFrame frame;
  std::size_t record_count = 0;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string inflated;
  std::vector<std::string_view> names;
  std::array<std::string_view, PackedTable::kFields> tables;
  IdMaps ids;

  State(Symbols& all_symbols, ResolvedFrames& all_resolved, std::int64_t origin_ns)
      : symbols(all_symbols), resolved(all_resolved), frame{.origin_ns = origin_ns} {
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
      const bool is_bytes =
          number < PackedTable::kFields && field.tag_and_type() == bytes_tag(number);
      if (is_bytes && number == fields::Batch::names) {
        if (names.size() == kMaxRows) throw MalformedChunk("it has too many names");
        names.push_back(view_of(field));
      } else if (is_bytes && (kTableFields >> number & 1U) != 0) {
        if (!tables[number].empty()) throw MalformedChunk("a table comes twice");
        tables[number] = view_of(field);
      } else {
        field.skip();
      }
    });
  }

  template <class Row>
  void decode(const PackedTable& table, std::vector<Row>& rows) const {
    if (table.count() == 0) return rows.clear();
    TableDecoder<Row>(table, ids, frame).decode(rows);
  }

  std::uint32_t intern(const auto& row) { return symbols.intern(row); }
  ArgumentsId intern(const ArgumentNode& node) { return with_arguments ? symbols.intern(node) : 0; }
  StackId intern(const StackNode& node) {
    return resolves_frames ? resolved.learn(symbols, node) : resolved.expand(symbols, node);
  }

  template <class Row>
  void intern_table(records::Table<Row> table) {
    std::vector<Row> rows;
    decode(PackedTable(tables[table.kField], kMaxRows), rows);
    std::vector<std::uint32_t>& interned = ids.of(table.kIds);
    interned.assign(table.kFirstId, 0);
    if constexpr (std::is_same_v<Row, Shape>) return symbols.intern(rows, interned);
    for (Row& row : rows) {
      records::for_each_column<Row>([&]<class Column>(Column) {
        if constexpr (Column::kCoding == Coding::kEarlier) {
          row.*Column::kMember = ids.lookup<records::Table<Row>::kIds>(row.*Column::kMember);
        }
      });
      interned.push_back(intern(row));
    }
  }

  void read_symbols() {
    std::vector<NameId>& name_ids = ids.of(Coding::kName);
    name_ids.assign(1, 0);
    for (const std::string_view name : names) name_ids.push_back(symbols.intern(name));
    records::for_each_symbol_table([&](auto table) { intern_table(table); });
  }

  void read_records(std::uint32_t kinds, Batch& out) const {
    std::size_t rows_left = record_count;
    for_each_table(out, [&]<class Row>(RecordKinds kind, std::vector<Row>& rows) {
      const PackedTable table(tables[records::Table<Row>::kField], rows_left);
      rows_left -= table.count();
      if ((kinds & kind) == 0) return rows.clear();
      decode(table, rows);
    });
    if (!out.measurements.empty()) {
      decode_counters({tables[fields::Batch::measurements], kMaxRows}, ids, out.measurements);
    }
  }
};

BatchDecoder::BatchDecoder(Symbols& symbols, ResolvedFrames& resolved, std::int64_t origin_ns)
    : state_(std::make_unique<State>(symbols, resolved, origin_ns)) {}

BatchDecoder::~BatchDecoder() = default;

void BatchDecoder::inflate(const Envelope& chunk) {
  state_->resolves_frames = chunk.resolves_frames;
  state_->record_count = chunk.records;
  state_->frame.begin_ns = chunk.begin_ns;
  state_->frame.end_ns = chunk.end_ns;
  state_->split(chunk.compressed ? state_->inflate(chunk.batch) : chunk.batch);
}

void BatchDecoder::read_symbols(bool with_arguments) {
  state_->with_arguments = with_arguments;
  state_->read_symbols();
}
void BatchDecoder::reuse_symbols(const IdMaps& ids) { state_->ids = ids; }
const IdMaps& BatchDecoder::ids() const { return state_->ids; }

void BatchDecoder::read_records(std::uint32_t kinds, Batch& out) const {
  state_->read_records(kinds, out);
}

}  // namespace warpscope::format
