// A small iterative program whose work is known, for the GPU tests of `stats` and `diff`.
//
//   steps [ROUNDS [THINK_MS]]
//
// Each of 40 steps uploads 64 KiB, copies 320 MiB on the GPU, does ROUNDS (default 100000) rounds
// of arithmetic, launches a tiny kernel 16 times, waits, and then sleeps for THINK_MS (default 0).
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

constexpr int kSteps = 40;
constexpr int kTicks = 16;
constexpr int kBlock = 256;
constexpr size_t kLargeBytes = size_t{320} << 20;
constexpr size_t kSmallBytes = size_t{64} << 10;

__global__ void stream(const float4* from, float4* to) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

__global__ void grind(float* values, int rounds) {
  float x = values[threadIdx.x];
  for (int i = 0; i < rounds; ++i) x = x * 0.999F + 0.5F;
  if (x < 0) values[threadIdx.x] = x;
}

__global__ void tick(float* values) { values[threadIdx.x] += 1; }

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? std::atoi(argv[1]) : 100000;
  const std::chrono::milliseconds think(argc > 2 ? std::atoi(argv[2]) : 0);
  const std::vector<char> input(kSmallBytes);
  float4* from = nullptr;
  float4* to = nullptr;
  float* values = nullptr;  // never freed, for the memory report to find

  nvtxRangePushA("allocate");
  check(cudaMalloc(&from, kLargeBytes));
  check(cudaMalloc(&to, kLargeBytes));
  nvtxRangePop();
  check(cudaMalloc(&values, kSmallBytes));
  check(cudaMemset(from, 1, kLargeBytes));

  for (int step = 0; step < kSteps; ++step) {
    nvtxRangePushA("step");
    check(cudaMemcpy(values, input.data(), kSmallBytes, cudaMemcpyHostToDevice));
    stream<<<kLargeBytes / sizeof(float4) / kBlock, kBlock>>>(from, to);
    grind<<<264, kBlock>>>(values, rounds);
    for (int i = 0; i < kTicks; ++i) tick<<<1, kBlock>>>(values);
    check(cudaDeviceSynchronize());
    nvtxRangePop();
    if (think.count() == 0) continue;
    nvtxRangePushA("think");
    std::this_thread::sleep_for(think);
    nvtxRangePop();
  }
  check(cudaFree(from));
  check(cudaFree(to));
}
