// One run, reduced to what a comparison needs.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "analysis/selection.hpp"
#include "compare/interval.hpp"

namespace warpscope::compare {

/// In the order in which they are shown.
enum class Kind : std::uint8_t { kTotal, kKernel, kTransfer, kRange, kRangeGpu, kMetric };

inline constexpr const char* kKernelTime = "kernel time";
inline constexpr const char* kTransferTime = "transfer time";
inline constexpr const char* kGpuSpan = "GPU span";
inline constexpr const char* kRunTime = "run time";

struct Subject {
  Kind kind = Kind::kTotal;
  std::string name;  ///< of the total, kernel, direction or range
  std::string metric;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const Subject&) const = default;
};

struct Measure {
  /// The mean of one call after warm-up, or a total. Absent if nothing was timed.
  std::optional<Observation> observation;
  std::uint64_t calls = 0;
  /// Whether it depends on the host or the bus, which vary far more than a kernel does.
  bool on_host = false;
  std::string unit = "ns";
};

/// Something that may explain a difference, such as the driver or a kernel's launch count.
struct Fact {
  enum Group : std::uint8_t { kSetUp, kCondition, kWork };

  Group group = kSetUp;
  std::string what;
  std::string subject;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const Fact&) const = default;
};

struct FactValue {
  std::string text;
  /// Set for a reading that always varies a little, and differs only by more than `tolerance`.
  std::optional<double> number;
  double tolerance = 0;
};

struct RunProfile {
  std::string path;
  std::map<Subject, Measure> measures;
  std::map<Fact, FactValue> facts;
  std::vector<std::string> warnings;
  /// Why this run must not pass a gate.
  std::vector<std::string> problems;
  /// Whether any process that did GPU work was recorded to its end.
  bool gpu_work_ended = false;
};

std::map<Subject, Measure> measure_run(const analysis::Selection& selection);
std::map<Fact, FactValue> gather_facts(const analysis::Selection& selection);

/// The runs at `path`: one trace, or each .wstrace file of a folder. Throws Failure or TraceError.
std::vector<RunProfile> load_runs(const std::string& path, const analysis::Filter& filter = {});

}  // namespace warpscope::compare
