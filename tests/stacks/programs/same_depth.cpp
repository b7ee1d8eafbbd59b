// Launches whose stacks are equally deep, so that each could be taken for an earlier one.
#include <cstdio>

extern "C" void fake_launch(const char* name);

volatile int calls = 0;

/// Each kernel is named after the line in main() that it comes from.
__attribute__((noinline)) void launch(int line, int bytes) {
  *static_cast<volatile char*>(__builtin_alloca(bytes)) = 1;
  char name[16];
  std::snprintf(name, sizeof name, "%d", line);
  fake_launch(name);
  calls = line;
}

/// Its frame and that of launch() have the same size together, however they share it.
__attribute__((noinline)) void share(int line, int own_bytes) {
  *static_cast<volatile char*>(__builtin_alloca(own_bytes)) = 1;
  launch(line, 4096 - own_bytes);
  calls = line;
}

int main() {
  for (int round = 0; round < 4; ++round) {
    const int bytes = 1024 + 1024 * (round % 2);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    if (round < 3) continue;
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
    share(__LINE__, bytes);
  }
  return 0;
}
