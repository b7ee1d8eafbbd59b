// What a trace lacks: time that was not recorded, and records that are missing.
#include "report/summary.hpp"
#include "rows.hpp"

using namespace warpscope;
using namespace warpscope::report;
using namespace warpscope::test;

namespace {

constexpr std::int64_t kMs = 1'000'000;

std::string summary_of(const Trace& trace) {
  std::ostringstream out;
  Reports reports(trace);
  print_summary(reports, out, {.width = 300});
  return out.str();
}

/// Standard output, then standard error.
std::string written(const Trace& trace, const std::string& name, Format format) {
  std::ostringstream out;
  std::ostringstream messages;
  Reports reports(trace);
  write_document({{reports.get(name)}, [&] { return reports.warnings(); }}, format, {.width = 300},
                 out, messages);
  return out.str() + messages.str();
}

}  // namespace

TEST_CASE("a pause is neither busy nor idle, but work that runs on into it is busy") {
  TraceBuilder b;
  add_record(b.chunk.batch.pauses, 0, 100);
  b.kernel("a", 150, 100);
  add_record(b.chunk.batch.pauses, 200, 1050);
  b.range("spans the pause", 150, 1250);
  b.kernel("a", 1300, 100);
  add_record(b.chunk.batch.pauses, 1450, 500);
  const Trace trace(b.save());
  CHECK(Rows(trace, "busy").show("busy_ns span_ns busy_pct unrecorded_ns") == "200 250 80 1000");
  CHECK(Rows(trace, "gaps").show("cause total_ns between_work_ns") ==
        "busy 200 200; host-code 100 0; host-code 50 50; not-recorded 1000 1000");
  CHECK(Rows(trace, "gaps", {.from_ns = 1000, .to_ns = 1350}).show("name total_ns time_pct") ==
        "busy 50 50; in its own code, in spans the pause 50 50; not recorded 250 -");
  CHECK_THAT(summary_of(trace),
             HasText("80.0% of the 250 ns") && HasText("1.00 us that were not recorded"));
}

TEST_CASE(
    "while one of the processes that share a GPU is paused, the GPU is not known to be idle") {
  TraceBuilder steady(100);
  steady.kernel("a", 0, 100);
  steady.kernel("a", 900, 100);
  TraceBuilder paused(200);
  paused.kernel("b", 100, 100);
  add_record(paused.chunk.batch.pauses, 300, 650);
  TraceBuilder elsewhere(300);
  elsewhere.chunk.metadata.devices[0].uuid = "GPU-2";
  elsewhere.kernel("c", 0, 10);
  elsewhere.kernel("c", 990, 10);
  const Trace trace(std::vector{steady.save(), paused.save(), elsewhere.save()});
  CHECK(Rows(trace, "busy", {.pids = {100, 200}}).show("busy_ns span_ns") == "300 400");
  CHECK(Rows(trace, "busy", {.pids = {300}}).show("busy_ns span_ns") == "20 1000");
  CHECK(Rows(trace, "gaps", {.pids = {100, 200}}).show("cause total_ns") ==
        "busy 300; host-code 100; not-recorded 600");
}

TEST_CASE("the time between two sessions of one process was not recorded") {
  const std::uint32_t second_pid = GENERATE(100U, 200U);
  TraceBuilder first(100);
  first.kernel("a", 0, 100);
  TraceBuilder second(second_pid);
  second.chunk.metadata.header = {.host = "node", .pid = second_pid, .start_ns = 900};
  second.kernel("a", 900, 100);
  CHECK(Rows(Trace(std::vector{first.save(), second.save()}), "gaps").show("cause total_ns") ==
        (second_pid == 100 ? "busy 200; not-recorded 800" : "busy 200; no-process 800"));
}

TEST_CASE("a trace that does not store its pauses has them outside the range that was captured") {
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"capture", "step"}}};
  for (const std::int64_t start_ns : {1000, 5000}) {
    b.range("step", start_ns, 300);
    b.kernel("a", start_ns + 100, 100);
  }
  CHECK(Rows(Trace(b.save()), "gaps").show("cause range total_ns") ==
        "busy - 200; host-code step 400; not-recorded - 3700");
}

TEST_CASE("with --capture api and no stored pauses, a silence is a pause if calls are missing") {
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"capture", "api"}}};
  const auto launch = [&](std::int64_t start_ns, std::uint64_t correlation) {
    b.call("cudaLaunchKernel", start_ns, kMs).correlation = correlation;
    b.kernel("a", start_ns + kMs, kMs).correlation = correlation;
  };
  launch(100 * kMs, 1);
  launch(110 * kMs, 2);  // No call lies between these two, so the program did not stop recording.
  launch(200 * kMs, 5);
  const Trace trace(b.save());
  const Rows gaps(trace, "gaps");
  CHECK(gaps.show("cause total_ns") ==
        "busy 3000000; host-code 8000000; launching 3000000; not-recorded 88000000");
  CHECK_THAT(gaps.caveats().at(0), HasText("does not store where its captures end"));
}

TEST_CASE("a recorded cudaProfilerStop tells a pause from the program's own time") {
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"capture", "api"}, {"api", "all"}}};
  b.kernel("a", 0, 100);
  b.call("cudaProfilerStop", 9 * kMs, 10).correlation = 50;
  b.kernel("a", 9 * kMs + 510, 100);
  const Trace trace(b.save());
  const Rows gaps(trace, "gaps");
  CHECK(gaps.show("cause total_ns") ==
        "busy 200; host-code 8999900; other-call 10; not-recorded 500");
  CHECK(gaps.caveats().empty());
}

TEST_CASE("a report shows what it lacks in every format, and says when that leaves it empty") {
  const Format format = GENERATE(Format::kTable, Format::kCsv, Format::kJson, Format::kMarkdown);
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"source", "on"}}};
  b.chunk.metadata.notes = {{"source-samples-dropped", "the GPU dropped them"},
                            {"untraced-device-launches", "children are missing", false}};
  b.chunk.metadata.losses = {{"source samples came too fast", 7}};
  b.kernel("a", 0, 10);
  b.copy(CopyKind::kHtoD, 1, 10, 10);
  const Trace trace(b.save());
  CHECK(Rows(trace, "lines").caveats().size() == 3);
  CHECK(Rows(trace, "transfers").caveats().empty());
  CHECK_THAT(written(trace, "lines", format),
             HasText("the lines report is empty") && HasText("the GPU dropped them") &&
                 HasText("dropped 7 records") && HasText("--source was given") &&
                 !HasText("this needs"));
  CHECK_THAT(written(trace, "kernels", format),
             HasText("children are missing") && !HasText("is empty"));
  const std::string summary = summary_of(trace);
  CHECK(summary.find("Hottest source lines") < summary.find("the GPU dropped them"));
  CHECK(summary.find("the GPU dropped them") == summary.rfind("the GPU dropped them"));
}

TEST_CASE("an empty report names the option that left its records out") {
  const auto [report, option, value] = GENERATE(table<std::string, std::string, std::string>(
      {{"memory", "memory", "off"}, {"ranges", "nvtx", "off"}, {"api", "api", "none"}}));
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{option, value}}};
  b.kernel("a", 0, 10);
  CHECK_THAT(written(Trace(b.save()), report, Format::kTable),
             HasText("recorded with --" + option + " " + value));
}

TEST_CASE("a capture with no allocation does not say that the program made none") {
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"capture", "api"}}};
  b.kernel("a", 0, 10);
  CHECK_THAT(written(Trace(b.save()), "memory", Format::kJson),
             HasText("while nothing was recorded"));
}

TEST_CASE("a note reaches the report that it affects, and not the others") {
  const auto [code, affected] =
      GENERATE(table<std::string, std::string>({{"untraced-calls", "api"},
                                                {"untraced-memsets", "transfers"},
                                                {"untraced-long-kernel", "kernels"},
                                                {"peer-kernels", "metrics"},
                                                {"graph-not-measured", "metrics"},
                                                {"top-differed", "metrics"},
                                                {"source-one-context", "lines"},
                                                {"cubins", "lines"}}));
  TraceBuilder b;
  b.chunk.metadata.notes = {{code, "something is missing"}};
  b.kernel("a", 0, 10);
  const Trace trace(b.save());
  for (const char* report : {"api", "transfers", "kernels", "metrics", "lines"}) {
    CAPTURE(code, report);
    CHECK(Rows(trace, report).caveats().size() == (report == affected ? 1 : 0));
  }
}

TEST_CASE("the sampled report names the columns that no sample measured") {
  TraceBuilder b;
  b.kernel("a", 0, 100);
  b.chunk.batch.gpu_samples.push_back({.sm_active_pct = 50,
                                       .instructions_pct = 5,
                                       .tensor_active_pct = 0,
                                       .pcie_read_bytes = 0,
                                       .pcie_write_bytes = 0});
  b.chunk.batch.gpu_samples[0].duration_ns = 100;
  CHECK(Rows(Trace(b.save()), "sampled").caveats() ==
        std::vector<std::string>{"the samples do not measure DRAM reads, DRAM writes"});
}

TEST_CASE("idle time beside work without times is in doubt until that work is known to be over") {
  const auto [sign, doubted] =
      GENERATE(table<std::string, std::string>({{"none", "81.00 ms"},
                                                {"a wait for its stream's neighbour", "81.00 ms"},
                                                {"a pause", "73.00 ms"},
                                                {"later work of its stream", "36.00 ms"},
                                                {"a wait for the GPU", "36.00 ms"}}));
  TraceBuilder b;
  b.chunk.metadata.notes.push_back({GENERATE("unfinished", "untraced-long-kernel"), "taken"});
  b.call("cudaLaunchKernel", 0, 0);
  KernelRecord& stuck = b.kernel("server", 0, 0);
  stuck.flags = GpuWork::kUntimed | GpuWork::kUnfinished;
  stuck.stream = 2;
  if (sign == "a pause") add_record(b.chunk.batch.pauses, 12 * kMs, 8 * kMs);
  for (std::int64_t i = 0; i < 10; ++i) {
    if (i == 4 && sign.starts_with("a wait")) {
      b.call(sign.ends_with("GPU") ? "cudaDeviceSynchronize" : "cudaStreamSynchronize", 32 * kMs,
             8 * kMs);
    }
    b.call("cudaLaunchKernel", 10 * i * kMs, 0);
    b.kernel("a", 10 * i * kMs, kMs).stream = i == 4 && sign.starts_with("later") ? 2 : 1;
  }
  const Trace trace(b.save());
  CHECK_THAT(summary_of(trace), HasText("no times (server)") && HasText("busy for " + doubted));
  const std::size_t later = Reports(trace, {.from_ns = 50 * kMs}).warnings().size();
  CHECK(later == (doubted == "36.00 ms" ? 1 : 2));
}

TEST_CASE("the gaps within queued work are not put down to the measuring that waits for it") {
  TraceBuilder b;
  b.call("cudaGraphLaunch", 0, 0);
  for (std::int64_t node = 0; node < 10; ++node) b.kernel("a", 10'000 * node, 9000);
  b.call("cudaGraphLaunch", 1000, kMs - 1000).flags = CallRecord::kDisturbed;
  b.kernel("a", kMs, 9000);
  CHECK(Rows(Trace(b.save()), "gaps").show("cause total_ns") ==
        "busy 99000; profiler 901000; waiting 9000");
}

TEST_CASE("the time before a chosen window is not called start-up") {
  TraceBuilder b;
  for (std::int64_t step = 0; step < 20; ++step) {
    b.call("cudaLaunchKernel", 10 * step * kMs, 0);
    b.kernel("a", 10 * step * kMs, 10 * kMs);
  }
  const Trace trace(b.save());
  std::ostringstream out;
  Reports reports(trace, {.from_ns = 100 * kMs});
  print_summary(reports, out, {.width = 300});
  CHECK_THAT(out.str(), HasText("10 steps of 10.00 ms in the chosen time."));
}

TEST_CASE("steps that measuring held up say so, since other threads ran on") {
  const bool held = GENERATE(true, false);
  TraceBuilder b;
  std::int64_t now_ns = 0;
  for (int step = 0; step < 8; ++step, now_ns += 10 * kMs) {
    if (held && step == 5) {
      b.call("cudaStreamSynchronize", now_ns, 500 * kMs).flags = CallRecord::kDisturbed;
      now_ns += 500 * kMs;
    }
    b.call("cudaLaunchKernel", now_ns, 0);
    b.kernel("a", now_ns, 10 * kMs);
  }
  const Trace trace(b.save());
  const Rows steps(trace, "steps");
  CHECK(steps.number(5, "duration_ns") == 10 * kMs);
  CHECK(steps.show("remark") == std::string("warm-up; -; -; -; -; ") +
                                    (held ? "without 500.0 ms of measuring" : "-") + "; -; -");
  CHECK(steps.caveats().size() == (held ? 1 : 0));
  CHECK((summary_of(trace).find("held the steps up for 500.0 ms") != std::string::npos) == held);
}
