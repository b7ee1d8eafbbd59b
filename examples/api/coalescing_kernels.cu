#include "coalescing_kernels.hpp"

#include "example.cuh"

constexpr size_t kCount = 1 << 20;
constexpr unsigned kMaxStride = 8;

__device__ float source[kCount * kMaxStride];
__device__ float gathered[kCount];

__global__ void gather(unsigned stride) {
  gathered[thread_index()] = source[thread_index() * stride];
}

void launch_gather(unsigned stride) { gather<<<blocks_for(kCount), kBlock>>>(stride); }
