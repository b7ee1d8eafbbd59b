#include "cupti_backend/counters/range_profiler.hpp"

namespace warpscope::cupti {
namespace {

constexpr std::size_t kMaxDataBytes = 2ULL << 30;
constexpr const char* kWhat = "read GPU counters";

}  // namespace

/// The parameters of a call on this profiler.
#define PROFILER_PARAMS(Call, last)                                       \
  auto params = params_up_to(&CUpti_RangeProfiler_##Call##_Params::last); \
  params.pRangeProfilerObject = object_

RangeProfiler::RangeProfiler(Cuda& cuda, ProfilerConfig config)
    : cuda_(cuda), config_(std::move(config)) {
  const AloneInContext alone(cuda_, config_.context);
  auto enable = params_up_to(&CUpti_RangeProfiler_Enable_Params::pRangeProfilerObject);
  enable.ctx = config_.context;
  cuda_.cupti.check(cuda_.cupti.RangeProfilerEnable(&enable), kWhat);
  object_ = enable.pRangeProfilerObject;
  try {
    configure();
  } catch (const std::exception&) {
    disable();
    throw;
  }
}

void RangeProfiler::configure() {
  const Cupti& cupti = cuda_.cupti;
  {
    std::vector<const char*> names;
    for (const std::string& name : config_.setup->counters()) names.push_back(name.c_str());
    PROFILER_PARAMS(GetCounterDataSize, counterDataSize);
    params.pMetricNames = names.data();
    params.numMetrics = names.size();
    params.maxNumOfRanges = config_.capacity;
    params.maxNumRangeTreeNodes = static_cast<std::uint32_t>(config_.capacity);
    cupti.check(cupti.RangeProfilerGetCounterDataSize(&params), kWhat);
    if (params.counterDataSize > kMaxDataBytes) {
      throw Failure("the counters of " + std::to_string(config_.capacity) +
                    " launches need more than 2 GiB. Ask for fewer metrics or launches");
    }
    data_.resize(params.counterDataSize);
  }
  reset();
  if (config_.pass != 0) {
    if (config_.earlier_data.size() != data_.size()) {
      throw Failure("the earlier passes were collected on another kind of GPU");
    }
    data_ = std::move(config_.earlier_data);
  }
  PROFILER_PARAMS(SetConfig, targetNestingLevel);
  params.configSize = config_.setup->config().size();
  params.pConfig = config_.setup->config().data();
  params.counterDataImageSize = data_.size();
  params.pCounterDataImage = data_.data();
  params.range = config_.ranges;
  params.replayMode = config_.replay;
  params.maxRangesPerPass = config_.capacity;
  params.numNestingLevels = params.minNestingLevel = params.targetNestingLevel = 1;
  params.passIndex = config_.pass;
  cupti.check(cupti.RangeProfilerSetConfig(&params), kWhat);
}

RangeProfiler::~RangeProfiler() {
  const AloneInContext alone(cuda_, config_.context);
  try {
    if (range_open_) pop();
    if (running_) stop();
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it is disabled all the same
  }
  disable();
}

void RangeProfiler::disable() {
  PROFILER_PARAMS(Disable, pRangeProfilerObject);
  cuda_.cupti.RangeProfilerDisable(&params);
}

void RangeProfiler::start() {
  const InContext current(cuda_.driver, config_.context);
  PROFILER_PARAMS(Start, pRangeProfilerObject);
  clean_ = false;
  cuda_.cupti.check(cuda_.cupti.RangeProfilerStart(&params), kWhat);
  running_ = true;
  kernels_in_pass_ = 0;
  // Kernel replay runs the unchanged code by itself.
  if (config_.ranges == CUPTI_AutoRange && config_.replay != CUPTI_KernelReplay) {
    unchanged_code_.emplace(cuda_.kinds, ActivityKinds::Limit::kSerialKernels);
  }
}

bool RangeProfiler::stop() {
  const InContext current(cuda_.driver, config_.context);
  PROFILER_PARAMS(Stop, isAllPassSubmitted);
  running_ = false;
  unchanged_code_.reset();
  cuda_.cupti.check(cuda_.cupti.RangeProfilerStop(&params), kWhat);
  return params.isAllPassSubmitted != 0;
}

void RangeProfiler::push(const std::string& name, ActivityKinds::Limit tracing) {
  const AloneInContext alone(cuda_, config_.context);
  unchanged_code_.emplace(cuda_.kinds, tracing);
  PROFILER_PARAMS(PushRange, pRangeName);
  params.pRangeName = name.c_str();
  cuda_.cupti.check(cuda_.cupti.RangeProfilerPushRange(&params), kWhat);
  range_open_ = true;
}

void RangeProfiler::pop() {
  const AloneInContext alone(cuda_, config_.context);
  PROFILER_PARAMS(PopRange, pRangeProfilerObject);
  range_open_ = false;
  const CUptiResult result = cuda_.cupti.RangeProfilerPopRange(&params);
  unchanged_code_.reset();
  cuda_.cupti.check(result, kWhat);
}

void RangeProfiler::before_kernel() {
  if (config_.ranges == CUPTI_UserRange) push(std::to_string(kernels_in_pass_++));
}

void RangeProfiler::after_kernel() {
  if (range_open_) pop();
}

std::size_t RangeProfiler::decode() {
  const InContext current(cuda_.driver, config_.context);
  PROFILER_PARAMS(DecodeData, numOfRangeDropped);
  cuda_.cupti.check(cuda_.cupti.RangeProfilerDecodeData(&params), kWhat);
  auto info = params_up_to(&CUpti_RangeProfiler_GetCounterDataInfo_Params::numTotalRanges);
  info.pCounterDataImage = data_.data();
  info.counterDataImageSize = data_.size();
  cuda_.cupti.check(cuda_.cupti.RangeProfilerGetCounterDataInfo(&info), kWhat);
  return info.numTotalRanges + params.numOfRangeDropped;
}

std::vector<double> RangeProfiler::values(std::size_t range) const {
  return config_.setup->evaluate(data_, range);
}

void RangeProfiler::reset() {
  const InContext current(cuda_.driver, config_.context);
  PROFILER_PARAMS(CounterDataImage_Initialize, pCounterData);
  params.counterDataSize = data_.size();
  params.pCounterData = data_.data();
  cuda_.cupti.check(cuda_.cupti.RangeProfilerCounterDataImageInitialize(&params), kWhat);
  clean_ = true;
}

}  // namespace warpscope::cupti
