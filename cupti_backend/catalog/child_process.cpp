#include "cupti_backend/catalog/child_process.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace warpscope::cupti {

std::string in_child_process(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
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

}  // namespace warpscope::cupti
