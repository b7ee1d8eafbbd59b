#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "report/distinct_names.hpp"
#include "report/render.hpp"
#include "report/safe_text.hpp"
#include "report/units.hpp"

namespace warpscope::report {
namespace {

/// Columns are sized on this many rows; later ones are written as they come.
constexpr std::size_t kMeasuredRows = 2000;
constexpr std::size_t kGap = 2;
/// Optional columns go before text is cut below the first width; it is never cut below the second.
constexpr std::size_t kComfortableText = 54;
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
    if (count == 0 && !more) return write_paragraph("  ", table_.if_empty, out_, style_);
    if (count != 0 && count < kMeasuredRows) write_held_rows();
    if (more) {
      const std::string rest =
          table_.size ? counted(*table_.size - count, "more row") : "more rows";
      out_ << styled("2", "  ... and " + rest, style_) << '\n';
    }
    for (const std::string& note : table_.notes) write_paragraph("  ", note, out_, style_);
  }

 private:
  struct Slot {
    std::size_t index = 0;
    std::size_t width = 0;
    DistinctNames names;
  };

  const Column& column(const Slot& slot) const { return table_.columns[slot.index]; }

  std::string cell(Slot& slot, const Row& row) const {
    const Value& value = row.at(slot.index);
    const Type type = column(slot).type;
    if (style_.full_names || value.text() == nullptr)
      return format_cell(table_.columns, row, slot.index);
    if (type == Type::kKernel) return slot.names.of(*value.text(), slot.width);
    return elide(printable(*value.text()), slot.width);
  }

  void measure() {
    for (std::size_t index = 0; index < table_.columns.size(); ++index) {
      const Column& shown = table_.columns[index];
      if (shown.show == Show::kData) continue;
      Slot probe{index, style_.width - indent()};
      if (shown.show == Show::kGroup) {
        groups_.push_back(probe);
        continue;
      }
      std::size_t width = display_width(shown.heading);
      bool any = false;
      for (const Row& row : held_) {
        any = any || !(row.at(index).null() || row[index] == Value(false));
        width = std::max(width, display_width(cell(probe, row)));
      }
      // Times grow down a long table, past the rows that were measured.
      if (shown.type == Type::kTime && held_.size() == kMeasuredRows) width += 3;
      if (any || shown.show == Show::kAlways) slots_.push_back({index, width});
    }
  }

  std::size_t indent() const { return kGap * (groups_.size() + 1); }

  /// With no text wider than `cap`.
  std::size_t line_width(std::size_t cap) const {
    std::size_t total = indent();
    for (const Slot& slot : slots_) {
      total += (can_shrink(column(slot)) ? std::min(slot.width, cap) : slot.width) + kGap;
    }
    return total - kGap;
  }

  void fit() {
    for (std::size_t i = slots_.size(); i-- > 0 && line_width(kComfortableText) > style_.width;) {
      if (column(slots_[i]).show == Show::kIfRoom) {
        slots_.erase(slots_.begin() + static_cast<std::ptrdiff_t>(i));
      }
    }
    std::size_t cap = style_.width;
    while (cap > kNarrowestText && line_width(cap) > style_.width) --cap;
    for (Slot& slot : slots_) {
      // The last column takes all the room there is, for longer names in rows not yet seen.
      const bool open_ended = &slot == &slots_.back() && held_.size() == kMeasuredRows;
      if (!can_shrink(column(slot))) continue;
      slot.width = std::min(slot.width, cap);
      if (open_ended) slot.width += style_.width - std::min(style_.width, line_width(cap));
    }
  }

  template <class Text>
  std::string line(const Text& text_of) {
    std::string result(indent(), ' ');
    for (Slot& slot : slots_) {
      const std::string text = text_of(slot);
      const std::string padding(slot.width - std::min(slot.width, display_width(text)), ' ');
      result +=
          (column(slot).holds_text() ? text + padding : padding + text) + std::string(kGap, ' ');
    }
    result.erase(result.find_last_not_of(' ') + 1);
    return result;
  }

  void introduce_names(Slot& slot) const {
    if (column(slot).type != Type::kKernel) return;
    for (const Row& row : held_) {
      if (const std::string* name = row[slot.index].text()) slot.names.introduce(*name);
    }
  }

  void write_held_rows() {
    measure();
    if (!style_.full_names) fit();
    for (std::vector<Slot>* slots : {&slots_, &groups_}) {
      for (Slot& slot : *slots) introduce_names(slot);
    }
    const std::string headings = line([&](const Slot& slot) { return column(slot).heading; });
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
    out_ << line([&](Slot& slot) { return cell(slot, row); }) << '\n';
  }

  const Table& table_;
  std::ostream& out_;
  const Style& style_;
  std::vector<Row> held_;
  std::vector<Slot> slots_;
  std::vector<Slot> groups_;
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
