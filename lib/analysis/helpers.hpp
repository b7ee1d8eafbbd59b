// The threads and processes that a program may be waiting for.
#pragma once

#include <map>
#include <utility>

#include "analysis/host_state.hpp"

namespace warpscope::analysis {

/// When each of some threads was first and last seen.
class Lifetimes {
 public:
  void add(std::uint32_t thread, std::int64_t time_ns);
  Lifetimes& operator+=(const Lifetimes& other);
  /// The most that are known to have lived at once. A loader starts new workers for each epoch.
  std::size_t count() const;
  std::size_t seen() const { return seen_.size(); }
  bool has(std::uint32_t thread) const { return seen_.contains(thread); }
  void erase(std::uint32_t thread) { seen_.erase(thread); }

 private:
  std::map<std::uint32_t, std::pair<std::int64_t, std::int64_t>> seen_;
};

/// The threads and worker processes that were at work while the program waited.
struct Helpers {
  std::map<std::pair<std::uint32_t, Activity>, double> sampled_ns;  ///< by thread
  Lifetimes workers;
  Lifetimes threads;  ///< of the process itself
  std::uint64_t samples = 0;

  /// Whether there are samples enough to say how many they were.
  bool are_counted() const { return samples >= 3 * (workers.seen() + threads.seen() + 1); }
  Helpers& operator+=(const Helpers& other);
  /// Those that only sleep, as a heartbeat does, are left out if others are the likelier cause.
  Helpers without_bystanders() const;
};

}  // namespace warpscope::analysis
