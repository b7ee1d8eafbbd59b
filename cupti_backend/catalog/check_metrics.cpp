#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <functional>

#include "cupti_backend/catalog/local_catalog.hpp"
#include "metrics/sections.hpp"
#include "model/failure.hpp"

namespace warpscope::cupti {
namespace {

/// What is wrong with the request, or nothing if one of the chips can serve it.
std::string find_problem(const metrics::Request& request) {
  const LocalCatalogs catalogs;
  std::vector<std::string> chips = catalogs.installed_chips();
  if (chips.empty()) chips.emplace_back(kDefaultChip);
  std::string problem;
  for (const std::string& chip : chips) {
    const std::unique_ptr<metrics::Catalog> catalog = catalogs.open(chip);
    try {
      const metrics::Plan plan = metrics::make_plan(request, *catalog);
      metrics::count_passes(plan, *catalog);
      return "";
    } catch (const Failure& failure) {
      if (problem.empty()) problem = failure.what();
    }
  }
  return problem;
}

/// The text that `work` returns in a child process; empty if it throws or crashes there.
std::string in_child_process(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const pid_t child = fork();
  if (child == 0) {
    try {
      const std::string text = work();
      _exit(write(ends[1], text.data(), text.size()) < 0 ? 1 : 0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  close(ends[1]);
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) != 0;) {
    if (size > 0) {
      text.append(buffer.data(), size);
    } else if (errno != EINTR) {
      break;
    }
  }
  close(ends[0]);
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return text;
}

}  // namespace

void check_metrics(const metrics::Request& request) {
  for (const std::string& name : metrics::split_list(request.set)) metrics::find_set(name);
  metrics::find_sections(request.sections);
  // Sets and sections adapt to any chip, so they are spared the second that CUDA takes to start.
  if (request.metrics.empty()) return;

  // CUDA's threads would take signals meant for the program, and its memory would stay all run.
  const std::string problem = in_child_process([&] {
    unsetenv("CUDA_INJECTION64_PATH");
    return find_problem(request);
  });
  if (!problem.empty()) throw Failure(problem);
}

}  // namespace warpscope::cupti
