#include "cupti_backend/trace/activity_records.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

namespace warpscope::cupti {
namespace {

template <class Activity>
const Activity& as(const CUpti_Activity& activity) {
  return reinterpret_cast<const Activity&>(activity);
}

template <class Enum>
Enum known_or_zero(unsigned value, Enum last) {
  return static_cast<Enum>(value <= static_cast<unsigned>(last) ? value : 0);
}

MemoryKind memory_kind(unsigned value) { return known_or_zero(value, MemoryKind::kManagedStatic); }

template <class Record, class Activity>
Record work_of(const Activity& activity, DecodeSettings settings) {
  Record work;
  work.start_ns = static_cast<std::int64_t>(activity.start);
  work.duration_ns = static_cast<std::int64_t>(activity.end - activity.start);
  work.correlation = activity.correlationId;
  work.device = activity.deviceId;
  work.context = activity.contextId;
  work.stream = activity.streamId;
  work.graph = activity.graphId;
  if constexpr (requires { activity.graphNodeId; }) work.graph_node = activity.graphNodeId;
  if (settings.forced && activity.end == 0) work.flags = GpuWork::kUnfinished;
  return work;
}

template <class Activity>
CopyRecord copy_of(const Activity& activity, DecodeSettings settings) {
  auto copy = work_of<CopyRecord>(activity, settings);
  copy.bytes = activity.bytes;
  if constexpr (requires { activity.copyKind; }) {
    copy.kind = known_or_zero(activity.copyKind, CopyKind::kPtoP);
    copy.source = memory_kind(activity.srcKind);
    copy.destination = memory_kind(activity.dstKind);
  } else {
    copy.kind = CopyKind::kMemset;
    copy.destination = memory_kind(activity.memoryKind);
  }
  if constexpr (requires { activity.srcDeviceId; }) {
    copy.source_device = activity.srcDeviceId;
    copy.destination_device = activity.dstDeviceId;
  }
  return copy;
}

void deliver(const CopyRecord& copy, RecordOutput& output) {
  if (copy.graph != NodeRecords::kOurs) output.copy(copy);
}

/// From CUDA 12.8 on, a copy's record ends in the number of copies of a batch that it stands for.
std::uint32_t merged_copies(const CUpti_Activity& activity) {
  std::uint64_t count = 0;
  std::memcpy(&count, &as<CUpti_ActivityMemcpy5>(activity) + 1, sizeof count);
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(count, 1, UINT32_MAX) - 1);
}

MemoryRecord memory_of(const CUpti_ActivityMemory4& event) {
  MemoryRecord record;
  record.start_ns = static_cast<std::int64_t>(event.timestamp);
  record.correlation = event.correlationId;
  record.address = event.address;
  record.bytes = event.bytes;
  record.device = event.deviceId;
  record.kind = memory_kind(event.memoryKind);
  record.operation = event.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                         ? MemoryOperation::kFree
                         : MemoryOperation::kAllocate;
  if (event.memoryPoolConfig.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) {
    record.pool = event.memoryPoolConfig.address;
    record.pool_bytes = event.memoryPoolConfig.pool.size;
  }
  return record;
}

void decode_pool(const CUpti_ActivityMemoryPool2& event, RecordOutput& output) {
  if (event.memoryPoolType != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) return;
  MemoryRecord record;
  record.start_ns = static_cast<std::int64_t>(event.timestamp);
  record.correlation = event.correlationId;
  record.device = event.deviceId;
  record.operation = MemoryOperation::kPoolResize;
  record.address = record.pool = event.address;
  if (event.memoryPoolOperationType != CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED) {
    record.pool_bytes = event.size;
  }
  output.memory(record);
}

void decode_unified(const CUpti_ActivityUnifiedMemoryCounter2& event, RecordOutput& output) {
  UnifiedRecord record;
  record.start_ns = static_cast<std::int64_t>(event.start);
  if (event.end > event.start)
    record.duration_ns = static_cast<std::int64_t>(event.end - event.start);
  record.address = event.address;
  record.amount = event.value;
  record.device = event.dstId;
  switch (event.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
      // Its value is the faulting instruction's address, not a count, and it has no end or device.
      record = {{record.start_ns, 0}, event.address, 1, 0, UnifiedKind::kCpuFault};
      return output.unified(record);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
      record.kind = UnifiedKind::kGpuFault;
      record.device = event.srcId;
      return output.unified(record);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      record.kind = UnifiedKind::kHtoD;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      record.kind = UnifiedKind::kDtoH;
      record.device = event.srcId;
      break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      record.kind = UnifiedKind::kDtoD;
      break;
    default:
      return;
  }
  record.cause = known_or_zero(event.flags, MigrationCause::kAccessCounters);
  output.unified(record);
}

}  // namespace

void ActivityDecoder::add_green_context(std::uint32_t id, std::uint32_t sm_count) {
  const std::lock_guard lock(mutex_);
  green_sm_counts_[id] = sm_count;
  has_green_contexts_ = true;
}

std::uint32_t ActivityDecoder::sm_count_of(std::uint32_t context) {
  if (!has_green_contexts_.load(std::memory_order_relaxed)) return 0;
  const std::lock_guard lock(mutex_);
  const auto found = green_sm_counts_.find(context);
  return found != green_sm_counts_.end() ? found->second : 0;
}

void ActivityDecoder::decode_kernel(const CUpti_ActivityKernel9& kernel, DecodeSettings settings,
                                    RecordOutput& output) {
  const char* name = kernel.name != nullptr ? kernel.name : "";
  if (settings.hide_helpers && std::strcmp(name, kProfilersKernel) == 0) return;
  if (kernel.graphId == NodeRecords::kOurs) return;
  const auto count = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  const Shape shape{.grid_x = count(kernel.gridX),
                    .grid_y = count(kernel.gridY),
                    .grid_z = count(kernel.gridZ),
                    .block_x = count(kernel.blockX),
                    .block_y = count(kernel.blockY),
                    .block_z = count(kernel.blockZ),
                    .cluster_x = kernel.clusterX,
                    .cluster_y = kernel.clusterY,
                    .cluster_z = kernel.clusterZ,
                    .registers = kernel.registersPerThread,
                    .static_shared_bytes = count(kernel.staticSharedMemory),
                    .dynamic_shared_bytes = count(kernel.dynamicSharedMemory),
                    .local_bytes = kernel.localMemoryPerThread,
                    .shared_config_bytes = kernel.sharedMemoryExecuted,
                    .carveout_pct = kernel.isSharedMemoryCarveoutRequested != 0
                                        ? kernel.sharedMemoryCarveoutRequested
                                        : -1,
                    .sm_count = sm_count_of(kernel.contextId)};
  output.kernel(work_of<KernelRecord>(kernel, settings), shape,
                names.find(kernel.correlationId, kernel.graphNodeId, name));
  if (!settings.preview) names.forget(kernel.correlationId);
}

void ActivityDecoder::add_graph_launch(std::uint32_t correlation, std::uint32_t device,
                                       std::uint32_t context) {
  const std::lock_guard lock(mutex_);
  graph_launches_[correlation] = {device, context};
}

void ActivityDecoder::decode_graph(const CUpti_ActivityGraphTrace2& graph, DecodeSettings settings,
                                   RecordOutput& output) {
  auto record = work_of<KernelRecord>(graph, settings);
  record.flags |= GpuWork::kWholeGraph;
  std::unique_lock lock(mutex_);
  const auto launch = graph_launches_.find(graph.correlationId);
  const bool known = launch != graph_launches_.end();
  if (graph.deviceId == INT_MAX) {
    std::tie(record.device, record.context) = known ? launch->second : std::pair(0U, 0U);
  }
  if (known && !settings.preview) graph_launches_.erase(launch);
  lock.unlock();
  const std::string name = "[graph " + std::to_string(graph.graphId) + "]";
  output.kernel(record, {0, 0, 0, 0, 0, 0, 0}, name.c_str());
}

void ActivityDecoder::decode(std::span<std::uint8_t> buffer, DecodeSettings settings,
                             RecordOutput& output) {
  CUpti_Activity* record = nullptr;
  while (!buffer.empty() &&
         cupti_.ActivityGetNextRecord(buffer.data(), buffer.size(), &record) == CUPTI_SUCCESS) {
    decode(*record, settings, output);
  }
}

void ActivityDecoder::decode(const CUpti_Activity& activity, DecodeSettings settings,
                             RecordOutput& output) {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
    case CUPTI_ACTIVITY_KIND_KERNEL:
      return decode_kernel(as<CUpti_ActivityKernel9>(activity), settings, output);
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      CopyRecord copy = copy_of(as<CUpti_ActivityMemcpy5>(activity), settings);
      if (cupti_.version >= kCupti12_8) copy.merged = merged_copies(activity);
      return deliver(copy, output);
    }
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
      const auto& context = as<CUpti_ActivityContext3>(activity);
      if (context.isGreenContext != 0)
        add_green_context(context.contextId, context.numMultiprocessors);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return deliver(copy_of(as<CUpti_ActivityMemcpyPtoP4>(activity), settings), output);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return deliver(copy_of(as<CUpti_ActivityMemset4>(activity), settings), output);
    case CUPTI_ACTIVITY_KIND_MEMORY2: {
      const auto& event = as<CUpti_ActivityMemory4>(activity);
      const MemoryRecord record = memory_of(event);
      if (settings.preview) return output.memory(record);
      for (const MemoryRecord& due : context_memory.add(record, event.contextId))
        output.memory(due);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL:
      return decode_pool(as<CUpti_ActivityMemoryPool2>(activity), output);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return decode_unified(as<CUpti_ActivityUnifiedMemoryCounter2>(activity), output);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return decode_graph(as<CUpti_ActivityGraphTrace2>(activity), settings, output);
    default:
      return;
  }
}

}  // namespace warpscope::cupti
