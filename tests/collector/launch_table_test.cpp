#include "collector/assemble/launch_table.hpp"

#include "support/catch.hpp"
#include "times.hpp"

namespace warpscope::collector {
namespace {

/// Adds launches whose records have come, `step_ns` apart.
void add_answered(LaunchTable& table, std::uint64_t first, std::uint64_t count,
                  std::int64_t step_ns) {
  for (std::uint64_t id = first; id < first + count; ++id) {
    table.add({.correlation = id,
               .time_ns = static_cast<std::int64_t>(id) * step_ns,
               .kind = Submission::kKernel,
               .answered = true});
  }
}

TEST_CASE("a burst of launches is kept whole, while a slow stream keeps only its newest") {
  LaunchTable burst;
  add_answered(burst, 1, 100'000, 1000);
  std::uint64_t kept = 0;
  for (std::uint64_t id = 1; id <= 100'000; ++id) kept += burst.find(id) != nullptr ? 1 : 0;
  CHECK(kept == 100'000);

  LaunchTable slow;
  add_answered(slow, 1, 100'000, kSecond / 100);
  CHECK(slow.find(100'000 - 300) != nullptr);
  CHECK(slow.find(90'000) == nullptr);
}

TEST_CASE("a launch that is owed a record outlasts any number of later ones") {
  LaunchTable table;
  table.add({.correlation = 1, .kind = Submission::kKernel});
  add_answered(table, 2, 300'000, kSecond);
  CHECK(table.find(1) != nullptr);
  CHECK(table.unanswered().kernels == 1);
}

TEST_CASE("answered graph launches push out neither a running kernel nor a measured one") {
  LaunchTable table;
  table.add({.correlation = 1, .kind = Submission::kKernel});
  table.add({.correlation = 2, .kind = Submission::kKernel, .disturbed = true, .answered = true});
  const RangePath path = std::make_shared<RangePathNode>(RangePathNode{nullptr, "loop"});
  for (std::uint64_t id = 3; id < 300'000; ++id) {
    table.add({.correlation = id, .path = path, .kind = Submission::kGraph, .answered = true});
  }
  CHECK(table.find(1) != nullptr);
  CHECK(table.find(2) != nullptr);
}

TEST_CASE(
    "every unanswered launch is either known or counted as forgotten, and the first is known") {
  LaunchTable table;
  for (std::uint64_t id = 1; id <= 300'000; ++id) {
    table.add({.correlation = id, .kind = Submission::kKernel});
  }
  CHECK(table.forgotten().kernels > 0);
  CHECK(table.forgotten().kernels + table.unanswered().kernels == 300'000);
  CHECK(table.find(1) != nullptr);
}

TEST_CASE("an old graph launch is kept only if it has something to tell its late nodes") {
  LaunchTable table;
  const SubmittedWork graph{.kind = Submission::kGraph, .answered = true};
  SubmittedWork plain = graph, in_range = graph, paused = graph;
  plain.correlation = 10;
  in_range.correlation = 11;
  in_range.path = std::make_shared<RangePathNode>(RangePathNode{nullptr, "step"});
  paused.correlation = 12;
  paused.outside = true;
  for (const SubmittedWork& launch : {plain, in_range, paused}) table.add(launch);
  add_answered(table, 13, 10'000, kSecond);

  CHECK(table.find(10) == nullptr);
  CHECK(table.was_plain_graph(10));
  CHECK_FALSE(table.was_plain_graph(9));
  REQUIRE(table.find(11) != nullptr);
  CHECK(table.find(11)->path->name == "step");
  REQUIRE(table.find(12) != nullptr);
  CHECK(table.find(12)->outside);
}

}  // namespace
}  // namespace warpscope::collector
