#pragma once

#include <algorithm>
#include <array>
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

  explicit Storm(unsigned threads = 1) : free_ns_(threads, kStartNs) {}

  /// Adds one launch, from the thread that is free first. Like the collector, it interns a name
  /// once a chunk, and each launch's shape.
  void add_launch(format::ChunkWriter& chunk) {
    if (chunk.symbols.name_count() == 1) intern_names(chunk.symbols);
    const std::uint32_t which = ++correlation_ % kKernels;
    const auto free_ns = std::min_element(free_ns_.begin(), free_ns_.end());
    const auto thread = static_cast<std::uint32_t>(free_ns - free_ns_.begin());
    CallRecord& call = chunk.batch.calls.emplace_back();
    call.start_ns = *free_ns + 200 + jitter(64);
    call.duration_ns = 3500 + jitter(1024 * (3 * free_ns_.size() - 2));
    call.correlation = correlation_;
    call.name = names_[kKernels];
    call.thread = kPid + thread;
    *free_ns = call.end_ns();

    KernelRecord& kernel = chunk.batch.kernels.emplace_back();
    kernel.start_ns = (call.end_ns() + 1000 + jitter(512)) / 32 * 32;
    kernel.duration_ns = 32 * (30 + which + jitter(8));
    kernel.correlation = correlation_;
    kernel.context = 1;
    kernel.stream = 7 + thread;
    kernel.shape = chunk.symbols.intern(
        Shape{.name = names_[which], .grid_x = 1 + which, .block_x = 256, .registers = 32});
  }

  std::int64_t now_ns() const { return *std::max_element(free_ns_.begin(), free_ns_.end()); }

 private:
  static constexpr std::uint32_t kKernels = 50;

  /// With no division, which would take a fifth of the time being measured.
  std::int64_t jitter(std::size_t range) {
    return static_cast<std::int64_t>((random_() >> 32) * range >> 32);
  }

  void intern_names(Symbols& symbols) {
    for (std::uint32_t i = 0; i < kKernels; ++i) {
      names_[i] = symbols.intern("_Z14storm_kernel" + std::to_string(10 + i) + "Pfi");
    }
    names_[kKernels] = symbols.intern("cudaLaunchKernel");
  }

  std::array<NameId, kKernels + 1> names_{};
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1, 0> random_;
  std::vector<std::int64_t> free_ns_;
  std::uint64_t correlation_ = 0;
};

}  // namespace warpscope::bench
