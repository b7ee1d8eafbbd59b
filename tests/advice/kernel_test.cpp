#include <map>

#include "advice/advised.hpp"
#include "advice/print.hpp"

namespace warpscope::test {
namespace {

using Counters = std::map<std::string, double>;

constexpr double kSms = 132;
constexpr const char* kCompute = "sm__throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kMemory = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kDram = "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kL2 = "lts__throughput.avg.pct_of_peak_sustained_elapsed";
constexpr const char* kLoadEfficiency =
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct";
constexpr const char* kLoadSectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr const char* kStoreSectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
constexpr const char* kSectorsPerLoad =
    "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio";
constexpr const char* kActiveThreads = "smsp__average_thread_inst_executed_per_inst_executed.ratio";

std::string state(const std::string& name) {
  return "smsp__warp_issue_stalled_" + name + "_per_warp_active.pct";
}

void measure(TraceBuilder& trace, const Counters& counters) {
  if (counters.empty()) return;
  MeasurementRecord& record = trace.measure({});
  for (const auto& [name, value] : counters) {
    record.counters.push_back({trace.chunk.symbols.intern(name), value});
  }
}

/// For one launch of a millisecond.
Advised advise_on(const Shape& shape, const Counters& counters = {},
                  const std::string& name = "solve") {
  TraceBuilder trace;
  trace.kernel(name, 0, kMs, shape);
  measure(trace, counters);
  return Advised(trace);
}

Advised advise_on(const Counters& counters) { return advise_on(kGoodShape, counters); }

TEST_CASE("a small grid could gain the part of the GPU that it leaves empty") {
  const Advised advised = advise_on({.grid_x = 33, .block_x = 256, .registers = 32});
  REQUIRE(advised.rules == Rules{"small-grid"});
  CHECK(advised.saving_ns() == Approx(kMs * (1 - 33 / (kSms * 8))));
  CHECK_THAT(advised.top().advice, HasText("1,056"));
}

TEST_CASE("small grids that are brief, run side by side or are a library's are left alone") {
  const Shape small{.grid_x = 8, .block_x = 256, .registers = 32};
  CHECK(advise_on(small, {}, "ncclDevKernel_AllReduce").rules.empty());
  TraceBuilder trace;
  SECTION("brief") {
    for (int i = 0; i < 50; ++i) trace.kernel("solve", i * 10 * kUs, 10 * kUs, small);
  }
  SECTION("side by side") {
    for (int i = 0; i < 16; ++i) trace.kernel("solve", i * kUs, kMs, small).stream = i;
  }
  CHECK(Advised(trace).rules.empty());
}

TEST_CASE("a tail wave could gain the empty slots, and whole or many waves nothing") {
  const Advised advised = advise_on({.grid_x = 330, .block_x = 1024, .registers = 32});
  REQUIRE(advised.rules == Rules{"tail-wave"});
  CHECK(advised.saving_ns() == Approx(kMs * (1 - 330.0 / (2 * 264))));
  CHECK_THAT(advised.top().advice, HasText("264 blocks"));
  CHECK(advise_on({.grid_x = 2 * 264, .block_x = 1024, .registers = 32}).rules.empty());
  CHECK(advise_on({.grid_x = 10 * 264 + 1, .block_x = 1024, .registers = 32}).rules.empty());
}

TEST_CASE("low occupancy names its limiter, and a block size if one helps") {
  const Advised tiny = advise_on({.grid_x = 1 << 20, .block_x = 32, .registers = 16});
  REQUIRE(tiny.rules == Rules{"low-occupancy"});
  CHECK(tiny.saving_ns() == kMs * (1 - 32.0 / 256));
  CHECK_THAT(tiny.top().evidence, HasText("50.0%, limited by block slots"));
  CHECK_THAT(tiny.top().advice, HasText("blocks of 256 threads"));

  const Advised heavy = advise_on({.grid_x = 1 << 20, .block_x = 256, .registers = 255});
  REQUIRE(heavy.rules == Rules{"low-occupancy"});
  CHECK_THAT(heavy.top().evidence, HasText("registers (255 a thread)"));
  CHECK_THAT(heavy.top().advice, HasText("fewer registers"));

  CHECK(advise_on({.grid_x = 1 << 20, .block_x = 256, .registers = 64}).rules.empty());
}

TEST_CASE("a kernel at its DRAM roof is told that block size cannot help") {
  const Advised advised = advise_on({.grid_x = 1 << 20, .block_x = 32}, {{kDram, 90}});
  CHECK(advised.rules.empty());
  CHECK(advised.verdicts.at(0).verdict == "memory-bound");
  CHECK_THAT(advised.verdicts[0].text, HasText("90.0% of DRAM peak") && HasText("cannot help"));
}

TEST_CASE("the verdict follows the busiest unit, and is unknown if one was not measured") {
  const auto verdict = [](const Counters& counters) {
    const advice::Verdict found = advise_on(counters).verdicts.at(0);
    return found.verdict + " " + found.roof;
  };
  CHECK(verdict({{kCompute, 85}, {kMemory, 20}}) == "compute-bound SM");
  CHECK(verdict({{kCompute, 20}, {kMemory, 70}, {kDram, 70}, {kL2, 50}}) == "memory-bound DRAM");
  CHECK(verdict({{kCompute, 20}, {kMemory, 70}, {kDram, 10}, {kL2, 70}}) == "memory-bound L2");
  CHECK(verdict({{kCompute, 91}, {kMemory, 91}, {kDram, 10}, {kL2, 20}}) == "memory-bound L1");
  CHECK(verdict({{kCompute, 20}, {kMemory, 30}}) == "latency-bound memory");
  CHECK(verdict({{kDram, 0.1}, {kL2, 1.5}}) == "unknown L2");
  CHECK(verdict({{kDram, 30}}) == "unknown DRAM");
  CHECK(verdict({{kLoadSectors, 1}}) == "unknown ");
}

TEST_CASE("the microseconds that counters add to a short kernel do not lower its roof") {
  TraceBuilder trace;
  trace.kernel("gemv", 0, 11 * kUs, kGoodShape);
  measure(trace, {{kCompute, 20}, {kMemory, 55}, {kDram, 55}, {"gpu__time_duration.sum", 14e3}});
  const advice::Verdict found = Advised(trace).verdicts.at(0);
  CHECK(found.verdict == "memory-bound");
  CHECK(found.roof_pct.value() == Approx(55.0 * 14 / 11));
}

TEST_CASE("the work that counters give L2 is taken out of a kernel that has no other time") {
  TraceBuilder trace;
  trace.kernel("inc", 0, 0, kGoodShape).flags = GpuWork::kUntimed | GpuWork::kDisturbed;
  measure(trace, {{kCompute, 0.1}, {kMemory, 13}, {kL2, 14.6}, {"gpu__time_duration.sum", 3300}});
  const advice::Verdict found = Advised(trace).verdicts.at(0);
  CHECK(found.roof_pct.value() < 1);
}

TEST_CASE("the work that counters give L2 does not make a tiny kernel memory-bound") {
  const bool has_l2 = GENERATE(true, false);
  TraceBuilder trace;
  trace.kernel("arange", 0, 880, kGoodShape);
  // As an H100 measured one block of 64 threads.
  if (has_l2) {
    measure(trace, {{kCompute, 0.1},
                    {kMemory, 13.7},
                    {kDram, 0},
                    {kL2, 15.4},
                    {"gpu__time_duration.sum", 3490}});
  } else {
    measure(trace, {{kCompute, 0.1}, {kMemory, 15.4}, {"gpu__time_duration.sum", 3490}});
  }
  const advice::Verdict found = Advised(trace).verdicts.at(0);
  CHECK(found.verdict == "latency-bound");
  CHECK(found.roof_pct.value() < 5);
}

TEST_CASE("a short kernel in a range of its own has rates too low to be called latency-bound") {
  const auto [ns, pct, expected] = GENERATE(table<double, double, std::string>(
      {{100e3, 30, "unknown"}, {100e3, 70, "compute-bound"}, {5e6, 30, "latency-bound"}}));
  TraceBuilder trace;
  trace.chunk.metadata.notes.push_back({"padded-durations", "each kernel has its own range"});
  trace.kernel("solve", 0, kMs, kGoodShape);
  measure(trace, {{kCompute, pct}, {kMemory, 20}, {"gpu__time_duration.sum", ns}});
  const advice::Verdict found = Advised(trace).verdicts.at(0);
  CHECK(found.verdict == expected);
  if (expected == "unknown") CHECK_THAT(found.text, HasText("30.0% of SM peak or more"));
}

TEST_CASE("uncoalesced loads could gain their wasted share of all sectors") {
  Counters counters{
      {kLoadEfficiency, 12.5}, {kSectorsPerLoad, 32}, {kLoadSectors, 80e6}, {kStoreSectors, 20e6}};
  const Advised advised = advise_on(counters);
  REQUIRE(advised.rules == Rules{"uncoalesced"});
  CHECK(advised.saving_ns() == Approx(kMs * 70.0 / 100));

  SECTION("unless all threads read one address") { counters[kSectorsPerLoad] = 1; }
  SECTION("unless they are too few to matter") {
    counters[kLoadSectors] = 80e3;
    counters[kStoreSectors] = 20e3;
  }
  CHECK(advise_on(counters).rules.empty());
}

TEST_CASE("a fault in a kernel that was never timed has no saving, and not one of 0") {
  TraceBuilder trace;
  trace.kernel("solve", 0, 0, kGoodShape).flags = GpuWork::kUntimed;
  measure(trace, {{kLoadEfficiency, 12.5}});
  const Advised advised(trace);
  REQUIRE(advised.rules == Rules{"uncoalesced"});
  CHECK_FALSE(advised.top().saving_ns);
  CHECK(advised.next_steps.at(0).command == "warpscope run --set detailed --top 3 -- ./app");
}

TEST_CASE("one measured launch speaks for all launches of its shape") {
  TraceBuilder trace;
  for (int i = 0; i < 10; ++i) trace.kernel("solve", i * kMs, kMs, kGoodShape);
  measure(trace, {{kActiveThreads, 8}, {"gpu__time_duration.sum", 5.0 * kMs}});
  const Advised advised(trace);
  REQUIRE(advised.rules == Rules{"divergence"});
  CHECK(advised.saving_ns() == Approx(10 * kMs * (1 - 8 / 32.0)));
}

TEST_CASE("a verdict on a minor size of work says so, and --top is to measure the main one") {
  TraceBuilder trace;
  trace.kernel("norm", 0, 100 * kUs, kGoodShape);
  measure(trace, {{kDram, 90}, {"gpu__time_duration.sum", 100.0 * kUs}});
  for (int i = 1; i < 10; ++i) trace.kernel("norm", i * kMs, kMs, kGoodShape);
  const Advised advised(trace);
  CHECK_THAT(advice::verdict_sentence(advised.verdicts.at(0), advised.verdicts),
             HasText(", 100 us. "));
  CHECK_THAT(advised.next_steps.at(0).command, HasText("--top 1"));
}

TEST_CASE("a kernel of a graph that gives no counters is to be sampled instead") {
  TraceBuilder trace;
  trace.chunk.metadata.notes = {{"graph-not-measured", "it has a host node"}};
  const std::uint32_t graph = GENERATE(0, 1);
  trace.kernel("solve", 0, kMs, kGoodShape).graph = graph;
  CHECK_THAT(Advised(trace).next_steps.at(0).command,
             HasText(graph != 0 ? "run --source" : "run --set"));
}

TEST_CASE("lanes that a small block leaves empty are not divergence") {
  CHECK(advise_on({.grid_x = 1 << 20, .block_x = 16}, {{kActiveThreads, 16}}).rules ==
        Rules{"low-occupancy"});
}

TEST_CASE("bank conflicts cost a cycle each, and wide loads are not conflicts") {
  const double cycles = kSms * 1.98e6;
  const std::string wavefronts = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum";
  const std::string conflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum";
  const std::string loads = "smsp__sass_inst_executed_op_shared_ld.sum";
  const Advised advised = advise_on({{wavefronts, 0.64 * cycles}, {conflicts, 0.62 * cycles}});
  REQUIRE(advised.rules == Rules{"bank-conflict"});
  CHECK(advised.saving_ns() == Approx(0.62 * kMs));
  CHECK(advise_on({{wavefronts, 0.64 * cycles}, {loads, 0.16 * cycles}}).rules.empty());
  CHECK(advise_on({{wavefronts, 0.64 * cycles}, {loads, 0.02 * cycles}}).rules ==
        Rules{"bank-conflict"});
}

TEST_CASE("spills could gain local memory's share of the sectors") {
  const std::string local = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
  const Advised advised = advise_on({{local, 60e6}, {kLoadSectors, 20e6}});
  REQUIRE(advised.rules == Rules{"spill"});
  CHECK(advised.saving_ns() == Approx(0.75 * kMs));
  CHECK(advise_on({{local, 1e6}, {kLoadSectors, 20e6}}).rules.empty());
}

TEST_CASE("waiting at barriers is a fault only while no unit is busy") {
  const Counters waiting{
      {state("barrier"), 60}, {state("long_scoreboard"), 30}, {kCompute, 20}, {kMemory, 10}};
  const Advised advised = advise_on(waiting);
  REQUIRE(advised.rules == Rules{"barrier-stall"});
  CHECK(advised.saving_ns() == Approx(0.6 * kMs));
  CHECK(advise_on({{state("barrier"), 60}, {kCompute, 75}, {kMemory, 10}}).rules.empty());
}

TEST_CASE("a latency-bound kernel gets its top stall explained, up to its headroom") {
  const Advised advised = advise_on(
      {{state("long_scoreboard"), 80}, {state("wait"), 10}, {kCompute, 20}, {kMemory, 30}});
  REQUIRE(advised.rules == Rules{"latency-bound"});
  CHECK(advised.saving_ns() == Approx(0.7 * kMs));
  CHECK_THAT(advised.top().evidence, HasText("80.0% of their cycles waiting for loads"));
}

TEST_CASE("a fault in a kernel that takes little of the time is left out") {
  TraceBuilder trace;
  trace.kernel("minor", 0, kMs, {.block_x = 32});
  trace.kernel("major", kMs, 99 * kMs, kGoodShape);
  CHECK(Advised(trace).rules.empty());
}

TEST_CASE("a finding names its kernel's hottest line") {
  TraceBuilder trace;
  trace.kernel("solve", 0, kMs, {.block_x = 32});
  Symbols& symbols = trace.chunk.symbols;
  for (const std::uint32_t line : {7, 42}) {
    trace.chunk.batch.source_samples.push_back({.samples = line,
                                                .function = symbols.intern("solve"),
                                                .file = symbols.intern("solve.cu"),
                                                .line = line,
                                                .stall = symbols.intern("wait")});
  }
  CHECK(Advised(trace).top().source == "solve.cu:42");
}

TEST_CASE("the next command measures the kernels that matter and have no counters") {
  TraceBuilder trace;
  for (int i = 0; i < 10; ++i) trace.kernel("_Z5solvePf", i * kMs, kMs, kGoodShape);
  SECTION("one, by name") {
    CHECK(Advised(trace).next_steps.at(0).command ==
          "warpscope run --set detailed --kernel solve --launch-skip 1 --launch-count 3 -- ./app");
  }
  SECTION("two, by rank") {
    trace.kernel("other", 10 * kMs, 5 * kMs, kGoodShape);
    CHECK(Advised(trace).next_steps.at(0).command ==
          "warpscope run --set detailed --top 2 -- ./app");
  }
  SECTION("none, once they have them") {
    measure(trace, {{kCompute, 20}, {kMemory, 90}, {state("barrier"), 0}, {kLoadEfficiency, 100}});
    CHECK(Advised(trace).next_steps.empty());
  }
}

}  // namespace
}  // namespace warpscope::test
