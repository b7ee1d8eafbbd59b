// Uses the C++ API. Traces go to the working directory.
#include <warpscope/warpscope.hpp>

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "scenarios.cuh"

namespace {

using namespace std::chrono_literals;

__global__ void in_graph() {}
__global__ void add(float* data) { data[thread_index()] += 1; }

void restart() {
  for (int part = 0; part < 2; ++part) {
    ticks(100);
    const warpscope::Session session("part" + std::to_string(part) + ".wstrace");
    ticks(3 + part);
    CHECK(cudaDeviceSynchronize());
  }
}

void late_kernel() {
  warpscope::Session session("late.wstrace");
  load_kernels();
  const cudaStream_t stream = new_stream();
  const cudaGraphExec_t graph = capture(stream, [&] {
    WARPSCOPE_SCOPE("captured");
    in_graph<<<1, 1, 0, stream>>>();
    in_graph<<<1, 1, 0, stream>>>();
  });
  for (int i = 0; i < 4; ++i) CHECK(cudaGraphLaunch(graph, stream));
  session.pause();
  ticks(50, stream);
  session.resume();
  {
    WARPSCOPE_SCOPE("slow");
    spin<<<1, 1, 0, stream>>>(50 * kMillisecond);
  }
  WARPSCOPE_SCOPE("bystander");
}

/// Four threads launch kernels and a graph without a break, while sessions come and go.
void many_sessions() {
  std::atomic<bool> going{true};
  std::atomic<int> rounds[4] = {};
  std::vector<std::thread> threads;
  for (std::atomic<int>& done : rounds) {
    const cudaStream_t stream = new_stream();
    const cudaGraphExec_t graph = capture(stream, [&] {
      for (int i = 0; i < 3; ++i) in_graph<<<1, 1, 0, stream>>>();
    });
    threads.emplace_back([&going, &done, stream, graph] {
      for (; going; ++done) {
        ticks(5, stream);
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaStreamSynchronize(stream));
      }
    });
  }
  for (int i = 0; i < 50; ++i) {
    const warpscope::Session session("s" + std::to_string(i) + ".wstrace");
    for (std::atomic<int>& done : rounds) {
      for (const int until = done + 3; done < until;) std::this_thread::sleep_for(100us);
    }
  }
  going = false;
  for (std::thread& thread : threads) thread.join();
}

void print(const char* label, const warpscope::Measurement& result, const char* metric) {
  std::printf("%s runs %u\n%s values", label, result.runs, label);
  for (const auto& kernel : result.kernels)
    std::printf(" %.0f", kernel.metric(metric).value_or(-1));
  std::printf("\n%s total %.0f\n%s ns", label, result.total.metric(metric).value_or(-1), label);
  for (const auto& kernel : result.kernels) {
    std::printf(" %.0f", kernel.duration ? kernel.duration->median_ns : -1);
  }
  std::printf("\n%s span %.0f\n", label,
              result.total.duration ? result.total.duration->median_ns : -1);
  for (const std::string& note : result.notes)
    std::fprintf(stderr, "%s: %s\n", label, note.c_str());
}

void measurements() {
  constexpr const char* kRequests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
  constexpr const char* kTwoPasses = "lts__t_sector_hit_rate.pct";
  const DeviceArray<float> a(1 << 20), b(1 << 20);
  const cudaStream_t first = new_stream(), second = new_stream();
  const auto pair = [&] {
    add<<<10, kBlock, 0, first>>>(a.data);
    add<<<30, kBlock, 0, second>>>(b.data);
  };
  const auto overlapping = [&] {
    spin<<<1, 1, 0, first>>>(5 * kMillisecond);
    spin<<<1, 1, 0, second>>>(5 * kMillisecond);
  };
  print("timed", warpscope::measure(overlapping), "");
  print("pair", warpscope::measure({kRequests, kTwoPasses}, pair), kRequests);
  print("overlap", warpscope::measure({"gpu__time_duration.sum"}, overlapping),
        "gpu__time_duration.sum");

  const cudaGraphExec_t graph = capture(first, [&] { add<<<7, kBlock, 0, first>>>(a.data); });
  print("graph", warpscope::measure({kRequests}, [&] { cudaGraphLaunch(graph, first); }),
        kRequests);

  CHECK(cudaMemset(a.data, 0, a.bytes()));
  warpscope::MeasureOptions once;
  once.kernel_replay = true;
  print("once", warpscope::measure({kRequests, kTwoPasses}, pair, once), kRequests);
  float effect = 0;
  CHECK(cudaMemcpy(&effect, a.data, sizeof effect, cudaMemcpyDeviceToHost));
  std::printf("once effect %.0f\n", effect);

  std::printf("reuse ms");
  for (unsigned blocks = 1; blocks <= 3; ++blocks) {
    const auto start = std::chrono::steady_clock::now();
    warpscope::measure({kRequests}, [&] { add<<<blocks, kBlock>>>(a.data); });
    std::printf(" %ld", long((std::chrono::steady_clock::now() - start) / 1ms));
  }
  std::printf("\n");

  const warpscope::Session session("around.wstrace");
  print("inside", warpscope::measure({kRequests}, [&] { add<<<5, kBlock>>>(a.data); }), kRequests);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"restart", restart},
                       {"late-kernel", late_kernel},
                       {"many", many_sessions},
                       {"measure", measurements}},
                      argc, argv);
}
