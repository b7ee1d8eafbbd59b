// Answers each "NAME COUNT" on standard input with a line of JSON. See bench/worker.py.
// With "profile:" before the name, the answer also says in which libraries the time went.
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <string>
#include <string_view>

#include "library_sampler.hpp"
#include "workloads.hpp"

namespace {

constexpr std::string_view kProfile = "profile:";

std::string profile(const std::string& name, long count) {
  const char* result = nullptr;
  std::string samples;
  for (const auto& [library, hits] :
       sample_libraries([&] { result = run_workload(name.c_str(), count); })) {
    samples += (samples.empty() ? "\"" : ", \"") + library + "\": " + std::to_string(hits);
  }
  return std::string("{\"result\": ") + result + ", \"samples\": {" + samples + "}}";
}

void serve() {
  run_workload("launch", 1);
  std::cout << "{\"pid\": " << getpid() << "}\n" << std::flush;
  std::string name;
  for (long count = 0; std::cin >> name >> count;) {
    std::cout << (name.starts_with(kProfile) ? profile(name.substr(kProfile.size()), count)
                                             : run_workload(name.c_str(), count))
              << '\n'
              << std::flush;
  }
}

}  // namespace

int main() {
  try {
    serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "worker: %s\n", error.what());
    return 1;
  }
}
