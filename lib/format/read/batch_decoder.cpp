#include "format/read/batch_decoder.hpp"

#include <zstd.h>

#include <type_traits>

#include "format/columns.hpp"
#include "format/layout.hpp"
#include "warpscope/v1/trace.pb.h"

namespace warpscope::format {
namespace {

/// From a batch's own ids to those of the trace.
struct IdMaps {
  std::vector<NameId> names;
  std::vector<PathId> paths;
  std::vector<ShapeId> shapes;

  template <Coding kCoding>
  std::uint32_t lookup(std::uint64_t local) const {
    const auto& ids = kCoding == Coding::kName ? names : kCoding == Coding::kPath ? paths : shapes;
    if (local >= ids.size()) throw MalformedChunk("a record refers to a symbol that is not there");
    return ids[local];
  }
};

template <Coding kCoding, class Row, class Stored, class Member>
void decode_column(const google::protobuf::RepeatedField<Stored>& column, const IdMaps& ids,
                   std::vector<Row>& rows, Member member) {
  if (!column.empty() && static_cast<std::size_t>(column.size()) != rows.size()) {
    throw MalformedChunk("its columns differ in length");
  }
  const Stored zero{};
  const Stored* next = column.empty() ? &zero : column.data();
  const std::ptrdiff_t step = column.empty() ? 0 : 1;
  std::uint64_t previous = 0;
  for (Row& row : rows) {
    auto& target = member(row);
    using Target = std::remove_reference_t<decltype(target)>;
    if constexpr (kCoding == Coding::kName || kCoding == Coding::kPath ||
                  kCoding == Coding::kShape) {
      target = ids.lookup<kCoding>(*next);
    } else if constexpr (kCoding == Coding::kDelta || kCoding == Coding::kStart) {
      previous += static_cast<std::uint64_t>(*next);
      target = static_cast<Target>(previous);
      if constexpr (kCoding == Coding::kStart) {
        previous += static_cast<std::uint64_t>(row.duration_ns);
      }
    } else {
      target = static_cast<Target>(*next);
    }
    next += step;
  }
}

void decode_counters(const v1::Measurements& table, const IdMaps& ids,
                     std::vector<MeasurementRecord>& rows) {
  if (table.counter_count().empty()) return;
  if (static_cast<std::size_t>(table.counter_count_size()) != rows.size() ||
      table.counter_name_size() != table.counter_value_size()) {
    throw MalformedChunk("its counter columns differ in length");
  }
  int next = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].counters.clear();
    for (std::uint64_t left = table.counter_count(static_cast<int>(i)); left > 0; --left, ++next) {
      if (next == table.counter_name_size()) throw MalformedChunk("it claims too many counters");
      rows[i].counters.push_back(
          {ids.lookup<Coding::kName>(table.counter_name(next)), table.counter_value(next)});
    }
  }
}

std::size_t checked_count(std::uint32_t count, std::size_t limit) {
  if (count > limit) throw MalformedChunk("a table claims too many rows");
  return count;
}

template <class Row>
void rebase(std::vector<Row>& rows, const Envelope& chunk, std::int64_t origin_ns) {
  for (Span& row : rows) {
    if (row.start_ns < chunk.begin_ns || row.start_ns > chunk.end_ns || row.duration_ns < 0 ||
        row.duration_ns > chunk.end_ns - row.start_ns) {
      throw MalformedChunk("a record lies outside its time bounds");
    }
    row.start_ns -= origin_ns;
  }
}

}  // namespace

#define DECODE_COLUMN(member, coding) \
  decode_column<Coding::coding>(      \
      table.member(), ids, rows, [](auto& row) -> auto& { return row.member; });

struct BatchDecoder::State {
  Symbols& symbols;
  std::int64_t origin_ns;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string inflated;
  v1::Batch message;
  IdMaps ids;

  State(Symbols& all_symbols, std::int64_t origin) : symbols(all_symbols), origin_ns(origin) {}

  std::string_view inflate(std::string_view frame) {
    // "Unknown" and "error" are the two largest sizes.
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > kMaxChunkBytes) throw MalformedChunk("its batch claims too large a size");
    inflated.resize(size);
    if (ZSTD_decompressDCtx(zstd.get(), inflated.data(), size, frame.data(), frame.size()) !=
        size) {
      throw MalformedChunk("its batch does not decompress");
    }
    return inflated;
  }

  void parse(const Envelope& chunk) {
    const std::string_view bytes = chunk.compressed ? inflate(chunk.batch) : chunk.batch;
    check_field_count(bytes, kMaxRows);
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw MalformedChunk("its batch is not protobuf");
    }
  }

  void read_paths() {
    const v1::Paths& table = message.paths();
    std::vector<PathNode> rows(checked_count(table.count(), kMaxRows));
    WARPSCOPE_COLUMNS_Paths(DECODE_COLUMN);
    ids.paths.assign(1, 0);
    for (PathNode& node : rows) {
      node.parent = ids.lookup<Coding::kPath>(node.parent);
      ids.paths.push_back(symbols.intern(node));
    }
  }

  void read_shapes() {
    const v1::Shapes& table = message.shapes();
    std::vector<Shape> rows(checked_count(table.count(), kMaxRows));
    WARPSCOPE_COLUMNS_Shapes(DECODE_COLUMN);
    ids.shapes.clear();
    for (const Shape& shape : rows) ids.shapes.push_back(symbols.intern(shape));
  }

  void read_symbols() {
    ids.names.assign(1, 0);
    for (const std::string& name : message.names()) ids.names.push_back(symbols.intern(name));
    read_paths();
    read_shapes();
  }
};

BatchDecoder::BatchDecoder(Symbols& symbols, std::int64_t origin_ns)
    : state_(std::make_unique<State>(symbols, origin_ns)) {}

BatchDecoder::~BatchDecoder() = default;

void BatchDecoder::decode(const Envelope& chunk, std::uint32_t kinds, Batch& out) {
  state_->parse(chunk);
  state_->read_symbols();
  const IdMaps& ids = state_->ids;
  std::size_t rows_left = chunk.records;
  out.measurements.clear();

#define DECODE_TABLE(Message, member, kind)                 \
  {                                                         \
    const v1::Message& table = state_->message.member();    \
    auto& rows = out.member;                                \
    rows_left -= checked_count(table.count(), rows_left);   \
    rows.resize((kinds & (kind)) != 0 ? table.count() : 0); \
    if (!rows.empty()) {                                    \
      WARPSCOPE_COLUMNS_##Message(DECODE_COLUMN);           \
      rebase(rows, chunk, state_->origin_ns);               \
    }                                                       \
  }
  WARPSCOPE_RECORD_TABLES(DECODE_TABLE)

  if (!out.measurements.empty()) {
    decode_counters(state_->message.measurements(), ids, out.measurements);
  }
}

}  // namespace warpscope::format
