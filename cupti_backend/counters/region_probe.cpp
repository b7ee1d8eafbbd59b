#include "cupti_backend/counters/region_probe.hpp"

#include <algorithm>
#include <cmath>

#include "base/demangle.hpp"
#include "metrics/formula.hpp"

namespace warpscope::cupti {
namespace {

[[noreturn]] void reject_unlike_runs(const std::string& how) {
  throw Failure("the region does not launch the same kernels each time: " + how +
                ". Restore its inputs in the reset hook, warm it up longer, or use kernel replay");
}

bool timed(const Span& span) { return span.start_ns > 0 && span.duration_ns >= 0; }

}  // namespace

RegionProbe::RegionProbe(CounterHardware& hardware, ProbeRequest request)
    : CounterOutput(hardware.cuda().diagnostics, true),
      hardware_(hardware),
      request_(std::move(request)),
      metrics_{request_.metrics, request_.set, ""},
      everything_({}, hardware.cuda().diagnostics),
      passes_(hardware, metrics_, everything_, *this, RepeatPasses::Shapes::kFixed),
      replay_(hardware, metrics_, everything_, *this),
      phase_(request_.warmup != 0 && !request_.once ? Phase::kWarmUp : Phase::kTime) {
  const Cuda& cuda = hardware.cuda();
  const OwnCalls own_calls;
  result_.devices = cuda.driver.devices();
  if (request_.metrics.empty() && request_.set.empty()) return;
  CUcontext context = nullptr;
  std::uint32_t device = 0;
  if (cuda.driver.current_context(&context) == CUDA_SUCCESS && context != nullptr) {
    cuda.cupti.GetDeviceId(context, &device);
  }
  setup_ = hardware.setup(device, metrics_);
  device_ = result_.devices.at(device);
  result_.metrics = setup_->plan().metrics;
  result_.counters = setup_->plan().counters;
  if (request_.once && setup_->passes() != 0) phase_ = Phase::kReplay;
}

bool RegionProbe::learning() const {
  return phase_ == Phase::kTime && setup_ && setup_->passes() != 0 &&
         runs_in_phase_ + 1 == request_.repeats;
}

std::set<CUcontext> RegionProbe::used_contexts() {
  std::unique_lock lock(mutex_);
  std::set<CUcontext> contexts = contexts_;
  lock.unlock();
  const OwnCalls own_calls;
  CUcontext current = nullptr;
  if (hardware_.cuda().driver.current_context(&current) == CUDA_SUCCESS && current != nullptr) {
    contexts.insert(current);
  }
  return contexts;
}

void RegionProbe::synchronize() {
  for (CUcontext context : used_contexts()) hardware_.cuda().synchronize(context);
}

/// CUDA has no call for this, so a buffer larger than the cache is written. The cache does not
/// evict strictly by age, hence twice its size.
void RegionProbe::flush_l2() {
  const Cuda& cuda = hardware_.cuda();
  for (CUcontext context : used_contexts()) {
    const InContext in_context(cuda.driver, context);
    std::uint32_t device = 0;
    cuda.cupti.GetDeviceId(context, &device);
    const std::size_t bytes = std::size_t{2} * result_.devices.at(device).l2_bytes;
    CUdeviceptr buffer = 0;
    cuda.driver.check(cuda.driver.allocate(&buffer, bytes), "allocate a buffer to flush L2 with");
    const CUresult filled = cuda.driver.fill(buffer, 0, bytes);
    const CUresult finished = cuda.driver.synchronize();
    cuda.driver.free(buffer);
    cuda.driver.check(filled != CUDA_SUCCESS ? filled : finished, "flush L2");
  }
}

void RegionProbe::throw_if_failed() {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) throw Failure(failure_);
}

void RegionProbe::begin_run() {
  throw_if_failed();
  synchronize();
  if (request_.flush_l2) flush_l2();
  {
    const std::lock_guard lock(mutex_);
    submitted_.clear();
  }
  if (learning() || phase_ == Phase::kKernelPasses) passes_.begin_repeat();
  if (phase_ == Phase::kRegionPasses) begin_region_pass();
  in_run_ = true;
}

void RegionProbe::before(const Launch& launch, HeldCall& held) {
  const Phase phase = phase_;
  if (!in_run_ || launch.during_capture) {
    if (phase == Phase::kReplay) replay_.let_pass(launch, held);
    return;
  }
  if (phase == Phase::kReplay) replay_.before(launch, held);
  if (phase == Phase::kTime || phase == Phase::kKernelPasses) passes_.before(launch, held);
  if (launch.node != 0) return;
  if (phase == Phase::kTime) hardware_.awaited().expect(launch.id());

  const std::lock_guard lock(mutex_);
  contexts_.insert(launch.context);
  if (first_context_ == nullptr) {
    first_context_ = launch.context;
    first_device_ = launch.device;
  }
  if (phase == Phase::kRegionPasses) stand_in_for_records(launch.correlation, submitted_.size());
  submitted_.push_back({launch.correlation, launch.kind});
}

void RegionProbe::before_memory_call(std::string_view name, const void* parameters,
                                     HeldCall& held) {
  if (phase_ == Phase::kReplay) replay_.before_memory_call(name, parameters, held);
}

void RegionProbe::before_stream_blocks(HeldCall& held) {
  if (!in_run_) return;
  if (phase_ == Phase::kReplay) return replay_.before_stream_blocks(held);
  passes_.before_stream_blocks();
}

void RegionProbe::stand_in_for_records(std::uint32_t correlation, std::size_t submission) {
  EventSink& sink = hardware_.cuda().events;
  sink.disturb_work(correlation);
  if (submission >= timed_work_.size()) return;
  sink.post([correlation, kernels = timed_work_[submission]](RecordOutput& output) {
    for (TracedKernel kernel : kernels) {
      kernel.record.correlation = correlation;
      kernel.record.start_ns = kernel.record.duration_ns = 0;
      output.kernel(kernel.record, kernel.shape, kernel.name.c_str());
    }
  });
}

void RegionProbe::end_run() {
  in_run_ = false;
  ++result_.runs;
  throw_if_failed();
  synchronize();
  const Phase phase = phase_;
  const bool learnt = learning();
  ++runs_in_phase_;
  if (phase == Phase::kWarmUp && runs_in_phase_ == request_.warmup) {
    phase_ = Phase::kTime;
  } else if (phase == Phase::kTime) {
    take_times();
    if (learnt) {
      end_kernel_pass(passes_.end_repeat());
    } else if (request_.once || runs_in_phase_ == request_.repeats) {
      phase_ = Phase::kDone;
    }
  } else if (phase == Phase::kKernelPasses) {
    end_kernel_pass(passes_.end_repeat());
  } else if (phase == Phase::kRegionPasses) {
    end_region_pass();
  } else if (phase == Phase::kReplay) {
    replay_.finish();
    for (const MeasuredLaunch& launch : measured_) {
      take_counters(add_kernel(launch.kernel), launch);
    }
    if (result_.kernels.size() == 1) result_.totals = result_.kernels[0].values;
    phase_ = Phase::kDone;
  }
  if (phase_ != phase) runs_in_phase_ = 0;
}

ProbedKernel& RegionProbe::add_kernel(const TracedKernel& kernel) {
  return result_.kernels.emplace_back(ProbedKernel{.name = demangle(kernel.name),
                                                   .mangled = kernel.name,
                                                   .shape = kernel.shape,
                                                   .values = evaluate({}, &kernel.shape),
                                                   .device = kernel.record.device});
}

void RegionProbe::take_counters(ProbedKernel& kernel, const MeasuredLaunch& launch) const {
  kernel.counters = launch.values;
  kernel.values = evaluate(launch.values, &kernel.shape);
}

void RegionProbe::take_times() {
  hardware_.fetch_records({}, false);
  const auto missing = [&](const Submitted& work) {
    return work.kind != Launch::Kind::kCopy && !hardware_.awaited().has_kernel({work.correlation});
  };
  const std::lock_guard lock(mutex_);
  if (std::any_of(submitted_.begin(), submitted_.end(), missing)) hardware_.fetch_records({}, true);

  const bool first_run = runs_in_phase_ == 1;
  std::size_t next = 0;
  std::int64_t begin_ns = INT64_MAX, end_ns = 0;
  const auto cover = [&](const Span& span) {
    if (!timed(span)) return;
    begin_ns = std::min(begin_ns, span.start_ns);
    end_ns = std::max(end_ns, span.end_ns());
  };
  first_kernel_.clear();
  timed_work_.clear();
  for (const Submitted& submission : submitted_) {
    first_kernel_.push_back(next);
    has_copies_or_graphs_ |= submission.kind != Launch::Kind::kKernel;
    TracedWork work = hardware_.awaited().take({submission.correlation});
    if (submission.kind == Launch::Kind::kKernel && work.kernels.empty()) {
      throw Failure(
          "a kernel of the region left no record: its launch failed, or another profiler in this "
          "process has taken over CUPTI");
    }
    std::for_each(work.copies.begin(), work.copies.end(), cover);
    std::stable_sort(work.kernels.begin(), work.kernels.end(),
                     [](auto& a, auto& b) { return a.record.graph_node < b.record.graph_node; });
    for (const TracedKernel& kernel : work.kernels) {
      const std::string name = demangle(kernel.name);
      if (first_run) add_kernel(kernel);
      if (next == result_.kernels.size() || result_.kernels[next].name != name ||
          result_.kernels[next].shape.blocks() != kernel.shape.blocks()) {
        reject_unlike_runs("launch " + std::to_string(next + 1) + " changed to " + name);
      }
      if (timed(kernel.record)) result_.kernels[next].launches.push_back(kernel.record);
      cover(kernel.record);
      ++next;
    }
    timed_work_.push_back(std::move(work.kernels));
  }
  if (next != result_.kernels.size()) reject_unlike_runs("a later run launched fewer");
  if (end_ns != 0) result_.spans_ns.push_back(end_ns - begin_ns);
}

void RegionProbe::end_kernel_pass(const RepeatPasses::Outcome& outcome) {
  if (!outcome.departure.empty()) reject_unlike_runs(outcome.departure);
  if (!outcome.complete && (outcome.passes != 0 || outcome.learns_again)) {
    phase_ = Phase::kKernelPasses;
    return;
  }
  const std::lock_guard lock(mutex_);
  if (submitted_.size() != first_kernel_.size()) reject_unlike_runs("its copies changed");
  auto place = submitted_.begin();
  for (const MeasuredLaunch& launch : measured_) {
    const auto is_it = [&](auto& s) { return s.correlation == launch.kernel.record.correlation; };
    place = std::find_if(place, submitted_.end(), is_it);
    if (place == submitted_.end())
      place = std::find_if(submitted_.begin(), submitted_.end(), is_it);
    const std::vector<TracedKernel>& timed = timed_work_.at(place - submitted_.begin());
    const auto node = std::ranges::find(timed, launch.kernel.record.graph_node,
                                        [](auto& kernel) { return kernel.record.graph_node; });
    if (node == timed.end()) {
      notes_.insert("the counters of a graph's kernels could not be tied to their times");
      continue;
    }
    const std::size_t index = first_kernel_.at(place - submitted_.begin()) + (node - timed.begin());
    take_counters(result_.kernels.at(index), launch);
  }
  after_kernel_passes();
}

void RegionProbe::after_kernel_passes() {
  // A lone kernel is its region, which also leaves the profiler as the next measurement needs it.
  const bool lone = result_.kernels.size() == 1 && !has_copies_or_graphs_;
  if (lone) result_.totals = result_.kernels[0].values;
  const bool wanted = request_.totals && !lone && first_context_ != nullptr;
  if (wanted && contexts_.size() > 1) notes_.insert("the totals cover only the first context");
  phase_ = wanted ? Phase::kRegionPasses : Phase::kDone;
}

void RegionProbe::begin_region_pass() {
  disturbance_.emplace(hardware_.cuda().events);
  if (!region_profiler_) {
    region_profiler_ = hardware_.acquire(
        first_device_, {first_context_, setup_, CUPTI_UserRange, CUPTI_UserReplay, 1});
  }
  region_profiler_->start();
  region_profiler_->push("region", ActivityKinds::Limit::kNoKernels);
}

void RegionProbe::end_region_pass() {
  region_profiler_->pop();
  const bool last = region_profiler_->stop();
  const std::size_t ranges = region_profiler_->decode();
  disturbance_.reset();
  if (submitted_.size() != first_kernel_.size()) reject_unlike_runs("their number changed");
  if (!last) return;
  if (ranges == 1) result_.totals = evaluate(region_profiler_->values(0), nullptr);
  region_profiler_->reset();
  hardware_.give_back(first_device_, std::move(region_profiler_));
  phase_ = Phase::kDone;
}

MetricValues RegionProbe::evaluate(const std::vector<double>& counters, const Shape* shape) const {
  const auto lookup = [&](std::string_view name) -> std::optional<double> {
    const std::vector<std::string>& names = setup_->plan().counters;
    const std::size_t index = std::find(names.begin(), names.end(), name) - names.begin();
    if (index >= counters.size() || !std::isfinite(counters[index])) return std::nullopt;
    return counters[index];
  };
  MetricValues values;
  for (const MetricInfo& metric : result_.metrics) {
    values.push_back(metrics::evaluate(metric.formula, {lookup, shape, &device_}));
  }
  return values;
}

void RegionProbe::measured(MeasuredLaunch launch) {
  if (launch.setup->plan().counters != setup_->plan().counters) {
    return note({"", "kernels on another kind of GPU than the current one were not measured"});
  }
  const std::lock_guard lock(mutex_);
  measured_.push_back(std::move(launch));
}

void RegionProbe::note(Note note) {
  const std::lock_guard lock(mutex_);
  notes_.insert(std::move(note.text));
}

ProbeResult RegionProbe::result() {
  const std::lock_guard lock(mutex_);
  if (result_.kernels.empty()) notes_.insert("the region launched no kernel");
  if (setup_) {
    for (const Note& caveat : setup_->plan().notes) notes_.insert(caveat.text);
  }
  result_.notes.assign(notes_.begin(), notes_.end());
  return result_;
}

void RegionProbe::before_capture() {
  if (in_run_ && phase_ == Phase::kReplay) replay_.end_batches();
}

void RegionProbe::before_context_ends(CUcontext context) {
  std::unique_lock lock(mutex_);
  const bool used = context == nullptr ? !contexts_.empty() : contexts_.contains(context);
  lock.unlock();
  if (used) throw Failure("a context was released or destroyed while it was being measured");
}

void RegionProbe::finish() {
  in_run_ = false;
  passes_.start_over();
  replay_.abandon();
  region_profiler_ = nullptr;
  disturbance_.reset();
}

void RegionProbe::give_up(const char* reason) {
  {
    const std::lock_guard lock(mutex_);
    failure_ = reason;
  }
  finish();
}

}  // namespace warpscope::cupti
