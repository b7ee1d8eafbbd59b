#include "report/distinct_names.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/numbering.hpp"
#include "report/safe_text.hpp"
#include "report/short_name.hpp"

namespace warpscope::report {
namespace {

/// A name as its family and its words: a template and the identifiers in its arguments, or the
/// start of a generated name such as sm80_xmma_gemm_... and the pieces between its underscores.
struct Parts {
  std::string whole;
  std::string family;
  bool is_template = false;
  std::vector<std::string> words;  ///< each once

  explicit Parts(const std::string& demangled) : whole(printable(unscoped_name(demangled))) {
    constexpr std::size_t kPlainFamily = 12;
    constexpr std::size_t kMostWords = 64;
    is_template = whole.ends_with('>');
    family = whole.substr(0, is_template ? whole.find('<') : whole.find('_', kPlainFamily));
    std::string word;
    for (const char c : whole.substr(family.size()) + " ") {
      if (std::isalnum(static_cast<unsigned char>(c)) != 0 || (c == '_' && is_template)) {
        word += c;
        continue;
      }
      if (!word.empty() && words.size() < kMostWords && std::ranges::count(words, word) == 0)
        words.push_back(word);
      word.clear();
    }
  }
};

}  // namespace

DistinctNames::Roles& DistinctNames::roles_of(const std::string& text) {
  return analysis::grown_to(roles_, texts_.intern(text));
}

std::uint32_t& DistinctNames::members_with_word(const std::string& family,
                                                const std::string& word) {
  return members_with_word_[{texts_.intern(family), texts_.intern(word)}];
}

void DistinctNames::introduce(const std::string& demangled) {
  if (std::exchange(roles_of(demangled).is_known, true)) return;
  const Parts parts(demangled);
  ++roles_of(parts.family).members;
  for (const std::string& word : parts.words) ++members_with_word(parts.family, word);
}

std::string DistinctNames::shorten(const std::string& demangled, std::size_t width) {
  constexpr std::size_t kTellingWord = 8;  // longer than "float", "4ul" and the like
  constexpr std::size_t kPunctuation = 6;
  const Parts parts(demangled);
  if (display_width(parts.whole) <= width) return short_name(demangled, width);
  const std::uint32_t members = roles_of(parts.family).members;
  if (members < 2) return short_name(demangled, width);
  std::vector<std::uint32_t> holders;
  holders.reserve(parts.words.size());
  for (const std::string& word : parts.words)
    holders.push_back(members_with_word(parts.family, word));
  std::vector<std::size_t> order(parts.words.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t i) { return holders[i] == members; });
  if (order.empty() || width < 4 * kPunctuation) return short_name(demangled, width);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::tuple(parts.words[i].size() <= kTellingWord, holders[i]);
  });

  // The best word may take up to half the room from the family's name.
  const std::size_t best = std::min(parts.words[order[0]].size(), width / 2);
  const std::string head = elide(parts.family, width - kPunctuation - best);
  std::size_t room = width - kPunctuation - display_width(head) + 2;
  std::map<std::size_t, std::string> kept;
  for (const std::size_t i : order) {
    const std::string word = kept.empty() ? elide(parts.words[i], room - 2) : parts.words[i];
    if (word.size() + 2 > room) continue;
    room -= word.size() + 2;
    kept[i] = word;
  }
  std::string middle = "..";
  for (const auto& [position, word] : kept) middle += word + "..";
  return parts.is_template ? head + "<" + middle + ">" : head + middle;
}

const std::string& DistinctNames::of(const std::string& demangled, std::size_t width) {
  Roles& name = roles_of(demangled);
  if (name.shortened != 0) return texts_.name(name.shortened);
  name.is_known = true;
  std::string shown = shorten(demangled, width);
  if (const std::uint32_t uses = ++roles_of(shown).uses; uses > 1) {
    const std::string whole = printable(demangled);
    const std::string mark = " #" + std::to_string(uses);
    shown = display_width(whole) <= width
                ? whole
                : shorten(demangled, std::max(width, 2 * mark.size()) - mark.size()) + mark;
  }
  name.shortened = texts_.intern(shown);
  return texts_.name(name.shortened);
}

}  // namespace warpscope::report
