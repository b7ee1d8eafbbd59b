#include "collector/assemble/generations.hpp"

#include "support/catch.hpp"
#include "times.hpp"

namespace warpscope::collector {
namespace {

constexpr std::uint32_t kOpener = 1, kOther = 2, kThird = 3;

TEST_CASE("a recording owns its own generations, and no earlier one") {
  Generations generations;
  CHECK_FALSE(generations.owns(4));
  generations.begin({5, kOpener, true}, 0);
  generations.begin({6, kOpener, true}, kSecond);
  CHECK_FALSE(generations.owns(kNoGeneration));
  CHECK_FALSE(generations.owns(4));
  CHECK(generations.owns(5));
  CHECK(generations.owns(6));
}

TEST_CASE("a call that was under way is left out, even if one with a lower id is announced") {
  // 100 was held up between its runtime and driver halves, while 101 got through both unseen.
  Generations generations;
  generations.begin({5, kOpener, true}, 0);
  generations.submitted(100, 5, 4, kOther);
  CHECK(generations.began_earlier(101, 1000));
  generations.submitted(102, 5, 5, kOther);
  generations.submitted(110, 5, kNoGeneration, kThird);
  CHECK(generations.began_earlier(101, kSecond));
  CHECK_FALSE(generations.began_earlier(103, 1000));
}

TEST_CASE("a call that began with callbacks off is left out, though it takes its id late") {
  // As on an H100: the third thread's launch became 9, and its next one 19.
  Generations generations;
  generations.begin({5, kOpener, true}, 0);
  generations.submitted(2, 5, kNoGeneration, kOther);
  generations.first_seen(2, kOther, 200'000);
  generations.submitted(7, 5, 5, kOther);
  generations.submitted(19, 5, kNoGeneration, kThird);
  generations.first_seen(19, kThird, 600'000);
  CHECK(generations.began_earlier(9, 400'000));
  CHECK_FALSE(generations.began_earlier(21, 700'000));
}

TEST_CASE("no work is left out for a thread that cannot have been in a call") {
  const auto leaves_out = [](bool calls_under_way, std::uint32_t thread, std::int64_t now_ns) {
    Generations generations;
    generations.begin({5, kOpener, calls_under_way}, 0);
    generations.submitted(2, 5, 5, kOther);
    generations.first_seen(19, thread, now_ns);
    return generations.began_earlier(9, 1000);
  };
  CHECK(leaves_out(true, kThird, 2000));
  CHECK_FALSE(leaves_out(false, kThird, 2000));
  CHECK_FALSE(leaves_out(true, kOpener, 2000));
  CHECK_FALSE(leaves_out(true, kThird, kSecond / 20));
}

TEST_CASE("the first call of the thread that began the generation is surely within it") {
  Generations generations;
  generations.begin({5, kOpener, true}, 0);
  generations.submitted(100, 5, kNoGeneration, kOpener);
  generations.submitted(200, 5, 5, kOpener);
  CHECK(generations.began_earlier(99, 1000));
  CHECK_FALSE(generations.began_earlier(150, 1000));
}

TEST_CASE("when CUDA starts, no call is under way, so all work is kept") {
  Generations generations;
  generations.begin({1, kOpener, false}, 0);
  generations.submitted(100, 1, kNoGeneration, kOpener);
  CHECK_FALSE(generations.began_earlier(1, 1000));
}

}  // namespace
}  // namespace warpscope::collector
