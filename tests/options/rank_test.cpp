#include <unistd.h>

#include <utility>

#include "base/host.hpp"
#include "base/text.hpp"
#include "support/catch.hpp"

namespace warpscope {
namespace {

constexpr int kNoRank = -1;

/// With only these variables, given as "A=1 B=2".
int rank_with(std::string_view variables) {
  std::vector<std::string> owned;
  for (const std::string_view variable : split(variables, ' ')) owned.emplace_back(variable);
  std::vector<char*> pointers(owned.size() + 1);
  std::ranges::transform(owned, pointers.begin(), [](std::string& text) { return text.data(); });
  char** const before = std::exchange(environ, pointers.data());
  const int rank = process_rank().value_or(kNoRank);
  environ = before;
  return rank;
}

TEST_CASE("the innermost launcher gives the rank") {
  CHECK(rank_with("SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=2 RANK=5 LOCAL_RANK=1") == 5);
  CHECK(rank_with("SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=2") == 2);
  CHECK(rank_with("SLURM_PROCID=3 RANK=-1 LOCAL_RANK=-1") == 3);
  CHECK(rank_with("RANK=first") == kNoRank);
}

TEST_CASE("workers that a batch script starts without srun differ by their local rank") {
  CHECK(rank_with("SLURM_PROCID=0 LOCAL_RANK=0") == 0);
  CHECK(rank_with("SLURM_PROCID=0 LOCAL_RANK=1") == 1);
  CHECK(rank_with("SLURM_PROCID=0 SLURM_NTASKS=2 WORLD_SIZE=2 LOCAL_RANK=1") == 1);
}

TEST_CASE("the workers of each task follow those of the task before") {
  CHECK(rank_with("SLURM_PROCID=1 SLURM_NTASKS=2 WORLD_SIZE=8 LOCAL_RANK=0") == 4);
  const std::string task = "SLURM_PROCID=1 SLURM_NNODES=2 LOCAL_WORLD_SIZE=2 LOCAL_RANK=1 ";
  CHECK(rank_with(task + "SLURM_NTASKS=2") == 3);
  CHECK(rank_with(task + "SLURM_NTASKS=4") == 1);
  CHECK(rank_with("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3 WORLD_SIZE=6 LOCAL_RANK=1") == 5);
}

TEST_CASE("a local rank that only repeats a task's place on its node changes nothing") {
  CHECK(rank_with("SLURM_PROCID=5 SLURM_NTASKS=8 WORLD_SIZE=8 LOCAL_RANK=1") == 5);
  CHECK(rank_with("SLURM_PROCID=5 LOCAL_RANK=1") == 5);
}

TEST_CASE("a local rank alone is the rank, but only on the first node") {
  CHECK(rank_with("LOCAL_RANK=3") == 3);
  CHECK(rank_with("LOCAL_RANK=3 NODE_RANK=1") == kNoRank);
}

}  // namespace
}  // namespace warpscope
