// Host code that leaves the GPU waiting. Each variant is named after the advice that it draws, and
// has a twin that ends in -fixed.
//
//   warpscope run ./host_faults sync-in-loop
#include <nvtx3/nvToolsExt.h>

#include "example.cuh"

constexpr size_t kLarge = size_t{1} << 23;
constexpr size_t kSmall = size_t{1} << 12;

__global__ void add_one(const unsigned* in, unsigned* out) {
  out[thread_index()] = in[thread_index()] + 1;
}

/// An array that remembers how many steps it should have taken.
struct Field {
  DeviceArray<unsigned> values;
  unsigned steps = 0;

  explicit Field(size_t count) : values(count) { values.fill_with_pattern(); }

  void step(cudaStream_t stream = nullptr) {
    add_one<<<blocks_for(values.count), kBlock, 0, stream>>>(values.data, values.data);
    ++steps;
  }
  void two_steps_through(DeviceArray<unsigned>& scratch) {
    add_one<<<blocks_for(values.count), kBlock>>>(values.data, scratch.data);
    add_one<<<blocks_for(values.count), kBlock>>>(scratch.data, values.data);
    steps += 2;
  }
  void verify() const {
    values.verify([&](size_t i) { return pattern(i) + steps; });
  }
};

void take_steps(size_t count, int steps, bool wait_after_each) {
  Field field(count);
  for (int i = 0; i < steps; ++i) {
    field.step();
    if (wait_after_each) CHECK(cudaDeviceSynchronize());
  }
  field.verify();
}

void replay_graph() {
  constexpr int kNodes = 100;
  constexpr int kReplays = 20;
  Field field(kSmall);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kNodes; ++i) field.step(stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&runnable, graph));
  for (int i = 0; i < kReplays; ++i) CHECK(cudaGraphLaunch(runnable, stream));
  field.steps = kNodes * kReplays;
  field.verify();
  CHECK(cudaGraphExecDestroy(runnable));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaStreamDestroy(stream));
}

void allocate_each_time() {
  Field field(kLarge);
  for (int i = 0; i < 100; ++i) {
    DeviceArray<unsigned> scratch(kLarge);
    field.two_steps_through(scratch);
  }
  field.verify();
}

void allocate_once() {
  DeviceArray<unsigned> scratch(kLarge);
  Field field(kLarge);
  for (int i = 0; i < 100; ++i) field.two_steps_through(scratch);
  field.verify();
}

// Without the warm-up, the first "solve" also starts CUDA and loads the kernels.
void time_solves(bool warm_up) {
  if (warm_up) take_steps(kLarge, 1, false);
  for (int i = 0; i < 3; ++i) {
    nvtxRangePushA("solve");
    take_steps(kLarge, 200, false);
    nvtxRangePop();
  }
}

// No GPU takes blocks of 2048 threads. The launch does nothing, and nothing says so.
void launch_with(unsigned block) {
  Field field(kLarge);
  add_one<<<blocks_for(kLarge, block), block>>>(field.values.data, field.values.data);
  if (cudaGetLastError() == cudaSuccess) ++field.steps;
  field.verify();
}

int main(int argc, char** argv) {
  return run_variants(
      argc, argv,
      {{"sync-in-loop", "waits after every step", [] { take_steps(kLarge, 500, true); }},
       {"sync-in-loop-fixed", "waits once", [] { take_steps(kLarge, 500, false); }},
       {"launch-bound", "2,000 tiny launches", [] { take_steps(kSmall, 2000, false); }},
       {"launch-bound-fixed", "20 launches of a graph", replay_graph},
       {"alloc-in-loop", "a new scratch array for every step", allocate_each_time},
       {"alloc-in-loop-fixed", "one scratch array", allocate_once},
       {"cold-start", "times its first CUDA calls", [] { time_solves(false); }},
       {"cold-start-fixed", "warms up first", [] { time_solves(true); }},
       {"failed-call", "loses a launch of 2048 threads a block", [] { launch_with(2048); }},
       {"failed-call-fixed", "256 threads a block", [] { launch_with(kBlock); }}});
}
