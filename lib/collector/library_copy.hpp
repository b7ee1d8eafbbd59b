// This copy of the library, and any other that the process has loaded from another path.
#pragma once

#include <string>

namespace warpscope::collector {

/// Absolute.
const std::string& own_path();

/// Whether a list of libraries, such as LD_PRELOAD, names a copy of this one.
bool names_this_library(const char* variable);

/// The symbol in the copy that was loaded first, or null if this is that copy.
void* symbol_in_first_copy(const char* name);

}  // namespace warpscope::collector

/// Hands an exported function's call to the first copy, so that a process records once.
#define WARPSCOPE_FORWARD(function, ...)                                  \
  static const auto first_copy = reinterpret_cast<decltype(&(function))>( \
      ::warpscope::collector::symbol_in_first_copy(#function));           \
  if (first_copy != nullptr) return first_copy(__VA_ARGS__)
