#include "analysis/work_operators.hpp"

#include "analysis/numbering.hpp"
#include "analysis/operator_arguments.hpp"
#include "analysis/operator_names.hpp"

namespace warpscope::analysis {

using Source = WorkOperator::Source;

const WorkOperator& WorkOperators::of(StackId stack, PathId path) {
  const WorkOperator& by_stack = of_stack(stack);
  return by_stack.source != Source::kNone ? by_stack : of_path(path);
}

WorkOperator WorkOperators::within(WorkOperator outer, const Named& inner, Source source,
                                   std::uint32_t place) {
  // A node is the operator of whatever it launches itself, as a custom Function does with Triton.
  if (!inner.backward_node.empty())
    return {source, inner.backward_node, inner.backward_node, place};
  if (inner.is_engine) outer.backward_node = "autograd's engine";
  if (inner.text.empty()) return outer;
  if (source == outer.source && absorbs_inner_operators(OperatorText(outer.text).name))
    return outer;
  return {source, inner.text, outer.backward_node, place};
}

const WorkOperators::Named& WorkOperators::of_frame(FrameId id) {
  std::optional<Named>& known = grown_to(frames_, id);
  if (known) return *known;
  const StackFrame& frame = symbols_.frame(id);
  const std::string& function = symbols_.name(frame.function);
  if (frame.kind == FrameKind::kNative) {
    return known.emplace(Named{*texts_.insert(operator_of_function(function)).first,
                               *texts_.insert(backward_node_of_function(function)).first,
                               is_autograds_engine(function)});
  }
  if (frame.kind != FrameKind::kOperator) return known.emplace();
  const std::string_view name = OperatorText(function).name;
  if (is_backward_node(name)) return known.emplace(Named{"", name});
  // The Function that PyTorch wraps around a custom operator says less than that operator does.
  return known.emplace(
      Named{name.starts_with("GeneratedBackwardFor_") ? "" : std::string_view(function), ""});
}

// A caller and a parent have the smaller id, so their entries exist.
const WorkOperator& WorkOperators::of_stack(StackId stack) {
  for (auto next = static_cast<StackId>(stacks_.size()); next <= stack; ++next) {
    const StackNode& node = symbols_.stack(next);
    const bool native = symbols_.frame(node.frame).kind == FrameKind::kNative;
    stacks_.push_back(within(stacks_[node.caller], of_frame(node.frame),
                             native ? Source::kNativeFrame : Source::kHook, next));
  }
  return stacks_[stack];
}

const WorkOperator& WorkOperators::of_path(PathId path) {
  for (auto next = static_cast<PathId>(paths_.size()); next <= path; ++next) {
    const PathNode& node = symbols_.path(next);
    const std::string_view name = operator_of_range(symbols_.name(node.name));
    paths_.push_back(within(paths_[node.parent],
                            is_backward_node(name) ? Named{"", name} : Named{name, ""},
                            Source::kRange, next));
  }
  return paths_[path];
}

}  // namespace warpscope::analysis
