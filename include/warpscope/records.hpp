// The records of a trace, as plain structs. proto/warpscope/v1/trace.proto is their stored form.
#ifndef WARPSCOPE_RECORDS_HPP
#define WARPSCOPE_RECORDS_HPP

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

namespace warpscope {

/// Indexes into Symbols. Name 0 is the empty name, and path 0 means "in no range". Module, frame,
/// stack and arguments 0 mean that there is none.
using NameId = std::uint32_t;
using PathId = std::uint32_t;
using ShapeId = std::uint32_t;
using ModuleId = std::uint32_t;
using FrameId = std::uint32_t;
using StackId = std::uint32_t;
using ArgumentsId = std::uint32_t;

/// The innermost of the ranges that were open at a launch; `parent` leads to the others.
struct PathNode {
  PathId parent = 0;
  NameId name = 0;
  NameId domain = 0;
};

/// A kernel and its launch configuration.
struct Shape {
  NameId name = 0;  ///< mangled
  std::uint32_t grid_x = 1, grid_y = 1, grid_z = 1;
  std::uint32_t block_x = 1, block_y = 1, block_z = 1;
  std::uint32_t cluster_x = 0, cluster_y = 0, cluster_z = 0;  ///< 0 without clusters
  std::uint32_t registers = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint32_t local_bytes = 0;          ///< per thread
  std::uint32_t shared_config_bytes = 0;  ///< the SM's shared memory size during the launch
  std::int32_t carveout_pct = -1;         ///< as the program asked, or -1
  std::uint32_t sm_count = 0;             ///< the SMs of its green context; 0 with the whole GPU

  std::uint64_t blocks() const { return std::uint64_t{grid_x} * grid_y * grid_z; }
  std::uint64_t threads_per_block() const { return std::uint64_t{block_x} * block_y * block_z; }
};

/// A program or shared library that native frames lie in.
struct CodeModule {
  NameId file = 0;      ///< its path where it was loaded
  NameId build_id = 0;  ///< the GNU build id in lower-case hexadecimal; 0 if it has none
  /// Without a build id, when the file was last changed, since the Unix epoch. Otherwise 0.
  std::uint64_t modified_ns = 0;
};

enum class FrameKind : std::uint32_t { kUnknown, kNative, kPython, kOperator, kModule };

/// One function of a call stack. A native frame is recorded as a module and an offset, and has a
/// function, file and line only once those have been looked up. A Python frame has no module.
///
/// With --torch, a stack ends in the PyTorch modules and operators that were running. Those frames
/// have only a `function`, such as "Net.layers.3" or "aten::mm(f32[4,8], f32[8,2])".
struct StackFrame {
  enum Flag : std::uint32_t {
    kInlined = 1,    ///< into its caller, whose frame has the same module and offset
    kFirstWork = 2,  ///< the first kernel or copy in this call of the operator or PyTorch module
    kBackward = 4    ///< the PyTorch module is not running, but its gradient is being computed
  };

  std::uint64_t offset = 0;  ///< an address within the call, as the module's file numbers them
  ModuleId module = 0;
  NameId function = 0;  ///< mangled, if native
  NameId file = 0;
  std::uint32_t line = 0;  ///< 0 if unknown
  FrameKind kind = FrameKind::kUnknown;
  std::uint32_t flags = 0;
};

/// The innermost frame of a call stack; `caller` leads to the others, and has the smaller id.
struct StackNode {
  StackId caller = 0;
  FrameId frame = 0;
};

enum class ArgumentType : std::uint32_t { kUnknown, kSigned, kUnsigned, kReal, kAddress, kText };

/// The last of a list of named values; `previous` leads to the others, and has the smaller id.
struct ArgumentNode {
  ArgumentsId previous = 0;
  NameId name = 0;
  ArgumentType type = ArgumentType::kUnknown;
  NameId text = 0;         ///< the value of kText
  std::uint64_t bits = 0;  ///< the value of kUnsigned and kAddress, and the bits of other numbers

  std::int64_t as_signed() const { return static_cast<std::int64_t>(bits); }
  double as_real() const {
    double value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
};

/// When read from a Trace, times count from the trace's start.
struct Span {
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;

  std::int64_t end_ns() const { return start_ns + duration_ns; }
};

/// What kernels, copies and measurements share.
struct GpuWork : Span {
  enum Flag : std::uint32_t {
    kUntimed = 1,     ///< CUPTI gave no valid times: the start is the launch's, the duration 0
    kDisturbed = 2,   ///< ran while counters were collected
    kInferred = 4,    ///< launched by a thread with no open range; the path is the main thread's
    kUnfinished = 8,  ///< still running when recording ended; also untimed
    kWholeGraph = 16  ///< one record for a whole graph launch
  };

  std::uint64_t correlation = 0;  ///< the same as the launching call's
  std::uint64_t graph_node = 0;
  std::uint32_t device = 0;
  std::uint32_t context = 0;
  std::uint32_t stream = 0;
  PathId path = 0;
  std::uint32_t graph = 0;  ///< 0 outside graphs
  std::uint32_t flags = 0;
  StackId stack = 0;  ///< of the call that launched it, or that captured it into a graph

  /// Whether the duration belongs in timing statistics.
  bool timed() const { return (flags & (kUntimed | kDisturbed)) == 0; }
};

struct KernelRecord : GpuWork {
  ShapeId shape = 0;
};

// clang-format off
enum class CopyKind : std::uint8_t {
  kUnknown, kHtoD, kDtoH, kHtoA, kAtoH, kAtoA, kAtoD, kDtoA, kDtoD, kHtoH, kPtoP, kMemset
};
enum class MemoryKind : std::uint8_t {
  kUnknown, kPageable, kPinned, kDevice, kArray, kManaged, kDeviceStatic, kManagedStatic
};
// clang-format on

/// A copy or a memset.
struct CopyRecord : GpuWork {
  std::uint64_t bytes = 0;
  CopyKind kind = CopyKind::kUnknown;
  MemoryKind source = MemoryKind::kUnknown;
  MemoryKind destination = MemoryKind::kUnknown;
  std::uint32_t source_device = 0;  ///< of peer copies
  std::uint32_t destination_device = 0;
  std::uint32_t merged = 0;  ///< further copies of a batch that ran as one with this; in `bytes`

  std::uint64_t copies() const { return std::uint64_t{merged} + 1; }
};

/// A call to the CUDA runtime or driver. Driver calls that the runtime makes are not listed.
struct CallRecord : Span {
  enum Flag : std::uint32_t {
    kDriver = 1,
    kDisturbed = 2,       ///< includes time spent collecting counters
    kInferred = 4,        ///< as GpuWork::kInferred
    kCreatedContext = 8,  ///< most of its time is CUDA's start-up
    kLoadedCode = 16,     ///< loaded a module, as a kernel's first launch does
    kCaptured = 32,       ///< added a node to a graph instead of running
    kUnfinished = 64      ///< had not returned when a snapshot was written, which is its end here
  };

  std::uint64_t correlation = 0;
  NameId name = 0;  ///< without suffixes such as _v2 and _ptsz
  std::uint32_t thread = 0;
  std::uint32_t result = 0;  ///< the cudaError_t or CUresult
  PathId path = 0;
  std::uint32_t flags = 0;
  StackId stack = 0;

  bool timed() const { return (flags & kDisturbed) == 0; }
};

enum class RangeKind : std::uint8_t { kPushPop, kStartEnd, kMark, kScope };

/// An NVTX range or mark, or a Warpscope scope.
struct RangeRecord : Span {
  enum Flag : std::uint32_t {
    kDisturbed = 2,  ///< includes time spent collecting counters
    kUnfinished = 8  ///< still open when recording ended, which is its end here
  };

  NameId name = 0;
  NameId domain = 0;
  std::uint32_t thread = 0;
  std::uint32_t color = 0;  ///< ARGB, or 0
  std::uint32_t category = 0;
  std::uint32_t depth = 0;  ///< ranges already open on the thread
  std::uint32_t flags = 0;
  RangeKind kind = RangeKind::kPushPop;
  ArgumentsId arguments = 0;

  bool timed() const { return (flags & (kDisturbed | kUnfinished)) == 0; }
};

struct CounterValue {
  NameId name = 0;  ///< in PerfWorks spelling
  double value = 0;
};

/// Hardware counters of one launch. It repeats that launch's KernelRecord, which it matches by
/// correlation and graph node, and is not a further launch. Counters that gave no value are absent.
struct MeasurementRecord : KernelRecord {
  std::vector<CounterValue> counters;
};

enum class MemoryOperation : std::uint8_t { kAllocate, kFree, kPoolResize };

struct MemoryRecord : Span {
  std::uint64_t correlation = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t pool = 0;        ///< the pool's address, or 0
  std::uint64_t pool_bytes = 0;  ///< what the pool holds from the device afterwards
  std::uint32_t device = 0;
  PathId path = 0;
  MemoryOperation operation = MemoryOperation::kAllocate;
  MemoryKind kind = MemoryKind::kDevice;
  StackId stack = 0;
};

enum class UnifiedKind : std::uint8_t { kCpuFault, kGpuFault, kHtoD, kDtoH, kDtoD };
// clang-format off
enum class MigrationCause : std::uint8_t {
  kUnknown, kUserPrefetch, kCoherence, kDriverPrefetch, kEviction, kAccessCounters
};
// clang-format on

/// Page faults or a migration of unified memory.
struct UnifiedRecord : Span {
  std::uint64_t address = 0;
  std::uint64_t amount = 0;  ///< faults, or bytes migrated
  std::uint32_t device = 0;
  UnifiedKind kind = UnifiedKind::kCpuFault;
  MigrationCause cause = MigrationCause::kUnknown;
};

/// What the whole GPU did in one interval; NaN where nothing was measured. Time that no sample
/// covers was not sampled.
struct GpuSampleRecord : Span {
  static constexpr float kAbsent = std::numeric_limits<float>::quiet_NaN();

  std::uint32_t device = 0;
  float sm_active_pct = kAbsent;
  float instructions_pct = kAbsent;  ///< of the peak issue rate
  float tensor_active_pct = kAbsent;
  float dram_read_bytes = kAbsent;
  float dram_write_bytes = kAbsent;
  float pcie_read_bytes = kAbsent;
  float pcie_write_bytes = kAbsent;
};

/// How often warps were seen at one instruction in one state. Records with the same key add up.
/// The start is when the samples were collected: PC sampling has no time axis.
struct SourceSampleRecord : Span {
  std::uint64_t offset = 0;  ///< of the instruction within the function
  std::uint64_t samples = 0;
  std::uint32_t device = 0;
  NameId function = 0;  ///< mangled
  NameId file = 0;      ///< 0 without line information
  std::uint32_t line = 0;
  NameId stall = 0;          ///< such as "long_scoreboard"
  std::uint32_t module = 0;  ///< as in InstructionRecord
};

/// One instruction of a kernel, and what it did in some launches. Records with the same module,
/// function and offset add up. The start is when the counts were collected.
struct InstructionRecord : Span {
  std::uint64_t offset = 0;  ///< within the function
  /// Its 16 bytes of machine code.
  std::uint64_t code_low = 0;
  std::uint64_t code_high = 0;
  std::uint64_t executed = 0;  ///< by warps; 0 in a record that only describes the instruction
  std::uint64_t threads = 0;   ///< executions by threads that were not predicated off
  std::uint64_t sectors = 0;   ///< of global memory, 32 bytes each
  std::uint64_t ideal_sectors = 0;
  std::uint64_t wavefronts = 0;  ///< trips through the banks of shared memory
  std::uint64_t ideal_wavefronts = 0;
  std::uint32_t launches = 0;  ///< of a kernel of this name, that the counts are over
  std::uint32_t device = 0;
  std::uint32_t module = 0;  ///< a checksum, which tells apart functions of one name
  NameId function = 0;       ///< mangled
  NameId file = 0;           ///< 0 without line information
  std::uint32_t line = 0;

  bool has_code() const { return (code_low | code_high) != 0; }
};

/// The GPU's condition at one moment; -1 where NVML gave no answer.
struct ConditionRecord : Span {
  std::uint32_t device = 0;
  std::int32_t sm_clock_mhz = -1;
  std::int32_t memory_clock_mhz = -1;
  std::int32_t temperature_c = -1;
  std::int32_t power_mw = -1;
  std::int32_t throttle_reasons = -1;  ///< NVML's clock event bits
  std::int32_t other_processes = -1;
};

/// A stretch between a process's start and end in which it did not record: before or between
/// captures, during a delay, or while it was paused. Nothing is known of what it did then.
struct PauseRecord : Span {};

enum class ThreadState : std::uint8_t {
  kUnknown,
  kRunning,  ///< also while it spins in a CUDA call
  kWaitingForCore,
  kThrottled,  ///< by its control group's CPU quota
  kCollectingGarbage,
  kWaitingForGil,
  kWaitingForLock,  ///< also for a queue, a condition or another thread's end
  kSleeping,
  kFileIo,
  kNetworkIo,
  kWaitingForProcess,  ///< for a child to end, or on a pipe
  kBlocked             ///< in any other way
};

/// What a thread was doing at the record's start. It stands for the time until the next sample.
struct ThreadSampleRecord : Span {
  enum Flag : std::uint32_t {
    /// It does not use CUDA, and was at work while a thread that does was waiting. Each round
    /// samples only one helper, so their records do not follow one another.
    kHelper = 1
  };

  std::uint32_t thread = 0;
  std::uint32_t worker =
      0;  ///< the pid of the child process that it is in; 0 in the process itself
  std::uint32_t flags = 0;
  NameId system_call = 0;  ///< that it is blocked in, if that is known
  StackId stack = 0;       ///< of Python frames
  ThreadState state = ThreadState::kUnknown;

  bool is_helper() const { return (flags & kHelper) != 0; }
};

// clang-format off
/// Every kind of record. RecordKinds, Batch and RecordVisitor are made from this list.
#define WARPSCOPE_RECORD_TABLES(X) \
  /* record             in Batch        RecordKinds    bit  RecordVisitor */ \
  X(KernelRecord,       kernels,        kKernels,       0,  on_kernel) \
  X(CopyRecord,         copies,         kCopies,        1,  on_copy) \
  X(CallRecord,         calls,          kCalls,         2,  on_call) \
  X(RangeRecord,        ranges,         kRanges,        3,  on_range) \
  X(MeasurementRecord,  measurements,   kMeasurements,  4,  on_measurement) \
  X(MemoryRecord,       memory,         kMemory,        5,  on_memory) \
  X(UnifiedRecord,      unified,        kUnified,       6,  on_unified) \
  X(GpuSampleRecord,    gpu_samples,    kGpuSamples,    7,  on_gpu_sample) \
  X(SourceSampleRecord, source_samples, kSourceSamples, 8,  on_source_sample) \
  X(ConditionRecord,    conditions,     kConditions,    9,  on_condition) \
  X(PauseRecord,        pauses,         kPauses,       10,  on_pause) \
  X(ThreadSampleRecord, thread_samples, kThreadSamples, 11, on_thread_sample) \
  X(InstructionRecord,  instructions,   kInstructions, 12,  on_instruction)

/// Bits that select kinds of record, such as `kKernels | kCopies`.
enum RecordKinds : std::uint32_t {
#define WARPSCOPE_KIND(Record, member, kind, bit, method) kind = 1U << (bit),
  WARPSCOPE_RECORD_TABLES(WARPSCOPE_KIND)
#undef WARPSCOPE_KIND
#define WARPSCOPE_OR_KIND(Record, member, kind, bit, method) | kind
  kAllRecords = 0U WARPSCOPE_RECORD_TABLES(WARPSCOPE_OR_KIND)
#undef WARPSCOPE_OR_KIND
};
// clang-format on

/// Some records of one process, in no order. It has a vector for each kind of record, such as
/// `std::vector<KernelRecord> kernels`.
struct Batch {
#define WARPSCOPE_VECTOR(Record, member, kind, bit, method) std::vector<Record> member;
  WARPSCOPE_RECORD_TABLES(WARPSCOPE_VECTOR)
#undef WARPSCOPE_VECTOR

  std::size_t size() const;
  void clear();
};

/// Calls `visit(kind, rows)` for each table of a Batch, const or not.
template <class AnyBatch, class Visit>
void for_each_table(AnyBatch& batch, Visit&& visit) {
#define WARPSCOPE_VISIT(Record, member, kind, bit, method) visit(kind, batch.member);
  WARPSCOPE_RECORD_TABLES(WARPSCOPE_VISIT)
#undef WARPSCOPE_VISIT
}

inline std::size_t Batch::size() const {
  std::size_t total = 0;
  for_each_table(*this, [&](RecordKinds, const auto& rows) { total += rows.size(); });
  return total;
}

inline void Batch::clear() {
  for_each_table(*this, [](RecordKinds, auto& rows) { rows.clear(); });
}

}  // namespace warpscope

#endif  // WARPSCOPE_RECORDS_HPP
