#include "metrics/formula.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <vector>

#include "metrics/launch_values.hpp"

namespace warpscope::metrics {
namespace {

/// Arithmetic carries an absent value along by itself.
constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
/// Far beyond any real formula, and shallow enough for a small thread stack.
constexpr int kDeepestNesting = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// The length of the name or number that `text` starts with.
std::size_t word_length(std::string_view text) {
  return std::find_if(text.begin(), text.end(),
                      [](char c) { return !starts_name(c) && !is_digit(c) && c != '.'; }) -
         text.begin();
}

double call_function(std::string_view function, const std::vector<double>& values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return kAbsent;
  if (function == "ceil" && values.size() == 1) return std::ceil(values[0]);
  if (function == "when" && values.size() == 2) return values[0] > 0 ? values[1] : kAbsent;
  if (function == "positive" && values.size() == 1) return values[0] > 0 ? values[0] : kAbsent;
  if (function == "min") return std::ranges::min(values);
  if (function == "max") return std::ranges::max(values);
  return kAbsent;
}

/// Evaluates as it parses. Every operation on an absent value is absent, so a syntax error needs
/// no more than to yield one.
class Evaluator {
 public:
  Evaluator(std::string_view formula, const Inputs& inputs) : rest_(formula), inputs_(inputs) {}

  double whole() {
    const double value = sum(0);
    skip_spaces();
    return rest_.empty() ? value : kAbsent;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(char symbol) {
    skip_spaces();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  double sum(int depth) {
    double value = product(depth);
    while (true) {
      if (take('+')) {
        value += product(depth);
      } else if (take('-')) {
        value -= product(depth);
      } else {
        return value;
      }
    }
  }

  double product(int depth) {
    double value = factor(depth);
    while (true) {
      if (take('*')) {
        value *= factor(depth);
      } else if (take('/')) {
        const double divisor = factor(depth);
        value = divisor == 0 ? kAbsent : value / divisor;
      } else {
        return value;
      }
    }
  }

  double factor(int depth) {
    if (depth > kDeepestNesting) return kAbsent;
    if (take('-')) return -factor(depth + 1);
    if (take('(')) {
      const double value = sum(depth + 1);
      return take(')') ? value : kAbsent;
    }
    const std::string_view word = rest_.substr(0, word_length(rest_));
    rest_.remove_prefix(word.size());
    if (word.empty()) return kAbsent;
    if (!starts_name(word.front())) return number(word);
    if (!rest_.starts_with('(')) return look_up(word);

    take('(');
    std::vector<double> arguments{sum(depth + 1)};
    while (take(',')) arguments.push_back(sum(depth + 1));
    return take(')') ? call_function(word, arguments) : kAbsent;
  }

  static double number(std::string_view word) {
    double value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc() && end == word.data() + word.size() ? value : kAbsent;
  }

  double look_up(std::string_view name) const {
    std::optional<double> value;
    if (const LaunchValue* launch = find_launch_value(name)) {
      if (inputs_.shape != nullptr) value = launch->of(*inputs_.shape, inputs_.device);
    } else if (inputs_.counter) {
      value = inputs_.counter(name);
    }
    return value && std::isfinite(*value) ? *value : kAbsent;
  }

  std::string_view rest_;
  const Inputs& inputs_;
};

}  // namespace

std::optional<double> evaluate(std::string_view formula, const Inputs& inputs) {
  const double value = Evaluator(formula, inputs).whole();
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string replace_names(std::string_view text,
                          const std::function<std::string(std::string_view)>& replace) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<std::size_t>(word_length(text), 1));
    text.remove_prefix(word.size());
    if (starts_name(word.front()) && !text.starts_with('(')) {
      result += replace(word);
    } else {
      result += word;
    }
  }
  return result;
}

}  // namespace warpscope::metrics
