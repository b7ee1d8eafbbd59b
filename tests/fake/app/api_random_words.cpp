// Several threads that start, pause and stop sessions, open ranges, launch, fork and exit at
// random.
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpscope/warpscope.h>

#include <atomic>
#include <csignal>
#include <random>
#include <shared_mutex>
#include <thread>

#include "fake/app/script.hpp"
#include "fake/driver/gpu.hpp"

namespace fake {
namespace {

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
/// A sanitiser's own locks may be held in a forked child.
constexpr bool kChildrenCanWork = false;
#else
constexpr bool kChildrenCanWork = true;
#endif

std::atomic<int> sessions_stopped{0};
std::atomic<bool> exiting{false};
std::shared_mutex forking;

/// ThreadSanitizer's fork handlers are dropped when its library is finalised. A fork that is under
/// way at that moment never releases the sanitiser's locks, and the exit then waits for them.
[[gnu::destructor]] void end_forks_before_a_sanitiser_ends() {
  if (!kChildrenCanWork) forking.lock();
}

warpscope_status start(const std::string& file, warpscope_setting setting,
                       warpscope_session** session) {
  const warpscope_session_options options{sizeof options, file.c_str(), 0, &setting, 1};
  return warpscope_session_start(&options, session);
}

void expect_ok(warpscope_status status) {
  if (status != WARPSCOPE_OK) say(std::string("unexpected: ") + warpscope_last_error());
}

/// One thread. While it has the session, it launches `witness` when that must be recorded, and
/// `hidden` when that must not. It says "FILE WITNESSES" for each session that it has stopped.
class Actor {
 public:
  Actor(std::int64_t seed, std::int64_t number) : random_(seed * 100 + number), number_(number) {}

  void act() {
    switch (random_() % 16) {
      case 0:
      case 1:
        return session_ == nullptr ? start_session() : use_session();
      case 2:
        return open_or_close_range();
      case 3:
        return random_() % 2 == 0 ? call("cudaProfilerStart_v4000", "cuProfilerStart")
                                  : call("cudaProfilerStop_v4000", "cuProfilerStop");
      case 4:
        if (random_() % 16 == 0) fork_child();
        return;
      case 5:
        return std::this_thread::sleep_for(std::chrono::microseconds(random_() % 2000));
      case 6:
      case 7:
      case 8:
        return launch_evidence();
      default:
        return submit({.name = "k"});
    }
  }

 private:
  void start_session() {
    constexpr warpscope_setting kSettings[] = {
        {"api", "work"},    {"api", "work"},  {"capture", "r"},   {"capture", "r"},
        {"capture", "api"}, {"delay", "3ms"}, {"duration", "5ms"}};
    const warpscope_setting setting = kSettings[random_() % std::size(kSettings)];
    file_ = "s" + std::to_string(number_) + "-" + std::to_string(++attempts_);
    const warpscope_status status = start(file_, setting, &session_);
    if (status != WARPSCOPE_MISUSE) expect_ok(status);
    predictable_ = setting.value == std::string("work") || setting.value == std::string("r");
    paused_ = false;
    witnesses_ = 0;
  }

  void use_session() {
    const auto choice = random_() % 4;
    if (choice == 0) return expect_ok(warpscope_session_flush(session_));
    if (choice != 1) {
      paused_ = !paused_;
      return expect_ok((paused_ ? warpscope_session_pause : warpscope_session_resume)(session_));
    }
    expect_ok(warpscope_session_stop(session_));
    warpscope_session_destroy(session_);
    session_ = nullptr;
    if (!exiting) say(file_ + " " + std::to_string(witnesses_));
    ++sessions_stopped;
  }

  void launch_evidence() {
    if (session_ == nullptr || (!paused_ && !predictable_)) return;
    warpscope_push("r");
    submit({.name = paused_ ? "hidden" : "witness"});
    warpscope_pop();
    if (!paused_) ++witnesses_;
  }

  void open_or_close_range() {
    in_range_ = !in_range_;
    in_range_ ? nvtxRangePushA("r") : nvtxRangePop();
  }

  static void fork_child() {
    const std::shared_lock lock(forking);
    const pid_t child = fork();
    if (child == 0) {
      if (!kChildrenCanWork) _exit(0);
      warpscope_session* own = nullptr;
      const bool started = start("children", {"log-level", "off"}, &own) == WARPSCOPE_OK;
      warpscope_mark("child");
      _exit(started && warpscope_session_stop(own) == WARPSCOPE_OK ? 0 : 1);
    }
    if (!kChildrenCanWork) kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    if (kChildrenCanWork && status != 0) say("unexpected: a child failed");
  }

  std::mt19937 random_;
  const std::int64_t number_;
  warpscope_session* session_ = nullptr;
  std::string file_;
  int attempts_ = 0;
  int witnesses_ = 0;
  bool predictable_ = false;
  bool paused_ = false;
  bool in_range_ = false;
};

/// SEED:THREADS:SESSIONS. After that many sessions, one thread exits with 7 while the rest go on.
void act_at_random(const Step& step) {
  // NVTX sets itself up with no lock.
  nvtxMarkA("start");
  const std::int64_t seed = step.number(0), threads = step.number(1), sessions = step.number(2);
  const auto work = [=](std::int64_t number) {
    Actor actor(seed, number);
    while (sessions_stopped < sessions || number != seed % threads) actor.act();
    exiting = true;
    std::exit(7);
  };
  for (std::int64_t number = 1; number < threads; ++number) std::thread(work, number).detach();
  work(0);
}

const Vocabulary kWords({{"act-at-random", act_at_random}});

}  // namespace
}  // namespace fake
