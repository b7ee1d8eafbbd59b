#pragma once

#include <memory>
#include <string>

#include "collector/assemble/trace_output.hpp"

namespace warpscope::collector {

struct RangePathNode;

/// The ranges that were open at some moment; null for none. It is shared by whatever still waits
/// for GPU records, so a million distinct names need no table that grows.
using RangePath = std::shared_ptr<const RangePathNode>;

struct RangePathNode {
  RangePath parent;
  std::string name;
  std::uint32_t domain = 0;
  // Its id in the chunk being filled.
  mutable std::uint64_t generation = 0;
  mutable PathId id = 0;
};

/// The id of `node`'s own range below `parent`, in the chunk being filled.
PathId intern_child(PathId parent, const RangePathNode& node, TraceOutput& output);

PathId intern_uncached(const RangePathNode& path, TraceOutput& output);

inline PathId intern(const RangePath& path, TraceOutput& output) {
  if (!path) return 0;
  return path->generation == output.generation() ? path->id : intern_uncached(*path, output);
}

}  // namespace warpscope::collector
