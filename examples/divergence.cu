// Divergence: a warp whose threads disagree at a branch runs both sides, each with some lanes idle.
//
//   warpscope run --metrics warp_execution_efficiency,branch_efficiency ./divergence slow fast
#include "example.cuh"

constexpr size_t kCount = size_t{1} << 22;
constexpr int kRounds = 500;

// Each side is a long loop. The compiler would turn a short branch into predicated instructions.
__host__ __device__ unsigned process(size_t index, int rounds) {
  unsigned value = pattern(index);
  if (index % 2 == 0) return scramble(value, rounds);
  for (int round = 0; round < rounds; ++round) value = (value ^ (value >> 7)) * 40503U + 3;
  return value;
}

__global__ void process_divergent(unsigned* out, int rounds) {
  out[thread_index()] = process(thread_index(), rounds);
}

// Of each 64 elements, one warp takes the even ones and the next warp the odd ones.
__global__ void process_uniform(unsigned* out, int rounds) {
  const size_t thread = thread_index();
  const size_t index = thread / 64 * 64 + thread % 32 * 2 + thread / 32 % 2;
  out[index] = process(index, rounds);
}

void run(void (*kernel)(unsigned*, int)) {
  DeviceArray<unsigned> out(kCount);
  kernel<<<blocks_for(kCount), kBlock>>>(out.data, kRounds);
  out.verify([](size_t i) { return process(i, kRounds); });
}

int main(int argc, char** argv) {
  return run_variants(argc, argv,
                      {{"slow", "neighbouring threads disagree", [] { run(process_divergent); }},
                       {"fast", "each warp goes one way", [] { run(process_uniform); }}});
}
