// The `./app` of tutorials' command lines, with work that is known.
//
// It uploads 2^22 floats, launches myKernel twice inside the range "work" and otherKernel once
// between cudaProfilerStart and Stop, downloads the result and prints "sum 4".
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <vector>

constexpr int kCount = 1 << 22;
constexpr int kBlock = 256;

/// Coalesced, with one addition a thread.
__global__ void myKernel(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

/// Each thread touches a sector of its own.
__global__ void otherKernel(float* values) {
  values[8 * (blockIdx.x * blockDim.x + threadIdx.x)] *= 2;
}

int main() {
  std::vector<float> host(kCount);
  float* values = nullptr;
  cudaMalloc(&values, kCount * sizeof(float));
  cudaMemcpy(values, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);

  nvtxRangePushA("work");
  for (int i = 0; i < 2; ++i) myKernel<<<kCount / kBlock, kBlock>>>(values);
  cudaDeviceSynchronize();
  nvtxRangePop();

  cudaProfilerStart();
  otherKernel<<<kCount / kBlock / 8, kBlock>>>(values);
  cudaDeviceSynchronize();
  cudaProfilerStop();

  cudaMemcpy(host.data(), values, kCount * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(values);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("sum %g\n", host[0]);
}
