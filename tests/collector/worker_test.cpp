#include "guest/worker.hpp"

#include <future>
#include <optional>

#include "guest/last_thread.hpp"
#include "support/catch.hpp"

namespace warpscope {
namespace {

using namespace std::chrono_literals;

/// Returns once its thread is counted.
void start(std::optional<Worker>& worker) {
  worker.emplace("test", 1h, [] {});
  worker->call([] {});
}

TEST_CASE("a worker that begins or ends during the count is not taken for the program's thread") {
  while (Worker::census().running != 0) std::this_thread::yield();
  std::optional<Worker> first, second;
  start(first);
  CHECK(only_workers_among([] { return 1; }));
  CHECK_FALSE(only_workers_among([] { return 2; }));
  // Two threads are found each time: a worker, and one of the program's.
  CHECK_FALSE(only_workers_among([&] { return start(second), 2; }));
  CHECK_FALSE(only_workers_among([&] { return second.reset(), 2; }));
}

TEST_CASE("a call waits for a worker that is busy, but not for one that is blocked") {
  Worker worker("test", 1h, [] {});
  const auto spin = [] {
    for (const Deadline end = after(3s); !passed(end);) continue;
  };
  CHECK(worker.call_unless_blocked(spin, 2s));

  std::promise<void> release;
  CHECK_FALSE(worker.call_unless_blocked([&] { release.get_future().wait(); }, 200ms));
  CHECK_FALSE(worker.call_unless_blocked([] {}, 1h));
  release.set_value();
  worker.call([] {});
  CHECK(worker.call_unless_blocked([] {}, 1h));
}

TEST_CASE("a wait with no deadline can be put on the system clock, as it is for an old glibc") {
  const std::chrono::nanoseconds remaining = kNoDeadline - std::chrono::steady_clock::now();
  const auto room = std::chrono::system_clock::time_point::max() - std::chrono::system_clock::now();
  CHECK(remaining > std::chrono::years(50));
  CHECK(remaining < room);
}

}  // namespace
}  // namespace warpscope
