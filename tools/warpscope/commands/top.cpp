#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <utility>

#include "base/deadline.hpp"
#include "base/failure.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "commands/results.hpp"
#include "commands/view_options.hpp"
#include "launch/live_feed.hpp"
#include "launch/signal_relay.hpp"
#include "report/units.hpp"
#include "top/overview.hpp"

namespace warpscope::cli {
namespace {

using std::chrono::nanoseconds;

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::size_t kUsualRows = 5;

std::int64_t parse_period_ns(const std::string& text) {
  const std::int64_t ns = parse_duration_ns(text);
  if (ns < kSecondNs / 10) throw Failure("'" + text + "' is less than 100ms");
  return ns;
}

/// Whole or not at all, since a collector may read it at any moment.
void replace_file(const std::string& path, const std::string& text) {
  const std::string partial = path + "." + std::to_string(getpid()) + ".part";
  const Descriptor file = open_output(partial, IfExists::kReplace);
  if (write(file.get(), text.data(), text.size()) == std::ssize(text) &&
      rename(partial.c_str(), path.c_str()) == 0) {
    return;
  }
  const std::string reason = system_error_text();
  unlink(partial.c_str());
  throw Failure("cannot write '" + path + "': " + reason);
}

/// Only an earlier file of gauges may be replaced.
void check_gauge_file(const std::string& path) {
  std::string first_line;
  if (!file_exists(path)) {
    open_output(path, IfExists::kFail);
  } else if (std::error_code error; !std::filesystem::is_regular_file(path, error) ||
                                    (std::getline(std::ifstream(path), first_line) &&
                                     !first_line.starts_with("# HELP warpscope_"))) {
    throw Failure("will not replace '" + path + "': it is not a file of Warpscope's gauges");
  }
}

/// In a terminal it takes the place of the last one, and is cut to fit.
void show_screen(const std::string& text) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row < 2) {
    std::cout << text << std::endl;  // NOLINT(performance-avoid-endl): a pipe's reader is waiting
    return;
  }
  std::vector<std::string_view> lines = split(text, '\n');
  lines.resize(std::min<std::size_t>(lines.size(), size.ws_row - 1));
  constexpr const char* kHome = "\x1b[H";
  constexpr const char* kClearLine = "\x1b[K\n";
  constexpr const char* kClearRest = "\x1b[K\x1b[J";
  std::cout << kHome << join(lines, kClearLine) << kClearRest << std::flush;
}

std::string heading(const Overview& overview) {
  const std::string window = report::format_duration(static_cast<double>(overview.window_ns));
  const std::string lag = report::format_duration(static_cast<double>(overview.lag_ns));
  if (overview.window_ns == 0) {
    return "No GPU work has been reported" + (overview.lag_ns != 0 ? " in the last " + lag : "");
  }
  if (overview.lag_ns < kStuckNs) return "The last " + window;
  return "No GPU work has been reported for " + lag + ". This is the " + window + " before";
}

void show(const Overview& overview, const std::vector<std::string>& problems, bool json,
          report::Style style) {
  report::Document document{overview.tables, [&] { return problems; }};
  document.json_members.emplace_back("window_ns", Json(overview.window_ns));
  document.json_members.emplace_back("lag_ns", Json(overview.lag_ns));
  style.limit = SIZE_MAX;
  std::ostringstream text;
  if (!json) {
    text << heading(overview) << ". Ctrl-C ends this view, and the program runs on.\n\n";
  }
  write_document(document, json ? report::Format::kJson : report::Format::kTable, style, text,
                 text);
  json ? void(std::cout << text.str() << std::flush) : show_screen(text.str());
}

/// If the reader of a pipe leaves, the signal ends the command only when this is destroyed.
class PipeSignalPutOff {
 public:
  PipeSignalPutOff() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, nullptr);
  }
  ~PipeSignalPutOff() { pthread_sigmask(SIG_UNBLOCK, &pipe_, nullptr); }

 private:
  sigset_t pipe_{};
};

/// Returns false if the user has asked us to end.
bool sleep_until(Deadline deadline, const launch::SignalRelay& signals) {
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - after({}));
    const std::optional<siginfo_t> signal = signals.next(std::max(left, decltype(left)(0)));
    if (signal && launch::asks_to_end(signal->si_signo)) return false;
  } while (!passed(deadline));
  return true;
}

int run(const Arguments& arguments) {
  const nanoseconds interval(arguments.parsed("interval", parse_period_ns).value_or(kSecondNs));
  const std::int64_t window_ns =
      arguments.parsed("window", parse_period_ns).value_or(5 * kSecondNs);
  const std::uint64_t count = arguments.parsed("count", parse_positive_count).value_or(UINT64_MAX);
  const std::size_t rows = arguments.parsed("limit", parse_count).value_or(kUsualRows);
  const bool json = wants_json(arguments, "top");
  const std::optional<std::string> gauge_file = arguments.get("prometheus");

  if (arguments.has("quiet") && !gauge_file) say("--quiet without --prometheus gives nothing");

  const PipeSignalPutOff until_the_temporary_trace_is_removed;
  const launch::SignalRelay signals;
  launch::LiveFeed feed(launch::parse_pids(arguments.operands), window_ns,
                        typed_settings(arguments));
  if (gauge_file) check_gauge_file(*gauge_file);
  launch::GpuGauges gauges;
  Deadline next = after(interval);
  bool has_retried = false;
  std::vector<std::string> said;
  for (std::uint64_t shown = 0; shown < count && std::cout && sleep_until(next, signals);) {
    next = after(interval);
    launch::LiveFeed::Update update = feed.next();
    if (!feed.goes_on()) {
      say("the program has ended");
      break;
    }
    if (update.trace.empty() && shown == 0 && !update.problems.empty()) {
      // Another command may have been about to leave when this one came.
      if (!std::exchange(has_retried, true)) continue;
      throw Failure(join(update.problems, "; "));
    }
    ++shown;
    Overview overview;
    if (!update.trace.empty()) {
      const Trace trace(update.trace);
      overview = overview_of(trace, window_ns, rows, gauges);
      for (const std::string& warning : trace.warnings()) update.problems.push_back(warning);
    }
    if (gauge_file) {
      std::ostringstream text;
      write_prometheus(overview, text);
      replace_file(*gauge_file, text.str());
    }
    if (!arguments.has("quiet")) {
      show(overview, update.problems, json, parse_style(arguments));
    } else if (std::exchange(said, update.problems) != update.problems) {
      for (const std::string& problem : update.problems) say(problem);
    }
  }
  return 0;
}

Command command() {
  std::vector<Option> options{
      {"--interval", "T", "between two updates (default 1s)"},
      {"--window", "T", "the time that each covers (default 5s)"},
      {"--count", "N", "end after N updates"},
      {"-n,--limit", "N", "how many lines and kernels (default 5)"},
      {"--full-names", "", "show every column and whole names, however wide"},
      {"--format", "FORMAT", "table (default), or json: an object for each update"},
      {"--prometheus", "FILE", "also keep the figures in this file, in Prometheus's text format"},
      {"--quiet", "", "show only problems; for use with --prometheus"}};
  for (const OptionSpec& spec : option_specs()) {
    if (spec.name != "stacks" && spec.name != "graph-trace" && spec.name != "cpu") continue;
    options.push_back(option_for(spec));
    options.back().group = "For processes in standby";
  }
  return {.name = "top",
          .order = 14,
          .summary = "Watch a running program's steps, lines, kernels and GPUs",
          .usage = "PID...",
          .examples =
              "  warpscope top 4242\n"
              "  warpscope top 4242 --quiet --interval 15s --window 15s --prometheus job.prom",
          .options = options,
          .run = run};
}

const Registration kRegistration(command);

}  // namespace
}  // namespace warpscope::cli
