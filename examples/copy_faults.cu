// Copies that cost more than they need to. Each variant is named after the advice that it draws,
// and has a twin that ends in -fixed.
//
//   warpscope run ./copy_faults pageable-copy
#include "example.cuh"

constexpr size_t kChunk = size_t{1} << 22;  // 16 MiB

__global__ void scramble_in_place(unsigned* data, int rounds) {
  data[thread_index()] = scramble(data[thread_index()], rounds);
}

/// The same array on the host and on the GPU. Its methods only queue work.
class Mirrored {
 public:
  Mirrored(size_t count, bool pinned) : device_(count), pinned_(pinned) {
    if (pinned) {
      CHECK(cudaMallocHost(&host_, device_.bytes()));
    } else {
      host_ = new unsigned[count];
    }
    for (size_t i = 0; i < count; ++i) host_[i] = unsigned(i);
  }
  ~Mirrored() { pinned_ ? void(cudaFreeHost(host_)) : delete[] host_; }

  void upload(size_t first, size_t count, cudaStream_t stream = nullptr) {
    CHECK(cudaMemcpyAsync(device_.data + first, host_ + first, count * sizeof(unsigned),
                          cudaMemcpyHostToDevice, stream));
  }
  void compute(size_t first, size_t count, int rounds, cudaStream_t stream = nullptr) {
    scramble_in_place<<<blocks_for(count), kBlock, 0, stream>>>(device_.data + first, rounds);
  }
  void download(size_t first, size_t count, cudaStream_t stream = nullptr) {
    CHECK(cudaMemcpyAsync(host_ + first, device_.data + first, count * sizeof(unsigned),
                          cudaMemcpyDeviceToHost, stream));
  }
  void round_trip(size_t first, size_t count, int rounds, cudaStream_t stream = nullptr) {
    upload(first, count, stream);
    compute(first, count, rounds, stream);
    download(first, count, stream);
  }

  void verify(int rounds) const {
    CHECK(cudaDeviceSynchronize());
    for (size_t i = 0; i < device_.count; i += device_.count / 257) {
      expect(host_[i] == scramble(unsigned(i), rounds), "an element differs from the host's");
    }
  }

 private:
  DeviceArray<unsigned> device_;
  unsigned* host_ = nullptr;
  bool pinned_;
};

void take_steps(bool stay_on_gpu) {
  constexpr int kSteps = 100;
  constexpr int kRounds = 150;
  Mirrored data(kChunk, true);
  for (int step = 0; step < kSteps; ++step) {
    if (step == 0 || !stay_on_gpu) data.upload(0, kChunk);
    data.compute(0, kChunk, kRounds);
    if (step == kSteps - 1 || !stay_on_gpu) data.download(0, kChunk);
  }
  data.verify(kSteps * kRounds);
}

void one_round_trip(bool pinned) {
  constexpr int kRounds = 9000;
  Mirrored data(4 * kChunk, pinned);
  data.round_trip(0, 4 * kChunk, kRounds);
  data.verify(kRounds);
}

void upload_in_pieces(size_t piece) {
  constexpr int kRounds = 10000;
  Mirrored data(kChunk, true);
  for (size_t first = 0; first < kChunk; first += piece) data.upload(first, piece);
  data.compute(0, kChunk, kRounds);
  data.download(0, kChunk);
  data.verify(kRounds);
}

void process_chunks(int stream_count) {
  constexpr int kChunks = 8;
  constexpr int kRounds = 1400;
  Mirrored data(kChunks * kChunk, true);
  cudaStream_t streams[kChunks];
  for (int i = 0; i < stream_count; ++i) CHECK(cudaStreamCreate(&streams[i]));
  for (int i = 0; i < kChunks; ++i) {
    data.round_trip(i * kChunk, kChunk, kRounds, streams[i % stream_count]);
  }
  data.verify(kRounds);
  for (int i = 0; i < stream_count; ++i) CHECK(cudaStreamDestroy(streams[i]));
}

int main(int argc, char** argv) {
  return run_variants(
      argc, argv,
      {{"transfer-bound", "copies both ways at every step", [] { take_steps(false); }},
       {"transfer-bound-fixed", "the data stays on the GPU", [] { take_steps(true); }},
       {"pageable-copy", "ordinary host memory", [] { one_round_trip(false); }},
       {"pageable-copy-fixed", "pinned host memory", [] { one_round_trip(true); }},
       {"small-copies", "4,096 copies of 4 KiB", [] { upload_in_pieces(1024); }},
       {"small-copies-fixed", "one copy of 16 MiB", [] { upload_in_pieces(kChunk); }},
       {"no-overlap", "8 chunks on one stream", [] { process_chunks(1); }},
       {"no-overlap-fixed", "8 chunks on 4 streams", [] { process_chunks(4); }}});
}
