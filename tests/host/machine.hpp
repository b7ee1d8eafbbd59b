#pragma once

#include <algorithm>
#include <string>

#include "advice/advised.hpp"

namespace warpscope::test {

/// A host and a GPU with one queue, whose trace a test writes by running a program on them. The
/// same program with a fault fixed then gives what that fix really saves.
class Machine {
 public:
  static constexpr std::int64_t kCallNs = 5 * kUs;

  TraceBuilder trace;
  std::int64_t host_ns = 0;
  std::int64_t gpu_ns = 0;  ///< when the queue is empty

  /// Later calls come from this line of train.py, or from a library's frame that it calls.
  Machine& at(int line, const std::string& callee = "") {
    const std::string own = "train.py:" + std::to_string(line) + " main";
    return callee.empty() ? in({own}) : in({own, "/site-packages/" + callee});
  }
  Machine& in(std::initializer_list<std::string> frames) {
    stack_ = trace.stack(frames);
    return *this;
  }

  KernelRecord& launch(const std::string& name, std::int64_t ns, const Shape& shape = kGoodShape) {
    call("cudaLaunchKernel", kCallNs);
    KernelRecord& kernel = trace.kernel(name, enqueue(ns), ns, shape);
    kernel.stack = stack_;
    return kernel;
  }

  void replay(std::uint32_t graph, int nodes, std::int64_t node_ns) {
    call("cudaGraphLaunch", kCallNs);
    for (int node = 0; node < nodes; ++node) {
      trace.kernel(node % 2 == 0 ? "attend" : "project", enqueue(node_ns), node_ns, kGoodShape)
          .graph = graph;
    }
  }

  /// As PyTorch does it: from pageable memory at 5 GB/s and with a wait, or else at 53 GB/s.
  void upload(std::int64_t bytes, bool pinned) {
    const std::int64_t ns = bytes / (pinned ? 53 : 5);
    const std::int64_t start_ns = std::max(host_ns + kCallNs, gpu_ns);
    call("cudaMemcpyAsync", pinned ? kCallNs : start_ns + ns - host_ns);
    CopyRecord& copy = trace.copy(CopyKind::kHtoD, bytes, start_ns, ns);
    copy.stack = stack_;
    gpu_ns = start_ns + ns;
    if (pinned) return;
    copy.source = MemoryKind::kPageable;
    synchronize();
  }

  /// As .item() does it.
  void read_value() {
    const std::int64_t start_ns = std::max(host_ns + kCallNs, gpu_ns);
    call("cudaMemcpyAsync", kCallNs);
    trace.copy(CopyKind::kDtoH, 4, start_ns, 2 * kUs).stack = stack_;
    gpu_ns = start_ns + 2 * kUs;
    synchronize();
  }

  /// As cudaMemcpy does it, and CuPy: the call returns when the value is in pageable memory.
  void fetch_value(std::int64_t copy_ns) {
    const std::int64_t start_ns = std::max(host_ns + kCallNs, gpu_ns);
    gpu_ns = start_ns + copy_ns;
    call("cudaMemcpy", gpu_ns + kCallNs - host_ns);
    CopyRecord& copy = trace.copy(CopyKind::kDtoH, 4, start_ns, copy_ns);
    copy.stack = stack_;
    copy.destination = MemoryKind::kPageable;
  }

  void synchronize() {
    call("cudaStreamSynchronize", std::max<std::int64_t>(gpu_ns - host_ns, 0) + kCallNs);
  }

  void load_code(std::int64_t ns) { call("cuModuleLoadData", ns); }

  /// Time in no call, with a sample every millisecond unless the state is unknown.
  void spend(std::int64_t ns, ThreadState state = ThreadState::kUnknown) {
    for (std::int64_t at = 0; state != ThreadState::kUnknown && at < ns; at += kMs) {
      ThreadSampleRecord sample{{host_ns + at, std::min(kMs, ns - at)}, 100};
      sample.stack = stack_;
      sample.state = state;
      trace.chunk.batch.thread_samples.push_back(sample);
    }
    host_ns += ns;
  }

 private:
  void call(const std::string& name, std::int64_t ns) {
    trace.call(name, host_ns, ns).stack = stack_;
    host_ns += ns;
  }

  std::int64_t enqueue(std::int64_t ns) {
    gpu_ns = std::max(host_ns, gpu_ns) + ns;
    return gpu_ns - ns;
  }

  StackId stack_ = 0;
};

}  // namespace warpscope::test
