#include "support/scratch.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace warpscope::test {
namespace {

struct ScratchFolder {
  std::string path = std::filesystem::temp_directory_path() / "warpscope-test-XXXXXX";
  int used = 0;

  ScratchFolder() {
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot create " + path);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

std::string scratch_path(const std::string& name) {
  static ScratchFolder folder;
  return folder.path + "/" + std::to_string(++folder.used) + "-" + name;
}

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string write_scratch_file(std::string_view bytes) {
  std::string path = scratch_path();
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

}  // namespace warpscope::test
