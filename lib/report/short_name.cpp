#include "report/short_name.hpp"

#include <algorithm>
#include <cctype>

#include "report/safe_text.hpp"

namespace warpscope::report {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)::";

bool opens(char c) { return c == '<' || c == '(' || c == '{' || c == '['; }
bool closes(char c) { return c == '>' || c == ')' || c == '}' || c == ']'; }
bool in_identifier(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Where the bracket that ends `text` was opened, or npos.
std::size_t last_group_start(std::string_view text) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (closes(text[i])) ++depth;
    if (opens(text[i]) && --depth == 0) return i;
  }
  return std::string_view::npos;
}

/// Drops each "[abi:TAG]". Numba's tags are a hundred characters of encoded options.
std::string without_tags(std::string_view name) {
  std::string result;
  while (true) {
    const std::size_t start = name.find("[abi:");
    const std::size_t end = name.find(']', start);
    if (end == std::string_view::npos) return result += name;
    result += name.substr(0, start);
    name.remove_prefix(end + 1);
  }
}

/// Drops each "word::". A lambda becomes the name of the function that holds it, which is all that
/// tells most of PyTorch's kernels apart: "gelu(Iter&)::{lambda()#1}::..." gives "gelu".
std::string without_scopes(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size();) {
    const std::string_view rest = name.substr(i);
    if (rest.starts_with(kAnonymous)) {
      i += kAnonymous.size();
    } else if (rest.starts_with("::{lambda") && result.ends_with(')')) {
      result.resize(std::min(result.size(), last_group_start(result)));
      for (int depth = 0; i < name.size(); ++i) {
        if (depth == 0 && (name[i] == ',' || closes(name[i]))) break;
        depth += opens(name[i]) ? 1 : closes(name[i]) ? -1 : 0;
      }
    } else if (rest.starts_with("::") && !result.empty() && in_identifier(result.back())) {
      while (!result.empty() && in_identifier(result.back())) result.pop_back();
      i += 2;
    } else if (rest.starts_with(" >")) {
      ++i;
    } else {
      result += name[i++];
    }
  }
  return result;
}

/// Template arguments nested deeper than `depth` become "<...>".
std::string collapsed(std::string_view name, int depth) {
  std::string result;
  int level = 0;
  for (const char c : name) {
    if (c == '>' && level > 0) --level;
    if (level <= depth) result += c;
    if (c == '<' && level++ == depth) result += "...";
  }
  return result;
}

/// Keeps the leading template arguments that fit: "gemm<float, 128, ...>".
std::string leading_arguments(std::string_view name, std::size_t width) {
  constexpr std::string_view kMore = ", ...>";
  std::size_t cut = 0;
  int level = 0;
  for (std::size_t i = 0; i + kMore.size() <= width && i < name.size(); ++i) {
    level += opens(name[i]) ? 1 : closes(name[i]) ? -1 : 0;
    if (name[i] == ',' && level == 1) cut = i;
  }
  return cut == 0 ? std::string(name) : std::string(name.substr(0, cut)) + std::string(kMore);
}

}  // namespace

std::string_view without_signature(std::string_view demangled) {
  std::string_view name = demangled;
  // The brackets of a lambda's "operator()" are no signature.
  if (!name.ends_with(')') || name.ends_with("operator()")) return name;
  const std::size_t parameters = last_group_start(name);
  // A demangler puts no space there, so "graph (3 nodes)" is not a signature.
  if (parameters == std::string_view::npos || parameters == 0 || name[parameters - 1] == ' ') {
    return name;
  }
  name = name.substr(0, parameters);
  if (!name.ends_with('>')) return name;  // only a template's name shows its return type
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 0;) {
    depth += closes(name[i]) ? 1 : opens(name[i]) ? -1 : 0;
    if (name[i] == ' ' && depth == 0) return name.substr(i + 1);
  }
  return name;
}

std::string unscoped_name(std::string_view demangled) {
  return without_scopes(without_tags(without_signature(demangled)));
}

std::string base_name(std::string_view demangled) {
  std::string name = unscoped_name(demangled);
  const std::size_t arguments = name.ends_with('>') ? last_group_start(name) : std::string::npos;
  if (arguments != std::string::npos && arguments != 0) name.resize(arguments);
  const std::size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

std::string short_name(std::string_view demangled, std::size_t width) {
  const auto fits = [width](const std::string& text) { return display_width(text) <= width; };
  std::string name = printable(without_tags(without_signature(demangled)));
  if (name.starts_with(kAnonymous)) name.erase(0, kAnonymous.size());
  if (fits(name)) return name;
  name = without_scopes(name);
  constexpr int kDeepestShown = 4;
  for (int depth = kDeepestShown; depth >= 1 && !fits(name); --depth) {
    std::string leading = leading_arguments(name, width);
    // Cutting the list is better than emptying its members, if most of the room is then used.
    if (fits(leading) && leading.size() * 4 >= width * 3) return leading;
    name = collapsed(name, depth);
  }
  if (fits(name)) return name;
  // What is left of the arguments still says more than "<...>" does.
  if (const std::size_t open = name.find('<'); open != std::string::npos && open + 8 <= width) {
    std::string head = name.substr(0, width - 4);
    if (head == valid_utf8(head)) return head + "...>";
  }
  return elide(collapsed(name, 0), width);
}

}  // namespace warpscope::report
