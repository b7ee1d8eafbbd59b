#include "collector/api/status.hpp"

#include <array>
#include <cstdio>

#include "collector/library_copy.hpp"

namespace warpscope::collector {
namespace {

thread_local std::array<char, 1024> last_error;

}  // namespace

warpscope_status fail(warpscope_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace warpscope::collector

const char* warpscope_version() { return WARPSCOPE_VERSION; }

const char* warpscope_last_error() {
  WARPSCOPE_FORWARD(warpscope_last_error);
  return warpscope::collector::last_error.data();
}
