#include "report/source_text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpscope::report {
namespace {

std::vector<std::string> read_source(const std::string& path) {
  constexpr std::string_view kExtensions[] = {".cu",  ".cuh", ".c",   ".cc",  ".cpp", ".cxx",
                                              ".h",   ".hh",  ".hpp", ".hxx", ".inl", ".inc",
                                              ".ptx", ".py",  ".jl",  ".rs",  ".cuf", ".f90"};
  constexpr off_t kLargestBytes = 16 << 20;
  const std::string lower = lower_case(path);
  struct stat status {};
  if (path.find('\0') != std::string::npos ||
      std::ranges::none_of(kExtensions,
                           [&](std::string_view end) { return lower.ends_with(end); }) ||
      stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > kLargestBytes) {
    return {};
  }
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    std::ranges::replace(line, '\t', ' ');
    lines.push_back(line);
  }
  return lines;
}

}  // namespace

std::optional<std::string> SourceText::line(std::string_view file, std::uint32_t number) {
  const std::optional<std::string> whole = indented_line(file, number);
  return whole ? std::optional(std::string(trim(*whole))) : std::nullopt;
}

std::optional<std::string> SourceText::indented_line(std::string_view file, std::uint32_t number) {
  auto found = files_.find(file);
  if (found == files_.end()) found = files_.emplace(file, read_source(std::string(file))).first;
  if (number == 0 || number > found->second.size()) return std::nullopt;
  return found->second[number - 1];
}

std::optional<std::string> SourceText::line(const Trace& trace, const StackFrame& frame) {
  const Symbols& symbols = trace.symbols();
  const std::string& file = symbols.name(frame.file);
  // A relative path would be looked for in the reader's folder, which is not the program's.
  if (!file.starts_with('/')) return std::nullopt;
  const std::optional<std::int64_t> edited_ns = changed_ns(file);
  if (!edited_ns) return std::nullopt;
  const std::optional<std::int64_t> built_ns =
      changed_ns(symbols.name(symbols.module(frame.module).file));
  if (*edited_ns > std::min(trace.origin_ns(), built_ns.value_or(INT64_MAX)) ||
      was_replaced(file, trace.origin_ns())) {
    withheld_any_ = true;
    return std::nullopt;
  }
  return line(file, frame.line);
}

bool SourceText::was_replaced(const std::string& path, std::int64_t since_ns) {
  const auto [known, added] = replaced_.try_emplace(path);
  if (struct stat status{}; added && stat(path.c_str(), &status) == 0) {
    known->second = std::chrono::seconds(status.st_ctim.tv_sec) +
                        std::chrono::nanoseconds(status.st_ctim.tv_nsec) >
                    std::chrono::nanoseconds(since_ns);
  }
  return known->second;
}

std::optional<std::int64_t> SourceText::changed_ns(const std::string& path) {
  const auto [known, added] = changes_.try_emplace(path);
  if (added) known->second = modification_time_ns(path);
  return known->second;
}

}  // namespace warpscope::report
