#include "analysis/source_lines.hpp"

#include <algorithm>
#include <map>

namespace warpscope::analysis {
namespace {

struct Tally {
  std::map<std::string_view, std::uint64_t> by_stall;
  std::map<std::uint64_t, std::uint64_t> by_offset;
};

/// A file and a line, or no file and an offset.
using Place = std::pair<std::string_view, std::uint64_t>;

template <class Entry>
void sort_by_samples(std::vector<Entry>& entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.samples > b.samples; });
}

HotLine hot_line(const Place& place, const Tally& tally) {
  HotLine line{.file = place.first};
  if (!line.file.empty()) line.line = static_cast<std::uint32_t>(place.second);
  line.offset =
      std::max_element(tally.by_offset.begin(), tally.by_offset.end(), [](auto& a, auto& b) {
        return a.second < b.second;
      })->first;
  for (const auto& [stall, samples] : tally.by_stall) {
    line.stalls.push_back({stall, samples});
    line.samples += samples;
  }
  sort_by_samples(line.stalls);
  return line;
}

}  // namespace

std::vector<KernelLines> summarize_lines(const Selection& selection) {
  const Symbols& symbols = selection.symbols();
  std::map<std::string_view, std::map<Place, Tally>> tallies;
  selection.for_each_batch(kSourceSamples, [&](const Process&, const Batch& batch) {
    for (const SourceSampleRecord& sample : batch.source_samples) {
      if (sample.samples == 0) continue;
      const Place place{symbols.name(sample.file), sample.file != 0 ? sample.line : sample.offset};
      Tally& tally = tallies[symbols.demangled(sample.function)][place];
      tally.by_stall[symbols.name(sample.stall)] += sample.samples;
      tally.by_offset[sample.offset] += sample.samples;
    }
  });
  std::vector<KernelLines> kernels;
  for (const auto& [name, places] : tallies) {
    KernelLines& kernel = kernels.emplace_back();
    kernel.kernel = name;
    for (const auto& [place, tally] : places) {
      kernel.samples += kernel.lines.emplace_back(hot_line(place, tally)).samples;
    }
    sort_by_samples(kernel.lines);
  }
  sort_by_samples(kernels);
  return kernels;
}

}  // namespace warpscope::analysis
