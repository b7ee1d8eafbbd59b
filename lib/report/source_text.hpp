#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpscope::report {

/// Lines of the source files that a trace names, where they are at hand.
///
/// A trace may come from anyone and its reports get shared, so only regular files with the
/// extension of a source file are read.
class SourceText {
 public:
  /// Without its indentation. Lines count from 1.
  std::optional<std::string> line(std::string_view file, std::uint32_t number);

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> files_;
};

}  // namespace warpscope::report
