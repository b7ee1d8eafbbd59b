// Every CUPTI function that Warpscope calls, without its "cupti" prefix.
#pragma once

// clang-format off
#define WARPSCOPE_CUPTI_FUNCTIONS(X) \
  X(GetVersion) X(GetResultString) X(Subscribe) X(Unsubscribe) X(EnableCallback) X(EnableDomain) \
  X(GetCallbackName) X(GetContextId) X(GetDeviceId) X(GetStreamIdEx) X(GetGraphNodeId) \
  X(GetGraphExecId) \
  X(ActivityRegisterCallbacks) X(ActivityEnable) X(ActivityDisable) X(ActivityFlushAll) \
  X(ActivityFlushPeriod) \
  X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) X(ActivitySetAttribute) \
  X(ActivityConfigureUnifiedMemoryCounter) X(ActivityEnableAndDump) X(GetTimestamp) \
  X(ProfilerInitialize) X(ProfilerDeviceSupported) X(ProfilerGetCounterAvailability) \
  X(DeviceGetChipName) \
  X(ProfilerHostInitialize) X(ProfilerHostDeinitialize) X(ProfilerHostGetSupportedChips) \
  X(ProfilerHostGetBaseMetrics) X(ProfilerHostGetSubMetrics) X(ProfilerHostGetMetricProperties) \
  X(ProfilerHostConfigAddMetrics) X(ProfilerHostGetConfigImageSize) X(ProfilerHostGetConfigImage) \
  X(ProfilerHostGetNumOfPasses) X(ProfilerHostEvaluateToGpuValues) \
  X(RangeProfilerEnable) X(RangeProfilerDisable) X(RangeProfilerGetCounterDataSize) \
  X(RangeProfilerCounterDataImageInitialize) X(RangeProfilerSetConfig) X(RangeProfilerStart) \
  X(RangeProfilerStop) X(RangeProfilerPushRange) X(RangeProfilerPopRange) \
  X(RangeProfilerDecodeData) X(RangeProfilerGetCounterDataInfo) \
  X(PmSamplingEnable) X(PmSamplingDisable) X(PmSamplingSetConfig) X(PmSamplingStart) \
  X(PmSamplingStop) X(PmSamplingDecodeData) X(PmSamplingGetCounterDataSize) \
  X(PmSamplingCounterDataImageInitialize) X(PmSamplingGetCounterDataInfo) \
  X(PmSamplingCounterDataGetSampleInfo) \
  X(PCSamplingEnable) X(PCSamplingDisable) X(PCSamplingGetNumStallReasons) \
  X(PCSamplingGetStallReasons) X(PCSamplingSetConfigurationAttribute) X(PCSamplingGetData) \
  X(PCSamplingStart) X(PCSamplingStop) X(GetCubinCrc) X(GetSassToSourceCorrelation) \
  X(SassMetricsGetProperties) X(SassMetricsSetConfig) \
  X(SassMetricsEnable) X(SassMetricsDisable) X(SassMetricsGetDataProperties) X(SassMetricsFlushData)
// clang-format on
