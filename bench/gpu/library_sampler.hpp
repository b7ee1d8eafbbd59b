#pragma once

#include <functional>
#include <map>
#include <string>

/// Runs `work`, and counts in which shared library a timer finds this thread, by file name. The
/// timer follows the wall clock, so a wait counts for the library that made the system call.
std::map<std::string, long> sample_libraries(const std::function<void()>& work);
