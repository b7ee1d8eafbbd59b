// A sum in four steps, each of which removes what held back the one before.
//
//   warpscope run --set detailed --kernel sum_ ./reduction slow packed sequential fast
#include "example.cuh"

constexpr size_t kCount = size_t{1} << 25;
constexpr unsigned kUnroll = 8;

// Adds the block's elements in a tree. `add_level(partial, level)` halves the partial sums.
template <class AddLevel>
__device__ void sum_block(const unsigned* in, unsigned* total, AddLevel add_level) {
  __shared__ unsigned partial[kBlock];
  partial[threadIdx.x] = in[thread_index()];
  __syncthreads();
  for (unsigned level = 1; level < blockDim.x; level *= 2) {
    add_level(partial, level);
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

// The working threads are scattered, so every warp pays for the slow % at every level.
__global__ void sum_naive(const unsigned* in, unsigned* total) {
  sum_block(in, total, [](unsigned* partial, unsigned level) {
    if (threadIdx.x % (2 * level) == 0) partial[threadIdx.x] += partial[threadIdx.x + level];
  });
}

// The working threads are neighbours, but their addresses fall into the same banks.
__global__ void sum_packed(const unsigned* in, unsigned* total) {
  sum_block(in, total, [](unsigned* partial, unsigned level) {
    const unsigned i = 2 * level * threadIdx.x;
    if (i < kBlock) partial[i] += partial[i + level];
  });
}

// Their addresses are neighbours too. What remains is a barrier for every few additions.
__global__ void sum_sequential(const unsigned* in, unsigned* total) {
  sum_block(in, total, [](unsigned* partial, unsigned level) {
    const unsigned half = kBlock / 2 >> (31 - __clz(level));
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  });
}

// Each thread has several loads in flight, and warps add through registers.
__global__ void sum_unrolled(const unsigned* in, unsigned* total) {
  __shared__ unsigned of_warp[kBlock / 32];
  const unsigned* first = in + size_t{blockIdx.x} * kBlock * kUnroll + threadIdx.x;
  unsigned sum = 0;
#pragma unroll
  for (unsigned i = 0; i < kUnroll; ++i) sum += first[i * kBlock];
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (unsigned warp = 1; warp < kBlock / 32; ++warp) sum += of_warp[warp];
  atomicAdd(total, sum);
}

void run(void (*kernel)(const unsigned*, unsigned*), unsigned per_thread = 1) {
  unsigned expected = 0;
  for (size_t i = 0; i < kCount / kBlock; ++i) expected += kBlock * pattern(i);

  DeviceArray<unsigned> in(kCount), total(1);
  in.fill_with_pattern(kBlock);
  CHECK(cudaMemsetAsync(total.data, 0, total.bytes()));
  kernel<<<blocks_for(kCount / per_thread), kBlock>>>(in.data, total.data);
  unsigned found = 0;
  CHECK(cudaMemcpy(&found, total.data, sizeof(found), cudaMemcpyDeviceToHost));
  expect(found == expected, "the sum differs from the host's");
}

int main(int argc, char** argv) {
  return run_variants(
      argc, argv,
      {{"slow", "scattered threads add neighbours", [] { run(sum_naive); }},
       {"packed", "neighbouring threads add scattered pairs", [] { run(sum_packed); }},
       {"sequential", "neighbouring threads add two halves", [] { run(sum_sequential); }},
       {"fast", "unrolled loads and warp shuffles", [] { run(sum_unrolled, kUnroll); }}});
}
