#include "guest/memory_budget.hpp"

#include <future>

#include "support/catch.hpp"

namespace warpscope {
namespace {

TEST_CASE("a budget that never waits refuses at its cap, though the writer is about to make room") {
  MemoryBudget budget(100);
  budget.never_wait();
  REQUIRE(budget.take(100));
  std::future<void> writer;
  budget.set_waker(
      [&] { writer = std::async(std::launch::async, [&] { budget.give_back(100); }); });
  CHECK_FALSE(budget.take(10));
  writer.get();
  budget.set_waker(nullptr);
  CHECK(budget.take(10));
}

TEST_CASE("a stalled writer is waited for once, though small requests still fit meanwhile") {
  MemoryBudget budget(1000);
  REQUIRE(budget.take(900));
  int waits = 0;  // Each begins by waking the writer.
  budget.set_waker([&] { ++waits; });
  for (int i = 0; i < 5; ++i) {
    CHECK_FALSE(budget.take(200));
    CHECK(budget.take(1));
  }
  CHECK(waits == 1);
  budget.give_back(1);
  CHECK_FALSE(budget.take(200));
  CHECK(waits == 2);
}

}  // namespace
}  // namespace warpscope
