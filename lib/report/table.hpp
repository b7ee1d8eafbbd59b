// A report as data: typed columns, and rows that are produced on demand.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace warpscope::report {

/// What a column holds, which decides how people see it. CSV and JSON get the plain value.
enum class Type : std::uint8_t {
  kText,
  kKernel,     ///< a demangled name, shortened to fit
  kName,       ///< text that is never cut, because the user will type it
  kId,         ///< an integer without separators
  kCount,      ///< an integer
  kDuration,   ///< whole nanoseconds
  kTime,       ///< whole nanoseconds from the trace's start
  kBytes,      ///< a size
  kBandwidth,  ///< bytes a second
  kRate,       ///< floating-point operations a second
  kPercent,    ///< 0 to 100
  kRatio,      ///< of new to old, which people see as a change: "+4.2%"
  kNumber,     ///< any other number
  kMeasure,    ///< a number in the row's "unit"; if null, people see the row's "text"
  kFlag,       ///< true or false
  kDims        ///< a grid or a block
};

/// Where a column appears. CSV and JSON have them all.
enum class Show : std::uint8_t {
  kAlways,
  kIfRoom,  ///< left out when it is empty, and from the right before any label is cut
  kGroup,   ///< in a terminal, a heading over each run of rows that share its value
  kData     ///< only in CSV and JSON
};

struct Column {
  std::string key;  ///< in JSON and CSV
  std::string heading;
  Type type = Type::kText;
  Show show = Show::kAlways;
  /// It came after the table's first release, so CSV has it behind those, which keep their places.
  bool is_later = false;

  bool holds_text() const { return type <= Type::kName; }
};

inline Column later(Column column) {
  column.is_later = true;
  return column;
}

using Dims = std::array<std::uint32_t, 3>;

/// One cell. Null stands for what was not measured; NaN and infinity become null.
class Value {
 public:
  Value() = default;
  Value(std::nullopt_t) {}
  Value(bool flag) : value_(flag) {}
  template <std::integral Integer>
  Value(Integer number) : value_(static_cast<std::int64_t>(number)) {}
  Value(double number);
  Value(std::string text) : value_(std::move(text)) {}
  Value(std::string_view text) : value_(std::string(text)) {}
  Value(const char* text) : value_(std::string(text)) {}
  Value(Dims dims) : value_(dims) {}
  template <class Inner>
  Value(const std::optional<Inner>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  // Out of line: inlined into every row they are slow to compile, and GCC 12 warns falsely.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  bool null() const { return value_.index() == 0; }
  /// Each is a null pointer unless the value has that type.
  const bool* flag() const { return std::get_if<bool>(&value_); }
  const std::int64_t* integer() const { return std::get_if<std::int64_t>(&value_); }
  const std::string* text() const { return std::get_if<std::string>(&value_); }
  const Dims* dims() const { return std::get_if<Dims>(&value_); }
  /// An integer or a real.
  std::optional<double> number() const;

  bool operator==(const Value&) const = default;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Dims> value_;
};

/// A value for each column.
using Row = std::vector<Value>;
/// Returns false when it wants no more.
using RowSink = std::function<bool(const Row&)>;

struct Table {
  std::string name;  ///< its key in JSON
  std::string title;
  std::vector<Column> columns;
  /// Gives the rows in order, anew on each call, and often straight from the trace.
  std::function<void(const RowSink&)> for_each_row = [](const RowSink&) {};
  /// The number of rows, where it is known without producing them.
  std::optional<std::size_t> size;
  /// Sentences that help a person read it.
  std::vector<std::string> notes;
  /// What the recording lacks that belongs in this table. Every format shows these sentences.
  std::vector<std::string> caveats;
  /// What a person is told when it has no rows.
  std::string if_empty = "none";

  void set_rows(std::vector<Row> rows);
  /// Row `i` is `make(i)`.
  void set_rows(std::size_t count, std::function<Row(std::size_t)> make);
  /// Up to `limit` rows, in memory.
  std::vector<Row> rows(std::size_t limit = SIZE_MAX) const;
  /// The position of a column. Throws std::out_of_range if there is none.
  std::size_t column(std::string_view key) const;
};

/// Gives `take` up to `limit` rows, and returns whether there were more.
bool take_rows(const Table& table, std::size_t limit, const std::function<void(const Row&)>& take);

}  // namespace warpscope::report
