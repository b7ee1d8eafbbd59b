#include "cupti_backend/counters/wait_guard.hpp"

#include <algorithm>

#include "cupti_backend/counters/address_space.hpp"
#include "cupti_backend/graphs/graph_launch.hpp"
#include "cupti_backend/trace/kernel_arguments.hpp"

namespace warpscope::cupti {
namespace {

using namespace std::chrono_literals;

/// A long queue of ordinary work is worth waiting for. Work that is known to wait is not.
constexpr auto kPatience = 30'000ms, kPatienceIfSuspicious = 300ms;
/// Larger structs tend to have unused arrays, with whatever was on the stack in them.
constexpr std::size_t kLargestArgumentBytes = 128;
/// Looking at a launch's arguments takes over 10 us, so a kernel that is let through this often
/// with no pinned memory is not looked at again. If it ever does wait, that costs kPatience.
constexpr std::uint64_t kLaunchesToTrust = 8;
constexpr std::size_t kMostKernels = 100'000;

}  // namespace

bool WaitGuard::can_hear_host(const Launch& launch) const {
  const OwnCalls own_calls;
  return std::ranges::any_of(possible_addresses(cuda_.driver, launch.call, kLargestArgumentBytes),
                             [&](CUdeviceptr address) {
                               const auto mapped = find_mapped(cuda_.driver, address);
                               return mapped && mapped->kind == Mapped::Kind::kPinned;
                             });
}

bool WaitGuard::allows(const Launch& launch) {
  if (selector_.has_pattern() || !can_hear_host(launch)) return true;
  const std::string name = bare_kernel_name(launch.name);
  output_.note(
      {"counters-let-through",
       name + " was not measured: it is handed pinned host memory, so it may wait for the "
              "host, which counters would block. If it does not wait, ask for it with --kernel"});
  return false;
}

bool WaitGuard::allows_nodes(const Launch& launch) {
  GraphLaunch& graph = *launch.graph;
  std::string obstacle = graph.obstacle();
  const auto may_wait = [&](const Launch& kernel) {
    return selector_.excludes(kernel.name) || (!selector_.has_pattern() && can_hear_host(kernel));
  };
  // Its branches would run one after another, and the first might wait for the second.
  if (graph.has_branches() && std::ranges::any_of(graph.kernels(), may_wait)) {
    obstacle = "it has branches, and a kernel that is excluded or is handed pinned host memory";
  }
  if (!obstacle.empty()) output_.note(untouched_graph_note("counters", obstacle));
  return obstacle.empty();
}

void WaitGuard::let_through(const Launch& launch) {
  if (launch.kind != Launch::Kind::kKernel || suspicious_ || selector_.exhausted()) return;
  std::unique_lock lock(mutex_);
  if (harmless_launches_.size() == kMostKernels) harmless_launches_.clear();
  if (++harmless_launches_[launch.call.function] > kLaunchesToTrust) return;
  lock.unlock();
  if (!selector_.excludes(launch.name) && !can_hear_host(launch)) return;
  suspicious_ = true;
  lock.lock();
  harmless_launches_.erase(launch.call.function);
}

std::chrono::milliseconds WaitGuard::patience() const {
  return suspicious_ ? kPatienceIfSuspicious : kPatience;
}

bool WaitGuard::become_idle(const std::set<CUcontext>& contexts) {
  const bool idle = std::ranges::all_of(contexts, [&](CUcontext context) {
    return cuda_.queued_work.ends_within(context, patience());
  });
  suspicious_ = !idle;
  return idle;
}

void WaitGuard::note_busy() {
  output_.note({"counters-let-through",
                "some launches were not measured: earlier GPU work had not ended, and may have "
                "been waiting for the host or for them"});
}

}  // namespace warpscope::cupti
