#pragma once

#include <warpscope/symbols.hpp>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace warpscope::analysis {

/// The operator that a kernel or a copy belongs to.
struct WorkOperator {
  /// In the order of their worth. The first that knows an operator is used.
  enum class Source : std::uint8_t { kNone, kRange, kNativeFrame, kHook };

  Source source = Source::kNone;
  /// As OperatorText reads it. Only the hook of --torch gives arguments.
  std::string_view text;
  /// The node of autograd's graph that it ran for; empty outside a backward pass.
  std::string_view backward_node;
  /// The stack or, from a range, the path that ends in the operator.
  std::uint32_t place = 0;
};

/// Finds the operator of each stack and range path once. Texts last as long as this object and the
/// symbols do.
class WorkOperators {
 public:
  explicit WorkOperators(const Symbols& symbols) : symbols_(symbols) {}

  const WorkOperator& of(StackId stack, PathId path);
  const WorkOperator& of_stack(StackId stack);

 private:
  /// What one frame or range says, which is at most one of these.
  struct Named {
    std::string_view text;
    std::string_view backward_node;
    bool is_engine = false;
  };

  const WorkOperator& of_path(PathId path);
  const Named& of_frame(FrameId frame);
  static WorkOperator within(WorkOperator outer, const Named& inner, WorkOperator::Source source,
                             std::uint32_t place);

  const Symbols& symbols_;
  std::vector<WorkOperator> stacks_{1};
  std::vector<WorkOperator> paths_{1};
  std::vector<std::optional<Named>> frames_;
  std::set<std::string> texts_;
};

}  // namespace warpscope::analysis
