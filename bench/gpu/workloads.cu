#include "workloads.hpp"

#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <thread>
#include <vector>

__global__ void empty_kernel() {}

__global__ void spin_kernel(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

__global__ void scale_kernel(const float4* in, float4* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = make_float4(2 * in[i].x, 2 * in[i].y, 2 * in[i].z, 2 * in[i].w);
}

__global__ void multiply_kernel(float4* out, int rounds) {
  float value = threadIdx.x;
  for (int round = 0; round < rounds; ++round) value = value * 0.999F + 0.5F;
  out[blockIdx.x * blockDim.x + threadIdx.x].x = value;
}

namespace {

constexpr int kThreads = 8;
constexpr int kGraphNodes = 200;
constexpr int kTrivialCalls = 20;
constexpr int kStepKernels = 300;
constexpr int kBlock = 256;
constexpr int kVectors = 1 << 24;  // 256 MiB, several times any L2 cache

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "workload failed: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

double now_ns() {
  using namespace std::chrono;
  return duration<double, std::nano>(steady_clock::now().time_since_epoch()).count();
}

int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

cudaStream_t new_stream() {
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
  return created;
}

cudaStream_t stream() {
  static const cudaStream_t shared = new_stream();
  return shared;
}

/// Two halves of kVectors each.
float4* vectors() {
  static float4* const memory = [] {
    float4* allocated = nullptr;
    check(cudaMalloc(&allocated, 2 * sizeof(float4) * kVectors));
    check(cudaMemsetAsync(allocated, 0, 2 * sizeof(float4) * kVectors, stream()));
    return allocated;
  }();
  return memory;
}

void launch_empty(cudaStream_t on = stream()) { empty_kernel<<<1, 1, 0, on>>>(); }

void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

/// Nanoseconds for each call of `unit`, up to the end of the GPU work.
template <class Unit>
double time_each(long count, Unit unit) {
  const double start = now_ns();
  for (long i = 0; i < count; ++i) unit();
  finish();
  return (now_ns() - start) / static_cast<double>(count);
}

struct Result {
  double ns = 0;
  /// The slowest hundredth of the units, where they were timed singly.
  std::vector<double> slowest;
};

Result launch(long count) {
  std::vector<double> each;
  each.reserve(count);
  double last = now_ns();
  const double ns = time_each(count, [&] {
    launch_empty();
    const double now = now_ns();
    each.push_back(now - last);
    last = now;
  });
  std::sort(each.begin(), each.end(), std::greater<>());
  each.resize(count / 100);
  return {ns, each};
}

Result launch_on_threads(long count) {
  static cudaStream_t streams[kThreads] = {};
  std::atomic<int> ready{0};
  std::atomic<bool> go{false};
  std::vector<std::thread> threads;
  for (cudaStream_t& own : streams) {
    if (own == nullptr) own = new_stream();
    threads.emplace_back([&, own] {
      launch_empty(own);  // A thread's first call pays for its set-up.
      ++ready;
      while (!go) std::this_thread::yield();
      for (long i = 0; i < count / kThreads; ++i) launch_empty(own);
    });
  }
  while (ready < kThreads) std::this_thread::yield();
  const double total_ns = time_each(1, [&] {
    go = true;
    for (std::thread& thread : threads) thread.join();
  });
  return {total_ns / static_cast<double>(count)};
}

/// What a framework does around each launch.
Result launch_among_trivial_calls(long count) {
  return {time_each(count, [] {
    int device = 0;
    cudaStreamCaptureStatus capturing{};
    for (int calls = 0; calls < kTrivialCalls; calls += 5) {
      cudaGetDevice(&device);
      cudaGetDevice(&device);
      cudaGetLastError();
      cudaPeekAtLastError();
      cudaStreamIsCapturing(stream(), &capturing);
    }
    launch_empty();
  })};
}

Result kernels_of_20us(long count) {
  static const long long cycles = device_attribute(cudaDevAttrClockRate) / 50;  // kHz
  static const int blocks = device_attribute(cudaDevAttrMultiProcessorCount);
  return {time_each(count, [] { spin_kernel<<<blocks, kBlock, 0, stream()>>>(cycles); })};
}

Result graph_nodes(long count) {
  static const cudaGraphExec_t chain = [] {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal));
    for (int node = 0; node < kGraphNodes; ++node) launch_empty();
    check(cudaStreamEndCapture(stream(), &graph));
    check(cudaGraphInstantiate(&instance, graph));
    return instance;
  }();
  const auto replay = [] { check(cudaGraphLaunch(chain, stream())); };
  return {time_each(count / kGraphNodes, replay) / kGraphNodes};
}

Result nvtx_ranges(long count) {
  return {time_each(count, [] {
    nvtxRangePushA("a range in a hot loop");
    nvtxRangePop();
  })};
}

/// A kernel bound by memory, then one bound by arithmetic, each of about 200 us on an H100.
Result gpu_bound(long count) {
  float4* const data = vectors();
  return {time_each(count, [&] {
    scale_kernel<<<kVectors / kBlock, kBlock, 0, stream()>>>(data, data + kVectors, kVectors);
    multiply_kernel<<<4096, kBlock, 0, stream()>>>(data, 6000);
  })};
}

void launch_small() {
  constexpr int kSmall = kVectors / 64;
  scale_kernel<<<kSmall / kBlock, kBlock, 0, stream()>>>(vectors(), vectors() + kVectors, kSmall);
}

Result small_kernels(long count) { return {time_each(count, launch_small)}; }

Result steps(long count) {
  vectors();
  return {time_each(count, [] {
    nvtxRangePushA("step");
    for (int kernel = 0; kernel < kStepKernels; ++kernel) launch_small();
    nvtxRangePop();
  })};
}

Result capture(long count) {
  check(cudaProfilerStart());
  const Result result = launch(count);
  check(cudaProfilerStop());
  return result;
}

constexpr struct {
  const char* name;
  Result (*run)(long count);
} kWorkloads[] = {{"launch", launch},
                  {"threads", launch_on_threads},
                  {"trivial", launch_among_trivial_calls},
                  {"kernel20us", kernels_of_20us},
                  {"graph", graph_nodes},
                  {"nvtx", nvtx_ranges},
                  {"gpu-bound", gpu_bound},
                  {"small", small_kernels},
                  {"steps", steps},
                  {"capture", capture}};

}  // namespace

const char* run_workload(const char* name, long count) {
  static std::string reply;
  for (const auto& workload : kWorkloads) {
    if (std::string(name) != workload.name) continue;
    const Result result = workload.run(count);
    reply = "{\"ns\": " + std::to_string(result.ns) + ", \"slowest\": [";
    for (const double& ns : result.slowest) {
      reply += (&ns == result.slowest.data() ? "" : ", ") + std::to_string(ns);
    }
    return (reply += "]}").c_str();
  }
  std::fprintf(stderr, "there is no workload '%s'\n", name);
  std::exit(2);
}
