// Tables as text. Every renderer streams, and keeps names from acting as anything but text.
#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "report/table.hpp"

namespace warpscope::report {

enum class Format : std::uint8_t { kTable, kCsv, kJson, kMarkdown };

/// Throws Failure, listing the formats.
Format parse_format(std::string_view word);

struct Style {
  std::size_t width = 100;       ///< of the terminal
  std::size_t limit = SIZE_MAX;  ///< rows of each table
  bool full_names = false;       ///< whatever the width
  bool color = false;

  /// For std::cout and std::cerr, the terminal's width and colour. COLUMNS and NO_COLOR hold.
  static Style of(const std::ostream& out);
};

/// Title, aligned columns and notes.
void write_terminal(const Table& table, std::ostream& out, const Style& style = {});
/// A header of keys, then plain values. Null is an empty field. Returns whether rows were left out.
bool write_csv(const Table& table, std::ostream& out, std::size_t limit = SIZE_MAX);
/// An array of objects, one to a line. Returns whether rows were left out.
bool write_json(const Table& table, std::ostream& out, std::size_t limit = SIZE_MAX);
void write_markdown(const Table& table, std::ostream& out, const Style& style = {});

std::string json_value(const Value& value, Type type = Type::kNumber);
/// {"key": value, ...}
std::string json_object(const std::vector<Column>& columns, const Row& row);
std::string json_strings(const std::vector<std::string>& texts);

/// Text made printable and wrapped. Later lines are indented as far as `prefix` is long.
void write_paragraph(std::string_view prefix, std::string_view text, std::ostream& out,
                     const Style& style);
/// "warning: ..." for each.
void write_warnings(const std::vector<std::string>& warnings, std::ostream& out,
                    const Style& style);
/// Bold, if the style has colour.
std::string emphasized(const std::string& text, const Style& style);

struct Document {
  std::vector<Table> tables;
  /// Asked after the rows are written, since reading them can reveal damage.
  std::function<std::vector<std::string>()> warnings = [] { return std::vector<std::string>(); };
  /// Further keys of the JSON object, each with its value as JSON.
  std::vector<std::pair<std::string, std::string>> json_fields;
};

/// JSON is one object: each table under its name, and "warnings". CSV has no place for warnings,
/// so they go to `messages`.
void write_document(const Document& document, Format format, const Style& style, std::ostream& out,
                    std::ostream& messages);

}  // namespace warpscope::report
