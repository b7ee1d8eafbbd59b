#include "analysis/steps.hpp"

#include <sstream>

#include "host/machine.hpp"
#include "report/rows.hpp"
#include "report/summary.hpp"

namespace warpscope::test {
namespace {

void model(Machine& machine, int layers, const std::string& attention = "attend",
           std::uint32_t length = 1) {
  machine.launch("embed", 50 * kUs);
  for (int layer = 0; layer < layers; ++layer) {
    machine.launch("norm", 50 * kUs);
    machine.launch(attention, 100 * kUs, {.grid_x = length});
    machine.launch("norm", 50 * kUs);
    machine.launch("project", 100 * kUs);
  }
  machine.launch("head", 50 * kUs);
}

struct Found : analysis::Loop {
  explicit Found(Machine& machine, bool ended = true) : trace(machine.trace.save(ended)) {
    static_cast<Loop&>(*this) = analysis::find_steps(trace, trace.processes().at(0));
  }

  bool each_has(std::uint64_t kernels) const {
    return std::ranges::all_of(steps, [&](auto& step) { return step.kernels == kernels; });
  }

  Trace trace;
};

TEST_CASE("a window of two steps has those, and not their layers") {
  Machine machine;
  for (int step = 0; step < 12; ++step) {
    model(machine, 40);
    machine.synchronize();
  }
  const Found whole(machine);
  const analysis::Filter window{.from_ns = whole.steps[5].start_ns - 500 * kUs,
                                .to_ns = whole.steps[6].end_ns() + 500 * kUs};
  const analysis::Loop part = analysis::find_steps({whole.trace, window}, *whole.process);
  REQUIRE(part.steps.size() == 2);
  CHECK(part.steps[0].start_ns == whole.steps[5].start_ns);
  CHECK(part.first_number == 5);
  CHECK(part.steps[1].kernels == 2 + 4 * 40);
  CHECK(part.warm_up == 0);
  CHECK(part.steady().empty());
}

bool says_early_work(const Trace& trace, const std::string& share) {
  std::ostringstream summary;
  report::print_summary(trace, summary);
  return summary.str().find("Start-up and warm-up have " + share) != std::string::npos;
}

TEST_CASE("the summary says when much of its GPU time came before the steady steps") {
  const std::int64_t tuning_ns = GENERATE(1, 100) * kMs;
  Machine machine;
  machine.launch("tune", tuning_ns);
  machine.synchronize();
  for (int step = 0; step < 21; ++step) {
    machine.launch("forward", 4 * kMs);
    machine.launch("backward", 6 * kMs);
    machine.synchronize();
  }
  const Found loop(machine);
  CHECK(loop.early_share == Approx((tuning_ns + 10.0 * kMs) / (tuning_ns + 210 * kMs)));
  CHECK(says_early_work(loop.trace, "35.5%") == (tuning_ns > kMs));
}

TEST_CASE("it does not say so of a short run's ordinary first step") {
  Machine machine;
  for (int step = 0; step < 4; ++step) {
    model(machine, 1);
    machine.synchronize();
  }
  const Found loop(machine);
  CHECK(loop.early_share == Approx(0.25));
  CHECK_FALSE(says_early_work(loop.trace, ""));
}

TEST_CASE("a step is a pass through the whole model, however many layers that has") {
  const int layers = GENERATE(1, 4, 80);
  const bool waits = GENERATE(false, true);
  Machine machine;
  for (int i = 0; i < 300; ++i) machine.launch("initialise", kUs);
  for (int step = 0; step < 12; ++step) {
    model(machine, layers);
    if (waits) machine.synchronize();
  }
  machine.launch("print", kUs);
  const Found found(machine);
  REQUIRE(found.steps.size() == 12);
  CHECK(found.each_has(2 + 4 * layers));
  CHECK(found.warm_up == 1);
  CHECK(found.mean_busy_ns() == (100 + 300 * layers) * kUs);
  CHECK(found.mean_ns() == found.mean_busy_ns() + (waits ? 2 * Machine::kCallNs : 0));
}

TEST_CASE("decoding has a step for each token, though shapes and kernels drift") {
  Machine machine;
  for (int request = 0; request < 10; ++request) {
    for (std::uint32_t token = 0; token < 30; ++token) {
      model(machine, 2, token < 12 ? "short_attention" : "long_attention", 100 + token);
      machine.synchronize();
    }
    machine.launch("detokenise", kUs);
  }
  CHECK(Found(machine).steps.size() == 300);
}

TEST_CASE("a step is no epoch, even if only epochs wait for the GPU") {
  Machine machine;
  for (int epoch = 0; epoch < 5; ++epoch) {
    for (int step = 0; step < 200; ++step) model(machine, 2);
    machine.launch("loss", kUs);
    machine.synchronize();
  }
  CHECK(Found(machine).steps.size() == 1000);
}

TEST_CASE("a step of graphs is timed on the GPU, which the host is far ahead of") {
  const int pieces = GENERATE(1, 3);
  const bool rebuilt = GENERATE(false, true);
  Machine machine;
  model(machine, 8);
  for (int step = 0; step < 20; ++step) {
    machine.launch("gather", 10 * kUs);
    for (int piece = 1; piece <= pieces; ++piece) {
      machine.replay(rebuilt ? 10 * step + piece : piece, 16, 100 * kUs);
    }
  }
  const Found found(machine);
  REQUIRE(found.steps.size() == 20);
  CHECK(found.mean_ns() == (10 + pieces * 1600) * kUs);
}

TEST_CASE("a graph that is built for each step may be launched several times in it") {
  Machine machine;
  for (int step = 1; step <= 20; ++step) {
    for (int again = 0; again < 2; ++again) machine.replay(step, 16, 100 * kUs);
  }
  const Found found(machine);
  CHECK(found.steps.size() == 20);
  CHECK(found.each_has(2 * 16));
}

TEST_CASE("a gap between a graph's nodes is not put down to the line that captured them") {
  Machine machine;
  const StackId capture = machine.trace.stack({"train.py:3 main"});
  for (int step = 0; step < 10; ++step) {
    machine.at(7).replay(1, 2, 100 * kUs);
    KernelRecord& last = machine.trace.chunk.batch.kernels.back();
    last.start_ns += 20 * kUs;
    last.stack = capture;
    machine.gpu_ns += 20 * kUs;
    machine.spend(kMs);
  }
  const Trace trace(machine.trace.save());
  CHECK(Rows(trace, "code", {.file = "train.py:3"}).show("line gpu_ns idle_ns") == "3 1000000 0");
}

TEST_CASE("a loop is found though no kernel occurs only once in it") {
  Machine machine;
  for (int step = 0; step < 10; ++step) {
    for (const char* name : {"a", "a", "b", "b", "b"}) machine.launch(name, kMs);
  }
  const Found found(machine);
  CHECK(found.steps.size() == 10);
  CHECK(found.each_has(5));
}

TEST_CASE("of two loops with the same copy, the one that takes more time is the steps") {
  const int evaluations = GENERATE(20, 200);
  const int epochs = GENERATE(1, 3);
  Machine machine;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (int round = 0; round < 50 + evaluations; ++round) {
      machine.upload(53'000, true);
      machine.launch(round < 50 ? "forward" : "infer", round < 50 ? 10 * kMs : 100 * kUs);
      machine.launch(round < 50 ? "backward" : "score", round < 50 ? 10 * kMs : 100 * kUs);
      machine.synchronize();
    }
  }
  const Found found(machine);
  CHECK(std::ssize(found.steps) == 50 * epochs);
  CHECK(found.warm_up == 1);
}

TEST_CASE("steps of many different lengths are cut at their copy") {
  Machine machine;
  for (int step = 0; step < 60; ++step) {
    machine.upload(53'000, true);
    for (int layer = 0; layer < 2 + step * 5 % 11; ++layer) {
      machine.launch("attend", 100 * kUs);
      machine.launch("expert" + std::to_string((step + layer) % 3), 100 * kUs);
    }
    machine.launch("head", 100 * kUs);
    machine.spend(4 * kMs);
  }
  // Nothing says where the last one ends.
  CHECK(Found(machine).steps.size() == 59);
}

TEST_CASE("a stack tells compiling and a wait for workers from their plain states") {
  using enum ThreadState;
  TraceBuilder trace;
  analysis::UserLines lines(trace.chunk.symbols);
  analysis::HostStates states(trace.chunk.symbols, lines);
  const auto state = [&](ThreadState sampled, const std::string& frame) {
    ThreadSampleRecord sample;
    sample.state = sampled;
    sample.stack = trace.stack({"train.py:1 main", "/site-packages/" + frame, "inner.py:2 work"});
    return std::string(name_of(states.of(sample)));
  };
  CHECK(state(kRunning, "torch/_dynamo/convert_frame.py:9 _compile") == "compiling");
  CHECK(state(kWaitingForProcess, "triton/compiler/compiler.py:9 compile") == "compiling");
  CHECK(state(kRunning, "jax/_src/compiler.py:9 backend_compile") == "compiling");
  CHECK(state(kThrottled, "jax/_src/compiler.py:9 backend_compile") == "throttled");
  CHECK(state(kRunning, "torch/_inductor/compile_fx.py:9 run") == "computing");
  CHECK(state(kWaitingForLock, "torch/utils/data/dataloader.py:9 _try_get_data") == "workers");
  CHECK(state(kWaitingForLock, "concurrent/futures/_base.py:9 Future.result") == "workers");
  CHECK(state(kWaitingForLock, "threading.py:9 join") == "lock");
}

TEST_CASE("workers are counted by how many lived at once") {
  analysis::Lifetimes workers;
  for (std::uint32_t worker = 0; worker < 6; ++worker) {
    for (const int time : {0, 5}) workers.add(worker, worker / 2 * 10 + time + worker % 2);
  }
  CHECK(workers.count() == 2);
  CHECK(analysis::Helpers{.workers = workers, .samples = 30}.are_counted());
  CHECK_FALSE(analysis::Helpers{.workers = workers, .samples = 12}.are_counted());
}

TEST_CASE("threads that only sleep are not named beside a likelier cause") {
  using enum ThreadState;
  const auto evidence = [](ThreadState state, bool is_process) {
    Machine machine;
    for (std::uint32_t ms = 0; ms < 400; ++ms) {
      const bool produces = ms % 4 == 0;
      ThreadSampleRecord helper{{machine.host_ns, kMs}, 101 + ms % 4};
      helper.flags = ThreadSampleRecord::kHelper;
      helper.state = produces ? state : kSleeping;
      helper.worker = produces && is_process ? helper.thread : 0;
      helper.stack = machine.trace.stack({produces ? "app.py:7 produce" : "app.py:3 heartbeat"});
      machine.trace.chunk.batch.thread_samples.push_back(helper);
      machine.at(5).spend(kMs, kWaitingForProcess);
      if (ms % 20 == 19) machine.at(6).launch("forward", 10 * kUs);
    }
    return Advised(machine.trace).top().evidence;
  };
  const std::string place = ", 100.0% of the time in produce (app.py:7).";
  CHECK_THAT(evidence(kRunning, true), HasText("1 worker process was computing" + place));
  CHECK_THAT(evidence(kRunning, false), HasText("1 other thread was computing" + place));
  CHECK_THAT(evidence(kSleeping, true), HasText("1 worker process was sleeping" + place));
  CHECK_THAT(evidence(kSleeping, false), HasText("4 other threads were sleeping."));
}

TEST_CASE("a new thread that is caught awake does not hide those that sleep through each step") {
  Machine machine;
  for (std::uint32_t ms = 0; ms < 400; ++ms) {
    const std::uint32_t step = ms / 20;
    const bool awake = step % 8 == 4;
    ThreadSampleRecord helper{{machine.host_ns, kMs}, 101 + step};
    helper.flags = ThreadSampleRecord::kHelper;
    helper.state = awake ? ThreadState::kRunning : ThreadState::kSleeping;
    if (!awake) helper.stack = machine.trace.stack({"app.py:7 nap"});
    machine.trace.chunk.batch.thread_samples.push_back(helper);
    machine.at(5).spend(kMs, ThreadState::kWaitingForLock);
    if (ms % 20 == 19) machine.at(6).launch("forward", 10 * kUs);
  }
  const std::string evidence = Advised(machine.trace).top().evidence;
  CHECK_THAT(evidence, HasText("1 other thread was sleeping, 8"));
  CHECK_THAT(evidence, HasText("% of the time in nap (app.py:7)."));
}

TEST_CASE("a long pause in any step costs the loop no step") {
  const int slow_step = GENERATE(20, 59);
  Machine machine;
  for (int step = 0; step < 60; ++step) {
    if (step == slow_step) machine.spend(1000 * kMs);
    machine.upload(53'000, true);
    machine.launch("forward", 3 * kMs);
    machine.launch("backward", 3 * kMs);
    machine.synchronize();
  }
  const Found found(machine);
  REQUIRE(found.steps.size() == 60);
  CHECK(found.steps[slow_step].ns() > 1000 * kMs);
}

TEST_CASE("quick first steps are warm-up only if they are not most of the run") {
  const int quick = GENERATE(10, 44);
  Machine machine;
  for (int step = 0; step < 60; ++step) {
    if (step >= quick) machine.spend(30 * kMs);
    machine.launch("forward", 6 * kMs);
    machine.synchronize();
  }
  CHECK(Found(machine).warm_up == (quick == 10 ? 10 : 1));
}

TEST_CASE("a step that a kill cut off is left out") {
  Machine machine;
  for (int step = 0; step < 10; ++step) model(machine, 4);
  machine.launch("embed", 50 * kUs);
  machine.launch("norm", 50 * kUs);
  const Found found(machine, false);
  CHECK(found.steps.size() == 10);
  CHECK(found.each_has(18));
}

TEST_CASE("launches that do not repeat have no steps") {
  Machine machine;
  for (int i = 0; i < 100; ++i) machine.launch("k" + std::to_string(i % 40 * (i / 40 + 1)), kMs);
  CHECK(Found(machine).steps.empty());
}

TEST_CASE("steps that load code are warm-up, and autotuning is no steps at all") {
  Machine machine;
  for (const std::uint32_t registers : {40, 80, 120}) {
    machine.load_code(20 * kMs);
    for (int i = 0; i < 200; ++i) {
      machine.launch("elementwise<FillFunctor>", 80 * kUs);
      machine.launch("matmul", 400 * kUs, {.registers = registers});
    }
  }
  for (int step = 0; step < 12; ++step) {
    machine.launch("scale", 100 * kUs);
    machine.synchronize();
    if (step == 2) machine.load_code(5 * kMs);
    machine.launch("matmul", 400 * kUs, {.registers = 80});
  }
  const Found found(machine);
  CHECK(found.steps.size() == 12);
  CHECK(found.warm_up == 3);
}

TEST_CASE("a whole slow first request is warm-up, and the summary says how long that took") {
  Machine machine;
  for (int step = 0; step < 256; ++step) {
    machine.spend(step < 64 ? 80 * kMs : 10 * kMs, ThreadState::kRunning);
    model(machine, 2);
    machine.synchronize();
  }
  const Found found(machine);
  CHECK(found.warm_up == 64);
  CHECK(found.mean_ns() < 11 * kMs);
  std::ostringstream summary;
  report::print_summary(found.trace, summary);
  CHECK_THAT(summary.str(), HasText("64 steps of warm-up that took 5.0"));
}

TEST_CASE("the time before chosen steps is not called start-up") {
  const bool paused = GENERATE(false, true);
  Machine machine;
  machine.spend(3000 * kMs);
  if (paused) machine.trace.chunk.batch.pauses.push_back({{0, machine.host_ns}});
  for (int step = 0; step < 5; ++step) {
    model(machine, 2);
    machine.synchronize();
  }
  std::ostringstream summary;
  report::print_summary(Found(machine).trace, summary);
  CHECK_THAT(summary.str(),
             HasText(paused ? "3.00 s that were mostly not recorded" : "3.00 s of start-up"));
}

TEST_CASE("values that are read one by one are part of a step, and no steps of their own") {
  Machine machine;
  for (int step = 0; step < 10; ++step) {
    model(machine, 2);
    for (int value = 0; value < 500; ++value) machine.read_value();
  }
  const Found found(machine);
  CHECK(found.steps.size() == 10);
  CHECK(found.each_has(2 + 4 * 2));
}

TEST_CASE("uploading weights one by one is no steps, if a loop of kernels follows") {
  Machine machine;
  for (int weight = 0; weight < 300; ++weight) machine.upload(10'000'000, false);
  for (int step = 0; step < 6; ++step) {
    model(machine, 2);
    machine.synchronize();
  }
  const Found found(machine);
  CHECK(found.steps.size() == 6);
  CHECK(found.each_has(2 + 4 * 2));
}

TEST_CASE("the time in which Warpscope reads counters is no part of a step") {
  Machine machine;
  for (int step = 0; step < 12; ++step) {
    if (step == 4) {
      machine.trace.call("cudaLaunchKernel", machine.host_ns, 500 * kMs).flags =
          CallRecord::kDisturbed;
      machine.host_ns += 500 * kMs;
    }
    model(machine, 8);
    if (step == 3) machine.trace.chunk.batch.kernels.back().flags = GpuWork::kDisturbed;
    machine.synchronize();
  }
  const Found found(machine);
  CHECK(found.warm_up == 4);
  CHECK(found.mean_ns() < 3 * kMs);
}

TEST_CASE("a loop in which counters were taken early and late is still the main part of the run") {
  Machine machine;
  for (int step = 0; step < 100; ++step) {
    model(machine, 2);
    if (step == 3 || step == 79)
      machine.trace.chunk.batch.kernels.back().flags = GpuWork::kDisturbed;
    machine.synchronize();
  }
  const Found found(machine);
  CHECK(found.dominant);
  std::ostringstream summary;
  report::print_summary(found.trace, summary);
  CHECK_THAT(summary.str(), HasText("20 steps of") && HasText("80 steps of warm-up and measuring"));
}

TEST_CASE("a slow step says what differed in it") {
  Machine machine;
  for (int step = 0; step < 12; ++step) {
    if (step == 7) machine.at(40).spend(30 * kMs, ThreadState::kFileIo);
    machine.at(10).launch("forward", step == 9 ? 5 * kMs : kMs);
    machine.launch("backward", kMs);
    machine.synchronize();
  }
  const Trace trace(machine.trace.save());
  const Rows rows(trace, "steps");
  CHECK(rows.show("slow") ==
        "false; false; false; false; false; false; false; true; false; true; false; false");
  CHECK_THAT(rows.show("step difference"),
             HasText("7 idle 30.00 ms longer, waiting for a file at train.py:40") &&
                 HasText("9 busy 4.00 ms longer"));
}

TEST_CASE("steps that take many times the usual are slow, even if they are a third of all") {
  Machine machine;
  for (int step = 0; step < 12; ++step) {
    if (step % 3 == 2) machine.spend(30 * kMs);
    machine.launch("forward", kMs);
    machine.synchronize();
  }
  const Trace trace(machine.trace.save());
  CHECK(Rows(trace, "steps").show("slow") ==
        "false; false; true; false; false; true; false; false; true; false; false; true");
}

TEST_CASE("the parts of a step add up to it, and each idle one has its line and state") {
  Machine machine;
  for (int step = 0; step < 11; ++step) {
    machine.at(5).spend(6 * kMs, ThreadState::kSleeping);
    machine.at(6).spend(3 * kMs, ThreadState::kRunning);
    machine.at(7).launch("forward", kMs);
    machine.at(8).synchronize();
  }
  const Trace trace(machine.trace.save());
  CHECK(Rows(trace, "step-parts").show("line cause host_state step_ns") ==
        "5 host-code sleeping 6000000; 6 host-code computing 3000000; 7 busy - 1000000; "
        "7 launching cuda-call 5000; 8 waiting cuda-call 5000");
  CHECK_THAT(Rows(trace, "gaps").show("file line function host_state total_ns"),
             HasText("train.py 5 main sleeping 66000000; train.py 6 main computing 33000000"));
}

TEST_CASE("the main thread explains a gap in which the launching thread only awaited work") {
  Machine machine;
  for (int step = 0; step < 11; ++step) {
    ThreadSampleRecord awaits{{machine.host_ns, 4 * kMs}, 101};
    awaits.state = ThreadState::kWaitingForLock;
    machine.trace.chunk.batch.thread_samples.push_back(awaits);
    machine.at(5).spend(4 * kMs, ThreadState::kRunning);
    machine.at(9).launch("backward", kMs);
    machine.trace.chunk.batch.calls.back().thread = 101;
    machine.synchronize();
  }
  const Trace trace(machine.trace.save());
  CHECK_THAT(Rows(trace, "step-parts").show("line host_state step_ns"),
             HasText("5 computing 4000000"));
}

}  // namespace
}  // namespace warpscope::test
