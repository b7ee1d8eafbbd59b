#include "analysis/busy.hpp"

#include <algorithm>

namespace warpscope::analysis {
namespace {

constexpr auto kByStart = [](const Span& a, const Span& b) { return a.start_ns < b.start_ns; };

struct OrderedMeter : RecordVisitor {
  GpuNumbers numbers;
  std::vector<Coverage> coverage;

  void add(const Process& process, const GpuWork& work) {
    if (has_times(work)) grown_to(coverage, numbers.of(process, work.device)).add(work);
  }
  void on_kernel(const Process& process, const KernelRecord& work) override { add(process, work); }
  void on_copy(const Process& process, const CopyRecord& work) override { add(process, work); }
};

}  // namespace

void Coverage::add(const Span& span) {
  first_ns = std::min(first_ns, span.start_ns);
  if (span.end_ns() <= last_ns) return;
  covered_ns += span.end_ns() - std::max(span.start_ns, last_ns);
  last_ns = span.end_ns();
}

void BusyMeter::add(const Process& process, const Batch& batch) {
  hold(process, batch.kernels);
  hold(process, batch.copies);
}

template <class Work>
void BusyMeter::hold(const Process& process, const std::vector<Work>& rows) {
  if (too_late_ || rows.empty()) return;
  for (auto work = rows.begin(); work != rows.end();) {
    const std::uint32_t device = work->device;
    std::vector<Span>& held = grown_to(lanes_, numbers_.of(process, device)).held;
    for (; work != rows.end() && work->device == device; ++work) {
      if (has_times(*work)) held.push_back(*work);
    }
  }
  for (Lane& lane : lanes_) {
    std::vector<Span>& held = lane.held;
    if (lane.sorted == held.size()) continue;
    const auto fresh = held.begin() + static_cast<std::ptrdiff_t>(lane.sorted);
    if (!std::is_sorted(fresh, held.end(), kByStart)) std::stable_sort(fresh, held.end(), kByStart);
    too_late_ = too_late_ || fresh->start_ns < lane.released_ns;
    std::inplace_merge(std::upper_bound(held.begin(), fresh, *fresh, kByStart), fresh, held.end(),
                       kByStart);
    release(lane, held.size() > 2 * held_spans_ ? held.size() - held_spans_ : 0);
  }
}

void BusyMeter::release(Lane& lane, std::size_t count) {
  Coverage coverage = lane.coverage;  // a local stays in registers
  for (std::size_t i = 0; i < count; ++i) coverage.add(lane.held[i]);
  lane.coverage = coverage;
  if (count != 0) lane.released_ns = lane.held[count - 1].start_ns;
  lane.held.erase(lane.held.begin(), lane.held.begin() + static_cast<std::ptrdiff_t>(count));
  lane.sorted = lane.held.size();
}

std::vector<GpuBusy> BusyMeter::finish(const Selection& selection) {
  OrderedMeter meter{};
  meter.numbers = numbers_;
  if (too_late_) {
    selection.for_each_in_order(kKernels | kCopies, meter);
  } else {
    for (Lane& lane : lanes_) {
      release(lane, lane.held.size());
      meter.coverage.push_back(lane.coverage);
    }
  }
  std::vector<GpuBusy> all;
  for (std::size_t i = 0; i < meter.coverage.size(); ++i) {
    if (!meter.coverage[i].empty()) all.push_back({meter.numbers.gpus()[i], meter.coverage[i]});
  }
  std::stable_sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.gpu < b.gpu; });
  return all;
}

}  // namespace warpscope::analysis
