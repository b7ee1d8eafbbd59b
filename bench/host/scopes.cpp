// What a scope costs, idle and recorded. Takes the file to record into, and prints JSON.
#include <warpscope/warpscope.hpp>

#include <chrono>
#include <cstdio>

namespace {

constexpr int kTurns = 7;
constexpr long kIdleScopes = 10'000'000;
constexpr long kRecordedScopes = 30'000;

double ns_a_scope(long count) {
  const auto start = std::chrono::steady_clock::now();
  for (long i = 0; i < count; ++i) {
    WARPSCOPE_SCOPE("a scope in a hot loop");
    asm volatile("" ::: "memory");
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / static_cast<double>(count);
}

void measure(const char* trace) {
  std::printf("{\"idle_ns\": [");
  for (int turn = 0; turn < kTurns; ++turn) {
    std::printf("%s%f", turn == 0 ? "" : ", ", ns_a_scope(kIdleScopes));
  }
  std::printf("], \"recorded_ns\": [");
  warpscope::Session session(trace);
  for (int turn = 0; turn < kTurns; ++turn) {
    std::printf("%s%f", turn == 0 ? "" : ", ", ns_a_scope(kRecordedScopes));
    session.flush();
  }
  std::printf("], \"recorded_scopes\": %ld}\n", kTurns * kRecordedScopes);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: scopes TRACE");
    measure(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "scopes: %s\n", error.what());
    return 2;
  }
}
