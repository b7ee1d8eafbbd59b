#include "resolve/resolve.hpp"

#include <iostream>

#include "base/failure.hpp"
#include "commands/view_options.hpp"
#include "report/safe_text.hpp"

namespace warpscope::cli {
namespace {

int run(const Arguments& arguments) {
  if (arguments.operands.empty()) throw Failure("name a trace: warpscope resolve TRACE");
  for (const std::string& path : arguments.operands) {
    const resolve::Outcome outcome = resolve::resolve_frames(path, true);
    std::cout << report::printable(path) << ": ";
    if (outcome.wanted == 0) {
      std::cout << "no native frame lacks its function\n";
    } else {
      std::cout << "found " << outcome.found << " of " << outcome.wanted << " addresses\n";
      if (outcome.found < outcome.wanted && outcome.problems.empty()) {
        std::cout << "  the others lie in code that has no symbols, such as a stripped library\n";
      }
    }
    for (const std::string& problem : outcome.problems) {
      std::cout << "  " << report::printable(problem) << '\n';
    }
  }
  return 0;
}

Command command() {
  return {.name = "resolve",
          .order = 35,
          .summary = "Add function names and lines to a trace that `run` did not finish",
          .usage = "TRACE...",
          .examples = "  warpscope resolve session.wstrace",
          .run = run};
}

const Registration kRegistration(command);

}  // namespace
}  // namespace warpscope::cli
