// An auto-tuner: tries each block size in this process, and picks the fastest.
#include <warpscope/warpscope.hpp>

#include "example.cuh"

__global__ void scale(const float* in, float* out, size_t count) {
  const size_t i = thread_index();
  if (i < count) out[i] = 2 * in[i];
}

int main() try {
  DeviceArray<float> in(1 << 25), out(1 << 25);
  in.fill_with_pattern();

  unsigned best_block = 0;
  double best_ns = 0;
  std::printf("%5s %10s %8s %10s %10s\n", "block", "median us", "+- us", "occupancy", "DRAM GB/s");
  for (unsigned block = 32; block <= 1024; block *= 2) {
    const auto result = warpscope::measure(
        {"achieved_occupancy", "dram__bytes.sum.per_second"},
        [&] { scale<<<blocks_for(in.count, block), block>>>(in.data, out.data, in.count); });
    const warpscope::MeasuredKernel& kernel = result.kernels.at(0);
    const warpscope::Timing time = kernel.duration.value();
    std::printf("%5u %10.1f %8.1f %10.2f %10.0f\n", block, time.median_ns / 1e3,
                time.stddev_ns / 1e3, kernel.metric("achieved_occupancy").value(),
                kernel.metric("dram__bytes.sum.per_second").value() / 1e9);
    if (best_block == 0 || time.median_ns < best_ns) {
      best_block = block;
      best_ns = time.median_ns;
    }
  }
  out.verify([](size_t i) { return 2.0F * pattern(i); });
  std::printf("best block size: %u\n", best_block);
} catch (const warpscope::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
