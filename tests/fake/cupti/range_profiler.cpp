#include <cstring>
#include <map>
#include <optional>
#include <thread>

#include "fake/cupti/cupti.hpp"
#include "fake/driver/memory.hpp"

struct CUpti_RangeProfiler_Object {
  std::uint32_t device = 0;
  std::optional<CUpti_RangeProfiler_SetConfig_Params> config;
  std::size_t pass = 0;
  bool running = false;
  bool range_open = false;
  std::vector<double> ranges;
  bool touched_pinned = false;
};

namespace fake {
namespace {

struct Profilers {
  std::mutex mutex;
  std::map<std::uint32_t, CUpti_RangeProfiler_Object> by_device;
};

/// Runs `change` on a call's profiler, under the lock.
template <class Params, class Change>
CUptiResult with_profiler(const char* function, Params* params, Change change) {
  if (const CUptiResult failure = planned_failure(function)) return failure;
  const std::lock_guard lock(the<Profilers>().mutex);
  change(*params->pRangeProfilerObject);
  return CUPTI_SUCCESS;
}

bool sees_kernels() {
  const std::int64_t cupti = setting("FAKE_CUPTI_VERSION", 130001);
  const std::int64_t driver = setting("FAKE_DRIVER_VERSION", 13000);
  return !(cupti < 130000 && driver >= 13000) && !(cupti >= 130200 && driver < 13020);
}

/// Kernel replay puts back all pinned memory, whoever has written it meanwhile.
void replay_over_pinned_memory() {
  for_each_pinned([](std::span<int> words) {
    const std::atomic_ref first(words.front());
    const int saved = first;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    first = saved;
  });
}

}  // namespace

bool profiler_enabled() {
  const std::lock_guard lock(the<Profilers>().mutex);
  return the<Profilers>().by_device.contains(current_device) && std::getenv("FAKE_FAIL") == nullptr;
}

Profiled count_work(const Work& work) {
  const std::lock_guard lock(the<Profilers>().mutex);
  const auto found = the<Profilers>().by_device.find(work.device);
  if (found == the<Profilers>().by_device.end() || !found->second.running) return Profiled::kNo;
  CUpti_RangeProfiler_Object& profiler = found->second;
  const bool is_kernel = work.kind == Work::Kind::kKernel;
  const bool replays = profiler.config->replayMode == CUPTI_KernelReplay;
  const double value = (kernels_are_instrumented() && !replays ? 13.0 : 8.0) * work.blocks;
  if (profiler.config->range == CUPTI_UserRange) {
    if (profiler.range_open && work.kind == Work::Kind::kMemset &&
        setting("FAKE_SLOW_MEMSET") != 0) {
      crash("memory was set inside a kernel's own range");
    }
    if (profiler.range_open && is_kernel) {
      profiler.ranges.back() += value;
      profiler.touched_pinned = work.touched_pinned;
    }
    return Profiled::kNo;
  }
  if (!sees_kernels()) {
    if (replays) crash("kernel replay was asked of a CUPTI that sees no kernels");
    return Profiled::kNo;
  }
  if (std::strstr(work.name, "nccl") != nullptr) crash("an NCCL kernel was run alone, and hangs");
  if (work.graph != 0)
    crash("a graph ran under automatic ranges, which skips or repeats its nodes");
  if (!replays && !is_kernel) return Profiled::kNo;
  profiler.ranges.push_back(value);
  profiler.touched_pinned = work.touched_pinned;
  if (replays) replay_over_pinned_memory();
  // The launch returns only when its kernel has ended.
  wait_for({0, mark_queues().waiting_kernels});
  return replays ? Profiled::kReplayed : Profiled::kInPlace;
}

}  // namespace fake

using fake::Image;
using fake::the;
using fake::with_profiler;

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* params) {
  MAY_FAIL();
  const std::lock_guard lock(the<fake::Profilers>().mutex);
  const std::uint32_t device = fake::device_of(params->ctx);
  const auto [entry, added] = the<fake::Profilers>().by_device.try_emplace(device);
  entry->second.device = device;
  params->pRangeProfilerObject = &entry->second;
  return added ? CUPTI_SUCCESS : CUPTI_ERROR_HARDWARE_BUSY;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params* params) {
  with_profiler("", params, [](auto& profiler) {
    the<fake::Profilers>().by_device.erase(std::uint32_t(profiler.device));
  });
  return fake::planned_failure(__func__);
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(
    CUpti_RangeProfiler_GetCounterDataSize_Params* params) {
  MAY_FAIL();
  params->counterDataSize = Image::bytes(params->maxNumOfRanges);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(
    CUpti_RangeProfiler_CounterDataImage_Initialize_Params* params) {
  MAY_FAIL();
  std::memset(params->pCounterData, 0, params->counterDataSize);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* params) {
  return with_profiler(__func__, params, [&](auto& profiler) {
    if (profiler.config) fake::crash("a profiler was configured twice");
    profiler.config = *params;
    if (params->replayMode == CUPTI_ApplicationReplay) profiler.pass = params->passIndex;
  });
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params* params) {
  fake::wait_until_idle();
  return with_profiler(__func__, params, [](auto& profiler) {
    profiler.running = true;
    profiler.ranges.clear();
  });
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* params) {
  return with_profiler(__func__, params, [&](auto& profiler) {
    const std::size_t passes = *profiler.config->pConfig;
    profiler.running = false;
    profiler.pass =
        profiler.config->replayMode == CUPTI_KernelReplay ? 0 : (profiler.pass + 1) % passes;
    params->isAllPassSubmitted = profiler.pass == 0;
  });
}

CUptiResult cuptiRangeProfilerPushRange(CUpti_RangeProfiler_PushRange_Params* params) {
  fake::crash_beside_calls();
  return with_profiler(__func__, params, [](auto& profiler) {
    profiler.ranges.push_back(0);
    profiler.range_open = true;
  });
}

CUptiResult cuptiRangeProfilerPopRange(CUpti_RangeProfiler_PopRange_Params* params) {
  fake::crash_beside_calls();
  return with_profiler(__func__, params, [](auto& profiler) { profiler.range_open = false; });
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params* params) {
  fake::wait_until_idle();
  return with_profiler(__func__, params, [&](auto& profiler) {
    Image& image = Image::at(profiler.config->pCounterDataImage);
    const std::size_t kept = std::min(profiler.ranges.size(), profiler.config->maxRangesPerPass);
    params->numOfRangeDropped = profiler.ranges.size() - kept;
    for (std::size_t i = 0; i < kept; ++i) {
      // Passes of unlike launches give nonsense, and no error.
      const bool mixed = image.passes_done > 0 && image.value(i) != profiler.ranges[i];
      image.value(i) = mixed ? -1 : profiler.ranges[i];
    }
    image.ranges = double(kept);
    if (image.passes_done == 0) image.first_sample = profiler.touched_pinned ? 1 : 0;
    image.passes_done +=
        profiler.config->replayMode == CUPTI_KernelReplay ? *profiler.config->pConfig : 1;
  });
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(
    CUpti_RangeProfiler_GetCounterDataInfo_Params* params) {
  MAY_FAIL();
  params->numTotalRanges = std::size_t(Image::at(params->pCounterDataImage).ranges);
  return CUPTI_SUCCESS;
}
