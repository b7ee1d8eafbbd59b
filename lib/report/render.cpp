// The formats for programs and for pull requests. terminal.cpp has the one for a terminal.
#include "report/render.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ostream>

#include <fmt/core.h>
#include <set>
#include "base/failure.hpp"
#include "base/text.hpp"
#include "report/safe_text.hpp"
#include "report/short_name.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

std::string csv_value(const Value& value, Type type) {
  if (const std::string* text = value.text()) return csv_field(*text);
  if (const Dims* dims = value.dims())
    return fmt::format("{}x{}x{}", (*dims)[0], (*dims)[1], (*dims)[2]);
  return value.null() ? "" : to_json(value, type).text();
}

/// Makes one row at most, and none for a table whose size is known.
bool is_empty(const Table& table) {
  return table.size ? *table.size == 0 : !take_rows(table, 0, [](const Row&) {});
}

/// For the formats that have no place of their own for saying that a table is empty.
std::vector<std::string> caveats_for_programs(const Table& table) {
  return caveats_of(table, !table.caveats.empty() && is_empty(table));
}

void write_markdown_warnings(const std::vector<std::string>& warnings, std::ostream& out) {
  for (const std::string& text : warnings) {
    out << "\n> **Warning:** " << markdown_text(text) << '\n';
  }
}

std::string markdown_cell(const Table& table, const Row& row, std::size_t index,
                          const Style& style) {
  constexpr std::size_t kNameWidth = 70;
  const std::string* text = row.at(index).text();
  if (text != nullptr && table.columns[index].type == Type::kKernel && !style.full_names) {
    return markdown_text(short_name(*text, kNameWidth));
  }
  return markdown_text(format_cell(table.columns, row, index));
}

void write_json_document(const Document& document, const Style& style, std::ostream& out) {
  const auto member = [&](std::string_view key) -> std::ostream& {
    return out << Json(key).text() << ": ";
  };
  std::vector<std::string> truncated;
  std::vector<std::pair<std::string, Json>> caveats;
  out << "{\n";
  for (const auto& [key, value] : document.json_members) member(key) << value.text() << ",\n";
  for (const Table& table : document.tables) {
    if (write_json(table, member(table.name), style.limit)) truncated.push_back(table.name);
    out << ",\n";
    if (!table.caveats.empty()) {
      caveats.emplace_back(table.name, Json::array_of(caveats_for_programs(table)));
    }
  }
  if (!truncated.empty()) member("truncated") << Json::array_of(truncated).text() << ",\n";
  if (!caveats.empty()) member("caveats") << Json::object_of(caveats).text() << ",\n";
  member("warnings") << Json::array_of(document.warnings()).text() << "\n}\n";
}

}  // namespace

Format parse_format(std::string_view word) {
  const std::string lower = lower_case(word);
  if (lower == "table") return Format::kTable;
  if (lower == "csv") return Format::kCsv;
  if (lower == "json") return Format::kJson;
  if (lower == "markdown" || lower == "md") return Format::kMarkdown;
  throw Failure("there is no format '" + printable(word) + "'; use table, csv, json or markdown");
}

Json to_json(const Value& value, Type type) {
  if (const std::string* text = value.text()) return *text;
  if (const std::int64_t* integer = value.integer()) return *integer;
  if (const bool* flag = value.flag()) return *flag;
  if (const Dims* dims = value.dims()) return Json::array_of(*dims);
  const std::optional<double> number = value.number();
  if (number && (type == Type::kDuration || type == Type::kTime)) return std::round(*number);
  return number;
}

Json to_json(const std::vector<Column>& columns, const Row& row) {
  Json object = Json::object();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    object.add(columns[i].key, to_json(row.at(i), columns[i].type));
  }
  return object;
}

std::vector<std::string> caveats_of(const Table& table, bool empty) {
  std::vector<std::string> caveats = table.caveats;
  if (empty && !caveats.empty()) {
    caveats.insert(
        caveats.begin(),
        "the " + table.name + " report is empty, and the recording may lack what belongs in it");
  }
  return caveats;
}

bool write_json(const Table& table, std::ostream& out, std::size_t limit) {
  bool any = false;
  const bool more = take_rows(table, limit, [&](const Row& row) {
    out << (any ? ",\n  " : "[\n  ") << to_json(table.columns, row).text();
    any = true;
  });
  out << (any ? "\n]" : "[]");
  return more;
}

bool write_csv(const Table& table, std::ostream& out, std::size_t limit) {
  std::vector<std::size_t> order(table.columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return table.columns[i].is_later; });
  std::vector<std::string> fields;
  fields.reserve(order.size());
  for (const std::size_t i : order) fields.push_back(csv_field(table.columns[i].key));
  out << join(fields, ",") << '\n';
  return take_rows(table, limit, [&](const Row& row) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      fields[i] = csv_value(row.at(order[i]), table.columns[order[i]].type);
    }
    out << join(fields, ",") << '\n';
  });
}

void write_markdown(const Table& table, std::ostream& out, const Style& style) {
  std::string header = "|";
  std::string rule = "|";
  for (const Column& column : table.columns) {
    if (column.show == Show::kData) continue;
    header += " " + markdown_text(column.heading) + " |";
    rule += column.holds_text() ? "---|" : "--:|";
  }
  if (!table.title.empty()) out << "### " << markdown_text(table.title) << "\n\n";
  bool any = false;
  const bool more = take_rows(table, style.limit, [&](const Row& row) {
    if (!any) out << header << '\n' << rule << '\n';
    any = true;
    out << '|';
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (table.columns[i].show == Show::kData) continue;
      out << ' ' << markdown_cell(table, row, i, style) << " |";
    }
    out << '\n';
  });
  if (!any && !more) out << markdown_text(table.if_empty) << '\n';
  if (more) out << "\nMore rows are left out.\n";
  for (const std::string& note : table.notes) out << '\n' << markdown_text(note) << '\n';
  write_markdown_warnings(caveats_of(table, !any && !more), out);
}

void write_document(const Document& document, Format format, const Style& style, std::ostream& out,
                    std::ostream& messages) {
  if (format == Format::kJson) return write_json_document(document, style, out);
  std::set<std::string> shown;
  for (const Table& table : document.tables) {
    shown.insert(table.caveats.begin(), table.caveats.end());
    if (&table != &document.tables.front()) out << '\n';
    if (format == Format::kTable) write_terminal(table, out, style);
    if (format == Format::kMarkdown) write_markdown(table, out, style);
    if (format == Format::kCsv) {
      if (document.tables.size() > 1) out << "# " << table.name << '\n';
      write_csv(table, out, style.limit);
      write_warnings(caveats_for_programs(table), messages, Style::of(messages));
    }
  }
  std::vector<std::string> warnings = document.warnings();
  std::erase_if(warnings, [&](const std::string& text) { return shown.contains(text); });
  if (format == Format::kCsv) return write_warnings(warnings, messages, Style::of(messages));
  if (format == Format::kTable) {
    if (!warnings.empty()) out << '\n';
    return write_warnings(warnings, out, style);
  }
  write_markdown_warnings(warnings, out);
}

}  // namespace warpscope::report
