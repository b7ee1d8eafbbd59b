// Prints how often each range occurs in a trace, or why the trace cannot be read.
#include <warpscope/trace.hpp>

#include <iostream>
#include <map>

int main(int argc, char** argv) {
  std::map<std::string, int> counts;
  try {
    const warpscope::Trace trace(std::vector<std::string>(argv + 1, argv + argc));
    trace.for_each_batch(warpscope::kRanges, [&](const auto&, const warpscope::Batch& batch) {
      for (const auto& range : batch.ranges) ++counts[trace.symbols().name(range.name)];
    });
  } catch (const warpscope::TraceError& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
  for (const auto& [name, count] : counts) std::cout << name << ' ' << count << '\n';
}
