// From CUPTI's activity records to ours. They are read through CUDA 12.6's structs, which later
// versions only append to, and CUPTI itself steps from one to the next, since their size varies.
#pragma once

#include <span>

#include "cupti_backend/graphs/node_records.hpp"
#include "cupti_backend/load/cupti.hpp"
#include "cupti_backend/trace/context_memory.hpp"
#include "cupti_backend/trace/kernel_names.hpp"
#include "sources/source.hpp"

namespace warpscope::cupti {

struct DecodeSettings {
  /// The buffer was forced out, so a record without an end was still running.
  bool forced = false;
  /// The range profiler has been on, and its own kernels are to be left out.
  bool hide_helpers = false;
  /// The buffer will be decoded once more.
  bool preview = false;
};

/// Decodes buffers, and corrects their records by what the callbacks have learnt. Safe on any
/// thread.
class ActivityDecoder {
 public:
  explicit ActivityDecoder(const Cupti& cupti) : node_records(cupti), cupti_(cupti) {}

  KernelNames names;
  NodeRecords node_records;
  ContextMemory context_memory;
  void add_green_context(std::uint32_t id, std::uint32_t sm_count);
  /// The record of a whole graph that begins on the host does not say where it was launched.
  void add_graph_launch(std::uint32_t correlation, std::uint32_t device, std::uint32_t context);

  void decode(std::span<std::uint8_t> buffer, DecodeSettings settings, RecordOutput& output);

 private:
  void decode(const CUpti_Activity& activity, DecodeSettings settings, RecordOutput& output);
  void decode_kernel(const CUpti_ActivityKernel9& kernel, DecodeSettings settings,
                     RecordOutput& output);
  void decode_graph(const CUpti_ActivityGraphTrace2& graph, DecodeSettings settings,
                    RecordOutput& output);
  /// 0 unless it is a green context.
  std::uint32_t sm_count_of(std::uint32_t context);

  const Cupti& cupti_;
  std::atomic<bool> has_green_contexts_{false};
  Mutex mutex_;
  std::unordered_map<std::uint32_t, std::uint32_t> green_sm_counts_;
  /// The device and the context, by correlation id.
  std::unordered_map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> graph_launches_;
};

/// A RecordOutput that ignores everything, for those who want only a part.
class PartialOutput : public RecordOutput {
 public:
  void kernel(KernelRecord, Shape, const char*) override {}
  void copy(CopyRecord) override {}
  void memory(MemoryRecord) override {}
  void unified(UnifiedRecord) override {}
  void measurement(const KernelRecord&, Shape, const std::string&, const std::vector<std::string>&,
                   const std::vector<double>&) override {}
  void gpu_sample(GpuSampleRecord) override {}
  void source_sample(SourceSampleRecord, std::string_view, std::string_view,
                     std::string_view) override {}
  void instruction(InstructionRecord, std::string_view, std::string_view) override {}
  void condition(ConditionRecord) override {}
  void thread_sample(ThreadSampleRecord, const char*) override {}
  void pause(PauseRecord) override {}
  Metadata& metadata() override { return ignored_; }

 private:
  Metadata ignored_;
};

}  // namespace warpscope::cupti
