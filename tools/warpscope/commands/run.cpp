#include <algorithm>
#include <iostream>

#include "base/failure.hpp"
#include "base/host.hpp"
#include "base/output_file.hpp"
#include "base/quantities.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "commands/results.hpp"
#include "launch/live_run.hpp"
#include "launch/recorder.hpp"

namespace warpscope::cli {
namespace {

std::int64_t parse_wait_ns(const std::string& text) {
  return lower_case(trim(text)) == "all" ? launch::kWaitForAll : parse_duration_ns(text);
}

launch::RunRequest parse_request(const Arguments& arguments) {
  launch::RunRequest request{arguments.operands, typed_settings(arguments), arguments.has("force")};
  request.settings.merge(settings_from_environment());
  request.top = arguments.parsed("top", parse_positive_count).value_or(0);
  request.wait_ns = arguments.parsed("wait", parse_wait_ns).value_or(request.wait_ns);
  return request;
}

RecordingOptions live_options(Settings settings) {
  std::erase_if(settings, [](const auto& setting) {
    return std::ranges::find(option_specs(), setting.first, &OptionSpec::name)->group != kLiveGroup;
  });
  return parse_options(settings);
}

void note_idle_options(const RecordingOptions& live, const Settings& given) {
  const unsigned causes = live.snapshot_causes;
  const std::tuple<const char*, bool, const char*> needs[] = {
      {"slow-step", (causes & kSlowStep) != 0, "--snapshot-on slow-step"},
      {"stall", (causes & kStall) != 0, "--snapshot-on stall"},
      {"snapshot-after", causes != 0, "--snapshot-on"},
      {"snapshot-interval", causes != 0, "--snapshot-on"},
      {"snapshot-files", causes != 0, "--snapshot-on"},
      // `top` keeps the recent past of a process in standby.
      {"keep-size", live.stays_on(), "--keep"}};
  for (const auto& [name, met, need] : needs) {
    if (!met && given.contains(name))
      say(std::string("--") + name + " does nothing without " + need);
  }
  if (live.standby && given.contains("output")) {
    say("--standby writes no trace by itself. Give -o to `warpscope attach`");
  }
}

int run(const Arguments& arguments) {
  // First, since an option that lacks its value has taken the program's name for it.
  launch::RunRequest request = parse_request(arguments);
  if (arguments.operands.empty()) throw Failure("name a program: warpscope run PROGRAM [ARGS]");
  const RecordingOptions live = live_options(request.settings);
  note_idle_options(live, request.settings);
  if (live.stays_on()) {
    for (const std::string name : {"html", "repeat", "top"}) {
      if (!arguments.has(name)) continue;
      throw Failure("--" + name +
                    " needs a trace of the whole run, which --standby and --keep "
                    "do not write");
    }
    return launch::run_live(request, say);
  }
  const bool html = arguments.has("html");
  if (const auto repeats = arguments.parsed("repeat", parse_positive_count)) {
    return launch::record_series(request, *repeats, say, [&](const std::string& path) {
      print_results(path, std::cerr, false, html, request.overwrite);
    });
  }
  const bool summary = request.shows_warnings = !request.quiet();
  if (html && !request.overwrite && request.settings.contains("output")) {
    refuse_existing(page_for(expand_file_name(request.settings["output"])));
  }
  const launch::RunResult result = launch::record_program(request, say);
  if (!result.trace_path.empty())
    print_results(result.trace_path, std::cerr, summary, html, request.overwrite);
  return result.status;
}

std::vector<Option> options() {
  std::vector<Option> all;
  for (const OptionSpec& spec : option_specs()) {
    const std::string group(spec.group);
    all.push_back(option_for(spec));
    if (spec.name == "output") {
      all.push_back({"-f,--force", "", "overwrite the output", group});
      all.push_back({"--html", "", "also write a timeline for the browser", group});
      all.push_back({"--repeat", "N", "run N times into the folder -o, for `diff`", group});
      all.push_back({"--wait", "T|all",
                     "wait for processes that the program leaves running (default 5s)", group});
    } else if (spec.name == "section") {
      all.push_back({"--top", "N", "measure only the N kernels that take longest", group});
    }
  }
  return all;
}

Command command() {
  return {.name = "run",
          .order = 10,
          .summary = "Record a program, and say where its time went",
          .usage = "[--] PROGRAM [ARGS]",
          .examples =
              "  warpscope run ./app\n"
              "  warpscope run -o train.wstrace --html python train.py\n"
              "  warpscope run --metrics gld_efficiency,dram__bytes_read.sum --kernel add ./app\n"
              "  warpscope run --set full --top 3 ./app\n"
              "  warpscope run --set detailed --step iteration python train.py\n"
              "  warpscope run --gpu-metrics mpirun -np 4 ./app\n"
              "  warpscope run --keep 30s --snapshot-on slow-step,stall python serve.py",
          .options = options(),
          .operands = Command::Operands::kProgram,
          .failure_status = kExitOwnFailure,
          .run = run};
}

const Registration kRegistration(command);

}  // namespace
}  // namespace warpscope::cli
