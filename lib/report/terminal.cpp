#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include <utility>
#include "report/distinct_names.hpp"
#include "report/render.hpp"
#include "report/safe_text.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

/// Columns are sized on this many rows; later ones are written as they come.
constexpr std::size_t kMeasuredRows = 2000;
constexpr std::size_t kGap = 2;
/// A kernel's name is shortened to this width before optional columns go, since its end says least.
constexpr std::size_t kComfortableKernel = 54;
constexpr std::size_t kNarrowestText = 12;

bool can_shrink(const Column& column) {
  return column.type == Type::kText || column.type == Type::kKernel;
}

std::string styled(const char* code, const std::string& text, const Style& style) {
  return style.color ? std::string("\x1b[") + code + "m" + text + "\x1b[0m" : text;
}

class TerminalTable {
 public:
  TerminalTable(const Table& table, std::ostream& out, const Style& style)
      : table_(table), out_(out), style_(style) {}

  void write() {
    if (!table_.title.empty()) out_ << emphasized(printable(table_.title), style_) << '\n';
    std::size_t count = 0;
    const bool more = take_rows(table_, style_.limit, [&](const Row& row) {
      if (++count > kMeasuredRows) return write_row(row);
      held_.push_back(row);
      if (count == kMeasuredRows) write_held_rows();
    });
    if (count == 0 && !more) {
      write_paragraph("  ", table_.if_empty, out_, style_);
      return write_warnings(caveats_of(table_, true), out_, style_);
    }
    if (count != 0 && count < kMeasuredRows) write_held_rows();
    if (more) {
      const std::string rest =
          table_.size ? counted(*table_.size - count, "more row") : "more rows";
      out_ << styled("2", "  ... and " + rest, style_) << '\n';
    }
    for (const std::string& note : table_.notes) write_paragraph("  ", note, out_, style_);
    write_warnings(table_.caveats, out_, style_);
  }

 private:
  struct ShownColumn {
    std::size_t index = 0;
    std::size_t width = 0;
    Words words = Words::kKeep;
    DistinctNames names;
  };

  const Column& column(const ShownColumn& shown) const { return table_.columns[shown.index]; }

  std::string cell(ShownColumn& shown, const Row& row) const {
    const Value& value = row.at(shown.index);
    const Type type = column(shown).type;
    if (style_.full_names || value.text() == nullptr)
      return format_cell(table_.columns, row, shown.index, shown.words);
    if (type == Type::kKernel) return shown.names.of(*value.text(), shown.width);
    // A label that is longer than those that were measured takes the room that the line has left.
    const std::size_t spare = column(shown).show == Show::kGroup ? 0 : spare_width_;
    return elide(printable(*value.text()), shown.width + spare);
  }

  std::size_t widest_cell(const ShownColumn& shown) const {
    ShownColumn probe{shown.index, style_.width - indent(), shown.words};
    std::size_t width = display_width(column(probe).heading);
    for (const Row& row : held_) width = std::max(width, display_width(cell(probe, row)));
    return width;
  }

  void measure() {
    for (std::size_t index = 0; index < table_.columns.size(); ++index) {
      const Column& wanted = table_.columns[index];
      if (wanted.show == Show::kData) continue;
      ShownColumn probe{index, style_.width - indent()};
      if (wanted.show == Show::kGroup) {
        groups_.push_back(std::move(probe));
        continue;
      }
      std::size_t width = widest_cell(probe);
      const bool any = std::ranges::any_of(held_, [&](const Row& row) {
        return !row.at(index).null() && row[index] != Value(false);
      });
      // Times grow down a long table, past the rows that were measured.
      if (wanted.type == Type::kTime && held_.size() == kMeasuredRows) width += 3;
      if (any || wanted.show == Show::kAlways) shown_.push_back({index, width});
    }
  }

  std::size_t indent() const { return kGap * (groups_.size() + 1); }

  /// With no label wider than `label_cap`, and no kernel's name wider than `kernel_cap`.
  std::size_t line_width(std::size_t label_cap, std::size_t kernel_cap) const {
    std::size_t total = indent();
    for (const ShownColumn& shown : shown_) {
      const Type type = column(shown).type;
      const std::size_t cap = type == Type::kText     ? label_cap
                              : type == Type::kKernel ? kernel_cap
                                                      : SIZE_MAX;
      total += std::min(shown.width, cap) + kGap;
    }
    return total - kGap;
  }

  bool cuts_a_label() const { return line_width(SIZE_MAX, kComfortableKernel) > style_.width; }

  /// Of several values of one metric, such as its minimum and mean, the last can name the unit.
  void name_units_once() {
    Words words = Words::kKeep;
    for (auto shown = shown_.rbegin(); shown != shown_.rend(); ++shown) {
      if (column(*shown).type != Type::kMeasure) continue;
      shown->words = std::exchange(words, Words::kLeaveOut);
      shown->width = widest_cell(*shown);
    }
  }

  /// From the right. Optional values or ratios go together, as one end of a range would mislead.
  bool drop_optional_column() {
    const auto optional = [&](const ShownColumn& shown) {
      return column(shown).show == Show::kIfRoom;
    };
    const auto last = std::find_if(shown_.rbegin(), shown_.rend(), optional);
    if (last == shown_.rend()) return false;
    const Column& dropped = column(*last);
    std::erase_if(shown_, [&](const ShownColumn& shown) {
      const bool alike = (dropped.type == Type::kMeasure || dropped.type == Type::kRatio) &&
                         column(shown).type == dropped.type;
      return &column(shown) == &dropped || (alike && optional(shown));
    });
    return true;
  }

  /// Numbers give way first, then optional columns, and only then labels.
  void fit() {
    if (cuts_a_label()) name_units_once();
    while (cuts_a_label() && drop_optional_column()) {
    }
    std::size_t cap = style_.width;
    while (cap > kNarrowestText && line_width(cap, cap) > style_.width) --cap;
    spare_width_ = style_.width - std::min(style_.width, line_width(cap, cap));
    for (ShownColumn& shown : shown_) {
      // Kernel names in the last column take all the room there is, for rows not yet seen.
      const bool open_ended = &shown == &shown_.back() && held_.size() == kMeasuredRows;
      if (!can_shrink(column(shown))) continue;
      shown.width = std::min(shown.width, cap);
      if (open_ended && column(shown).type == Type::kKernel) shown.width += spare_width_;
    }
  }

  template <class Text>
  std::string line(const Text& text_of) {
    std::string result(indent(), ' ');
    for (ShownColumn& shown : shown_) {
      const std::string text = text_of(shown);
      const std::string padding(shown.width - std::min(shown.width, display_width(text)), ' ');
      result +=
          (column(shown).holds_text() ? text + padding : padding + text) + std::string(kGap, ' ');
    }
    result.erase(result.find_last_not_of(' ') + 1);
    return result;
  }

  void introduce_names(ShownColumn& shown) const {
    if (column(shown).type != Type::kKernel) return;
    for (const Row& row : held_) {
      if (const std::string* name = row[shown.index].text()) shown.names.introduce(*name);
    }
  }

  void write_held_rows() {
    measure();
    if (!style_.full_names) fit();
    for (std::vector<ShownColumn>* all : {&shown_, &groups_}) {
      for (ShownColumn& shown : *all) introduce_names(shown);
    }
    const std::string headings =
        line([&](const ShownColumn& shown) { return column(shown).heading; });
    if (!headings.empty()) out_ << styled("2", headings, style_) << '\n';
    for (const Row& row : held_) write_row(row);
    held_.clear();
  }

  void write_row(const Row& row) {
    bool changed = current_groups_.empty();
    current_groups_.resize(groups_.size());
    for (std::size_t level = 0; level < groups_.size(); ++level) {
      const Value& value = row.at(groups_[level].index);
      changed = changed || value != current_groups_[level];
      if (!changed) continue;
      current_groups_[level] = value;
      std::string text = cell(groups_[level], row);
      if (value.text() == nullptr) text.insert(0, column(groups_[level]).heading + " ");
      out_ << std::string(kGap * (level + 1), ' ') << styled(level == 0 ? "36" : "4", text, style_)
           << '\n';
    }
    out_ << line([&](ShownColumn& shown) { return cell(shown, row); }) << '\n';
  }

  const Table& table_;
  std::ostream& out_;
  const Style& style_;
  std::vector<Row> held_;
  std::vector<ShownColumn> shown_;
  std::vector<ShownColumn> groups_;
  std::size_t spare_width_ = 0;
  Row current_groups_;
};

}  // namespace

Style Style::of(const std::ostream& out) {
  constexpr std::size_t kNarrowest = 40;
  constexpr std::size_t kWidest = 1000;
  Style style;
  const int descriptor = &out == &std::cout   ? STDOUT_FILENO
                         : &out == &std::cerr ? STDERR_FILENO
                                              : -1;
  winsize size{};
  if (descriptor >= 0 && ioctl(descriptor, TIOCGWINSZ, &size) == 0) {
    if (size.ws_col != 0) style.width = size.ws_col;
    const char* terminal = std::getenv("TERM");
    const char* no_color = std::getenv("NO_COLOR");
    style.color = terminal != nullptr && std::string_view(terminal) != "dumb" &&
                  (no_color == nullptr || *no_color == '\0');
  }
  if (const char* columns = std::getenv("COLUMNS")) {
    if (const std::size_t width = std::strtoul(columns, nullptr, 10)) style.width = width;
  }
  style.width = std::clamp(style.width, kNarrowest, kWidest);
  return style;
}

std::string emphasized(const std::string& text, const Style& style) {
  return styled("1", text, style);
}

void write_terminal(const Table& table, std::ostream& out, const Style& style) {
  TerminalTable(table, out, style).write();
}

void write_paragraph(std::string_view prefix, std::string_view text, std::ostream& out,
                     const Style& style) {
  std::string lead(prefix);
  const std::size_t width = style.width - std::min(prefix.size(), style.width / 2);
  for (const std::string& line : wrap(printable(text), width)) {
    out << lead << line << '\n';
    lead.assign(prefix.size(), ' ');
  }
}

void write_warnings(const std::vector<std::string>& warnings, std::ostream& out,
                    const Style& style) {
  // Not wrapped, so that a warning can be searched for in a log.
  for (const std::string& text : warnings) {
    out << styled("1;33", "warning:", style) << ' ' << printable(text) << '\n';
  }
}

}  // namespace warpscope::report
