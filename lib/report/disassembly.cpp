#include "report/disassembly.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "base/failure.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"

namespace warpscope::report {
namespace {

using Code = std::array<std::uint64_t, 2>;
/// Stands for the instructions that the trace lacks, so that the others keep their distances.
constexpr Code kNop{0x7918, 0x000f'c000'0000'0000};
/// A damaged trace can have any offset.
constexpr std::size_t kMostInstructions = 1U << 23;

/// The functions for one kind of GPU, one after another.
struct Image {
  struct Wanted {
    std::string* text;
    std::uint64_t function_address;
  };

  std::vector<Code> code;
  std::map<std::uint64_t, Wanted> by_address;
};

std::vector<std::string> candidates() {
  if (const char* named = std::getenv("WARPSCOPE_NVDISASM")) return {named};
  std::vector<std::string> programs{"nvdisasm"};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable))
      programs.push_back(root + std::string("/bin/nvdisasm"));
  }
  programs.emplace_back("/usr/local/cuda/bin/nvdisasm");
  return programs;
}

/// Both of its streams go to `output`. Throws Failure.
void run_nvdisasm(std::string chip, std::string input, const std::string& output) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  std::string raw = "--binary";
  std::vector<std::string> programs = candidates();
  const bool started = std::ranges::any_of(programs, [&](std::string& program) {
    const std::array<char*, 5> words{program.data(), raw.data(), chip.data(), input.data()};
    return posix_spawnp(&child, words[0], &streams, nullptr, words.data(), environ) == 0;
  });
  posix_spawn_file_actions_destroy(&streams);
  if (!started && programs.size() == 1) {
    throw Failure("WARPSCOPE_NVDISASM names '" + programs[0] + "', which cannot be run");
  }
  if (!started) {
    throw Failure(
        "there is no nvdisasm. It comes with the CUDA toolkit; put it in PATH, or name it in "
        "WARPSCOPE_NVDISASM");
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return;
  std::string complaint;
  std::getline(std::ifstream(output), complaint);
  throw Failure("nvdisasm failed" + (complaint.empty() ? "" : ": " + complaint));
}

/// A jump's target is printed as an address in the image, and is wanted within its function.
std::string with_own_target(std::string_view text, std::uint64_t function_address) {
  constexpr std::string_view kJumps[] = {"BRA",     "BSSY", "CALL.REL",
                                         "RET.REL", "LEPC", "WARPSYNC.COLLECTIVE"};
  const std::size_t number = text.rfind(" 0x");
  const bool jumps = std::ranges::any_of(
      kJumps, [&](std::string_view name) { return text.find(name) != std::string_view::npos; });
  if (!jumps || number == std::string_view::npos) return std::string(text);
  const std::uint64_t target = std::strtoull(std::string(text.substr(number)).c_str(), nullptr, 16);
  return fmt::format("{} {:#x}", text.substr(0, number),
                     target - std::min(target, function_address));
}

void disassemble(const std::string& chip, const Image& image) {
  const TemporaryFolder folder;
  const std::string input = folder.path() + "/code", output = folder.path() + "/text";
  std::ofstream(input, std::ios::binary)
      .write(reinterpret_cast<const char*>(image.code.data()),
             static_cast<std::streamsize>(image.code.size() * sizeof(Code)));
  run_nvdisasm(chip, input, output);
  std::ifstream listing(output);
  // Such as "/*0030*/  @!P0 BRA 0x630 ;".
  for (std::string line; std::getline(listing, line);) {
    const std::size_t open = line.find("/*"), close = line.find("*/");
    if (open == std::string::npos || close == std::string::npos) continue;
    const auto wanted = image.by_address.find(std::strtoull(&line[open + 2], nullptr, 16));
    if (wanted == image.by_address.end()) continue;
    const std::string_view text = std::string_view(line).substr(close + 2);
    *wanted->second.text =
        with_own_target(trim(text.substr(0, text.find(';'))), wanted->second.function_address);
  }
}

}  // namespace

Disassembly disassemble(std::span<const analysis::KernelLines> kernels) {
  Disassembly result;
  result.sass.reserve(kernels.size());
  std::map<std::string, Image> images;
  for (const analysis::KernelLines& kernel : kernels) {
    std::vector<std::string>& texts = result.sass.emplace_back(kernel.instructions.size());
    std::map<std::uint32_t, std::size_t> starts;  // by module
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const analysis::Instruction& instruction = kernel.instructions[i];
      if (kernel.device == nullptr || (instruction.code[0] | instruction.code[1]) == 0) {
        result.problem = "The trace lacks the machine code of some instructions.";
        continue;
      }
      Image& image =
          images[fmt::format("SM{}{}", kernel.device->compute_major, kernel.device->compute_minor)];
      const std::size_t start =
          starts.try_emplace(instruction.module, image.code.size()).first->second;
      const std::size_t place = start + instruction.offset / sizeof(Code);
      if (place >= kMostInstructions) continue;
      if (place >= image.code.size()) image.code.resize(place + 1, kNop);
      image.code[place] = instruction.code;
      image.by_address[place * sizeof(Code)] = {&texts[i], start * sizeof(Code)};
    }
  }
  try {
    for (const auto& [chip, image] : images) disassemble(chip, image);
  } catch (const Failure& failure) {
    result.problem = std::string("SASS is not shown, because ") + failure.what() + ".";
  }
  return result;
}

}  // namespace warpscope::report
