// Solves Kepler's equation for batches of comet positions that are kept in host memory.
//
// The slow version queues every upload, kernel and download on one stream, so they take turns. The
// fix spreads the batches over three streams, so that the copies run while another batch is solved.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void Check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

constexpr int kWarmup = 6;
constexpr int kSteps = 200;
constexpr int kStreams = 3;
constexpr int kPositions = 1 << 24;
constexpr size_t kBytes = kPositions * sizeof(float);
constexpr int kIterations = 896;
constexpr int kBlock = 256;

// Replaces each mean anomaly with its eccentric anomaly, by fixed-point iteration.
__global__ void Solve(float* anomalies, float eccentricity) {
  const int position = blockIdx.x * blockDim.x + threadIdx.x;
  const float mean = anomalies[position];
  float eccentric = mean;
#pragma unroll 16
  for (int i = 0; i < kIterations; ++i) eccentric = mean + eccentricity * __sinf(eccentric);
  anomalies[position] = eccentric;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || (std::strcmp(argv[1], "slow") != 0 && std::strcmp(argv[1], "fixed") != 0)) {
    std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
    return 1;
  }
  const bool slow = std::strcmp(argv[1], "slow") == 0;
  const int stream_count = slow ? 1 : kStreams;

  float* means = nullptr;
  Check(cudaMallocHost(&means, kBytes));
  for (int i = 0; i < kPositions; ++i) means[i] = 3.14159f * i / kPositions;
  cudaStream_t streams[kStreams];
  float* batches[kStreams];
  float* results[kStreams];
  for (int slot = 0; slot < stream_count; ++slot) {
    Check(cudaStreamCreate(&streams[slot]));
    Check(cudaMalloc(&batches[slot], kBytes));
    Check(cudaMallocHost(&results[slot], kBytes));
  }

  std::chrono::steady_clock::time_point start;
  for (int step = 0; step < kWarmup + kSteps; ++step) {
    if (step == kWarmup) {
      Check(cudaDeviceSynchronize());
      start = std::chrono::steady_clock::now();
    }
    const int slot = step % stream_count;
    const cudaStream_t stream = streams[slot];
    float* batch = batches[slot];
    Check(cudaMemcpyAsync(batch, means, kBytes, cudaMemcpyDefault, stream));  // fault: no-overlap
    Solve<<<kPositions / kBlock, kBlock, 0, stream>>>(batch, 0.97f + 0.0001f * step);
    Check(cudaGetLastError());
    Check(cudaMemcpyAsync(results[slot], batch, kBytes, cudaMemcpyDefault, stream));
  }
  Check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  const float* last = results[(kWarmup + kSteps - 1) % stream_count];
  double checksum = 0.0;
  for (int i = 0; i < kPositions; i += 1024) checksum += last[i];
  std::printf("checksum %.3f\n", checksum);
  std::printf("steps %d step_ms %.3f\n", kWarmup + kSteps, elapsed.count() / kSteps);
  return 0;
}
