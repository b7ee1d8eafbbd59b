// Sessions and measurements that begin when CUDA is already at work. Sessions write late.wstrace.
#include <unistd.h>
#include <warpscope/warpscope.hpp>

#include <atomic>
#include <optional>
#include <thread>

#include "imported_pool.cuh"
#include "scenarios.cuh"

namespace {

__global__ void bump(int* word) { *word += 1; }

void load_all() {
  load_kernels();
  cudaFuncAttributes ignored{};
  CHECK(cudaFuncGetAttributes(&ignored, await_flag));
  CHECK(cudaFuncGetAttributes(&ignored, bump));
}

/// The session begins while a kernel waits for the host. Ten ticks follow once that has ended.
void behind_waiting_kernel() {
  load_all();
  volatile int* words = pinned_words();
  await_flag<<<1, 1, 0, new_stream()>>>(words, 5000 * kMillisecond);
  const warpscope::Session session("late.wstrace");
  words[0] = 1;
  CHECK(cudaDeviceSynchronize());
  expect(words[1] == 1, "the kernel saw its flag");
  usleep(1'000'000);
  ticks(10);
  CHECK(cudaDeviceSynchronize());
}

/// The session begins in the middle of a capture of two ticks, which is then replayed.
void during_capture(const char* metrics) {
  load_all();
  const cudaStream_t stream = new_stream();
  std::optional<warpscope::Session> session;
  const cudaGraphExec_t graph = capture(stream, [&] {
    ticks(1, stream);
    warpscope::Options options("late.wstrace");
    if (metrics != nullptr) options.set("metrics", metrics);
    session.emplace(options);
    ticks(1, stream);
  });
  CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaDeviceSynchronize());
}

void after_import() {
  imported_pool([] { new warpscope::Session("late.wstrace"); });
}

void with_full_memory() {
  load_all();
  fill_memory(0);
  const warpscope::Session session("late.wstrace");
  std::puts(session.gpu_error().c_str());
}

/// Prints the passes' two metrics. A loader writes pinned memory meanwhile.
void measure_beside_loader(bool once) {
  volatile int* loaded = pinned_words();
  const DeviceArray<int> word(1);
  CHECK(cudaMemset(word.data, 0, sizeof(int)));
  std::atomic<bool> going{true}, undone{false};
  std::thread loader([&] {
    for (int i = 1; going; ++i) {
      *loaded = i;
      usleep(200);
      if (*loaded != i) undone = true;
    }
  });
  warpscope::MeasureOptions options;
  options.kernel_replay = once;
  const auto result = warpscope::measure(
      {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
       "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      [&] { bump<<<1, 1>>>(word.data); }, options);
  going = false;
  loader.join();
  int value = 0;
  CHECK(cudaMemcpy(&value, word.data, sizeof value, cudaMemcpyDeviceToHost));
  expect(!undone && value == static_cast<int>(result.runs), "no write was undone or repeated");
  for (const auto& metric : result.kernels.at(0).metrics)
    std::printf("%g\n", metric.value.value_or(-1));
  for (const std::string& note : result.notes) std::puts(note.c_str());
}

/// A benchmark harness holds the stream up until the measured kernel has been queued.
void measure_in_harness() {
  load_all();
  volatile int* words = pinned_words();
  const DeviceArray<int> word(1);
  const auto result = warpscope::measure({"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"}, [&] {
    words[0] = words[1] = 0;
    await_flag<<<1, 1>>>(words, 2000 * kMillisecond);
    tick<<<1, 1>>>();
    words[0] = 1;
    CHECK(cudaDeviceSynchronize());
    expect(words[1] == 1, "the kernel saw its flag");
    bump<<<1, 1>>>(word.data);
  });
  for (const auto& kernel : result.kernels)
    std::printf("%g\n", kernel.metrics.at(0).value.value_or(-1));
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"behind-waiting-kernel", behind_waiting_kernel},
                       {"during-capture", [&] { during_capture(argv[2]); }},
                       {"after-import", after_import},
                       {"with-full-memory", with_full_memory},
                       {"measure-once-beside-loader", [] { measure_beside_loader(true); }},
                       {"measure-beside-loader", [] { measure_beside_loader(false); }},
                       {"measure-in-harness", measure_in_harness}},
                      argc, argv);
}
