#include "library_sampler.hpp"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <system_error>

namespace {

/// No multiple of a period in the workloads, and long beside the cost of a signal.
constexpr long kPeriodNs = 313'000;

std::array<void*, 1U << 16> addresses;
std::atomic<std::size_t> taken{0};

void take_sample(int, siginfo_t*, void* context) {
  if (taken == addresses.size()) return;
  const greg_t address = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  addresses[taken++] = reinterpret_cast<void*>(address);
}

void check(int result) {
  if (result != 0) throw std::system_error(errno, std::generic_category(), "cannot sample");
}

}  // namespace

std::map<std::string, long> sample_libraries(const std::function<void()>& work) {
  struct sigaction action {};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  check(sigaction(SIGPROF, &action, nullptr));

  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGPROF;
  event._sigev_un._tid = gettid();
  timer_t timer{};
  const itimerspec period{{0, kPeriodNs}, {0, kPeriodNs}};
  taken = 0;
  check(timer_create(CLOCK_MONOTONIC, &event, &timer));
  check(timer_settime(timer, 0, &period, nullptr));
  work();
  check(timer_delete(timer));

  std::map<std::string, long> counts;
  for (std::size_t i = 0; i < taken; ++i) {
    Dl_info found{};
    const bool known = dladdr(addresses[i], &found) != 0 && found.dli_fname != nullptr;
    ++counts[known ? std::filesystem::path(found.dli_fname).filename().string() : "unknown"];
  }
  return counts;
}
