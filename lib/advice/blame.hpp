// The line of the user's that a fault comes from.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "advice/advice.hpp"
#include "advice/facts.hpp"
#include "analysis/user_lines.hpp"
#include "report/source_text.hpp"

namespace warpscope::advice {

class Blame {
 public:
  /// The trace must outlive it.
  explicit Blame(const Trace& trace) : trace_(trace), lines_(trace.symbols()) {}

  /// The line that has most of the time. Absent if no stack has a line of the user's.
  std::optional<UserLine> of(const StackTimes& stacks);
  /// As of(), and with the line's caller, unless most of the process's kernels come through that
  /// call too. A line in a helper is then tied to the loop, and the call of `main` is not named.
  std::optional<UserLine> with_caller(const StackTimes& stacks, const Facts& facts);

 private:
  std::pair<FrameId, double> main_line(const StackTimes& stacks);
  StackId callers_part(StackId stack);
  bool leads_to_most_kernels(FrameId line, const Facts& facts);
  std::string place_of(FrameId line);

  const Trace& trace_;
  analysis::UserLines lines_;
  report::SourceText sources_;
  /// The user's files, by their names without folders, in the stacks up to `stacks_seen_`.
  std::map<std::string, std::set<NameId>> files_;
  StackId stacks_seen_ = 0;
};

}  // namespace warpscope::advice
