// The frames of call stacks in words.
#pragma once

#include <warpscope/symbols.hpp>

#include <map>
#include <string>
#include <vector>

namespace warpscope::report {

enum class Folders : std::uint8_t { kKeep, kLeaveOut };

/// "train.py:23", or without a line, the module and the offset in it: "app+0x1a2b". Any bytes.
std::string place_text(const Symbols& symbols, const StackFrame& frame, Folders folders);

/// Places without their folders, unless another file that was introduced has the same name.
class DistinctPlaces {
 public:
  explicit DistinctPlaces(const Symbols& symbols) : symbols_(symbols) {}

  void introduce(FrameId id);
  /// As place_text().
  std::string of(FrameId id) const;

 private:
  const Symbols& symbols_;
  /// By a file's name, its path; 0 if several files have that name.
  std::map<std::string, NameId> paths_;
};

/// The function without its signature, in at most `width` columns. Printable; empty if unknown.
std::string short_function(const Symbols& symbols, const StackFrame& frame, std::size_t width);

/// Frames as a line of a call stack shows them, each made once.
class FrameTexts {
 public:
  FrameTexts(const Symbols& symbols, Folders folders) : symbols_(symbols), folders_(folders) {}

  /// "step (train.py:23)", "at::_ops::mm::call (libtorch_cpu.so)" or "libcublas.so.13+0x1a2b".
  /// A module or an operator of --torch is in square brackets. Printable, and valid until the next
  /// call.
  const std::string& of(FrameId id);

 private:
  const Symbols& symbols_;
  Folders folders_;
  std::vector<std::string> texts_;
};

}  // namespace warpscope::report
