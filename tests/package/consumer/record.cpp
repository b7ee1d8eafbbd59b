// Records three scopes into consumer.wstrace.
#include <warpscope/warpscope.hpp>

#include <cstdio>

/// Never called: it is here so that every compiler has to instantiate the template.
[[maybe_unused]] static auto measure_nothing() {
  return warpscope::measure({"ipc"}, [] {});
}

int main() {
  try {
    warpscope::Session session("consumer.wstrace");
    for (int i = 0; i < 3; ++i) {
      WARPSCOPE_SCOPE("outside");
    }
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
