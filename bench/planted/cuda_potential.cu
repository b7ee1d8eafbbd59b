// Averages the electrostatic potential of a molecule on a plane, over a recorded trajectory.
//
// The slow version uploads each atom with a copy of its own. The fix uploads all of them at once.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void Check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

constexpr int kWarmup = 4;
constexpr int kSteps = 90;
constexpr int kAtoms = 4096;
constexpr int kSide = 2048;
constexpr int kBlock = 256;

// An atom is its position in x, y and z, and its charge in w.
__global__ void AddPotential(const float4* atoms, float* potential) {
  const int point = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = static_cast<float>(point % kSide) / kSide;
  const float y = static_cast<float>(point / kSide) / kSide;
  float sum = 0.0f;
#pragma unroll 8
  for (int i = 0; i < kAtoms; ++i) {
    const float4 atom = atoms[i];
    const float dx = atom.x - x, dy = atom.y - y;
    sum += atom.w * rsqrtf(dx * dx + dy * dy + atom.z * atom.z);
  }
  potential[point] += sum;
}

float Uniform() { return static_cast<float>(std::rand() % 10000) / 10000; }

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || (std::strcmp(argv[1], "slow") != 0 && std::strcmp(argv[1], "fixed") != 0)) {
    std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
    return 1;
  }
  const bool slow = std::strcmp(argv[1], "slow") == 0;

  float4 *trajectory = nullptr, *atoms = nullptr;
  float* potential = nullptr;
  Check(cudaMallocHost(&trajectory, (kWarmup + kSteps) * kAtoms * sizeof(float4)));
  Check(cudaMalloc(&atoms, kAtoms * sizeof(float4)));
  Check(cudaMalloc(&potential, kSide * kSide * sizeof(float)));
  Check(cudaMemset(potential, 0, kSide * kSide * sizeof(float)));
  for (int i = 0; i < (kWarmup + kSteps) * kAtoms; ++i) {
    trajectory[i] = {Uniform(), Uniform(), 0.1f + Uniform(), i % 2 ? 1.0f : -1.0f};
  }

  constexpr cudaMemcpyKind kUpload = cudaMemcpyHostToDevice;
  std::chrono::steady_clock::time_point start;
  for (int step = 0; step < kWarmup + kSteps; ++step) {
    if (step == kWarmup) {
      Check(cudaDeviceSynchronize());
      start = std::chrono::steady_clock::now();
    }
    const float4* pose = trajectory + step * kAtoms;
    if (slow) {
      for (int i = 0; i < kAtoms; ++i) {
        Check(cudaMemcpyAsync(&atoms[i], &pose[i], sizeof(*pose), kUpload));  // fault: small-copies
      }
    } else {
      Check(cudaMemcpyAsync(atoms, pose, kAtoms * sizeof(float4), kUpload));
    }
    AddPotential<<<kSide * kSide / kBlock, kBlock>>>(atoms, potential);
    Check(cudaGetLastError());
  }
  Check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  float corner = 0.0f;
  Check(cudaMemcpy(&corner, potential, sizeof(float), cudaMemcpyDeviceToHost));
  std::printf("mean potential at the corner %.4f\n", corner / (kWarmup + kSteps));
  std::printf("steps %d step_ms %.3f\n", kWarmup + kSteps, elapsed.count() / kSteps);
  return 0;
}
