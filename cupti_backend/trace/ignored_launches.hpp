#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/hash.hpp"
#include "cupti_backend/trace/launch_observer.hpp"

namespace warpscope::cupti {

/// The kernels and shapes that an observer has asked not to hear of again. To show it a launch
/// takes about a microsecond. It may still hear of any of them. Safe on any thread, with no lock.
class IgnoredLaunches {
 public:
  using Key = std::uint64_t;

  /// A key that was made before the latest clear() matches no later one, so it is safe to add.
  Key key_of(const KernelCall& call) const {
    const CUlaunchConfig& sizes = call.config;
    const std::array<std::uint64_t, 7> words{reinterpret_cast<std::uintptr_t>(call.function),
                                             sizes.gridDimX,
                                             sizes.gridDimY,
                                             sizes.gridDimZ,
                                             sizes.blockDimX,
                                             sizes.blockDimY,
                                             sizes.blockDimZ};
    return hash_bytes({reinterpret_cast<const char*>(words.data()), sizeof words}, clears_);
  }

  void add(Key key) { keys_[key % keys_.size()].store(key, std::memory_order_relaxed); }
  void clear() { ++clears_; }

  /// Counts the launch if it is ignored.
  bool ignores(Key key) {
    if (keys_[key % keys_.size()].load(std::memory_order_relaxed) != key) return false;
    count_.fetch_add(1, std::memory_order_relaxed);
    return true;
  }
  /// How many launches have been ignored since the last call.
  std::uint64_t take_count() { return count_.exchange(0, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> clears_{0};
  std::atomic<std::uint64_t> count_{0};
  std::array<std::atomic<Key>, 4096> keys_{};
};

}  // namespace warpscope::cupti
