// Turns blocks of oscillator phases into audio samples by additive synthesis.
//
// The slow version queues every upload, kernel and download in one stream, so they take turns. The
// fix deals the blocks to several streams, so that the copies run beside the kernels.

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

constexpr int kWarmup = 6;
constexpr int kSteps = 150;
constexpr int kSamples = 1 << 25;
constexpr size_t kBytes = kSamples * sizeof(float);
constexpr int kHarmonics = 768;
constexpr int kBuffers = 3;
constexpr int kBlock = 256;

// Replaces each phase with the value of the waveform at that phase.
__global__ void Synthesize(float* samples) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float phase = samples[i];
  float angle = 0.0f;
  float gain = 0.01f;
  float sum = 0.0f;
#pragma unroll 16
  for (int harmonic = 0; harmonic < kHarmonics; ++harmonic) {
    angle += phase;
    sum += gain * __sinf(angle);
    gain *= 0.995f;
  }
  samples[i] = sum;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || (std::strcmp(argv[1], "slow") != 0 && std::strcmp(argv[1], "fixed") != 0)) {
    std::fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
    return 1;
  }
  const bool slow = std::strcmp(argv[1], "slow") == 0;

  float* phases = nullptr;
  Check(cudaMallocHost(&phases, kBytes));
  for (int i = 0; i < kSamples; ++i) phases[i] = 6.2831853f * (i % 1000) / 1000;
  float* audio[kBuffers];
  float* samples[kBuffers];
  cudaStream_t streams[kBuffers];
  for (int i = 0; i < kBuffers; ++i) {
    Check(cudaMallocHost(&audio[i], kBytes));
    Check(cudaMalloc(&samples[i], kBytes));
    Check(cudaStreamCreate(&streams[i]));
  }

  constexpr cudaMemcpyKind kUpload = cudaMemcpyHostToDevice;
  std::chrono::steady_clock::time_point start;
  for (int step = 0; step < kWarmup + kSteps; ++step) {
    if (step == kWarmup) {
      Check(cudaDeviceSynchronize());
      start = std::chrono::steady_clock::now();
    }
    const int slot = step % kBuffers;
    const cudaStream_t stream = streams[slow ? 0 : slot];
    Check(cudaMemcpyAsync(samples[slot], phases, kBytes, kUpload, stream));  // fault: no-overlap
    Synthesize<<<kSamples / kBlock, kBlock, 0, stream>>>(samples[slot]);
    Check(cudaGetLastError());
    Check(cudaMemcpyAsync(audio[slot], samples[slot], kBytes, cudaMemcpyDeviceToHost, stream));
  }
  Check(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;

  double energy = 0.0;
  for (int i = 0; i < 1000; ++i) energy += audio[0][i] * audio[0][i];
  std::printf("energy of one period %.4f\n", energy);
  std::printf("steps %d step_ms %.3f\n", kWarmup + kSteps, elapsed.count() / kSteps);
  return 0;
}
