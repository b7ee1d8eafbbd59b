// A small program whose work is known exactly, to check a profile against:
//
//   kernels    initialize 1, saxpy 20, checksum 1; and a graph of 3 saxpy, launched 5 times
//   copies     HtoD 2 x 16 MiB (one pageable, one pinned), DtoD 1 x 16 MiB, DtoH 1 x 8 bytes
//   memsets    1 x 8 bytes
//   ranges     "upload" 1, "solve" 1 with "iteration" 20 inside, "graph" 1, "check" 1
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <vector>

#include "example.cuh"

constexpr size_t kCount = 4 << 20;
constexpr int kIterations = 20, kGraphNodes = 3, kGraphLaunches = 5;

__global__ void initialize(float* y) { y[thread_index()] += 1; }

__global__ void saxpy(float a, const float* x, float* y) {
  y[thread_index()] += a * x[thread_index()];
}

__global__ void checksum(const float* y, unsigned long long* total) {
  unsigned long long sum = 0;
  for (size_t i = thread_index(); i < kCount; i += thread_count()) sum += unsigned(y[i]);
  atomicAdd(total, sum);
}

struct Range {
  explicit Range(const char* name) { nvtxRangePushA(name); }
  ~Range() { nvtxRangePop(); }
};

int main() {
  DeviceArray<float> x(kCount), y(kCount), result(kCount);
  DeviceArray<unsigned long long> total(1);
  const unsigned blocks = blocks_for(kCount);
  const std::vector<float> pageable(kCount, 1.0F);
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, y.bytes()));
  std::fill_n(pinned, kCount, 2.0F);
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));

  {
    const Range range("upload");
    CHECK(cudaMemcpy(x.data, pageable.data(), x.bytes(), cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(y.data, pinned, y.bytes(), cudaMemcpyHostToDevice, stream));
    initialize<<<blocks, kBlock, 0, stream>>>(y.data);
  }
  {
    const Range range("solve");
    for (int i = 0; i < kIterations; ++i) {
      const Range iteration("iteration");
      saxpy<<<blocks, kBlock, 0, stream>>>(2, x.data, y.data);
    }
  }

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < kGraphNodes; ++i) saxpy<<<blocks, kBlock, 0, stream>>>(2, x.data, y.data);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&replay, graph));
  {
    const Range range("graph");
    for (int i = 0; i < kGraphLaunches; ++i) CHECK(cudaGraphLaunch(replay, stream));
  }

  unsigned long long sum = 0;
  {
    const Range range("check");
    CHECK(cudaMemcpyAsync(result.data, y.data, y.bytes(), cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemsetAsync(total.data, 0, sizeof sum, stream));
    checksum<<<512, kBlock, 0, stream>>>(result.data, total.data);
    CHECK(cudaMemcpy(&sum, total.data, sizeof sum, cudaMemcpyDeviceToHost));
  }
  expect(sum == kCount * (3 + 2 * (kIterations + kGraphNodes * kGraphLaunches)), "the checksum");
  CHECK(cudaFreeHost(pinned));
  std::printf("checksum %llu is correct\n", sum);
}
