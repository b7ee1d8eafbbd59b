// Programs whose records CUPTI gets wrong, holds back or crashes on, unless it is helped.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "imported_pool.cuh"
#include "scenarios.cuh"

namespace {

constexpr std::size_t kMib = 1U << 20;

__global__ void tock() {}

__global__ void spin_in_graph(long ns) {
  for (const long start = global_ns(); global_ns() - start < ns;) {
  }
}

CUfunction load_numbered_kernel(int number, CUmodule& module) {
  const std::string name = "kern_" + std::to_string(1000 + number);
  const std::string code =
      ".version 6.4\n.target sm_75\n.address_size 64\n.visible .entry " + name + "() { ret; }";
  CUfunction kernel = nullptr;
  DRIVER(cuModuleLoadData, &module, code.c_str());
  DRIVER(cuModuleGetFunction, &kernel, module, name.c_str());
  return kernel;
}

/// Kernel kern_N has N blocks, in a module that is unloaded before the next is loaded.
void modules(int count, bool in_graphs) {
  const cudaStream_t stream = new_stream();
  for (int i = 1; i <= count; ++i) {
    CUmodule module = nullptr;
    const CUfunction kernel = load_numbered_kernel(i, module);
    const auto launch = [&] {
      DRIVER(cuLaunchKernel, kernel, i, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
    };
    const cudaGraphExec_t graph = in_graphs ? capture(stream, launch) : nullptr;
    if (in_graphs) {
      CHECK(cudaGraphLaunch(graph, stream));
    } else {
      launch();
    }
    CHECK(cudaStreamSynchronize(stream));
    if (in_graphs) CHECK(cudaGraphExecDestroy(graph));
    DRIVER(cuModuleUnload, module);
  }
}

/// The same, but one executable graph is given each kernel in turn, node by node or as a whole.
void modules_in_one_graph(int count, bool by_node) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  CUgraphNode node = nullptr;
  CUmodule module = nullptr;
  CHECK(cudaFree(nullptr));
  CHECK(cudaGraphCreate(&graph, 0));
  for (unsigned i = 1; i <= unsigned(count); ++i) {
    const CUmodule previous = module;
    const CUDA_KERNEL_NODE_PARAMS kernel{load_numbered_kernel(int(i), module), i, 1, 1, 1, 1, 1};
    if (i == 1) {
      DRIVER(cuGraphAddKernelNode, &node, graph, nullptr, 0, &kernel);
      CHECK(cudaGraphInstantiate(&replay, graph));
    } else if (by_node) {
      DRIVER(cuGraphExecKernelNodeSetParams, replay, node, &kernel);
    } else {
      cudaGraphExecUpdateResultInfo result{};
      DRIVER(cuGraphKernelNodeSetParams, node, &kernel);
      CHECK(cudaGraphExecUpdate(replay, graph, &result));
    }
    CHECK(cudaGraphLaunch(replay, nullptr));
    CHECK(cudaDeviceSynchronize());
    // By node, the original graph goes on naming the first kernel.
    if (i > (by_node ? 2 : 1)) DRIVER(cuModuleUnload, previous);
  }
}

/// Holds on to whatever the profiler took for its first launch.
void await_input() {
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
}

void until_input_ends() {
  ticks(1);
  CHECK(cudaDeviceSynchronize());
  await_input();
}

/// Goes on for so long that the period of source samples grows.
void more_after_input() {
  until_input_ends();
  for (int round = 0; round < 12; ++round) {
    ticks(1000);
    usleep(120'000);
  }
  CHECK(cudaDeviceSynchronize());
}

/// Finishes 5,000 kernels beside one that runs for 4 s, and dies before that one ends.
void killed_behind_long_kernel() {
  load_kernels();
  const cudaStream_t stream = new_stream();
  spin<<<1, 1, 0, new_stream()>>>(4000 * kMillisecond);
  ticks(5000, stream);
  CHECK(cudaStreamSynchronize(stream));
  usleep(3'200'000);
  raise(SIGKILL);
}

void storm_behind_long_kernel() {
  load_kernels();
  spin<<<1, 1, 0, new_stream()>>>(3000 * kMillisecond);
  ticks(20'000, new_stream());
  CHECK(cudaDeviceSynchronize());
}

void killed_after_capture() {
  load_kernels();
  CHECK(cudaProfilerStart());
  ticks(100);
  CHECK(cudaProfilerStop());
  raise(SIGKILL);
}

/// Each graph runs once as range A captured it, and once after an update from range B.
void updated_graphs(int count) {
  const cudaStream_t stream = new_stream();
  const auto capture_in = [&](const char* range, void (*kernel)()) {
    cudaGraph_t graph = nullptr;
    nvtxRangePushA(range);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int node = 0; node < 3; ++node) kernel<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    nvtxRangePop();
    return graph;
  };
  for (int i = 0; i < count; ++i) {
    const cudaGraph_t first = capture_in("A", tick), second = capture_in("B", tock);
    cudaGraphExec_t replay = nullptr;
    cudaGraphExecUpdateResultInfo result{};
    CHECK(cudaGraphInstantiate(&replay, first));
    CHECK(cudaGraphLaunch(replay, stream));
    CHECK(cudaGraphExecUpdate(replay, second, &result));
    CHECK(cudaGraphLaunch(replay, stream));
    CHECK(cudaGraphDestroy(first));
    CHECK(cudaGraphDestroy(second));
    CHECK(cudaGraphExecDestroy(replay));
  }
  CHECK(cudaDeviceSynchronize());
}

void one_long_kernel() {
  spin<<<1024, 32>>>(1000 * kMillisecond);
  CHECK(cudaDeviceSynchronize());
}

/// 20 kernels of 2,000 instructions each, which all run between two collections of source samples.
/// They do so three times, with ever more warps, which then stall for more reasons.
/// With `overflow`, a long kernel fills the GPU's buffer after the first time.
void many_instructions(bool overflow) {
  std::string code = ".version 6.4\n.target sm_75\n.address_size 64\n";
  for (int kernel = 0; kernel < 20; ++kernel) {
    code +=
        ".visible .entry long_" + std::to_string(kernel) +
        "() { .reg .f32 x; .reg .u32 i; .reg .pred more;\n"
        "mov.u32 i, %ctaid.x; cvt.rn.f32.u32 x, i; mad.lo.u32 i, i, 7, 1;\n"
        // Blocks start at different times, so that their samples fall on different instructions.
        "delay: .pragma \"nounroll\"; fma.rn.f32 x, x, x, x;\n"
        "sub.u32 i, i, 1; setp.ne.u32 more, i, 0; @more bra delay;\n"
        "again: .pragma \"nounroll\";\n";
    for (int i = 0; i < 2000; ++i) code += "fma.rn.f32 x, x, x, x;\n";
    code +=
        "add.u32 i, i, 1; setp.lt.u32 more, i, 200; @more bra again;\n"
        "setp.eq.f32 more, x, 0fC0400000; @more trap; ret; }\n";
  }
  ticks(4 + 16);  // the first collections come sooner
  CUmodule module = nullptr;
  DRIVER(cuModuleLoadData, &module, code.c_str());
  for (const unsigned threads : {32, 256, 512}) {
    for (int launch = 0; launch < 60; ++launch) {
      CUfunction kernel = nullptr;
      DRIVER(cuModuleGetFunction, &kernel, module, ("long_" + std::to_string(launch % 20)).c_str());
      DRIVER(cuLaunchKernel, kernel, 128, 1, 1, threads, 1, 1, 0, nullptr, nullptr, nullptr);
    }
    if (overflow) return one_long_kernel();
    CHECK(cudaDeviceSynchronize());
  }
}

/// A graph takes 128 MiB, and takes it again after a trim.
void graph_memory() {
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t graph = capture(stream, [&] {
    void* memory = nullptr;
    CHECK(cudaMallocAsync(&memory, 128 * kMib, stream));
    CHECK(cudaMemsetAsync(memory, 0, 128 * kMib, stream));
    CHECK(cudaFreeAsync(memory, stream));
  });
  for (int i = 0; i < 3; ++i) {
    CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
    if (i == 1) CHECK(cudaDeviceGraphMemTrim(0));
  }
}

/// 100 copies of 4 KiB in one call.
void batched_copies() {
#if CUDART_VERSION >= 13000
  constexpr std::size_t kCopies = 100, kBytes = 4096;
  char *host = nullptr, *device = nullptr;
  CHECK(cudaMallocHost(&host, 2 * kCopies * kBytes));
  CHECK(cudaMalloc(&device, 2 * kCopies * kBytes));
  std::vector<void*> to, from;
  for (std::size_t i = 0; i < kCopies; ++i) {
    to.push_back(device + 2 * i * kBytes);
    from.push_back(host + 2 * i * kBytes);
  }
  const std::vector<std::size_t> sizes(kCopies, kBytes);
  cudaMemcpyAttributes order{cudaMemcpySrcAccessOrderStream};
  std::size_t first = 0;
  CHECK(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), kCopies, &order, &first, 1,
                             new_stream()));
  CHECK(cudaDeviceSynchronize());
#else
  std::puts("too old");
#endif
}

/// Fills a green context with exactly one wave, 20 times. Prints its SMs.
void green_context() {
  load_kernels();
  CUdevResource all{}, part{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  int threads_per_sm = 0;
  CHECK(cudaDeviceGetAttribute(&threads_per_sm, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, nullptr, 0, 16);
  DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  for (int i = 0; i < 20; ++i)
    spin<<<part.sm.smCount * threads_per_sm / 512, 512, 0, stream>>>(kMillisecond);
  CHECK(cudaStreamSynchronize(stream));
  std::printf("%u\n", part.sm.smCount);
}

/// 1.5 s of work on every SM, queued at once: two thirds by `spin`, and a third in a graph.
void long_queue() {
  load_kernels();
  const cudaStream_t stream = new_stream();
  int sms = 0;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  const cudaGraphExec_t graph =
      capture(stream, [&] { spin_in_graph<<<sms, 32, 0, stream>>>(5 * kMillisecond); });
  for (int i = 0; i < 200; ++i) spin<<<sms, 32, 0, stream>>>(5 * kMillisecond);
  for (int i = 0; i < 100; ++i) CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaDeviceSynchronize());
}

/// Two captures, far apart. The graph has run before the first, and `spin` between them.
void graph_before_captures(bool awaits_input) {
  load_kernels();
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t graph =
      capture(stream, [&] { spin_in_graph<<<64, 32, 0, stream>>>(10 * kMillisecond); });
  if (awaits_input) await_input();
  CHECK(cudaGraphLaunch(graph, stream));
  for (int number = 0; number < 2; ++number) {
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaProfilerStart());
    CHECK(cudaGraphLaunch(graph, stream));
    if (number == 1) spin<<<64, 32, 0, stream>>>(10 * kMillisecond);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaProfilerStop());
    if (number == 0) usleep(500'000);
    spin<<<64, 32, 0, stream>>>(10 * kMillisecond);
  }
  CHECK(cudaDeviceSynchronize());
}

/// A range named "step" in the default domain has 2 kernels, and one in "solver" has 3.
void steps_of_two_domains() {
  nvtxRangePushA("step");
  ticks(2);
  nvtxRangePop();
  nvtxDomainHandle_t solver = nvtxDomainCreateA("solver");
  nvtxEventAttributes_t step{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  step.messageType = NVTX_MESSAGE_TYPE_ASCII;
  step.message.ascii = "step";
  nvtxDomainRangePushEx(solver, &step);
  ticks(3);
  nvtxDomainRangePop(solver);
  CHECK(cudaDeviceSynchronize());
}

}  // namespace

int main(int argc, char** argv) {
  const int count = argc > 2 ? std::atoi(argv[2]) : 0;
  return run_scenario({{"modules", [&] { modules(count, false); }},
                       {"modules-in-graphs", [&] { modules(count, true); }},
                       {"killed-behind-long-kernel", killed_behind_long_kernel},
                       {"storm-behind-long-kernel", storm_behind_long_kernel},
                       {"killed-after-capture", killed_after_capture},
                       {"updated-graphs", [&] { updated_graphs(count); }},
                       {"graph-memory", graph_memory},
                       {"many-instructions", [] { many_instructions(false); }},
                       {"many-instructions-overflow", [] { many_instructions(true); }},
                       {"batched-copies", batched_copies},
                       {"green-context", green_context},
                       {"imported-pool", [] { imported_pool([] {}); }},
                       {"modules-in-updates", [=] { modules_in_one_graph(count, false); }},
                       {"modules-in-one-node", [=] { modules_in_one_graph(count, true); }},
                       {"until-input-ends", until_input_ends},
                       {"more-after-input", more_after_input},
                       {"ticks", [=] { ticks(count); }},
                       {"two-domains", steps_of_two_domains},
                       {"long-queue", long_queue},
                       {"graph-before-captures", [] { graph_before_captures(false); }},
                       {"graph-after-input", [] { graph_before_captures(true); }},
                       {"one-long-kernel", one_long_kernel}},
                      argc, argv);
}
