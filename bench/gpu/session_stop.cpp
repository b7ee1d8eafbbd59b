// Records COUNT launches into TRACE, and prints {"ns": the time that Session::stop took}.
#include <warpscope/warpscope.hpp>

#include <chrono>
#include <cstdio>

#include "workloads.hpp"

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: session_stop COUNT TRACE");
    warpscope::Session session(argv[2]);
    run_workload("launch", std::stol(argv[1]));
    const auto start = std::chrono::steady_clock::now();
    session.stop();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    std::printf("{\"ns\": %f}\n", time.count());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "session_stop: %s\n", error.what());
    return 2;
  }
}
