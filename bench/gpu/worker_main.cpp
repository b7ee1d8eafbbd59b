// Answers each "NAME COUNT" on standard input with a line of JSON. See bench/worker.py.
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <string>

#include "workloads.hpp"

int main() {
  run_workload("launch", 1);
  std::printf("{\"pid\": %d}\n", getpid());
  std::fflush(stdout);
  std::string name;
  for (long count = 0; std::cin >> name >> count;) {
    std::puts(run_workload(name.c_str(), count));
    std::fflush(stdout);
  }
}
