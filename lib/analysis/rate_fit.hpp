#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace warpscope::analysis {

/// What GPU samples measure, each as an amount that adds up over time.
enum Sampled : std::uint8_t {
  kDramReadBytes,
  kDramWriteBytes,
  kPcieBytes,
  kSmActiveNs,
  kIssuingNs,
  kTensorActiveNs,
  kSampledCount
};
using Amounts = std::array<double, kSampledCount>;

/// Estimates the steady rate of each source from samples that mix several, by non-negative least
/// squares. Splitting a sample by time alone would hand a quiet kernel its busy neighbour's bytes.
class RateFit {
 public:
  /// How long one source was active within a sample.
  struct Part {
    std::uint32_t source = 0;
    double ns = 0;
  };

  /// No two parts may have the same source.
  void add(std::span<const Part> parts, const Amounts& measured);
  /// Amounts a nanosecond, by source. Sources that the samples cannot tell apart get like rates.
  std::vector<Amounts> solve() const;

 private:
  /// One row of the normal equations.
  struct Source {
    double own = 0;
    std::unordered_map<std::uint32_t, double> shared;
    Amounts target{};
    /// What a split by time alone gives it, which is where the fit starts.
    Amounts by_time{};
    double ns = 0;
  };

  std::vector<Source> sources_;
};

}  // namespace warpscope::analysis
