#include "report/frame_text.hpp"

#include <fmt/core.h>

#include "analysis/frame_origin.hpp"
#include "analysis/numbering.hpp"
#include "base/text.hpp"
#include "report/safe_text.hpp"
#include "report/short_name.hpp"

namespace warpscope::report {
namespace {

/// The names of templates run to thousands of characters, and a stack has dozens of them.
constexpr std::size_t kFunctionWidth = 120;

std::string path_text(const std::string& path, Folders folders) {
  return folders == Folders::kKeep ? path : path.substr(path.rfind('/') + 1);
}

}  // namespace

std::string place_text(const Symbols& symbols, const StackFrame& frame, Folders folders) {
  const std::string file = path_text(symbols.name(frame.file), folders);
  if (analysis::has_line(frame)) return fmt::format("{}:{}", file, frame.line);
  if (frame.kind == FrameKind::kPython) return file.empty() ? "?" : file;
  const std::string module = path_text(symbols.name(symbols.module(frame.module).file), folders);
  return fmt::format("{}{}{:#x}", module, module.empty() ? "" : "+", frame.offset);
}

void DistinctPlaces::introduce(FrameId id) {
  const NameId file = symbols_.frame(id).file;
  const auto known =
      paths_.try_emplace(path_text(symbols_.name(file), Folders::kLeaveOut), file).first;
  if (known->second != file) known->second = 0;
}

std::string DistinctPlaces::of(FrameId id) const {
  const StackFrame& frame = symbols_.frame(id);
  const auto known = paths_.find(path_text(symbols_.name(frame.file), Folders::kLeaveOut));
  const bool ambiguous = known != paths_.end() && known->second != frame.file;
  return place_text(symbols_, frame, ambiguous ? Folders::kKeep : Folders::kLeaveOut);
}

std::string short_function(const Symbols& symbols, const StackFrame& frame, std::size_t width) {
  const std::string& name = analysis::function_name(symbols, frame);
  return frame.kind == FrameKind::kNative ? short_name(without_ending(name, " const"), width)
                                          : elide(printable(name), width);
}

const std::string& FrameTexts::of(FrameId id) {
  std::string& text = analysis::grown_to(texts_, id);
  if (!text.empty()) return text;
  const StackFrame& frame = symbols_.frame(id);
  const std::string function = short_function(symbols_, frame, kFunctionWidth);
  if (frame.kind > FrameKind::kPython) return text = "[" + function + "]";
  const bool by_function = !function.empty() && frame.module != 0 && !analysis::has_line(frame);
  const std::string place =
      printable(by_function ? path_text(symbols_.name(symbols_.module(frame.module).file), folders_)
                            : place_text(symbols_, frame, folders_));
  return text = function.empty() ? place : function + " (" + place + ")";
}

}  // namespace warpscope::report
