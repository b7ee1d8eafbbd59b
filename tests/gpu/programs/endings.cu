// Every way in which a CUDA program can end, and the surroundings that it can have.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include "scenarios.cuh"

namespace {

using namespace std::chrono_literals;

__global__ void fault(int* nowhere) { *nowhere = 1; }

struct LateWork {
  bool wanted = false;
  ~LateWork() {
    if (!wanted) return;
    ticks(5);
    std::printf("late %d\n", int(cudaDeviceSynchronize()));
  }
} late_work;

void settled_ticks() {
  ticks(10);
  CHECK(cudaDeviceSynchronize());
}

/// Keeps the GPU busy for 2 s, prints how many kernels had finished a second before the end, and
/// ends by `end`.
void never_idle(void (*end)()) {
  load_kernels();
  std::vector<cudaEvent_t> done(2000);
  for (size_t i = 0; i < done.size(); ++i) {
    CHECK(cudaEventCreate(&done[i]));
    spin<<<1, 1>>>(kMillisecond);
    CHECK(cudaEventRecord(done[i]));
    if (i >= 10) CHECK(cudaEventSynchronize(done[i - 10]));
  }
  std::printf("%zu\n", done.size() - 1010);
  std::fflush(stdout);
  end();
}

void capture_beside_flushes() {
  const cudaStream_t stream = new_stream();
  std::thread(ticks, 10, new_stream()).join();
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 6; ++i) {
    ticks(1, stream);
    std::this_thread::sleep_for(100ms);
  }
  CHECK(cudaStreamEndCapture(stream, &graph));
}

void destroy_context_with_memory() {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 16 << 20));
  CUcontext second = nullptr;
  const auto create =
      driver_function<CUresult (*)(CUcontext*, unsigned, CUdevice)>("cuCtxCreate", 3020);
  expect(create(&second, 0, 0) == CUDA_SUCCESS, "a second context");
  CHECK(cudaMalloc(&memory, 64 << 20));
  CHECK(cudaFree(memory));
  CHECK(cudaMallocAsync(&memory, 8 << 20, nullptr));
  CHECK(cudaFreeAsync(memory, nullptr));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMalloc(&memory, 128 << 20));
  DRIVER(cuCtxDestroy, second);
  CHECK(cudaMalloc(&memory, 32 << 20));
}

void long_graph(int launches) {
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t graph = capture(stream, [&] { ticks(1000, stream); });
  for (int i = 1; i <= launches; ++i) {
    CHECK(cudaGraphLaunch(graph, stream));
    if (i % (launches / 10) != 0) continue;
    size_t free = 0, total = 0, pages = 0;
    CHECK(cudaMemGetInfo(&free, &total));
    std::ifstream("/proc/self/statm") >> pages >> pages;
    std::printf("%zu %zu\n", pages * 4096, total - free);
  }
  CHECK(cudaStreamSynchronize(stream));
}

void three_phases() {
  load_kernels();
  for (int part = 0; part < 2; ++part) {
    ticks(100);
    cudaProfilerStart();
    nvtxRangePushA("hot");
    ticks(7);
    spin<<<1, 1>>>(20 * kMillisecond);
    nvtxRangePop();
    cudaProfilerStop();
    CHECK(cudaDeviceSynchronize());
    std::this_thread::sleep_for(400ms);
  }
  ticks(100);
}

/// Each pause is long enough for tracing to be switched off.
void busy_captures() {
  std::atomic<bool> going{true};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&going, stream = new_stream()] {
      while (going) ticks(1, stream);
      CHECK(cudaStreamSynchronize(stream));
    });
  }
  for (int i = 0; i < 5; ++i) {
    cudaProfilerStart();
    std::this_thread::sleep_for(5ms);
    cudaProfilerStop();
    std::this_thread::sleep_for(500ms);
  }
  going = false;
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
  const Scenarios scenarios = {
      {"return", [] { ticks(10); }},
      {"exit-from-thread",
       [] {
         ticks(10);
         std::thread([] { std::exit(3); }).join();
       }},
      {"reset",
       [] {
         ticks(10);
         CHECK(cudaDeviceReset());
         ticks(5);
       }},
      {"reset-with-memory",
       [] {
         void* memory = nullptr;
         for (int block = 0; block < 4; ++block) CHECK(cudaMalloc(&memory, 32 << 20));
         CHECK(cudaDeviceReset());
         CHECK(cudaMalloc(&memory, 96 << 20));
         CHECK(cudaDeviceReset());
       }},
      {"destroy-with-memory", destroy_context_with_memory},
      {"reset-then-kill",
       [] {
         ticks(10);
         CHECK(cudaDeviceReset());
         sleep(1);
         raise(SIGKILL);
       }},
      {"static-destructor",
       [] {
         settled_ticks();
         late_work.wanted = true;
       }},
      {"running-at-exit",
       [] {
         load_kernels();
         settled_ticks();
         spin<<<1, 1>>>(3000 * kMillisecond);
       }},
      {"long-kernel",
       [] {
         load_kernels();
         const cudaStream_t other = new_stream();
         spin<<<1, 1, 0, new_stream()>>>(700 * kMillisecond);
         ticks(3000, other);
         CHECK(cudaDeviceSynchronize());
       }},
      {"sigkill", [] { never_idle([] { raise(SIGKILL); }); }},
      {"abort", [] { never_idle(std::abort); }},
      {"fault",
       [] {
         settled_ticks();
         fault<<<1, 1>>>(nullptr);
         std::exit(cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 4 : 1);
       }},
      {"fork",
       [] {
         if (fork() == 0) return ticks(5);
         wait(nullptr);
         settled_ticks();
         if (fork() == 0) _exit(0);
         wait(nullptr);
       }},
      {"threads",
       [] {
         CHECK(cudaFree(nullptr));
         for (int i = 0; i < 200; ++i) std::thread(ticks, 2, nullptr).join();
       }},
      {"named-stream",
       [] {
         const cudaStream_t stream = new_stream();
         nvtxNameCudaStreamA(stream, "the named stream");
         ticks(1, stream);
       }},
      {"capture", capture_beside_flushes},
      {"phases", three_phases},
      {"busy-captures", busy_captures},
      {"graph", [&] { long_graph(std::atoi(argv[2])); }},
  };
  return run_scenario(scenarios, argc, argv);
}
