#pragma once

#include <warpscope/trace.hpp>

#include <cstdint>
#include <map>
#include <vector>

namespace warpscope::exports {

/// Above every pid that Linux gives.
inline constexpr std::uint32_t kPidLimit = 1U << 22;

/// For each process, how many before it have the same pid, as happens across hosts and after exec.
inline std::vector<std::uint32_t> pid_repeats(const Trace& trace) {
  std::map<std::uint32_t, std::uint32_t> seen;
  std::vector<std::uint32_t> repeats;
  for (const Process& process : trace.processes()) repeats.push_back(seen[process.header.pid]++);
  return repeats;
}

/// For viewers that tell processes apart by pid alone: the real one, unless that is taken or lost.
inline std::vector<std::uint32_t> distinct_pids(const Trace& trace) {
  std::vector<std::uint32_t> pids = pid_repeats(trace);
  for (const Process& process : trace.processes()) {
    const bool usable = pids[process.index] == 0 && process.header.pid != 0;
    pids[process.index] = usable ? process.header.pid : kPidLimit + process.index;
  }
  return pids;
}

}  // namespace warpscope::exports
