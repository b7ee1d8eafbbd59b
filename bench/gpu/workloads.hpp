// The CUDA workloads, as a library, so that a Python process can run them under its own profiler.
#pragma once

/// Runs `count` units of a workload and returns one line of JSON, valid until the next call. Its
/// "ns" is the time for one unit, which is what the workload repeats: a launch, a node, a range.
extern "C" __attribute__((visibility("default"))) const char* run_workload(const char* name,
                                                                           long count);
