#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "format/write/chunk_writer.hpp"

namespace warpscope::bench {

/// Makes up a launch-bound program's records, the same on every run: for each launch a call and a
/// kernel, which is one of 50, with the jitter in their times that makes real ones hard to pack.
class Storm {
 public:
  static constexpr std::int64_t kStartNs = 1'700'000'000'000'000'000;
  static constexpr std::uint32_t kPid = 4242;

  Storm() {
    for (int i = 10; i < 60; ++i) names_.push_back("_Z14storm_kernel" + std::to_string(i) + "Pfi");
  }

  /// Adds one launch, interning its names as the collector must.
  void add_launch(format::ChunkWriter& chunk) {
    const std::uint32_t which = ++correlation_ % names_.size();
    CallRecord& call = chunk.batch.calls.emplace_back();
    call.start_ns = now_ns_ + 200 + jitter(64);
    call.duration_ns = 3500 + jitter(1024);
    call.correlation = correlation_;
    call.name = chunk.symbols.intern("cudaLaunchKernel");
    call.thread = kPid;
    now_ns_ = call.end_ns();

    KernelRecord& kernel = chunk.batch.kernels.emplace_back();
    kernel.start_ns = (now_ns_ + 1000 + jitter(512)) / 32 * 32;
    kernel.duration_ns = 32 * (30 + which + jitter(8));
    kernel.correlation = correlation_;
    kernel.context = 1;
    kernel.stream = 7;
    kernel.shape = chunk.symbols.intern(Shape{.name = chunk.symbols.intern(names_[which]),
                                              .grid_x = 1 + which,
                                              .block_x = 256,
                                              .registers = 32});
  }

  std::int64_t now_ns() const { return now_ns_; }

 private:
  std::int64_t jitter(unsigned range) { return static_cast<std::int64_t>(random_() % range); }

  std::vector<std::string> names_;
  std::minstd_rand random_;
  std::int64_t now_ns_ = kStartNs;
  std::uint64_t correlation_ = 0;
};

}  // namespace warpscope::bench
