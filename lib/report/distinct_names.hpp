#pragma once

#include <warpscope/symbols.hpp>

#include <deque>
#include <string>

#include "analysis/dense_map.hpp"

namespace warpscope::report {

/// Shortens the kernel names of one column so that they can be told apart.
///
/// Libraries launch many instances of one template, which differ deep inside its arguments. Those
/// keep the words that are rarest among them: "elementwise_kernel<..direct_copy..>". Names that
/// would still look alike are numbered.
class DistinctNames {
 public:
  /// Makes a name known, before any is shortened.
  void introduce(const std::string& demangled);
  /// Printable. `width` must be the same each time.
  const std::string& of(const std::string& demangled, std::size_t width);
  /// The texts that it holds. A caller may add its own, so that none is held twice.
  Symbols& texts() { return texts_; }

 private:
  /// What is known of a text, in each role that it may have.
  struct Roles {
    bool is_known = false;      ///< as a whole name
    NameId shortened = 0;       ///< as a whole name; 0 until it is shortened
    std::uint32_t members = 0;  ///< as a family
    std::uint32_t uses = 0;     ///< as a shortened name
  };

  Roles& roles_of(const std::string& text);
  std::uint32_t& members_with_word(const std::string& family, const std::string& word);
  std::string shorten(const std::string& demangled, std::size_t width);

  /// Holds each text once, since a plain name is its own family and its own short form.
  Symbols texts_;
  std::deque<Roles> roles_;  ///< by text
  analysis::DenseMap<std::pair<NameId, NameId>, std::uint32_t> members_with_word_;
};

}  // namespace warpscope::report
