// Work for the sources that run beside the trace: samples, source lines and memory.
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <fstream>

#include "scenarios.cuh"

namespace {

constexpr size_t kMiB = 1 << 20;

/// Reads 1 GiB and writes 1 GiB.
__global__ void stream_copy(const float4* in, float4* out) {
  out[thread_index()] = in[thread_index()];
}

__global__ void compute_only(unsigned* out) {
  if (scramble(threadIdx.x, 40000) == 1) *out = 1;
}

// The test finds the slow line by its comment.
__global__ void chase(const unsigned* next, unsigned* out, unsigned mask) {
  unsigned at = unsigned(thread_index());
  for (int hop = 0; hop < 200; ++hop) at = (next[at & mask] + at) * 2654435761U + 1;  // slow line
  out[thread_index()] = at;
}

void bandwidth(double seconds) {
  const DeviceArray<float4> in(1024 * kMiB / sizeof(float4)), out(in.count);
  const auto start = std::chrono::steady_clock::now();
  double elapsed = 0;
  for (int round = 0, reports = 0; round < 20 || elapsed < seconds; ++round) {
    nvtxRangePushA("stream");
    stream_copy<<<blocks_for(in.count), kBlock>>>(in.data, out.data);
    nvtxRangePop();
    compute_only<<<one_wave(compute_only), kBlock>>>(reinterpret_cast<unsigned*>(out.data));
    if (round % 10 == 9) CHECK(cudaDeviceSynchronize());
    elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (seconds == 0 || elapsed < seconds * (reports + 1) / 6) continue;
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    std::printf("%zu\n", pages * 4096);
    ++reports;
  }
}

void lines() {
  const DeviceArray<unsigned> next(64 * kMiB), out(kMiB / 4);
  CHECK(cudaMemset(next.data, 0, next.bytes()));
  for (int i = 0; i < 3; ++i) {
    chase<<<blocks_for(out.count), kBlock>>>(next.data, out.data, unsigned(next.count - 1));
  }
  CHECK(cudaDeviceSynchronize());
}

/// The peak is 100 + 200 + 64 MiB, and 64 MiB is never freed.
void allocations() {
  void *first = nullptr, *second = nullptr, *leaked = nullptr, *pooled = nullptr;
  nvtxRangePushA("setup");
  CHECK(cudaMalloc(&first, 100 * kMiB));
  CHECK(cudaMalloc(&second, 200 * kMiB));
  nvtxRangePop();
  nvtxRangePushA("leak");
  CHECK(cudaMalloc(&leaked, 64 * kMiB));
  nvtxRangePop();
  CHECK(cudaFree(second));
  CHECK(cudaMallocAsync(&pooled, 32 * kMiB, nullptr));
  ticks(1);
  CHECK(cudaFreeAsync(pooled, nullptr));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaFree(first));
}

__global__ void touch(unsigned* data) { data[thread_index()] += 1; }

/// 8 MiB moves to the GPU by faults, and back again.
void managed() {
  unsigned* data = nullptr;
  const size_t count = 2 * kMiB;
  CHECK(cudaMallocManaged(&data, count * sizeof(unsigned)));
  std::memset(data, 0, count * sizeof(unsigned));
  touch<<<blocks_for(count), kBlock>>>(data);
  CHECK(cudaDeviceSynchronize());
  for (size_t i = 0; i < count; ++i) expect(data[i] == 1, "the managed array");
  CHECK(cudaFree(data));
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"bandwidth", [&] { bandwidth(argc > 2 ? std::atof(argv[2]) : 0); }},
                       {"lines", lines},
                       {"allocations", allocations},
                       {"managed", managed}},
                      argc, argv);
}
