// What the examples share. They make their data on the GPU and check samples of the result, so
// that a profile shows the code under study and not its set-up.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

constexpr unsigned kBlock = 256;

#define CHECK(call) check_status(call, #call)

inline void check_status(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s failed: %s\n", call, cudaGetErrorString(status));
  std::exit(1);
}

inline void expect(bool correct, const char* what) {
  if (correct) return;
  std::fprintf(stderr, "wrong result: %s\n", what);
  std::exit(1);
}

/// Small whole numbers, so that sums of floats are exact.
__host__ __device__ inline unsigned pattern(size_t index) { return unsigned(index) * 37 % 251; }

/// Stands in for real arithmetic: each round needs the one before, and the host gets the same bits.
__host__ __device__ inline unsigned scramble(unsigned value, int rounds) {
  for (int round = 0; round < rounds; ++round) value = (value ^ (value >> 15)) * 2654435761U + 1;
  return value;
}

__device__ inline size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline size_t thread_count() { return size_t{gridDim.x} * blockDim.x; }

inline unsigned blocks_for(size_t count, unsigned block = kBlock) {
  return unsigned((count + block - 1) / block);
}

/// How many blocks of a kernel the whole GPU holds at once.
template <class Kernel>
unsigned one_wave(Kernel kernel, unsigned block = kBlock) {
  int sms = 0;
  int resident = 0;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, int(block), 0));
  return unsigned(sms * resident);
}

template <class T>
__global__ void fill(T* data, size_t count, unsigned repeat) {
  const size_t i = thread_index();
  if (i < count) data[i] = T(pattern(unsigned(i) / repeat));
}

template <class T>
struct DeviceArray {
  T* data = nullptr;
  size_t count;

  explicit DeviceArray(size_t size) : count(size) { CHECK(cudaMalloc(&data, bytes())); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  size_t bytes() const { return count * sizeof(T); }

  /// Element i becomes pattern(i / repeat).
  void fill_with_pattern(unsigned repeat = 1) {
    fill<<<blocks_for(count), kBlock>>>(data, count, repeat);
  }

  /// Compares stretches at the start, in the middle and at the end with `expected(index)`.
  template <class Expected>
  void verify(Expected expected) const {
    constexpr size_t kStretch = 128;
    const size_t starts[] = {0, count / 3, count - kStretch};
    T found[3][kStretch];
    CHECK(cudaGetLastError());
    for (int s = 0; s < 3; ++s) {
      CHECK(cudaMemcpy(found[s], data + starts[s], sizeof(found[s]), cudaMemcpyDeviceToHost));
    }
    for (int s = 0; s < 3; ++s) {
      for (size_t i = 0; i < kStretch; ++i) {
        expect(found[s][i] == T(expected(starts[s] + i)), "an element differs from the host's");
      }
    }
  }
};

struct Variant {
  const char* name;
  const char* description;
  void (*run)();
};

/// Runs the variants that the arguments name, in that order, or with no argument the first.
inline int run_variants(int argc, char** argv, std::initializer_list<Variant> variants) {
  for (int i = 1; i < argc || i == 1; ++i) {
    const Variant* chosen = argc == 1 ? variants.begin() : nullptr;
    for (const Variant& variant : variants) {
      if (argc > 1 && std::strcmp(argv[i], variant.name) == 0) chosen = &variant;
    }
    if (chosen == nullptr) {
      std::fprintf(stderr, "usage: %s [VARIANT...]\n", argv[0]);
      for (const Variant& variant : variants) {
        std::fprintf(stderr, "  %-22s%s\n", variant.name, variant.description);
      }
      return 2;
    }
    chosen->run();
    std::printf("%s (%s): correct\n", chosen->name, chosen->description);
  }
  return 0;
}
