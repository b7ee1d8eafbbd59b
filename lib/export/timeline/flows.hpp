#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "export/timeline/timeline.hpp"

namespace warpscope::exports {

/// An arrow from a call to the first GPU work that it submitted.
struct Flow {
  std::uint64_t id = 0;  ///< counts from 1, across processes
  const Track* track = nullptr;
  std::int64_t start_ns = 0;
};

/// Remembers the latest calls that submit work, until that work starts.
class Flows {
 public:
  explicit Flows(const Symbols& symbols) : symbols_(symbols) {}

  /// The flow that starts at this slice, if it is a call that submits work.
  std::optional<Flow> open(const Track& track, const Slice& slice);
  /// The flow that ends at this slice. Later nodes of one graph launch have none.
  std::optional<Flow> close(const Slice& slice);

 private:
  using Key = std::pair<std::uint32_t, std::uint64_t>;

  const Symbols& symbols_;
  std::uint64_t count_ = 0;
  std::map<Key, Flow> waiting_;
  std::deque<Key> by_age_;
};

}  // namespace warpscope::exports
