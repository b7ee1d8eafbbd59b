#include "launch/processes.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

namespace warpscope::launch {
namespace {

/// Every process, under its parent.
std::map<pid_t, std::set<pid_t>> process_tree() {
  std::map<pid_t, std::set<pid_t>> children;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    if (pid > 0) children[process_status(pid).parent].insert(pid);
  }
  return children;
}

std::set<pid_t> our_children() {
  // Most of the time there is none, and a large machine has thousands of processes to read.
  if (siginfo_t any{}; waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
  return process_tree()[getpid()];
}

}  // namespace

ProcessStatus process_status(pid_t pid) {
  // "PID (NAME) STATE PARENT ...", where the name may hold any character.
  std::string text;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), text, '\0');
  const std::size_t name_end = text.rfind(')');
  if (name_end == std::string::npos) return {};
  const std::size_t name_start = text.find('(') + 1;
  ProcessStatus status{text.substr(name_start, name_end - name_start)};
  std::istringstream fields(text.substr(name_end + 1));
  char state = 0;
  fields >> state >> status.parent;
  constexpr int kFieldsBeforeThreads = 15;
  for (int skipped = 0; skipped < kFieldsBeforeThreads; ++skipped) fields >> text;
  int threads = 0;
  fields >> threads;
  // A process whose main thread has ended looks like a zombie while its other threads work.
  status.running = state != 'Z' || threads > 1;
  status.stopped = state == 'T' || state == 't';
  return status;
}

Orphans::Orphans() : earlier_children_(our_children()) {
  prctl(PR_GET_CHILD_SUBREAPER, &was_reaper_);
  prctl(PR_SET_CHILD_SUBREAPER, 1UL);
}

Orphans::~Orphans() { prctl(PR_SET_CHILD_SUBREAPER, static_cast<unsigned long>(was_reaper_)); }

std::set<pid_t> Orphans::reap(pid_t spared) const {
  for (;;) {
    std::set<pid_t> orphans = our_children();
    std::erase_if(orphans,
                  [&](pid_t pid) { return pid == spared || earlier_children_.contains(pid); });
    // One that has just ended may have left us children that the list does not have yet.
    const auto ended = [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; };
    if (std::erase_if(orphans, ended) == 0) return orphans;
  }
}

std::set<pid_t> Orphans::with_descendants() const {
  return descendants_of(getpid(), earlier_children_);
}

std::set<pid_t> descendants_of(pid_t root, const std::set<pid_t>& spared) {
  auto tree = process_tree();
  std::set<pid_t> found;
  for (std::vector<pid_t> parents{root}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    for (const pid_t pid : tree[parent]) {
      if (!spared.contains(pid) && found.insert(pid).second) parents.push_back(pid);
    }
  }
  return found;
}

}  // namespace warpscope::launch
