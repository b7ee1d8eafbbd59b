// Units, names and renderers.
#include "metrics/sections.hpp"
#include "report/distinct_names.hpp"
#include "report/safe_text.hpp"
#include "report/short_name.hpp"
#include "report/summary.hpp"
#include "report/units.hpp"
#include "rows.hpp"
#include "support/scratch.hpp"

using namespace warpscope;
using namespace warpscope::report;
using namespace warpscope::test;

TEST_CASE("quantities get the unit that keeps them short") {
  CHECK(format_duration(999) == "999 ns");
  CHECK(format_duration(13'550'000) == "13.55 ms");
  CHECK(format_duration(999'970) == "1.00 ms");
  CHECK(format_duration(7200e9) == "7200.0 s");
  CHECK(format_time(1'234'567'000) == "1,234.567 ms");
  CHECK(format_bytes(64 << 20) == "64.00 MiB");
  CHECK(format_bandwidth(25.3e9) == "25.30 GB/s");
  CHECK(format_measure(32, "sector/request") == "32 sectors/request");
  CHECK(format_count(-123'456) == "-123,456");
  CHECK(format_value(1.102, Type::kRatio) == "+10.2%");
  CHECK(format_value(2.5, Type::kRatio) == "2.50x");
  CHECK(format_value(0.0 / 0.0, Type::kNumber) == "-");
}

TEST_CASE("a share that is not nothing or everything never reads as if it were") {
  CHECK(format_percent(0) == "0.0%");
  CHECK(format_percent(0.01) == "<0.1%");
  CHECK(format_percent(99.99) == ">99.9%");
  CHECK(format_percent(100) == "100.0%");
}

TEST_CASE("controls and bytes that are not UTF-8 are spelled out") {
  CHECK(printable("a\x1b[0m\n\x7f") == "a\\x1b[0m\\n\\x7f");
  CHECK(printable("\xc2\x9b") == "\\u009b");
  CHECK(printable("\xc0\xaf \xed\xa0\x80 \xe2\x82") == "\\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82");
  CHECK(printable("é€😀") == "é€😀");
  CHECK(Json(std::string("\"\\\0\xff", 4)).text() == R"("\"\\\u0000\\xff")");
  CHECK(csv_field("@SUM(1,2)") == "\"'@SUM(1,2)\"");
  CHECK(markdown_text("<b>|*x*") == "\\<b\\>\\|\\*x\\*");
}

TEST_CASE("JSON keeps the order of keys, and has null for what is no number") {
  const Json list = Json::array({1, 2.5, 1e6, 0.0 / 0.0, std::optional<int>(), true, "x"});
  CHECK(list.text() == R"([1, 2.5, 1000000, null, null, true, "x"])");
  const auto object = [](Json::Layout layout) {
    return Json::object({{"b", UINT64_MAX}}, layout).add("a\"", Json::array()).text();
  };
  CHECK(object(Json::Layout::kCompact) == R"({"b":18446744073709551615,"a\"":[]})");
  CHECK(object(Json::Layout::kLines) == "{\n\"b\": 18446744073709551615,\n\"a\\\"\": []\n}");
}

TEST_CASE("text is cut by terminal columns, and never inside a character") {
  CHECK(elide("abcdefghijklmnop", 12) == "abcdef...nop");
  CHECK(elide("一二三四五六七八九十", 12) == "一二三...十");
}

TEST_CASE("a kernel's name loses what says least first") {
  const std::string name =
      "void at::native::(anonymous namespace)::apply<4, at::Add<c10::Half>, std::array<char*, 3ul> "
      ">(int, at::Add<c10::Half>)";
  CHECK(short_name(name, 100) ==
        "at::native::(anonymous namespace)::apply<4, at::Add<c10::Half>, std::array<char*, 3ul> >");
  CHECK(short_name(name, 60) == "apply<4, Add<Half>, array<char*, 3ul>>");
  CHECK(short_name(name, 28) == "apply<4, Add<Half>, ...>");
  CHECK(base_name(name) == "apply");
  CHECK(short_name("void k<at::gelu(at::Iter&)::{lambda()#1}::operator()() "
                   "const::{lambda(float)#1}, 2>(int)",
                   30) == "k<gelu, 2>");
  CHECK(short_name("graph (3 nodes)") == "graph (3 nodes)");
  for (const std::string& hostile : {name, std::string(65536, '<'), std::string(65536, ')'),
                                     std::string("::{lambda)::{lambda")}) {
    for (std::size_t width = 8; width < 50; width += 3)
      CHECK(display_width(short_name(hostile, width)) <= width);
  }
}

TEST_CASE("a narrow terminal loses optional columns, and names that look alike are told apart") {
  Table table{.title = "T",
              .columns = {{"calls", "Calls", Type::kCount},
                          {"max_ns", "Max", Type::kDuration, Show::kIfRoom},
                          {"hidden", "Hidden", Type::kCount, Show::kData},
                          {"name", "Name", Type::kKernel}}};
  table.set_rows({{1200, 1500, 1, "void kernel<1, 2, 3, 4, 5, 6, 7, float>(int)"},
                  {3, {}, 1, "void kernel<1, 2, 3, 4, 5, 6, 7, double>(int)"},
                  {1, 1, 1, "last"}});
  const auto text = [&](const Style& style) {
    std::ostringstream out;
    write_terminal(table, out, style);
    return out.str();
  };
  CHECK(text({.width = 60}) ==
        "T\n"
        "  Calls      Max  Name\n"
        "  1,200  1.50 us  kernel<1, 2, 3, 4, 5, 6, 7, float>\n"
        "      3        -  kernel<1, 2, 3, 4, 5, 6, 7, double>\n"
        "      1     1 ns  last\n");
  CHECK(text({.width = 36, .limit = 2}) ==
        "T\n"
        "  Calls  Name\n"
        "  1,200  kernel<..float..>\n"
        "      3  kernel<..double..>\n"
        "  ... and 1 more row\n");
}

TEST_CASE("units and then optional columns give way before a label is cut") {
  const std::string label = "Global Load Sectors for Each Request That a Warp Made to L1";
  Table table{.columns = {{"label", "Metric"},
                          {"unit", "", Type::kText, Show::kData},
                          {"min", "Min", Type::kMeasure, Show::kIfRoom},
                          {"max", "Max", Type::kMeasure, Show::kIfRoom},
                          {"avg", "Avg", Type::kMeasure}}};
  table.set_rows({{label, "sector/request", 4, 32, 18}});
  const auto row = [&](std::size_t width) {
    std::ostringstream out;
    write_terminal(table, out, {.width = width});
    return out.str().substr(out.str().find('\n') + 1);
  };
  CHECK(row(120) == "  " + label + "  4 sectors/request  32 sectors/request  18 sectors/request\n");
  CHECK(row(119) == "  " + label + "    4   32  18 sectors/request\n");
  CHECK(row(90) == "  " + label + "  18 sectors/request\n");
  CHECK_THAT(row(80), HasText("..."));
}

TEST_CASE("a late label that is longer than the first ones is not cut while its line has room") {
  std::ostringstream out;
  Table table{.columns = {{"name", "Name"}, {"n", "N", Type::kId}}};
  table.set_rows(3000, [](std::size_t i) {
    return Row{i < 2999 ? "short" : "a much longer label", 1};
  });
  write_terminal(table, out);
  CHECK_THAT(out.str(), HasText("a much longer label"));
}

TEST_CASE("the members of a family of kernels keep the words that set them apart") {
  const std::vector<std::string> names = {
      "void at::elementwise_kernel<4, at::Wrapper<at::AddFunctor<float> >, Array<3ul> >(int)",
      "void at::elementwise_kernel<4, at::Wrapper<at::GeluFunctor<float> >, Array<3ul> >(int)",
      "void at::elementwise_kernel<4, at::Wrapper<at::GeluFunctor<float> >, Array<3ul> >(long)",
      "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_stage3_execute_kernel",
      "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize128x64x8_stage3_execute_kernel"};
  const auto shortened = [&](std::size_t width) {
    DistinctNames distinct;
    for (const std::string& name : names) distinct.introduce(name);
    std::vector<std::string> all = names;
    for (std::string& name : all) name = distinct.of(name, width);
    return all;
  };
  CHECK(shortened(42) == std::vector<std::string>{"elementwise_kernel<..AddFunctor..>",
                                                  "elementwise_kernel<..GeluFunctor..>",
                                                  "elementwise_kernel<..GeluFunctor..> #2",
                                                  "sm80_xmma_gemm..tn..tilesize64x64x8..",
                                                  "sm80_xmma_gemm..nn..tilesize128x64x8.."});
  for (std::size_t width = 12; width < 60; ++width) {
    CHECK(std::ranges::max(shortened(width), {}, &std::string::size).size() <= width);
  }
}

TEST_CASE("a long table is written as its rows come, and loses none") {
  std::ostringstream out;
  Table table{.columns = {{"n", "N", Type::kId}}};
  table.set_rows(5000, [&](std::size_t i) {
    if (i == 4000) CHECK_THAT(out.str(), HasText("3999\n"));
    return Row{i};
  });
  write_terminal(table, out);
  CHECK(std::ranges::count(out.str(), '\n') == 5001);
}

namespace {

std::string summary_of(const std::string& path) {
  std::ostringstream out;
  const Trace trace(path);
  Reports reports(trace);
  print_summary(reports, out, {.width = 300});
  return out.str();
}

std::string run_alone(const Run& run) {
  format::ChunkWriter chunk(format::new_recording_id(), true);
  chunk.metadata.run = run;
  return write_scratch_file(chunk.encode());
}

}  // namespace

TEST_CASE("the summary gives the busy share, and warns of a throttled or shared GPU") {
  TraceBuilder b;
  b.kernel("a", 1000, 1000);
  b.kernel("b", 1500, 1000);
  b.kernel("a", 4500, 500);
  ConditionRecord& idle = add_record(b.chunk.batch.conditions, 0);
  idle.throttle_reasons = 0x1;
  idle.other_processes = 0;
  SECTION("an idle GPU is not throttled") {
    const std::string text = summary_of(b.save());
    CHECK_THAT(text, HasText("busy for 2.00 us: 50.0% of the 4.00 us") && !HasText("warning"));
  }
  SECTION("nor is one that gives up a step of its clock to the power cap") {
    idle.sm_clock_mhz = 1980;
    ConditionRecord& capped = add_record(b.chunk.batch.conditions, 10);
    capped.throttle_reasons = 0x4;
    capped.sm_clock_mhz = 1965;
    CHECK_THAT(summary_of(b.save()), !HasText("warning"));
  }
  SECTION("a hot one is") {
    ConditionRecord& hot = add_record(b.chunk.batch.conditions, 10);
    hot.throttle_reasons = 0x24;
    hot.sm_clock_mhz = 1200;
    hot.other_processes = 2;
    CHECK_THAT(summary_of(b.save()),
               HasText("throttled (power cap, temperature) in 1 of 2 samples, down to 1200 MHz") &&
                   HasText("shared with 2 other processes"));
  }
}

TEST_CASE("the summary says why there is no GPU work") {
  CHECK_THAT(summary_of(run_alone({.command = {"ls"}, .exit_code = 0})),
             HasText("never started CUDA"));
  CHECK_THAT(summary_of(run_alone({.command = {"ls"}, .signal = 11})),
             HasText("signal 11") && HasText("before it started CUDA"));
  TraceBuilder b;
  b.call("cudaMalloc", 0, 10);
  SECTION("nothing was launched") {
    CHECK_THAT(summary_of(b.save()), HasText("launched no kernel"));
  }
  SECTION("it was cut short") {
    CHECK_THAT(summary_of(b.save(false)), HasText("cut short before"));
  }
  SECTION("a launch failed") {
    b.call("cudaEventQuery", 10, 1).result = 600;
    b.call("cudaLaunchKernel", 20, 10).result = 209;
    CHECK_THAT(summary_of(b.save()),
               HasText("cudaLaunchKernel failed with CUDA error 209") && HasText("-arch"));
  }
  SECTION("the capture never began") {
    b.chunk.metadata.header = {.pid = 100, .options = {{"capture", "solve"}}};
    CHECK_THAT(summary_of(b.save()), HasText("a range named 'solve'"));
  }
}

TEST_CASE("the summary shows a set as sections, and other metrics by name") {
  TraceBuilder b;
  b.chunk.metadata.header = {.pid = 100, .options = {{"set", "quick"}, {"metrics", "mine"}}};
  b.chunk.metadata.metrics = {{"dram__bytes_read.sum", "dram__bytes_read.sum", "byte"},
                              {"mine", "dram__bytes_read.sum / 2", ""}};
  b.kernel("measured", 0, 0).flags = GpuWork::kUntimed;
  b.measure({{"dram__bytes_read.sum", 8000}});
  b.kernel("plain", 10, 10);
  const std::string text = summary_of(b.save());
  CHECK_THAT(text, HasText("DRAM Read") && HasText("7.81 KiB") && HasText("mine") &&
                       !HasText("dram__bytes_read"));
  CHECK(text.find("plain") == text.rfind("plain"));
}

TEST_CASE("the summary knows a section by its metrics when the options do not name it") {
  TraceBuilder b;
  for (const metrics::SectionEntry& entry : metrics::find_section("compute").entries) {
    b.chunk.metadata.metrics.push_back({std::string(entry.metric), "1"});
  }
  b.kernel("a", 0, 10);
  b.measure({});
  CHECK_THAT(summary_of(b.save()), HasText("Executed IPC") && !HasText("sm__inst_executed"));
}

TEST_CASE("the summary says so when counters took much more of one kernel's time than of others") {
  const int measured = GENERATE(1, 9);
  TraceBuilder b;
  for (int i = 0; i < 14; ++i) {
    auto& prefill = b.kernel("prefill", 1000 * i, 600);
    if (i < measured) prefill.flags = GpuWork::kDisturbed;
    b.kernel("decode", 1000 * i + 600, 400);
  }
  const std::string text = summary_of(b.save());
  CHECK((text.find("prefill would have 60.0%") != std::string::npos) == (measured == 9));
}

TEST_CASE("the summary sets apart CUDA's start-up and the time that measuring took") {
  TraceBuilder b;
  b.call("cudaMalloc", 0, 2000).flags = CallRecord::kCreatedContext;
  b.call("cudaMalloc", 2000, 10);
  b.kernel("a", 3000, 10);
  const bool between_work = GENERATE(false, true);
  b.call("cudaLaunchKernel", between_work ? 3100 : 2100, 500).flags = CallRecord::kDisturbed;
  b.kernel("a", 4000, 10);
  const std::string file = b.save();
  const std::string text = summary_of(file);
  CHECK(Rows(Trace(file), "busy").caveats().size() == (between_work ? 1 : 0));
  CHECK_THAT(text, HasText("cudaMalloc includes 2.00 us of CUDA's start-up"));
  CHECK((text.find("Measuring held the program up") != std::string::npos) == between_work);
}
