// From exceptions to the C API's status codes.
#pragma once

#include <warpscope/warpscope.h>

#include <algorithm>
#include <cstring>

#include "collector/runtime.hpp"

namespace warpscope::collector {

class InvalidArgument : public Failure {
 public:
  using Failure::Failure;
};

/// Keeps `message` for warpscope_last_error(), and returns `status`.
warpscope_status fail(warpscope_status status, const char* message) noexcept;

/// Runs `work`. A plain Failure gives `usual`.
template <class Work>
[[gnu::always_inline]] inline warpscope_status status_of(warpscope_status usual, Work&& work) {
  try {
    work();
    return WARPSCOPE_OK;
  } catch (const InvalidArgument& error) {
    return fail(WARPSCOPE_INVALID_ARGUMENT, error.what());
  } catch (const Misuse& error) {
    return fail(WARPSCOPE_MISUSE, error.what());
  } catch (const NoGpu& error) {
    return fail(WARPSCOPE_NO_GPU, error.what());
  } catch (const Failure& error) {
    return fail(usual, error.what());
  } catch (const std::exception& error) {
    return fail(WARPSCOPE_FAILED, error.what());
  }
}

template <class Object>
Object& required(Object* pointer, const char* what) {
  if (pointer == nullptr) throw InvalidArgument(std::string(what) + " is null");
  return *pointer;
}

/// A caller's option struct, which may be of an older or a newer size. What it lacks is 0.
template <class Options>
Options sized_copy(const Options* given) {
  Options options{};
  if (given == nullptr) return options;
  if (given->size < sizeof given->size) throw InvalidArgument("the options' `size` is not set");
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  return options;
}

}  // namespace warpscope::collector
