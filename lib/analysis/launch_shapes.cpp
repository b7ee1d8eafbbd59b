#include "analysis/launch_shapes.hpp"

#include <algorithm>

namespace warpscope::analysis {
namespace {

std::string dimensions(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  std::string text = std::to_string(x);
  if (y > 1 || z > 1) text += "x" + std::to_string(y);
  if (z > 1) text += "x" + std::to_string(z);
  return text;
}

/// CUPTI gives 0 or 1 for a launch without clusters.
std::array<std::uint32_t, 3> cluster_of(const Shape& shape) {
  return {std::max(shape.cluster_x, 1U), std::max(shape.cluster_y, 1U),
          std::max(shape.cluster_z, 1U)};
}

}  // namespace

std::string shape_text(const Shape& shape) {
  std::string text = "grid " + dimensions(shape.grid_x, shape.grid_y, shape.grid_z) + ", block " +
                     dimensions(shape.block_x, shape.block_y, shape.block_z);
  if (const auto [x, y, z] = cluster_of(shape); x > 1 || y > 1 || z > 1) {
    text += ", cluster " + dimensions(x, y, z);
  }
  if (shape.registers != 0) text += ", " + std::to_string(shape.registers) + " registers";
  if (const auto bytes = std::uint64_t{shape.static_shared_bytes} + shape.dynamic_shared_bytes) {
    text += ", " + std::to_string(bytes) + " B shared";
  }
  if (shape.sm_count != 0) text += ", " + std::to_string(shape.sm_count) + " SMs";
  return text;
}

std::array<std::uint32_t, 13> ShapeNumbers::key_of(ShapeId id) {
  const Shape& shape = symbols_.shape(id);
  const auto [x, y, z] = cluster_of(shape);
  const std::uint32_t shared_bytes = shape.static_shared_bytes + shape.dynamic_shared_bytes;
  return {kernels_.of(id),
          shape.grid_x,
          shape.grid_y,
          shape.grid_z,
          shape.block_x,
          shape.block_y,
          shape.block_z,
          x,
          y,
          z,
          shape.registers,
          shared_bytes,
          shape.sm_count};
}

std::uint32_t ShapeNumbers::of(ShapeId id) {
  std::uint32_t& known = grown_to(by_id_, id);
  if (known != 0) return known - 1;
  const auto key = key_of(id);
  const auto matches = [&](std::uint32_t number) { return key_of(firsts_[number]) == key; };
  known = 1 + numbers_.find_or_add(hash_of(key) >> 32U, matches, [&] {
    firsts_.push_back(id);
    return static_cast<std::uint32_t>(firsts_.size() - 1);
  });
  return known - 1;
}

}  // namespace warpscope::analysis
