#include "analysis/operator_names.hpp"

#include <algorithm>
#include <charconv>

#include "analysis/operator_costs.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"

namespace warpscope::analysis {
namespace {

/// Takes an identifier, which starts with its length, off the front of a mangled name.
std::string_view take_identifier(std::string_view& mangled) {
  std::size_t length = 0;
  const char* digits_end = std::from_chars(mangled.begin(), mangled.end(), length).ptr;
  mangled.remove_prefix(static_cast<std::size_t>(digits_end - mangled.data()));
  const std::string_view identifier = mangled.substr(0, length);
  mangled.remove_prefix(identifier.size());
  return identifier;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// PyTorch joins an operator's name and its overload's with an underscore. Most overloads start
/// with a capital, and these are the common others.
std::string_view without_overload(std::string_view name) {
  constexpr std::string_view kOverloads[] = {
      "_out",     "_grad_input", "_dtype_layout", "_memory_format", "_tensor_lr",  "_dim_max",
      "_dim_min", "_stable",     "_values",       "_dtype",         "_generator",  "_correction",
      "_intlist", "_int",        "_dims",         "_dim",           "_self",       "_other",
      "_device",  "_vec",        "_source",       "_src",           "_value",      "_step",
      "_start",   "_low",        "_float_float",  "_float",         "_padding_idx"};
  const auto capital = std::ranges::adjacent_find(
      name, [](char a, char b) { return a == '_' && b >= 'A' && b <= 'Z'; });
  name = {name.begin(), capital};
  if (name.starts_with("random__")) return "random_";
  for (const std::string_view overload : kOverloads) {
    if (name != overload) name = without_ending(name, overload);
  }
  return name;
}

}  // namespace

std::string operator_of_function(std::string_view mangled) {
  if (!take_prefix(mangled, "_ZN2at4_ops")) return "";
  return "aten::" + std::string(without_overload(take_identifier(mangled)));
}

bool is_autograds_engine(std::string_view mangled) {
  return mangled.starts_with("_ZN5torch8autograd6Engine17evaluate_function");
}

std::string backward_node_of_function(std::string_view mangled) {
  if (!take_prefix(mangled, "_ZN5torch8autograd")) return "";
  take_prefix(mangled, "9generated");
  const std::string_view node = take_identifier(mangled);
  if (take_identifier(mangled) != "apply") return "";
  return node == "PyNode" ? "a custom Function's backward" : std::string(node);
}

std::string_view without_running_ids(std::string_view name) {
  if (name.starts_with("Xla")) return name.substr(0, name.find(",program_id="));
  // A user's own range may well have a "seq", but only emit_nvtx's have the second id.
  const std::size_t id = name.find(", op_id = ");
  return id == std::string_view::npos ? name : name.substr(0, std::min(id, name.find(", seq = ")));
}

std::string_view operator_of_range(std::string_view name) {
  constexpr std::string_view kXlaOperator = "hlo_op=";
  if (const std::size_t at = name.find(kXlaOperator); at != std::string_view::npos) {
    name.remove_prefix(at + kXlaOperator.size());
    name = name.substr(0, name.find_first_of(",#"));
    // XLA numbers its instructions, as in "fusion.12".
    const std::size_t dot = name.find_last_not_of("0123456789");
    return dot != std::string_view::npos && name[dot] == '.' ? name.substr(0, dot) : name;
  }
  const std::string_view bare = without_running_ids(name);
  const bool is_operator = bare.find("::") != std::string_view::npos || is_backward_node(bare);
  return bare != name && is_operator && bare.find(' ') == std::string_view::npos ? bare : "";
}

bool is_frameworks_range(std::string_view name) {
  return (name.starts_with("Xla") && name.find(":#") != name.npos) ||
         !operator_of_range(name).empty();
}

bool is_backward_node(std::string_view name) {
  static const Pattern nodes(R"(Backward(\d*|s)$|^torch::autograd::)");
  return nodes.search(name);
}

bool absorbs_inner_operators(std::string_view name) { return is_tensor_product(name); }

}  // namespace warpscope::analysis
