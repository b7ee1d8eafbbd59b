#include "report/table.hpp"

#include <cmath>
#include <memory>
#include <stdexcept>

namespace warpscope::report {

Value::Value(double number) {
  if (std::isfinite(number)) value_ = number;
}

Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

std::optional<double> Value::number() const {
  if (const std::int64_t* whole = integer()) return static_cast<double>(*whole);
  if (const double* real = std::get_if<double>(&value_)) return *real;
  return std::nullopt;
}

void Table::set_rows(std::vector<Row> rows) {
  const auto kept = std::make_shared<const std::vector<Row>>(std::move(rows));
  set_rows(kept->size(), [kept](std::size_t i) { return (*kept)[i]; });
}

void Table::set_rows(std::size_t count, std::function<Row(std::size_t)> make) {
  size = count;
  for_each_row = [count, make = std::move(make)](const RowSink& sink) {
    for (std::size_t i = 0; i < count && sink(make(i));) ++i;
  };
}

std::vector<Row> Table::rows(std::size_t limit) const {
  std::vector<Row> all;
  take_rows(*this, limit, [&](const Row& row) { all.push_back(row); });
  return all;
}

std::size_t Table::column(std::string_view key) const {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].key == key) return i;
  }
  throw std::out_of_range("the " + name + " report has no column '" + std::string(key) + "'");
}

bool take_rows(const Table& table, std::size_t limit, const std::function<void(const Row&)>& take) {
  std::size_t seen = 0;
  table.for_each_row([&](const Row& row) {
    if (seen++ >= limit) return false;
    take(row);
    return true;
  });
  return seen > limit;
}

}  // namespace warpscope::report
