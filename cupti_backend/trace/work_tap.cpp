#include "cupti_backend/trace/work_tap.hpp"

namespace warpscope::cupti {
namespace {

class Keeper final : public PartialOutput {
 public:
  explicit Keeper(std::unordered_map<std::uint32_t, TappedWork>& expected) : expected_(expected) {}

  void kernel(KernelRecord record, Shape shape, const char* name) override {
    if (TappedWork* work = find(record)) work->kernels.push_back({record, shape, name});
  }
  void copy(CopyRecord record) override {
    if (TappedWork* work = find(record)) work->copies.push_back(record);
  }

 private:
  TappedWork* find(const GpuWork& record) {
    const auto found = expected_.find(static_cast<std::uint32_t>(record.correlation));
    return found == expected_.end() ? nullptr : &found->second;
  }

  std::unordered_map<std::uint32_t, TappedWork>& expected_;
};

}  // namespace

void WorkTap::expect(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  expected_.try_emplace(correlation);
}

TappedWork WorkTap::take(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  auto entry = expected_.extract(correlation);
  return entry ? std::move(entry.mapped()) : TappedWork{};
}

bool WorkTap::has_kernel(std::uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  const auto found = expected_.find(correlation);
  return found != expected_.end() && !found->second.kernels.empty();
}

void WorkTap::clear() {
  const std::lock_guard lock(mutex_);
  expected_.clear();
}

void WorkTap::scan(const Cupti& cupti, std::span<std::uint8_t> buffer, DecodeSettings settings) {
  const std::lock_guard lock(mutex_);
  if (expected_.empty()) return;
  Keeper keeper(expected_);
  for_each_activity(cupti, buffer, [&](const CUpti_Activity& activity) {
    decode_activity(activity, settings, keeper);
  });
}

}  // namespace warpscope::cupti
