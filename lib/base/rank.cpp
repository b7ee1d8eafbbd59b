// Works out a process's rank from the variables that launchers set.
#include <charconv>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpscope {
namespace {

/// The variables of a launcher that starts tasks across nodes.
struct Launcher {
  const char* rank;
  const char* tasks;
};

/// The innermost first: mpirun may itself run in a Slurm allocation.
constexpr Launcher kLaunchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMIX_RANK", "SLURM_NTASKS"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                                   {"SLURM_PROCID", "SLURM_NTASKS"}};

/// Nothing for a negative number, which scripts use to say that they are not distributed.
std::optional<std::int32_t> number_in(const char* variable) {
  const std::string value = environment_variable(variable).value_or("");
  const std::string_view text = trim(value);
  std::int32_t number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || rest != text.end() || number < 0) return std::nullopt;
  return number;
}

/// How many processes each of the launcher's tasks has started.
std::int32_t workers_per_task(const Launcher& launcher) {
  const std::optional<std::int32_t> world = number_in("WORLD_SIZE");
  const std::int32_t tasks = number_in(launcher.tasks).value_or(0);
  if (world && tasks != 0) return *world / tasks;
  // Where each node has one task, its workers are all of the node's.
  return tasks == number_in("SLURM_NNODES") ? number_in("LOCAL_WORLD_SIZE").value_or(1) : 1;
}

}  // namespace

std::optional<std::int32_t> process_rank() {
  if (const auto rank = number_in("RANK")) return rank;
  const std::optional<std::int32_t> local_rank = number_in("LOCAL_RANK");
  for (const Launcher& launcher : kLaunchers) {
    const std::optional<std::int32_t> task = number_in(launcher.rank);
    if (!task) continue;
    // A task may start workers of its own, which inherit its rank and differ only in LOCAL_RANK.
    // A batch script is task 0. But scripts also copy each task's place on its node into
    // LOCAL_RANK, so for other tasks it counts only if there are more processes than tasks.
    const std::int32_t workers = workers_per_task(launcher);
    if (!local_rank || (*task != 0 && workers <= 1)) return task;
    return static_cast<std::int32_t>(std::int64_t{*task} * workers + *local_rank);
  }
  // On any node but the first, the place on the node is not the rank.
  return number_in("NODE_RANK").value_or(0) == 0 ? local_rank : std::nullopt;
}

}  // namespace warpscope
