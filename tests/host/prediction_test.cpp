#include <set>

#include "advice/print.hpp"
#include "host/machine.hpp"

namespace warpscope::test {
namespace {

constexpr int kSteps = 40;

struct Training {
  std::int64_t batch_ns = 0;  ///< that the workers take for each
  bool pinned = true;
  bool reads_loss = false;
  std::int64_t logging_ns = 0;
  std::int64_t after_upload_ns = 0;  ///< on the upload's line, unless it is pinned
  std::string after_upload_in;       ///< a function that this line calls, if any
};

void train(Machine& machine, const Training& how) {
  for (int step = 0; step < kSteps; ++step) {
    const std::int64_t wait_ns = (step + 1) * how.batch_ns - machine.host_ns;
    if (wait_ns > 0) machine.at(23).spend(wait_ns, ThreadState::kWaitingForProcess);
    machine.at(24).upload(40'000'000, how.pinned);
    if (!how.pinned) {
      machine.at(24, how.after_upload_in).spend(how.after_upload_ns, ThreadState::kRunning);
    }
    for (int layer = 0; layer < 20; ++layer) {
      machine.at(27).spend(40 * kUs);
      machine.launch(layer % 2 == 0 ? "conv" : "relu", 500 * kUs);
    }
    if (how.reads_loss) machine.at(31).synchronize();
    machine.at(32).spend(how.logging_ns, ThreadState::kRunning);
  }
}

Advised advice_for(const Training& how) {
  Machine machine;
  train(machine, how);
  return Advised(machine.trace);
}

/// Of one step, by running the program both ways.
double really_saved_ns(const Training& before, const Training& after) {
  Machine slow, fixed;
  train(slow, before);
  train(fixed, after);
  return static_cast<double>(slow.gpu_ns - fixed.gpu_ns) / kSteps;
}

Approx near(double ns) { return Approx(ns).epsilon(0.05); }

TEST_CASE("a healthy loop draws no finding") { CHECK(advice_for({}).rules.empty()); }

TEST_CASE("a wait for workers comes first, and pinning gains nothing until it is fixed") {
  const Training slow{.batch_ns = 100 * kMs, .pinned = false};
  const Advised advised = advice_for(slow);
  REQUIRE(advised.rules.size() >= 2);
  CHECK(Rules(advised.rules.begin(), advised.rules.begin() + 2) ==
        Rules{"input-wait", "pageable-copy"});
  CHECK(advised.top().line.value().number == 23);
  CHECK(advised.top().predicted_step_ns.value() == near(really_saved_ns(slow, {.pinned = false})));

  const advice::Finding& pinning = advised.findings[1];
  CHECK(pinning.matters_after == "input-wait");
  CHECK(pinning.predicted_step_ns.value() < kMs / 4);
  CHECK(pinning.predicted_later_ns.value() ==
        near(kSteps * really_saved_ns({.pinned = false}, {})));
}

TEST_CASE("once the workers keep up, pinning gains what it is predicted to") {
  const Advised advised = advice_for({.pinned = false});
  REQUIRE(advised.rules.at(0) == "pageable-copy");
  CHECK(advised.top().line.value().number == 24);
  CHECK(advised.top().predicted_step_ns.value() == near(really_saved_ns({.pinned = false}, {})));
}

TEST_CASE("freeing a pageable batch is part of what pinning saves") {
  const Training slow{.pinned = false, .after_upload_ns = 6 * kMs};
  const Advised advised = advice_for(slow);
  REQUIRE(advised.rules.at(0) == "pageable-copy");
  CHECK(advised.top().predicted_step_ns.value() == near(really_saved_ns(slow, {})));
  CHECK(std::ranges::count(advised.rules, "host-bound") == 0);
}

TEST_CASE("a pause that no sample saw is the freeing only just before the line after the upload") {
  const auto [next_line, sampled] =
      GENERATE(table<unsigned, bool>({{25, true}, {26, true}, {25, false}}));
  Machine machine;
  if (sampled) machine.at(1).spend(kMs, ThreadState::kRunning);
  for (int step = 0; step < kSteps; ++step) {
    machine.at(24).upload(40'000'000, false);
    machine.spend(6 * kMs);
    machine.at(next_line).launch("conv", 10 * kMs);
    machine.launch("relu", kMs);
  }
  const Advised advised(machine.trace);
  CHECK(std::ranges::count(advised.rules, "host-bound") == (next_line == 25 && sampled ? 0 : 1));
}

TEST_CASE("other work on an upload's line is the host's own") {
  const Training slow = GENERATE(
      Training{.pinned = false, .after_upload_ns = 30 * kMs},
      Training{.pinned = false, .after_upload_ns = 6 * kMs, .after_upload_in = "np.py:3 sort"});
  const Advised advised = advice_for(slow);
  CHECK(std::ranges::count(advised.rules, "host-bound") == 1);
  const auto pinning = std::ranges::find(advised.findings, "pageable-copy", &advice::Finding::rule);
  REQUIRE(pinning != advised.findings.end());
  CHECK(pinning->predicted_step_ns.value() == near(really_saved_ns({.pinned = false}, {})));
}

TEST_CASE("without the wait, the host's work would hide behind the GPU's") {
  const Training slow{.reads_loss = true, .logging_ns = 4 * kMs};
  const Advised advised = advice_for(slow);
  for (const auto& [rule, line, fixed] :
       {std::tuple("sync-in-loop", 31U, Training{.logging_ns = 4 * kMs}),
        std::tuple("host-bound", 32U, Training{.reads_loss = true})}) {
    const auto finding = std::ranges::find(advised.findings, rule, &advice::Finding::rule);
    REQUIRE(finding != advised.findings.end());
    CHECK(finding->line.value().number == line);
    CHECK(finding->predicted_step_ns.value() == near(really_saved_ns(slow, fixed)));
  }
}

TEST_CASE("a value that is no longer waited for is no longer copied by itself") {
  const auto predicted_with_copies_of = [](std::int64_t copy_ns) {
    Machine machine;
    for (int step = 0; step < 1000; ++step) {
      machine.at(5).launch("advance", 60 * kUs);
      machine.at(6).fetch_value(copy_ns);
      machine.spend(10 * kUs);
    }
    const Advised advised(machine.trace);
    REQUIRE(advised.rules.at(0) == "sync-in-loop");
    return advised.top().predicted_step_ns.value();
  };
  CHECK(predicted_with_copies_of(2 * kUs) - predicted_with_copies_of(kUs) == near(kUs));
}

TEST_CASE("a wait that is over at once matters after the launches that keep the host behind") {
  const bool reads_loss = GENERATE(false, true);
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(23).spend(kMs, ThreadState::kRunning);
    for (int layer = 0; layer < 300; ++layer) {
      machine.at(27).spend(50 * kUs);
      machine.launch(layer % 2 == 0 ? "conv" : "relu", 10 * kUs);
    }
    reads_loss ? machine.at(31).read_value() : void(machine.launch("sum", kUs));
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules ==
          (reads_loss ? Rules{"launch-bound", "sync-in-loop"} : Rules{"launch-bound"}));
  if (!reads_loss) return;
  const advice::Finding& wait = advised.findings[1];
  CHECK(wait.line.value().number == 31);
  CHECK(wait.matters_after == "launch-bound");
  CHECK(wait.predicted_later_ns.value() == near(kSteps * kMs));
}

TEST_CASE("a loader without workers is blamed where a batch is fetched, with its costliest line") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    const std::string loader = "/site-packages/torch/utils/data/dataloader.py:9 __next__";
    machine.in({"train.py:23 main", loader, "train.py:7 __getitem__"})
        .spend(30 * kMs, ThreadState::kRunning);
    machine.in({"train.py:23 main", loader}).spend(10 * kMs, ThreadState::kRunning);
    machine.at(27).launch("forward", kMs);
    machine.synchronize();
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"input-wait"});
  CHECK(advised.top().line.value().number == 23);
  CHECK_THAT(advised.top().evidence, HasText("spent 75.0% of that at train.py:7."));
}

TEST_CASE("of two lines with nearly the same part in a fault, the first is named") {
  const std::int64_t second_bytes = GENERATE(39'000'000, 41'000'000, 60'000'000);
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(24).upload(40'000'000, false);
    machine.at(25).upload(second_bytes, false);
    machine.at(27).launch("forward", 10 * kMs);
  }
  CHECK(Advised(machine.trace).top().line.value().number == (second_bytes < 50'000'000 ? 24 : 25));
}

TEST_CASE("loading code for what follows the loop is no finding") {
  Machine machine;
  train(machine, {});
  machine.synchronize();
  machine.load_code(200 * kMs);
  machine.launch("norm", 10 * kUs);
  CHECK(Advised(machine.trace).rules.empty());
}

TEST_CASE("a kernel whose shape XLA or torch.compile chose gets no advice about its shape") {
  const auto [name, found] =
      GENERATE(table<std::string, bool>({{"gemm_fusion_dot_general_12", false},
                                         {"input_reduce_fusion", false},
                                         {"triton_poi_fused_add_0", false},
                                         {"sensor_fusion", true}}));
  TraceBuilder trace;
  trace.chunk.metadata.header->command = {"./app"};
  trace.kernel(name, 0, kMs, {.grid_x = 1 << 16, .block_x = 32, .registers = 32});
  CHECK(Advised(trace).rules == (found ? Rules{"low-occupancy"} : Rules{}));
}

TEST_CASE("a second wait for the same workers takes nothing from the gain of fixing the first") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(10).spend(20 * kMs, ThreadState::kWaitingForProcess);
    machine.at(11).launch("forward", kMs);
    machine.launch("backward", kMs);
    machine.synchronize();
    if (step % 10 != 8) continue;
    machine.at(20).spend(5 * kMs, ThreadState::kWaitingForProcess);
    machine.at(21).launch("validate", kMs);
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules.at(0) == "input-wait");
  CHECK(advised.top().predicted_step_ns.value() == near(20 * kMs));
}

const std::string kQueue = "multiprocessing/queues.py:9 Queue.get";

/// A worker delivers a batch every `batch_ns`, and the host pauses before it launches.
std::int64_t consume(Machine& machine, std::int64_t batch_ns, std::int64_t pause_ns) {
  for (int step = 0; step < kSteps; ++step) {
    const std::int64_t wait_ns = (step + 1) * batch_ns - machine.host_ns;
    if (wait_ns > 0) machine.at(8, kQueue).spend(wait_ns, ThreadState::kBlocked);
    machine.at(9).spend(pause_ns, ThreadState::kRunning);
    machine.at(10).launch("forward", 6 * kMs);
    machine.at(11).synchronize();
  }
  return machine.gpu_ns;
}

TEST_CASE("a pause gains nothing while workers set the pace, even if it is longer than the wait") {
  const std::int64_t pause_ns = GENERATE(10, 25, 31) * kMs;
  Machine slow, fixed;
  const auto saved_ns = consume(slow, 40 * kMs, pause_ns) - consume(fixed, 0, pause_ns);
  const Advised advised(slow.trace);
  REQUIRE(advised.rules.at(0) == "input-wait");
  CHECK(advised.top().line.value().number == 8);
  CHECK(advised.top().predicted_step_ns.value() ==
        Approx((saved_ns - 40 * kMs) / (kSteps - 1)).epsilon(0.05));
  const auto pause = std::ranges::find(advised.findings, "host-bound", &advice::Finding::rule);
  REQUIRE(pause != advised.findings.end());
  CHECK(pause->matters_after == "input-wait");
}

TEST_CASE("workers that start when asked, or are late only now and then, hide no other pause") {
  const auto [wait, wait_ns, every] = GENERATE(table<std::string, std::int64_t, int>(
      {{"multiprocessing/pool.py:9 Pool.map", 30 * kMs, 1}, {kQueue, 50 * kMs, 10}}));
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    if (step % every == 0) machine.at(8, wait).spend(wait_ns, ThreadState::kWaitingForLock);
    machine.at(9).spend(20 * kMs, ThreadState::kRunning);
    machine.at(10).launch("forward", kMs);
    machine.synchronize();
  }
  const Advised advised(machine.trace);
  const auto pause = std::ranges::find(advised.findings, "host-bound", &advice::Finding::rule);
  REQUIRE(pause != advised.findings.end());
  CHECK(pause->predicted_step_ns.value() == near(20 * kMs));
}

TEST_CASE("freeing that no sample saw is no wait for workers, though they had a head start") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    if (step > 3) machine.at(23, kQueue).spend(100 * kMs, ThreadState::kBlocked);
    machine.at(24).upload(40'000'000, false);
    machine.spend(6 * kMs);
    machine.at(25).launch("conv", 10 * kMs);
    machine.synchronize();
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules.at(1) == "pageable-copy");
  CHECK(advised.findings[1].matters_after == "input-wait");
}

TEST_CASE("a write that both computes and waits is one finding") {
  const std::int64_t wait_ns = GENERATE(4, 8) * kMs;
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(5).spend(6 * kMs, ThreadState::kRunning);
    machine.spend(wait_ns, ThreadState::kFileIo);
    machine.at(6).launch("forward", 10 * kUs);
  }
  const Advised advised(machine.trace);
  CHECK(advised.rules == Rules{wait_ns > 6 * kMs ? "input-wait" : "host-bound"});
  CHECK(advised.top().predicted_step_ns.value() == near(6 * kMs + wait_ns));
  CHECK_THAT(advised.top().evidence, HasText("computing") && HasText("waiting for a file"));
}

TEST_CASE("each state of a pause is a finding of its own, and an unsampled one precedes its line") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(4).spend(4 * kMs, ThreadState::kSleeping);
    machine.at(5).spend(6 * kMs, ThreadState::kRunning);
    machine.at(6).launch("forward", 10 * kUs);
    machine.spend(3 * kMs);
    machine.at(8).launch("backward", 10 * kUs);
  }
  std::vector<std::string> lines;
  const Advised advised(machine.trace);
  for (const advice::Finding& finding : advised.findings) {
    lines.push_back(advice::line_sentence(finding.line.value()));
  }
  CHECK(lines == Rules{"At train.py:5", "At train.py:4", "Before train.py:8"});
}

TEST_CASE("a line in a helper comes with its caller, but a line of the loop does not") {
  const std::string start = "train.py:90 <module>";
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.in({start, "train.py:50 main", "train.py:7 choose", "train.py:7 <listcomp>"});
    machine.spend(6 * kMs, ThreadState::kRunning);
    machine.in({start, "train.py:51 main"}).spend(4 * kMs, ThreadState::kSleeping);
    machine.in({start, "train.py:52 main"}).launch("forward", 10 * kUs);
  }
  std::vector<std::string> lines;
  const Advised advised(machine.trace);
  for (const advice::Finding& finding : advised.findings) {
    lines.push_back(advice::line_sentence(finding.line.value()));
  }
  CHECK(lines == Rules{"At train.py:7 (called from train.py:50)", "At train.py:51"});
}

TEST_CASE("a finding tells two files of one name apart, and says when it has few samples") {
  const int steps = GENERATE(10, 100);
  Machine machine;
  for (int step = 0; step < steps; ++step) {
    machine.in({"/job/a/util.py:4 main"}).spend(2 * kMs, ThreadState::kRunning);
    machine.in({"/job/b/util.py:4 main"}).launch("forward", 10 * kUs);
  }
  const Advised advised(machine.trace);
  CHECK(advised.top().line.value().place == "a/util.py:4");
  CHECK((advised.top().evidence.find("few samples") != std::string::npos) == (steps == 10));
}

TEST_CASE("compiling that goes on through the run is a finding, and compiling that ends is none") {
  const auto serve = [](Machine& machine, const std::set<int>& compiles_at) {
    for (int step = 0; step < kSteps; ++step) {
      if (compiles_at.contains(step)) {
        machine.at(9, "jax/_src/compiler.py:9 backend_compile");
        machine.spend(150 * kMs, ThreadState::kRunning);
        machine.load_code(2 * kMs);
      }
      machine.at(9).upload(100'000, true);
      machine.launch("fusion", 5 * kMs);
    }
  };
  Machine slow, fixed, bucketed;
  serve(slow, {0, 1, 2, 3, 5, 8, 9, 14, 22, 31});
  serve(fixed, {0});
  serve(bucketed, {0, 1, 2, 3, 5, 8, 9, 14});
  const Advised advised(slow.trace);
  CHECK(advised.top().subject == "the host is compiling");
  CHECK(advised.top().line.value().number == 9);
  CHECK(advised.top().predicted_ns.value() == near(slow.gpu_ns - fixed.gpu_ns));
  CHECK(Advised(bucketed.trace).rules.empty());
}

TEST_CASE("values that Python reads one by one get the advice for reading, and not for uploads") {
  const auto evaluate = [](Machine& machine, int reads) {
    machine.trace.chunk.metadata.header->command = {"python3", "train.py"};
    for (int step = 0; step < kSteps; ++step) {
      machine.at(5).launch("forward", 2 * kMs);
      machine.launch("compare", 100 * kUs);
      for (int i = 0; i < reads; ++i) {
        machine.at(7).spend(4 * kUs);
        machine.read_value();
      }
    }
  };
  Machine slow, fixed;
  const int reads = GENERATE(100, 1000);
  evaluate(slow, reads);
  evaluate(fixed, 0);
  const Advised advised(slow.trace);
  CHECK(advised.rules == Rules{"sync-in-loop"});
  CHECK(advised.top().line.value().number == 7);
  CHECK_THAT(advised.top().advice, HasText(".item()"));
  // An untraced run would not have spent this on each copy and its stack.
  const int tracing_ns = kSteps * reads * (1800 + 1000);
  CHECK(advised.top().predicted_ns.value() ==
        Approx(slow.gpu_ns - fixed.gpu_ns - tracing_ns).epsilon(0.03));
}

TEST_CASE("a faster kernel gains nothing while the host is what the GPU waits for") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    machine.at(5).spend(10 * kMs, ThreadState::kRunning);
    machine.at(6).launch("solve", 2 * kMs, {.block_x = 32});
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"host-bound", "small-grid"});
  CHECK(advised.findings[1].matters_after == "host-bound");
}

TEST_CASE("a run that is too long to replay is predicted from its first part") {
  constexpr int kMany = 600'000;
  Machine machine;
  for (int step = 0; step < kMany; ++step) {
    machine.spend(300 * kUs);
    machine.launch("solve", 100 * kUs);
    if (step % 50'000 == 0) machine.trace.next_chunk();
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"host-bound"});
  CHECK(advised.top().predicted_step_ns.value() == near(200 * kUs));
  CHECK(advised.top().predicted_ns.value() == near(200.0 * kUs * kMany));
}

TEST_CASE("a mostly idle GPU gets a finding even if no gap is large") {
  Machine machine;
  for (int step = 0; step < 10; ++step) {
    for (int line = 1; line <= 20; ++line) {
      machine.at(line).spend(300 * kUs);
      machine.launch("k" + std::to_string(line), 30 * kUs);
    }
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"host-bound"});
  CHECK_THAT(advised.top().evidence, HasText("no one large cause"));
}

TEST_CASE("many small gaps are given the states that were sampled in them") {
  const bool waits_afterwards = GENERATE(false, true);
  Machine machine;
  for (int step = 0; step < 10; ++step) {
    for (int line = 1; line <= 20; ++line) {
      machine.at(line).spend(3 * kMs, line <= 15 ? ThreadState::kSleeping : ThreadState::kRunning);
      machine.launch("k" + std::to_string(line), 30 * kUs);
    }
  }
  for (int i = 0; waits_afterwards && i < 2000; ++i) {
    machine.at(40).launch("check", 60 * kUs);
    machine.synchronize();
    machine.spend(60 * kUs);
  }
  const Advised advised(machine.trace);
  const auto idle = std::ranges::find(advised.findings, "host-bound", &advice::Finding::rule);
  REQUIRE(idle != advised.findings.end());
  CHECK(idle->subject == "the host is sleeping");
  CHECK_THAT(idle->evidence, HasText("outside CUDA: sleeping (7") && HasText("or computing (2"));
}

TEST_CASE("a rare wait for a loader is named though small gaps are most of the idle time") {
  Machine machine;
  for (int step = 0; step < 10; ++step) {
    if (step == 6) machine.at(23).spend(45 * kMs, ThreadState::kWaitingForProcess);
    for (int line = 1; line <= 20; ++line) {
      machine.at(line).spend(300 * kUs);
      machine.launch("k" + std::to_string(line), 30 * kUs);
    }
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"input-wait"});
  CHECK(advised.top().line.value().number == 23);
}

TEST_CASE("one long pause in a few steps is named, with the doubt that it recurs") {
  const bool loads = GENERATE(true, false);
  Machine machine;
  for (int step = 0; step < 5; ++step) {
    if (step == 3) {
      machine.at(23).spend(400 * kMs,
                           loads ? ThreadState::kWaitingForProcess : ThreadState::kRunning);
    }
    machine.at(27).launch("conv", 20 * kMs);
    machine.at(31).synchronize();
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{loads ? "input-wait" : "host-bound"});
  CHECK(advised.top().line.value().number == 23);
  CHECK_THAT(advised.top().evidence, HasText(loads ? "waiting for workers" : "computing") &&
                                         HasText("One pause of 400.0 ms"));
}

TEST_CASE("eager work before a loop of graphs is start-up, and graphs are not suggested twice") {
  const bool in_each_step = GENERATE(false, true);
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    for (int i = 0; i < (step == 0 || in_each_step ? 400 : 0); ++i) {
      machine.spend(20 * kUs);
      machine.launch("k" + std::to_string(i % 50), 2 * kUs);
    }
    machine.replay(1, 20, 20 * kUs);
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == (in_each_step ? Rules{"launch-bound"} : Rules{}));
  if (in_each_step) CHECK_THAT(advised.top().advice, HasText("outside the program's graphs"));
}

TEST_CASE("a framework's longer gaps are no second finding, since a graph removes them too") {
  Machine machine;
  for (int step = 0; step < kSteps; ++step) {
    for (int i = 0; i < 100; ++i) {
      machine.spend(i % 20 == 0 ? 600 * kUs : 20 * kUs);
      machine.launch("k" + std::to_string(i), 3 * kUs);
    }
    machine.synchronize();
  }
  const Advised advised(machine.trace);
  REQUIRE(advised.rules == Rules{"launch-bound"});
  CHECK(advised.top().predicted_step_ns.value() > 5 * 600 * kUs + 95 * 20 * kUs - 100 * 4 * kUs);
}

TEST_CASE("a kernel that shared memory limits, or Triton's, is judged only by its counters") {
  const bool triton = GENERATE(false, true);
  const Shape tiled{.grid_x = 1 << 16,
                    .block_x = 128,
                    .registers = triton ? 255U : 32U,
                    .dynamic_shared_bytes = triton ? 0 : 100'000U};
  const auto advised = [&](std::optional<double> busiest_pct) {
    TraceBuilder trace;
    trace.kernel("matmul", 0, kMs, tiled).stack =
        trace.stack({triton ? "/site-packages/triton/runtime/jit.py:9 run" : "app.py:9 main"});
    if (busiest_pct) {
      trace.measure({{"sm__throughput.avg.pct_of_peak_sustained_elapsed", *busiest_pct},
                     {"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", 10}});
    }
    return Advised(trace);
  };
  CHECK(advised(std::nullopt).rules.empty());
  CHECK(advised(70).rules.empty());
  const Advised starved = advised(20);
  REQUIRE(starved.rules == Rules{"low-occupancy"});
  CHECK_THAT(starved.top().advice, HasText(triton ? "num_stages" : "less shared memory") &&
                                       !HasText("__launch_bounds__") && !HasText("blocks of 256"));
}

TEST_CASE("a kernel that runs for 60 us in all draws nothing, and NCCL's no counters") {
  TraceBuilder brief, collective;
  brief.kernel("solve", 0, 60 * kUs, {.block_x = 32});
  CHECK(Advised(brief).rules.empty());
  collective.kernel("ncclDevKernel_AllReduce", 0, 50 * kMs, {.grid_x = 8, .block_x = 512});
  CHECK(Advised(collective).next_steps.empty());
}

TEST_CASE("the next command keeps the options that chose what was recorded") {
  TraceBuilder trace;
  trace.chunk.metadata.header->options = {{"capture", "my step"}, {"torch", "1"}, {"source", "1"}};
  trace.range("my step", 0, kMs);
  trace.kernel("solve", 0, kMs, kGoodShape);
  CHECK(Advised(trace).next_steps.at(0).command ==
        "warpscope run --set detailed --kernel solve --capture 'my step' --torch -- ./app");
}

}  // namespace
}  // namespace warpscope::test
