#pragma once

#include <map>
#include <string>
#include <unordered_map>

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

 private:
  struct Family {
    std::size_t members = 0;
    std::map<std::string, std::size_t> members_with_word;
  };

  std::string shorten(const std::string& demangled, std::size_t width) const;

  std::unordered_map<std::string, Family> families_;
  /// Empty until the name is shortened.
  std::unordered_map<std::string, std::string> shown_;
  std::unordered_map<std::string, int> uses_;
};

}  // namespace warpscope::report
