#include "cupti_backend/counters/kernel_replay.hpp"

#include <algorithm>

namespace warpscope::cupti {
namespace {

/// A start and a stop cost about 15 ms, so single-pass launches share them. A batch is also what a
/// crash can lose.
constexpr std::size_t kBatchLaunches = 128;
constexpr std::chrono::milliseconds kBatchTime{500};
constexpr std::size_t kMaxGraphKernels = 512;

}  // namespace

bool KernelReplay::wanted(Lane& lane, const Launch& launch) {
  if (launch.kind == Launch::Kind::kKernel) return selector_.select(launch.name);
  const auto known = lane.graphs.find(launch.graph);
  if (known == lane.graphs.end()) return !selector_.exhausted();
  return selector_.select_any_or_pass(known->second);
}

void KernelReplay::before(const Launch& launch, Turn& turn) {
  Lane& lane = lanes_.at(launch.device);
  if (launch.kind == Launch::Kind::kCopy) {
    if (lane.replays && !selector_.exhausted()) turn.shared = std::shared_lock(lane.mutex);
    return;
  }
  turn.exclusive = std::unique_lock(lane.mutex);
  if (abandoned_ || launch.during_capture) return turn.exclusive.unlock();
  const bool is_graph = launch.kind == Launch::Kind::kGraph;
  if (!wanted(lane, launch)) {
    end_batch(lane);
    if (selector_.exhausted()) hardware_.give_back(lane.device, std::move(lane.profiler));
    return;
  }
  if (is_graph && !lane.graphs.contains(launch.graph) && peer_library_loaded()) {
    // Its kernels are not known until it has run, and replaying an NCCL kernel would hang.
    end_batch(lane);
    hardware_.tap().expect(launch.correlation);
    turn.after = [this, &lane, launch](bool) { learn_graph(lane, launch); };
    return;
  }

  if (is_graph || lane.context != launch.context) end_batch(lane);
  if (!lane.in_batch) begin_batch(lane, launch);
  if (lane.profiler) hardware_.cuda().sink.disturb_work(launch.correlation);
  hardware_.tap().expect(launch.correlation);
  turn.after = [this, &lane, graph = launch.graph, pending = PendingLaunch(launch)](bool launched) {
    if (launched && graph != nullptr) return end_graph(lane, graph, pending.correlation);
    if (launched) {
      lane.pending.push_back(pending);
    } else {
      hardware_.tap().take(pending.correlation);
    }
    if (lane.replays || lane.pending.size() == kBatchLaunches || passed(lane.batch_end) ||
        selector_.exhausted()) {
      end_batch(lane);
    }
  };
}

void KernelReplay::begin_batch(Lane& lane, const Launch& launch) {
  lane.disturbance.emplace(hardware_.cuda().sink);
  if (!lane.setup) {
    lane.setup = hardware_.setup(lane.device, request_);
    lane.replays = lane.setup->passes() > 1;
  }
  lane.context = launch.context;
  if (lane.setup->passes() != 0) {
    // Only kernel replay sees the nodes of a graph. With one pass it still runs each just once.
    const bool is_graph = launch.kind == Launch::Kind::kGraph;
    if (is_graph) lane.replays = true;
    hardware_.give_back(lane.device, std::move(lane.profiler));
    lane.profiler =
        hardware_.acquire(lane.device, {launch.context, lane.setup, CUPTI_AutoRange,
                                        lane.replays ? CUPTI_KernelReplay : CUPTI_UserReplay,
                                        is_graph       ? kMaxGraphKernels
                                        : lane.replays ? 4
                                                       : kBatchLaunches});
    lane.profiler->start();
  }
  lane.in_batch = true;
  lane.batch_end = after(kBatchTime);
}

std::size_t KernelReplay::stop_and_decode(Lane& lane) {
  lane.in_batch = false;
  std::size_t ranges = 0;
  if (lane.profiler) {
    lane.profiler->stop();
    ranges = lane.profiler->decode();
  } else {
    hardware_.cuda().synchronize(lane.context);
  }
  hardware_.fetch_records(lane.pending, lane.replays);
  return ranges;
}

void KernelReplay::close_batch(Lane& lane) {
  lane.pending.clear();
  if (lane.profiler) lane.profiler->reset();
  lane.disturbance.reset();
}

void KernelReplay::end_batch(Lane& lane) {
  if (!lane.in_batch) return;
  const std::size_t ranges = stop_and_decode(lane);
  const bool matched = !lane.profiler || ranges == lane.pending.size();
  for (std::size_t i = 0; i < lane.pending.size(); ++i) {
    TappedKernel kernel = hardware_.take_kernel(lane.pending[i]);
    if (!matched) continue;
    output_.measured({std::move(kernel), lane.setup,
                      lane.profiler ? lane.profiler->values(i) : std::vector<double>()});
  }
  if (!matched) output_.note(unmatched_ranges_note());
  close_batch(lane);
}

std::vector<TappedKernel> KernelReplay::remember_graph(Lane& lane, CUgraphExec graph,
                                                       TappedWork work) {
  std::vector<std::string>& names = lane.graphs[graph];
  names.clear();
  for (const TappedKernel& kernel : work.kernels) names.push_back(kernel.name);
  if (std::any_of(names.begin(), names.end(), runs_with_peers)) {
    names.clear();
    output_.note({"peer-kernels", "graphs that hold NCCL or NVSHMEM kernels were not measured"});
  }
  return std::move(work.kernels);
}

void KernelReplay::learn_graph(Lane& lane, const Launch& launch) {
  const Disturbance waiting(hardware_.cuda().sink);
  hardware_.cuda().synchronize(launch.context);
  hardware_.fetch_records({PendingLaunch(launch)}, false);
  remember_graph(lane, launch.graph, hardware_.tap().take(launch.correlation));
  output_.note({"graph-first-launch",
                "NCCL or NVSHMEM is loaded, so each graph's first launch is only inspected",
                false});
}

void KernelReplay::end_graph(Lane& lane, CUgraphExec graph, std::uint32_t correlation) {
  const std::size_t ranges = stop_and_decode(lane);
  TappedWork work = hardware_.tap().take(correlation);
  // CUPTI leaves out nodes on parallel branches and may add the kernels behind copies, without
  // saying which. Only when neither can have happened does order tie values to nodes.
  const bool matched = !lane.profiler || (ranges == work.kernels.size() && work.copies.empty() &&
                                          ranges <= kMaxGraphKernels);
  std::vector<TappedKernel> kernels = remember_graph(lane, graph, std::move(work));
  if (!matched) {
    lane.graphs[graph].clear();
    output_.note({"graph-not-measured",
                  "a graph's kernels were not measured: CUPTI can tell its nodes apart only in a "
                  "single chain of up to 512 kernels, with no copies. --gpu-metrics samples any "
                  "graph"});
  }
  for (std::size_t i = 0; matched && i < kernels.size(); ++i) {
    if (!selector_.select(kernels[i].name)) continue;
    output_.measured({std::move(kernels[i]), lane.setup,
                      lane.profiler ? lane.profiler->values(i) : std::vector<double>()});
  }
  close_batch(lane);
}

void KernelReplay::end_batches() {
  lanes_.for_each([&](Lane& lane) { end_batch(lane); });
}

void KernelReplay::forget_graphs() {
  lanes_.for_each([](Lane& lane) { lane.graphs.clear(); });
}

void KernelReplay::let_go(CUcontext context) {
  lanes_.for_each([&](Lane& lane) {
    if (context != nullptr && lane.context != context) return;
    end_batch(lane);
    hardware_.give_back(lane.device, std::move(lane.profiler));
  });
}

void KernelReplay::abandon() {
  abandoned_ = true;
  lanes_.for_each([](Lane& lane) {
    lane.in_batch = false;
    lane.profiler = nullptr;
    lane.disturbance.reset();
  });
}

}  // namespace warpscope::cupti
