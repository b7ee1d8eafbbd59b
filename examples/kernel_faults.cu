// Kernels that leave the GPU waiting. Each variant is named after the advice that it draws, and
// has a twin that ends in -fixed.
//
//   warpscope run ./kernel_faults small-grid
//   warpscope run --set detailed ./kernel_faults barrier-stall
#include "example.cuh"

constexpr size_t kCount = size_t{1} << 22;
constexpr int kRounds = 500;

__global__ void scramble_all(unsigned* out) {
  for (size_t i = thread_index(); i < kCount; i += thread_count()) {
    out[i] = scramble(pattern(i), kRounds);
  }
}

void scramble_with(unsigned blocks) {
  DeviceArray<unsigned> out(kCount);
  scramble_all<<<blocks, kBlock>>>(out.data);
  out.verify([](size_t i) { return scramble(pattern(i), kRounds); });
}

// Blocks of 1024 threads, of which an SM holds one or two, so that a few more are a wave of their
// own.
void scramble_in_waves(unsigned extra_blocks) {
  DeviceArray<unsigned> out(kCount);
  scramble_all<<<one_wave(scramble_all, 1024) + extra_blocks, 1024>>>(out.data);
  out.verify([](size_t i) { return scramble(pattern(i), kRounds); });
}

constexpr unsigned kTable = 1024;
constexpr int kTableRounds = 100;

// The first `builders` threads of a block compute a table, which then all of them read backwards.
__global__ void mirror_table(unsigned* out, unsigned builders) {
  __shared__ unsigned table[kTable];
  const size_t first = size_t{blockIdx.x} * kTable;
  if (threadIdx.x < builders) {
    for (unsigned i = threadIdx.x; i < kTable; i += builders) {
      table[i] = scramble(pattern(first + i), kTableRounds);
    }
  }
  __syncthreads();
  out[first + threadIdx.x] = table[kTable - 1 - threadIdx.x];
}

void mirror_with(unsigned builders) {
  DeviceArray<unsigned> out(kCount);
  mirror_table<<<blocks_for(kCount, kTable), kTable>>>(out.data, builders);
  out.verify([](size_t i) { return scramble(pattern(i ^ (kTable - 1)), kTableRounds); });
}

__device__ unsigned char inverted(unsigned char pixel) { return ~pixel; }
__device__ uint4 inverted(uint4 pixels) { return {~pixels.x, ~pixels.y, ~pixels.z, ~pixels.w}; }

// A thread waits for each load before it starts the next, so the load's width sets the bandwidth.
template <class Pixels>
__global__ void invert(const Pixels* in, Pixels* out, size_t count) {
#pragma unroll 1
  for (size_t i = thread_index(); i < count; i += thread_count()) out[i] = inverted(in[i]);
}

template <class Pixels>
void invert_image() {
  DeviceArray<unsigned> in(8 * kCount), out(8 * kCount);
  in.fill_with_pattern();
  invert<<<one_wave(invert<Pixels>), kBlock>>>(reinterpret_cast<const Pixels*>(in.data),
                                               reinterpret_cast<Pixels*>(out.data),
                                               in.bytes() / sizeof(Pixels));
  out.verify([](size_t i) { return ~pattern(i); });
}

int main(int argc, char** argv) {
  return run_variants(
      argc, argv,
      {{"small-grid", "8 blocks", [] { scramble_with(8); }},
       {"small-grid-fixed", "a thread for each element", [] { scramble_with(blocks_for(kCount)); }},
       {"tail-wave", "4 blocks more than the GPU holds", [] { scramble_in_waves(4); }},
       {"tail-wave-fixed", "as many blocks as the GPU holds", [] { scramble_in_waves(0); }},
       {"barrier-stall", "one warp works and 31 wait", [] { mirror_with(32); }},
       {"barrier-stall-fixed", "every warp does its share", [] { mirror_with(kTable); }},
       {"latency-bound", "one byte a load", invert_image<unsigned char>},
       {"latency-bound-fixed", "16 bytes a load", invert_image<uint4>}});
}
