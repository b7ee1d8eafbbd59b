// Register spills: what does not fit in a thread's registers goes to local memory, which is as slow
// as global memory. Here a register limit, set to raise occupancy, causes it.
//
//   warpscope run --metrics local_load_transactions,launch__registers_per_thread ./spills slow fast
#include "example.cuh"

constexpr size_t kCount = size_t{1} << 21;
constexpr int kWords = 48;
constexpr int kRounds = 50;

// Unrolled loops give every index a fixed value, which lets the array live in registers.
#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif

__host__ __device__ __forceinline__ unsigned digest(unsigned seed, int rounds) {
  unsigned state[kWords];
  UNROLL
  for (int k = 0; k < kWords; ++k) state[k] = seed + k;
  for (int round = 0; round < rounds; ++round) {
    UNROLL
    for (int k = 0; k < kWords; ++k) state[k] = state[k] * 5 + state[(k + 7) % kWords];
  }
  unsigned result = 0;
  UNROLL
  for (int k = 0; k < kWords; ++k) result ^= state[k];
  return result;
}

__global__ void __maxnreg__(32) digest_spilling(unsigned* out, int rounds) {
  out[thread_index()] = digest(pattern(thread_index()), rounds);
}

__global__ void digest_in_registers(unsigned* out, int rounds) {
  out[thread_index()] = digest(pattern(thread_index()), rounds);
}

void run(void (*kernel)(unsigned*, int)) {
  DeviceArray<unsigned> out(kCount);
  kernel<<<blocks_for(kCount), kBlock>>>(out.data, kRounds);
  out.verify([](size_t i) { return digest(pattern(i), kRounds); });
}

int main(int argc, char** argv) {
  return run_variants(argc, argv,
                      {{"slow", "48 words in 32 registers", [] { run(digest_spilling); }},
                       {"fast", "no limit on registers", [] { run(digest_in_registers); }}});
}
