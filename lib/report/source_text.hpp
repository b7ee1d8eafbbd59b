#pragma once

#include <warpscope/trace.hpp>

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
  std::optional<std::string> indented_line(std::string_view file, std::uint32_t number);
  /// The line of a frame, unless it may not be the one that ran: the file was changed or replaced
  /// after the recording began, or after the program was built from it.
  std::optional<std::string> line(const Trace& trace, const StackFrame& frame);
  /// Whether a frame's line was withheld for that reason.
  bool withheld_any() const { return withheld_any_; }

 private:
  /// Since the Unix epoch. Absent if there is no such file.
  std::optional<std::int64_t> changed_ns(const std::string& path);
  /// An older file that is moved or restored to a path keeps its time of change.
  bool was_replaced(const std::string& path, std::int64_t since_ns);

  std::map<std::string, std::vector<std::string>, std::less<>> files_;
  std::map<std::string, std::optional<std::int64_t>> changes_;
  std::map<std::string, bool> replaced_;
  bool withheld_any_ = false;
};

}  // namespace warpscope::report
