// Records only the part of a program that matters, and names its phases.
//
//   scopes [TRACE] && warpscope stats scopes.wstrace --report ranges
#include <warpscope/warpscope.hpp>

#include "example.cuh"

__global__ void assemble(unsigned* cells) { cells[thread_index()] = pattern(thread_index()); }

__global__ void relax(unsigned* cells, int rounds) {
  cells[thread_index()] = scramble(cells[thread_index()], rounds);
}

int main(int argc, char** argv) try {
  DeviceArray<unsigned> cells(1 << 22);
  const unsigned blocks = blocks_for(cells.count);
  assemble<<<blocks, kBlock>>>(cells.data);  // start-up is not recorded

  warpscope::Options options(argc > 1 ? argv[1] : "scopes.wstrace");
  options.overwrite = true;
  warpscope::Session session(options);
  {
    WARPSCOPE_SCOPE("assemble");
    assemble<<<blocks, kBlock>>>(cells.data);
  }
  for (int level = 1; level <= 3; ++level) {
    // The scope closes at once, and still owns the kernel that runs afterwards.
    WARPSCOPE_SCOPE("level " + std::to_string(level));
    relax<<<blocks, kBlock>>>(cells.data, 100 * level);
  }
  session.stop();
  std::printf("wrote %s\n", session.path().c_str());
} catch (const warpscope::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
