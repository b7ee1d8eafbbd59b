// `bare_tracer SCENARIO LIBCUPTI` shows what no tracer on CUPTI can do, with nothing but CUPTI.
#include <cupti.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "bare_cupti.cuh"

namespace {

using namespace std::chrono_literals;

constexpr long kLongKernelNs = 2000 * kMillisecond;
constexpr std::size_t kBufferBytes = 64U << 10;

template <class Action>
long milliseconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return (std::chrono::steady_clock::now() - start) / 1ms;
}

/// Prints how long CUPTI took to start beside a long kernel, and how long a launch took meanwhile.
void start_on_a_busy_gpu() {
  load_kernels();
  cudaStream_t other = new_stream();
  spin<<<1, 1, 0, new_stream()>>>(kLongKernelNs);
  long start_ms = 0;
  std::thread starter([&] {
    CUpti_SubscriberHandle handle = nullptr;
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    start_ms = milliseconds_of([&] { CUPTI(cuptiSubscribe, &handle, ignore, nullptr); });
  });
  std::this_thread::sleep_for(500ms);
  const long launch_ms = milliseconds_of([&] { ticks(1, other); });
  starter.join();
  CHECK(cudaDeviceSynchronize());
  std::printf("%ld %ld\n", start_ms, launch_ms);
}

std::atomic<int> timed{0}, untimed{0};

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = new std::uint8_t[kBufferBytes];
  *size = kBufferBytes;
  *max_records = 0;
}

/// The buffer is not freed, since a forced flush returns one that is still to be written to.
void count_kernels(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t used) {
  const auto next = reinterpret_cast<decltype(&cuptiActivityGetNextRecord)>(
      dlsym(cupti, "cuptiActivityGetNextRecord"));
  for (CUpti_Activity* record = nullptr; next(buffer, used, &record) == CUPTI_SUCCESS;) {
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    ++(kernel.start != 0 && kernel.end > kernel.start ? timed : untimed);
  }
}

/// 5,000 kernels finish behind a long one. Prints how many of them flushes give while it runs, and
/// then how many records have times and how many have none, if one of the flushes is forced.
void flush_behind_a_long_kernel() {
  CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, count_kernels);
  CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  load_kernels();
  cudaStream_t other = new_stream();
  spin<<<1, 1, 0, new_stream()>>>(kLongKernelNs);
  ticks(5000, other);
  CHECK(cudaStreamSynchronize(other));
  for (int i = 0; i < 5; ++i) {
    CUPTI(cuptiActivityFlushAll, 0);
    std::this_thread::sleep_for(100ms);
  }
  const int without_force = timed;
  CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  CHECK(cudaDeviceSynchronize());
  CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  std::printf("%d %d %d\n", without_force, timed.load(), untimed.load());
}

}  // namespace

int main(int argc, char** argv) {
  load_cupti(argc, argv);
  return run_scenario(
      {{"busy-start", start_on_a_busy_gpu}, {"long-kernel", flush_behind_a_long_kernel}}, argc,
      argv);
}
