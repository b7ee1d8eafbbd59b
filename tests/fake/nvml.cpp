// libnvidia-ml.so.1, with only the older name of each renamed function.
//
//   FAKE_THROTTLE=4 (NVML's reason bits)    FAKE_OTHER_PROCESSES=2
#include <pthread.h>
#include <unistd.h>
#include <cstdio>

#include <atomic>
#include <cstdlib>

namespace {

template <class Number>
int answer(Number* out, Number value, const char* plus_variable = "") {
  const char* text = std::getenv(plus_variable);
  *out = value + (text != nullptr ? std::atoi(text) : 0);
  return 0;
}

}  // namespace

extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  std::snprintf(text, size, "580.1.2");
  return 0;
}
int nvmlDeviceGetHandleByUUID(const char*, void** gpu) {
  *gpu = gpu;
  return 0;
}
int nvmlDeviceGetClockInfo(void*, int clock, unsigned* mhz) {
  return answer(mhz, clock == 1 ? 1500U : 2600U);
}
int nvmlDeviceGetPowerUsage(void*, unsigned* milliwatts) { return answer(milliwatts, 300'000U); }
int nvmlDeviceGetTemperature(void*, int, unsigned* celsius) { return answer(celsius, 61U); }
int nvmlDeviceGetCurrentClocksThrottleReasons(void*, unsigned long long* reasons) {
  return answer(reasons, 0ULL, "FAKE_THROTTLE");
}
int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, void*) {
  constexpr int kInsufficientSize = 7;
  answer(count, 1U, "FAKE_OTHER_PROCESSES");
  return kInsufficientSize;
}
}

/// With FAKE_NVML_LOADS_SLOWLY set, a child forked during the loading fails, as it can in glibc.
[[gnu::constructor]] static void load() {
  if (std::getenv("FAKE_NVML_LOADS_SLOWLY") == nullptr) return;
  static std::atomic<bool> loaded{false};
  pthread_atfork(nullptr, nullptr, [] {
    if (!loaded) _exit(127);
  });
  usleep(300'000);
  loaded = true;
}
