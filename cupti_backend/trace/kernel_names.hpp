#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "guest/mutex.hpp"

namespace warpscope::cupti {

/// Corrects the names in kernel records. Once a module has been unloaded, CUPTI (up to 13.4) may
/// give a later kernel the name of one that is gone. The driver's names are right, so from then on
/// each launch and each graph node leaves its own here. Safe on any thread.
class KernelNames {
 public:
  bool needed() const { return needed_.load(std::memory_order_relaxed); }
  void code_unloaded();

  void launched(std::uint32_t correlation, const char* name);
  /// In graph launches after the call with that id, the node runs this kernel. Null is unknown.
  void node_runs(std::uint64_t node, std::uint32_t correlation, const char* name);
  /// In the call with that id, the node has been cloned or updated from `original`.
  void node_copied(std::uint64_t node, std::uint64_t original, std::uint32_t correlation);
  void node_destroyed(std::uint64_t node);

  /// The right name for a record; `node` is 0 outside graphs. It lives as long as `in_record`, or
  /// longer.
  const char* find(std::uint32_t correlation, std::uint64_t node, const char* in_record) const;
  /// Once a launch's record has been used for the last time, or if none will come.
  void forget(std::uint32_t correlation);

 private:
  struct NodeKernel {
    std::uint32_t since;  ///< a correlation id
    const char* name;
  };

  const char* keep(const char* name);
  void add(std::uint64_t node, NodeKernel kernel);

  /// Each launch reads it, so it keeps away from what the decoding thread writes.
  alignas(64) std::atomic<bool> needed_{false};
  alignas(64) mutable Mutex mutex_;
  std::unordered_set<std::string> names_;
  /// Spares hashing a long name. An address keeps its text until the next unload.
  std::unordered_map<const char*, const char*> by_address_;
  std::unordered_map<std::uint32_t, const char*> by_launch_;
  /// Oldest first, since records from before an update can come after it.
  std::unordered_map<std::uint64_t, std::vector<NodeKernel>> by_node_;
  /// Their last records may still be to come.
  std::deque<std::uint64_t> destroyed_nodes_;
};

}  // namespace warpscope::cupti
