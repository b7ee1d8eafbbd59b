// PM sampling: every metric is the nanoseconds of the interval in which a kernel ran.
// PC sampling: each kernel has a sample for each microsecond, at line 42 of /src/fake.cu.
#include <algorithm>
#include <cstring>

#include "fake/cupti/cupti.hpp"

namespace fake {
namespace {

struct Samplers {
  std::mutex mutex;
  std::vector<Work> kernels;
  bool pm_running = false, pc_running = false;
  bool overflows = setting("FAKE_PM_OVERFLOW") != 0;
  std::uint64_t interval_ns = 0, started_ns = 0, stopped_ns = 0, next_sample = 0;
};

template <class Change>
CUptiResult with_samplers(const char* function, Change change) {
  if (const CUptiResult failure = planned_failure(function)) return failure;
  const std::lock_guard lock(the<Samplers>().mutex);
  change(the<Samplers>());
  return CUPTI_SUCCESS;
}

constexpr const char* kStalls[] = {"smsp__pcsamp_sample_count",
                                   "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
                                   "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued"};

}  // namespace

void sample_work(const Work& work) {
  with_samplers("", [&](Samplers& s) {
    if ((s.pm_running || s.pc_running) && work.kind == Work::Kind::kKernel)
      s.kernels.push_back(work);
  });
}

}  // namespace fake

using fake::Image;
using fake::planned_failure;
using fake::Samplers;
using fake::with_samplers;

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params*) {
  return planned_failure(__func__);
}
CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params*) {
  return planned_failure(__func__);
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* params) {
  return with_samplers(__func__, [&](Samplers& s) { s.interval_ns = params->samplingInterval; });
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params*) {
  return with_samplers(__func__, [](Samplers& s) {
    s.pm_running = true;
    s.started_ns = fake::now_ns();
    s.next_sample = 0;
  });
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params*) {
  return with_samplers(__func__, [](Samplers& s) {
    s.pm_running = false;
    s.stopped_ns = fake::now_ns();
  });
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* params) {
  params->counterDataSize = Image::bytes(params->maxSamples);
  return planned_failure(__func__);
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* params) {
  std::memset(params->pCounterData, 0, params->counterDataSize);
  return planned_failure(__func__);
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* params) {
  return with_samplers(__func__, [&](Samplers& s) {
    const std::uint64_t taken =
        ((s.pm_running ? fake::now_ns() : s.stopped_ns) - s.started_ns) / s.interval_ns;
    if (s.overflows && taken > 100) {
      s.overflows = false;
      params->overflow = 1;
      s.next_sample = taken;
    }
    const std::size_t room = (params->counterDataImageSize - sizeof(Image)) / sizeof(double);
    const std::size_t count = std::min<std::uint64_t>(room, taken - s.next_sample);
    Image& image = Image::at(params->pCounterDataImage);
    image = {double(count), 1, double(s.next_sample)};
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t from = s.started_ns + s.next_sample++ * s.interval_ns;
      for (const fake::Work& k : s.kernels) {
        const std::uint64_t start = std::max(from, k.start_ns);
        const std::uint64_t end = std::min(from + s.interval_ns, k.start_ns + k.duration_ns);
        if (end > start) image.value(i) += double(end - start);
      }
    }
    s.next_sample = taken;  // what did not fit is lost
    params->decodeStopReason = count == room
                                   ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                   : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_OTHER;
  });
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* params) {
  params->numCompletedSamples = std::size_t(Image::at(params->pCounterDataImage).ranges);
  return planned_failure(__func__);
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* params) {
  return with_samplers(__func__, [&](Samplers& s) {
    const auto sample =
        std::uint64_t(Image::at(params->pCounterDataImage).first_sample) + params->sampleIndex;
    params->endTimestamp = s.started_ns + (sample + 1) * s.interval_ns;
    params->startTimestamp = params->endTimestamp - (sample == 0 ? 300'000'000 : s.interval_ns);
  });
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams*) {
  return planned_failure(__func__);
}
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams*) {
  return planned_failure(__func__);
}
CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams*) {
  return planned_failure(__func__);
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* params) {
  *params->numStallReasons = std::size(fake::kStalls);
  return planned_failure(__func__);
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* params) {
  for (std::uint32_t i = 0; i < params->numStallReasons; ++i) {
    params->stallReasonIndex[i] = i;
    std::memcpy(params->stallReasons[i], fake::kStalls[i], std::strlen(fake::kStalls[i]) + 1);
  }
  return planned_failure(__func__);
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams*) {
  return with_samplers(__func__, [](Samplers& s) { s.pc_running = true; });
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams*) {
  fake::wait_until_idle();
  return with_samplers(__func__, [](Samplers& s) { s.pc_running = false; });
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* params) {
  return with_samplers(__func__, [&](Samplers& s) {
    auto& data = *static_cast<CUpti_PCSamplingData*>(params->pcSamplingData);
    data.totalNumPcs = s.pc_running || s.kernels.empty() ? 0 : 1;
    if (data.totalNumPcs == 0) return;
    CUpti_PCSamplingPCData& pc = data.pPcData[0];
    pc.cubinCrc = 5;
    pc.pcOffset = 0x40;
    pc.functionName = const_cast<char*>(s.kernels.back().name);
    pc.stallReasonCount = std::size(fake::kStalls);
    for (std::uint32_t i = 0; i < pc.stallReasonCount; ++i) {
      pc.stallReason[i] = {i, std::uint32_t(s.kernels.back().duration_ns / 1000)};
    }
    s.kernels.pop_back();
  });
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams* params) {
  params->cubinCrc = params->cubinSize;
  return planned_failure(__func__);
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams* params) {
  MAY_FAIL();
  params->lineNumber = 42;
  params->fileName = strdup("fake.cu");
  params->dirName = strdup("/src");
  return CUPTI_SUCCESS;
}
