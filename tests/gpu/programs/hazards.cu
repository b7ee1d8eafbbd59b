// Programs that counters could corrupt or deadlock. Each checks its own results, and fails if they
// are not those of a bare run. bump<N> makes one load request for each warp.
#include <cooperative_groups.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "scenarios.cuh"

namespace {

constexpr std::size_t kMib = 1U << 20;

__device__ int variable;
__device__ char odd_bytes[3];
__device__ volatile int* hidden_address;

template <int N>
__global__ void bump(int* data) {
  data[thread_index()] += 1;
}

__global__ void bump_variables(int* seen) {
  static int calls;
  odd_bytes[2] += 1;
  *seen = ++variable + ++calls + odd_bytes[2];
}

__global__ void bump_together(int* data) {
  cooperative_groups::this_grid().sync();
  data[thread_index()] += 1;
}

__global__ void bump_pinned(volatile int* word) { *word = *word + 1; }
__global__ void bump_hidden() { *hidden_address = *hidden_address + 1; }
__global__ void say() { printf("said\n"); }
__global__ void set_flag(volatile int* words) { words[0] = 1; }

int first_of(const int* data) {
  int value = 0;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(&value, data, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

int* zeroed(std::size_t bytes = kMib) {
  int* data = nullptr;
  CHECK(cudaMalloc(&data, bytes));
  CHECK(cudaMemset(data, 0, bytes));
  CHECK(cudaDeviceSynchronize());
  return data;
}

/// Keeps writing pinned memory that no kernel uses, as a data loader does.
class Loader {
 public:
  ~Loader() {
    going_ = false;
    thread_.join();
    expect(!undone_, "a write of the loader's was undone");
  }

 private:
  volatile int* word_ = pinned_words();
  std::atomic<bool> going_{true};
  bool undone_ = false;
  std::thread thread_{[this] {
    for (int i = 1; going_; ++i) {
      *word_ = i;
      usleep(200);
      undone_ |= *word_ != i;
    }
  }};
};

/// Two stretches of physical memory in the middle of a larger reservation.
int* mapped_by_hand() {
  CUmemAllocationProp where{CU_MEM_ALLOCATION_TYPE_PINNED};
  where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base = 0;
  DRIVER(cuMemAddressReserve, &base, 64 * kMib, 0, 0, 0);
  for (const std::size_t offset : {8 * kMib, 10 * kMib, 20 * kMib}) {
    CUmemGenericAllocationHandle handle = 0;
    DRIVER(cuMemCreate, &handle, 2 * kMib, &where, 0);
    DRIVER(cuMemMap, base + offset, 2 * kMib, 0, handle, 0);
  }
  // The third stays closed to the GPU.
  DRIVER(cuMemSetAccess, base + 8 * kMib, 4 * kMib, &access, 1);
  CHECK(cudaMemset(reinterpret_cast<void*>(base + 8 * kMib), 0, 4 * kMib));
  return reinterpret_cast<int*>(base + 10 * kMib) - kBlock;
}

/// Every kind of device memory and of launch, beside a loader.
void loader() {
  const Loader beside;
  const cudaStream_t stream = new_stream();
  int *freed = zeroed(4096), *small = zeroed(4096), *seen = zeroed(), *pooled = nullptr;
  int *mapped = mapped_by_hand(), *from_graph = nullptr;
  CHECK(cudaFree(freed));
  CHECK(cudaMallocAsync(&pooled, 40 * kMib, stream));
  CHECK(cudaMemsetAsync(pooled, 0, 40 * kMib, stream));
  CHECK(cudaGraphLaunch(capture(stream,
                                [&] {
                                  CHECK(cudaMallocAsync(&from_graph, kMib, stream));
                                  CHECK(cudaMemsetAsync(from_graph, 0, kMib, stream));
                                }),
                        stream));
  CHECK(cudaDeviceSynchronize());

  int* pool_end = pooled + 9 * kMib;
  bump<1><<<1, kBlock>>>(small);
  bump<2><<<2, kBlock, 0, stream>>>(pool_end);
  bump<3><<<3, kBlock>>>(mapped);
  bump<4><<<4, kBlock>>>(from_graph);
  bump_variables<<<1, 1>>>(seen);
  void* arguments[] = {&small};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(bump_together), 2, kBlock, arguments));
  cudaLaunchAttribute priority{cudaLaunchAttributePriority};
  const cudaLaunchConfig_t config{3, kBlock, 0, nullptr, &priority, 1};
  CHECK(cudaLaunchKernelEx(&config, bump<5>, small));

  expect(first_of(small) == 3, "plain memory was bumped three times");
  expect(first_of(pool_end) == 1, "a pool's memory was bumped once");
  expect(first_of(mapped) == 1 && first_of(mapped + kBlock) == 1, "mapped memory was bumped once");
  expect(first_of(from_graph) == 1, "a graph's memory was bumped once");
  expect(first_of(seen) == 3, "each variable was bumped once");
}

/// Kernels whose effects lie outside device memory.
void outside_effects() {
  const Loader beside;
  volatile int* words = pinned_words();
  volatile int* second = words + 1;
  int* data = zeroed();
  CHECK(cudaMemcpyToSymbol(hidden_address, &second, sizeof second));
  bump_pinned<<<1, 1>>>(words);
  bump_hidden<<<1, 1>>>();
  say<<<1, 1>>>();
  bump<1><<<1, kBlock>>>(data);
  expect(first_of(data) == 1 && words[0] == 1 && words[1] == 1, "each kernel had its effect once");
}

void crowded(std::size_t spare_mib) {
  int* data = zeroed();
  fill_memory(spare_mib * kMib);
  for (int i = 0; i < 2; ++i) bump<1><<<1, kBlock>>>(data);
  expect(first_of(data) == 2, "each kernel had its effect once");
}

/// The first launch of a kernel would wait for those that are running.
void load_all() {
  cudaFuncAttributes ignored{};
  CHECK(cudaFuncGetAttributes(&ignored, await_flag));
  CHECK(cudaFuncGetAttributes(&ignored, set_flag));
  CHECK(cudaFuncGetAttributes(&ignored, bump<1>));
  CHECK(cudaFuncGetAttributes(&ignored, bump<2>));
  CHECK(cudaFuncGetAttributes(&ignored, bump<3>));
}

/// In each step, bump<2> is queued while something waits. The other two can be measured.
void waiting(const std::string& way, int steps) {
  load_all();
  volatile int* words = pinned_words();
  int* data = zeroed();
  const cudaStream_t stream = new_stream(), other = new_stream();
  for (int step = 0; step < steps; ++step) {
    nvtxRangePushA("step");
    words[0] = words[1] = 0;
    bump<1><<<1, kBlock, 0, stream>>>(data);
    if (way == "value") {
      DRIVER(cuStreamWaitValue32, stream, reinterpret_cast<CUdeviceptr>(words), 1, 0);
    } else {
      await_flag<<<1, 1, 0, stream>>>(words, 2000 * kMillisecond);
    }
    bump<2><<<2, kBlock, 0, stream>>>(data);
    if (way == "stream") {
      set_flag<<<1, 1, 0, other>>>(words);
    } else {
      words[0] = 1;
    }
    CHECK(cudaDeviceSynchronize());
    expect(way == "value" || words[1] == 1, "the kernel saw its flag");
    bump<3><<<3, kBlock, 0, stream>>>(data);
    nvtxRangePop();
  }
  expect(first_of(data) == 3 * steps, "each kernel had its effect once");
}

/// Nothing shows that the first kernel waits for the second. Prints whether it saw the flag.
void waiting_on_device() {
  load_all();
  int* words = zeroed();
  await_flag<<<1, 1, 0, new_stream()>>>(words, 4500 * kMillisecond);
  set_flag<<<1, 1, 0, new_stream()>>>(words);
  std::printf("%d\n", first_of(words + 1));
}

/// Three threads launch while recording pauses and streams are captured. Then a kernel waits.
void interrupted() {
  load_all();
  std::atomic<bool> going{true};
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&going, data = zeroed(), stream = new_stream()] {
      int launches = 0;
      for (; going; ++launches, usleep(1000)) bump<1><<<1, kBlock, 0, stream>>>(data);
      expect(first_of(data) == launches, "each kernel had its effect once");
    });
  }
  const cudaStream_t stream = new_stream();
  for (int i = 0; i < 3; ++i) {
    cudaProfilerStart();
    usleep(300'000);
    capture(stream, [&] { ticks(1, stream); });
    usleep(300'000);
    cudaProfilerStop();
    usleep(300'000);
  }
  going = false;
  for (std::thread& thread : threads) thread.join();
  volatile int* words = pinned_words();
  await_flag<<<1, 1, 0, stream>>>(words, 2000 * kMillisecond);
  words[0] = 1;
  CHECK(cudaDeviceSynchronize());
  expect(words[1] == 1, "the kernel saw its flag");
}

/// Returns while one thread launches kernels, and another graphs. They end after Warpscope's exit
/// handler, which comes with the context, and before the runtime's, which they might not survive.
void leave_threads_launching() {
  static std::atomic<bool> going{true};
  static std::vector<std::thread> threads;
  int devices = 0;
  CHECK(cudaGetDeviceCount(&devices));
  std::atexit([] {
    going = false;
    for (std::thread& thread : threads) thread.join();
  });
  load_all();
  const cudaStream_t stream = new_stream();
  int* data = zeroed();
  const cudaGraphExec_t graph = capture(stream, [&] { bump<2><<<2, kBlock, 0, stream>>>(data); });
  threads.emplace_back([=] {
    for (; going; usleep(200)) cudaGraphLaunch(graph, stream);
  });
  threads.emplace_back([data = zeroed(), other = new_stream()] {
    for (; going; usleep(200)) bump<1><<<1, kBlock, 0, other>>>(data);
  });
  usleep(1'000'000);
}

}  // namespace

int main(int argc, char** argv) {
  const auto word = [&](int index) { return index < argc ? argv[index] : "1"; };
  return run_scenario({{"loader", loader},
                       {"outside-effects", outside_effects},
                       {"interrupted", interrupted},
                       {"leave-threads-launching", leave_threads_launching},
                       {"crowded", [&] { crowded(std::atoi(word(2))); }},
                       {"waiting", [&] { waiting(word(2), std::atoi(word(3))); }},
                       {"waiting-on-device", waiting_on_device}},
                      argc, argv);
}
