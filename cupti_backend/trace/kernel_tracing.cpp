#include "cupti_backend/trace/kernel_tracing.hpp"

namespace warpscope::cupti {
namespace {

CUpti_ActivityKind kind_of(KernelTracing::Way way) {
  return way == KernelTracing::Way::kSerial ? CUPTI_ACTIVITY_KIND_KERNEL
                                            : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

}  // namespace

CUptiResult KernelTracing::apply() {
  const Way wanted = !started_ || want_none_ > 0 ? Way::kNone
                     : want_serial_ > 0          ? Way::kSerial
                                                 : Way::kConcurrent;
  if (wanted == current_) return CUPTI_SUCCESS;
  const LaunchGate::Closed no_launches(gate_);
  if (current_ != Way::kNone) cupti_.ActivityDisable(kind_of(current_));
  const CUptiResult result =
      wanted == Way::kNone ? CUPTI_SUCCESS : cupti_.ActivityEnable(kind_of(wanted));
  current_ = result == CUPTI_SUCCESS ? wanted : Way::kNone;
  return result;
}

void KernelTracing::start() {
  const std::lock_guard lock(mutex_);
  started_ = true;
  cupti_.check(apply(), "trace kernels");
}

void KernelTracing::stop() {
  const std::lock_guard lock(mutex_);
  started_ = false;
  apply();
}

void KernelTracing::count(Way way, int change) {
  const std::lock_guard lock(mutex_);
  (way == Way::kSerial ? want_serial_ : want_none_) += change;
  // After a failure, launches leave no record, which the end of the recording reports.
  apply();
}

}  // namespace warpscope::cupti
