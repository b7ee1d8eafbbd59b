// Writes the trace that its input describes to its output, for the tests of the command line.
// scripted.py makes the input, in which a name is hexadecimal so that it can hold any byte.
#include <iostream>

#include "support/trace_builder.hpp"

namespace warpscope::test {
namespace {

template <class Value = std::int64_t>
Value next() {
  Value value{};
  std::cin >> value;
  return value;
}

std::string next_name() {
  const auto hex = next<std::string>();
  std::string name;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    name += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return name;
}

void add_record(const std::string& kind, TraceBuilder& process) {
  constexpr std::size_t kChunkRecords = 10'000;
  const std::string name = next_name();
  const std::int64_t start_ns = next();
  const std::int64_t duration_ns = next();
  if (kind == "kernel") process.kernel(name, start_ns, duration_ns);
  if (kind == "call") process.call(name, start_ns, duration_ns);
  if (kind == "range") process.range(name, start_ns, duration_ns);
  if (process.chunk.batch.size() == kChunkRecords) process.next_chunk();
}

void write_run(std::uint32_t pid, std::int32_t status) {
  format::ChunkWriter chunk(format::new_recording_id(), true);
  chunk.metadata.run = {
      {"./app"}, "node", pid, TraceBuilder::kOriginNs, TraceBuilder::kOriginNs + 1, status};
  std::cout << chunk.encode();
}

void write_process(std::uint32_t pid) {
  TraceBuilder process(pid);
  std::string word;
  while (std::cin >> word && word != "end" && word != "cut") {
    if (word == "drop") {
      process.chunk.metadata.losses["the buffer was full"] = next<std::uint64_t>();
    } else {
      add_record(word, process);
    }
  }
  std::cout << process.bytes(word == "end");
}

}  // namespace
}  // namespace warpscope::test

int main() {  // NOLINT(bugprone-exception-escape): a bad script should abort the test
  using namespace warpscope::test;
  std::ios::sync_with_stdio(false);
  for (std::string word; std::cin >> word;) {
    const auto pid = next<std::uint32_t>();
    if (word == "run") write_run(pid, next<std::int32_t>());
    if (word == "process") write_process(pid);
  }
}
