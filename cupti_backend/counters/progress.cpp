#include "cupti_backend/counters/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/demangle.hpp"
#include "base/pattern.hpp"

namespace warpscope::cupti {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 250ms;
/// Most collections are over by then.
constexpr auto kFirstLine = 3s;
constexpr std::chrono::milliseconds kTerminalPeriod = 500ms, kFilePeriod = 10s;
constexpr auto kBlockedAfter = 3s;

}  // namespace

std::string bare_kernel_name(const std::string& mangled) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name = demangle(mangled);
  if (name.starts_with("void ")) name.erase(0, 5);
  for (std::size_t at; (at = name.find(kAnonymous)) < name.find('<');)
    name.erase(0, at + kAnonymous.size());
  name.resize(std::min({name.size(), name.find_first_of("<(["), std::size_t{100}}));
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c == '\''; }, '?');
  return name;
}

Progress::Status::Status(Progress& progress, const char* kernel) : progress_(progress) {
  const std::lock_guard lock(progress.mutex_);
  held_ = progress.held_.insert(progress.held_.end(), {kernel, "", after({})});
  if (progress.next_line_ == kNoDeadline) progress.next_line_ = after(kFirstLine);
}

Progress::Status::~Status() {
  const std::lock_guard lock(progress_.mutex_);
  progress_.held_.erase(held_);
}

void Progress::Status::change(std::string text, bool blocks) {
  const std::lock_guard lock(progress_.mutex_);
  held_->stage = std::move(text);
  held_->since = after({});
  held_->blocks = blocks;
}

Progress::Progress(Diagnostics& diagnostics, bool quiet)
    : diagnostics_(diagnostics),
      quiet_(quiet),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      thread_("warpscope-watch", kTick, [this] { tick(); }) {}

void Progress::count_measured(unsigned passes) {
  const std::lock_guard lock(mutex_);
  ++measured_;
  passes_ = passes;
}

void Progress::print(const std::string& line, bool stays) {
  std::string text = line.empty() ? "" : "warpscope: " + line;
  if (on_terminal_) text = "\r" + text + "\033[K";
  line_is_shown_ = on_terminal_ && !stays && !line.empty();
  if (!line.empty() && !line_is_shown_) text += '\n';
  [[maybe_unused]] const ssize_t ignored = write(STDERR_FILENO, text.data(), text.size());
}

void Progress::report_blocked(const Held& launch) {
  const std::string name = bare_kernel_name(launch.kernel);
  const std::string text = fmt::format(
      "a launch of {} has been blocked for {} s. Under counters a launch waits until its kernel "
      "ends, and nothing runs beside it. If this kernel waits for the host or for another stream, "
      "it never ends: leave it out with --exclude-kernel '{}'",
      name, kBlockedAfter.count(), Pattern::escape(name));
  print(text, true);
  diagnostics_.note({"counters-blocked", text, false});
}

void Progress::tick() {
  std::unique_lock lock(mutex_);
  const auto blocked = std::ranges::find_if(held_, [&](const Held& launch) {
    return launch.blocks && passed(launch.since + kBlockedAfter) && launch.kernel != last_blocked_;
  });
  // Printing is done without the lock, since stderr may be a pipe that nobody reads.
  if (blocked != held_.end()) {
    const Held launch = *blocked;
    last_blocked_ = launch.kernel;
    lock.unlock();
    return report_blocked(launch);
  }
  if (quiet_ || !passed(next_line_) || (held_.empty() && measured_ == shown_measured_)) return;
  shown_measured_ = measured_;
  next_line_ = on_terminal_ ? after(kTerminalPeriod) : after(kFilePeriod);
  std::string line =
      measured_ == 0 ? "collecting counters"
                     : fmt::format("measured {} launch{}", measured_, measured_ == 1 ? "" : "es");
  if (passes_ > 1) line += fmt::format(" of {} passes", passes_);
  const Held now = held_.empty() ? Held{} : held_.front();
  lock.unlock();
  line += now.stage.empty() ? " (--launch-count limits this)"
                            : fmt::format("; {:.30}: {}", bare_kernel_name(now.kernel), now.stage);
  print(line, false);
}

void Progress::end() {
  if (thread_.stop(after(1s)) && line_is_shown_) print("", false);
}

}  // namespace warpscope::cupti
