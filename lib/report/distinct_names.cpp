#include "report/distinct_names.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>
#include <vector>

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

void DistinctNames::introduce(const std::string& demangled) {
  if (!shown_.try_emplace(demangled).second) return;
  const Parts parts(demangled);
  Family& family = families_[parts.family];
  ++family.members;
  for (const std::string& word : parts.words) ++family.members_with_word[word];
}

std::string DistinctNames::shorten(const std::string& demangled, std::size_t width) const {
  constexpr std::size_t kTellingWord = 8;  // longer than "float", "4ul" and the like
  constexpr std::size_t kPunctuation = 6;
  const Parts parts(demangled);
  const auto found = families_.find(parts.family);
  if (display_width(parts.whole) <= width || found == families_.end() ||
      found->second.members < 2) {
    return short_name(demangled, width);
  }
  const Family& family = found->second;
  const auto holders = [&](std::size_t i) {
    const auto count = family.members_with_word.find(parts.words[i]);
    return count == family.members_with_word.end() ? 0 : count->second;
  };
  std::vector<std::size_t> order(parts.words.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t i) { return holders(i) == family.members; });
  if (order.empty() || width < 4 * kPunctuation) return short_name(demangled, width);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::tuple(parts.words[i].size() <= kTellingWord, holders(i));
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
  std::string& shown = shown_[demangled];
  if (!shown.empty()) return shown;
  shown = shorten(demangled, width);
  if (const int uses = ++uses_[shown]; uses > 1) {
    const std::string whole = printable(demangled);
    const std::string mark = " #" + std::to_string(uses);
    shown = display_width(whole) <= width
                ? whole
                : shorten(demangled, std::max(width, 2 * mark.size()) - mark.size()) + mark;
  }
  return shown;
}

}  // namespace warpscope::report
