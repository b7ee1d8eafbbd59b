// Block size: an SM has slots for only so many blocks, so tiny ones leave it half empty.
//
//   warpscope run ./matrix_add slow
//   warpscope run --metrics achieved_occupancy,dram_read_throughput ./matrix_add sweep
#include "example.cuh"

constexpr unsigned kSide = 4096;

__global__ void matrix_add(const float* a, const float* b, float* sum) {
  const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned i = row * kSide + column;
  sum[i] = a[i] + b[i];
}

void add_with(std::initializer_list<dim3> blocks, int launches) {
  DeviceArray<float> a(kSide * kSide), b(kSide * kSide), sum(kSide * kSide);
  a.fill_with_pattern();
  b.fill_with_pattern(2);
  for (const dim3& block : blocks) {
    const dim3 grid(kSide / block.x, kSide / block.y);
    CHECK(cudaMemsetAsync(sum.data, 0, sum.bytes()));
    for (int i = 0; i < launches; ++i) matrix_add<<<grid, block>>>(a.data, b.data, sum.data);
    sum.verify([](size_t i) { return pattern(i) + pattern(i / 2); });
  }
}

void sweep() { add_with({{16, 1}, {32, 1}, {32, 2}, {16, 16}, {32, 8}, {256, 1}, {32, 32}}, 1); }

int main(int argc, char** argv) {
  return run_variants(argc, argv,
                      {{"slow", "blocks of 32 threads", [] { add_with({dim3(32)}, 20); }},
                       {"fast", "blocks of 256 threads", [] { add_with({dim3(256)}, 20); }},
                       {"sweep", "seven block shapes, one launch each", sweep}});
}
