// Coalescing: memory moves in 32-byte sectors, so a warp should read neighbouring addresses.
//
//   warpscope run --metrics gld_efficiency,gld_transactions_per_request ./memory_access slow fast
#include "example.cuh"

constexpr size_t kParticles = size_t{1} << 24;
constexpr unsigned kFields = 8;

struct Particle {
  float mass, x, y, z, vx, vy, vz, charge;
};
static_assert(sizeof(Particle) == kFields * sizeof(float));

// Each thread fetches a sector of its own and uses an eighth of it.
__global__ void weigh_strided(const Particle* particles, float* weights) {
  weights[thread_index()] = 10 * particles[thread_index()].mass;
}

__global__ void weigh_coalesced(const float* masses, float* weights) {
  weights[thread_index()] = 10 * masses[thread_index()];
}

template <class Input>
void weigh_with(void (*kernel)(const Input*, float*), unsigned fields) {
  DeviceArray<float> input(kParticles * fields), weights(kParticles);
  input.fill_with_pattern(fields);
  kernel<<<blocks_for(kParticles), kBlock>>>(reinterpret_cast<Input*>(input.data), weights.data);
  weights.verify([](size_t i) { return 10 * pattern(i); });
}

int main(int argc, char** argv) {
  return run_variants(
      argc, argv,
      {{"slow", "an array of structs", [] { weigh_with(weigh_strided, kFields); }},
       {"fast", "an array for each field", [] { weigh_with(weigh_coalesced, 1); }}});
}
