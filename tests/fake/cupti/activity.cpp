#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <list>
#include <set>
#include <thread>

#include "fake/cupti/cupti.hpp"

namespace fake {
namespace {

using Clock = std::chrono::steady_clock;

/// Later versions append to a record, so a reader must let CUPTI find the next.
std::size_t record_size(CUpti_ActivityKind kind) {
  static const std::int64_t version = setting("FAKE_CUPTI_VERSION", 130001);
  if (kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kind != CUPTI_ACTIVITY_KIND_KERNEL)
    return 160;
  return version < 130000 ? 208 : version < 130100 ? 216 : 224;
}

struct Buffer {
  struct Unfinished {
    std::uint64_t* start;  ///< followed by the end
    Clock::time_point until;
  };

  std::uint8_t* bytes = nullptr;
  std::size_t size = 0, used = 0;
  bool retired = false;
  std::thread::id thread = std::this_thread::get_id();
  Clock::time_point complete_at{};
  std::vector<Unfinished> records;
};

std::atomic<int> patched_launches{0};

struct Activities {
  std::mutex mutex;
  std::recursive_mutex delivery;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::list<Buffer> buffers;
  std::int64_t to_drop = setting("FAKE_CUPTI_DROPS");
  std::size_t dropped = 0;
  bool times_on_host = false;
  std::atomic<std::uint32_t> flush_period_ms{0};
  std::atomic<bool> has_traced_kernels{false};
  std::atomic<const char*> last_name{nullptr}, stale_name{nullptr};

  /// A buffer goes to whoever registered last, whoever lent it.
  void deliver(bool all, bool forced) {
    if (patched_launches != 0) crash("buffers were delivered during a patched launch");
    const std::lock_guard in_order(delivery);
    std::list<Buffer> ready;
    std::unique_lock lock(mutex);
    const auto now = Clock::now();
    // A thread's buffers come back in order, so a running kernel holds back all that follow it.
    std::set<std::thread::id> held_up;
    for (auto buffer = buffers.begin(); buffer != buffers.end();) {
      buffer->retired |= all;
      const bool due =
          buffer->retired &&
          (forced || (buffer->complete_at <= now && !held_up.contains(buffer->thread)));
      if (!due) held_up.insert(buffer->thread);
      due ? ready.splice(ready.end(), buffers, buffer++) : void(++buffer);
    }
    const auto to = complete;
    lock.unlock();
    for (Buffer& buffer : ready) {
      for (const auto& [start, until] : buffer.records) {
        if (until > now) std::memset(start, 0, 2 * sizeof *start);
      }
      to(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    }
  }

  template <class Record>
  void add(const Record& record, std::size_t start_offset = 0, Clock::time_point until = {}) {
    std::unique_lock lock(mutex);
    if (!kinds.contains(record.kind) || request == nullptr) return;
    if (to_drop-- > 0) return void(++dropped);
    const std::size_t size = record_size(record.kind);
    const bool full = !buffers.empty() && buffers.back().used + size > buffers.back().size;
    if (full) buffers.back().retired = true;
    if (buffers.empty() || buffers.back().retired) {
      Buffer& fresh = buffers.emplace_back();
      std::size_t max_records = 0;
      request(&fresh.bytes, &fresh.size, &max_records);
      if (fresh.bytes == nullptr) crash("a buffer was refused");
    }
    Buffer& buffer = buffers.back();
    std::uint8_t* at = buffer.bytes + buffer.used;
    std::memset(at, 0xEE, size);
    std::memcpy(at, &record, sizeof record);
    buffer.used += size;
    buffer.complete_at = std::max(buffer.complete_at, until);
    if (start_offset != 0)
      buffer.records.push_back({reinterpret_cast<std::uint64_t*>(at + start_offset), until});
    lock.unlock();
    if (full) deliver(false, false);
  }
};

Clock::time_point end_of(const Work& work) {
  return Clock::now() +
         std::chrono::nanoseconds(std::int64_t(work.start_ns + work.duration_ns - now_ns()));
}

template <class Record>
void add_work(Record record, CUpti_ActivityKind kind, const Work& work, Profiled profiled) {
  record.kind = kind;
  record.start = work.times == Work::Times::kZero ? 0 : work.start_ns;
  record.end =
      work.times == Work::Times::kTrue ? work.start_ns + work.duration_ns : record.start / 2;
  record.deviceId = work.device;
  record.contextId = work.device + 1;
  record.streamId = work.stream;
  record.correlationId = work.correlation;
  record.graphId = work.graph;
  record.graphNodeId = work.node;
  the<Activities>().add(record,
                        reinterpret_cast<char*>(&record.start) - reinterpret_cast<char*>(&record),
                        profiled == Profiled::kReplayed ? Clock::time_point::max() : end_of(work));
}

bool is_enabled(CUpti_ActivityKind kind) {
  const std::lock_guard lock(the<Activities>().mutex);
  return the<Activities>().kinds.contains(kind);
}

std::atomic<int> slow_calls{0};

void linger_in_call() {
  if (setting("FAKE_SLOW_MEMSET") == 0) return;
  ++slow_calls;
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  --slow_calls;
}

bool is_switched_off_during_launch(CUpti_ActivityKind kind) {
  static std::atomic<bool> slow{setting("FAKE_SLOW_LAUNCH") != 0};
  if (!slow || !slow.exchange(false)) return false;
  for (const auto end = Clock::now() + std::chrono::milliseconds(400); Clock::now() < end;) {
    if (!is_enabled(kind)) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

void add_kernel(const Work& work, const char* name, Profiled profiled) {
  CUpti_ActivityKernel9 kernel{};
  const char* stale = the<Activities>().stale_name;
  kernel.name = stale != nullptr ? stale : name;
  the<Activities>().last_name = kernel.name;
  kernel.gridX = std::int32_t(work.blocks);
  kernel.blockX = 256;
  kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
  kernel.clusterX = kernel.clusterY = kernel.clusterZ = work.blocks % 2 == 0 ? 1 : 0;
  kernel.registersPerThread = 32;
  kernel.staticSharedMemory = 1024;
  kernel.localMemoryPerThread = 16;
  const CUpti_ActivityKind kind = kernels_are_instrumented() ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                                             : CUPTI_ACTIVITY_KIND_KERNEL;
  if (is_switched_off_during_launch(kind)) return;
  add_work(kernel, kind, work, profiled);
}

}  // namespace

bool kernels_are_instrumented() { return is_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL); }

bool kernel_tracing_has_stopped() {
  return the<Activities>().has_traced_kernels && !kernels_are_instrumented();
}

void crash_beside_calls() {
  if (slow_calls != 0) crash("a range or PC sampling began or ended during another thread's call");
}

void make_names_stale() { the<Activities>().stale_name = the<Activities>().last_name.load(); }

void record_work(const Work& work, Profiled profiled) {
  if (work.graph != 0 && is_enabled(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) {
    // Each node stands for a whole graph, and for one that begins on the host.
    the<Activities>().add(
        CUpti_ActivityGraphTrace2{CUPTI_ACTIVITY_KIND_GRAPH_TRACE, work.correlation, work.start_ns,
                                  work.start_ns + work.duration_ns, INT_MAX, work.graph, INT_MAX,
                                  work.stream},
        offsetof(CUpti_ActivityGraphTrace2, start), end_of(work));
  } else if (work.kind == Work::Kind::kKernel) {
    const int patched = counts_instructions() ? 1 : 0;
    patched_launches += patched;
    linger_in_call();
    add_kernel(work, work.name, profiled);
    patched_launches -= patched;
    if (profiled == Profiled::kInPlace) add_kernel(work, "WaitNs", profiled);
  } else if (work.kind == Work::Kind::kMemset) {
    linger_in_call();
    add_work(CUpti_ActivityMemset4{.bytes = work.bytes, .memoryKind = 3},
             CUPTI_ACTIVITY_KIND_MEMSET, work, profiled);
  } else if (work.kind == Work::Kind::kPeerCopy) {
    add_work(
        CUpti_ActivityMemcpyPtoP4{
            .copyKind = 10, .srcKind = 3, .dstKind = 3, .bytes = work.bytes, .dstDeviceId = 1},
        CUPTI_ACTIVITY_KIND_MEMCPY2, work, profiled);
  } else {
    struct Counted : CUpti_ActivityMemcpy5 {
      std::uint64_t copies;
    };
    add_work(Counted{{.copyKind = 1, .srcKind = 1, .dstKind = 3, .bytes = work.bytes}, work.copies},
             CUPTI_ACTIVITY_KIND_MEMCPY, work, profiled);
  }
}

void record_memory(bool allocated, std::uint64_t address, std::uint64_t bytes,
                   std::uint32_t correlation) {
  if (address == kImportedAddress && is_enabled(CUPTI_ACTIVITY_KIND_MEMORY2))
    crash("memory from an imported pool was freed while allocations were traced");
  CUpti_ActivityMemory4 record{CUPTI_ACTIVITY_KIND_MEMORY2,
                               CUpti_ActivityMemoryOperationType(allocated ? 1 : 2),
                               CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                               correlation,
                               address,
                               bytes,
                               now_ns()};
  record.contextId = current_device + 1;
  the<Activities>().add(record);
}

void lose_undelivered_records() {
  const std::lock_guard lock(the<Activities>().mutex);
  for (Buffer& buffer : the<Activities>().buffers) {
    buffer.used = 0;
    buffer.records.clear();
  }
}

}  // namespace fake

using fake::Activities;
using fake::the;

extern "C" bool fake_cupti_times_on_host() {
  const std::lock_guard lock(the<Activities>().mutex);
  return the<Activities>().times_on_host;
}

extern "C" std::uint32_t fake_cupti_flush_period() { return the<Activities>().flush_period_ms; }

extern "C" void fake_cupti_unified(int kind, std::uint64_t value, std::uint32_t flags) {
  the<Activities>().add(CUpti_ActivityUnifiedMemoryCounter2{
      .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
      .counterKind = CUpti_ActivityUnifiedMemoryCounterKind(kind),
      .value = value,
      .start = fake::now_ns() - 1'000'000,
      .end = fake::now_ns(),
      .flags = flags});
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  MAY_FAIL();
  const std::lock_guard lock(the<Activities>().mutex);
  the<Activities>().request = request;
  the<Activities>().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  if (kind == fake::setting("FAKE_LACKS_KIND", -1)) return CUPTI_ERROR_NOT_SUPPORTED;
  const bool kernels = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  if (kernels && fake::sampler_enabled()) return CUPTI_ERROR_NOT_COMPATIBLE;
  const std::lock_guard lock(the<Activities>().mutex);
  if (kernels) the<Activities>().has_traced_kernels = true;
  the<Activities>().kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind) {
  return fake::planned_failure(__func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  MAY_FAIL();
  const std::lock_guard lock(the<Activities>().mutex);
  the<Activities>().kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t forced) {
  MAY_FAIL();
  if (fake::setting("FAKE_FLUSH_BLOCKS") != 0) fake::wait_until_idle();
  the<Activities>().deliver(true, forced != 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushPeriod(std::uint32_t ms) {
  MAY_FAIL();
  the<Activities>().flush_period_ms = ms;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t size,
                                       CUpti_Activity** record) {
  MAY_FAIL();
  std::uint8_t* next = *record == nullptr ? buffer
                                          : reinterpret_cast<std::uint8_t*>(*record) +
                                                fake::record_size((*record)->kind);
  if (next >= buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  MAY_FAIL();
  const std::lock_guard lock(the<Activities>().mutex);
  *dropped = the<Activities>().dropped;
  the<Activities>().dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, std::size_t*,
                                      void* value) {
  MAY_FAIL();
  if (attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) {
    const std::lock_guard lock(the<Activities>().mutex);
    the<Activities>().times_on_host = *static_cast<std::uint8_t*>(value) != 0;
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig*,
                                                       std::uint32_t) {
  MAY_FAIL();
  return fake::initialized() ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_INITIALIZED;
}
