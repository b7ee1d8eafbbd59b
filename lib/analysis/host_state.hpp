// What a thread was doing, from the state that was sampled and from its stack.
#pragma once

#include <warpscope/symbols.hpp>

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/user_lines.hpp"

namespace warpscope::analysis {

/// It begins as ThreadState does.
enum class HostState : std::uint8_t {
  kUnknown,
  kComputing,
  kWaitingForCore,
  kThrottled,
  kCollectingGarbage,
  kWaitingForGil,
  kWaitingForLock,
  kSleeping,
  kFileIo,
  kNetworkIo,
  kWaitingForWorkers,
  kBlocked,
  kCompiling,
  kInCudaCall
};

inline HostState host_state_of(ThreadState state) { return static_cast<HostState>(state); }

/// For programs: "computing", "no-core", "gil", "file-io" and so on.
std::string_view name_of(HostState state);
/// For people: "computing", "waiting for a core", "waiting for the GIL" and so on.
std::string_view words_for(HostState state);

struct Activity {
  StackId stack = 0;  ///< as sampled, or else that of the next launch
  HostState state = HostState::kUnknown;
  NameId system_call = 0;
  bool stack_is_next = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 in the generated comparison
  auto operator<=>(const Activity&) const = default;
};

/// When workers make what a thread waits for.
enum class Delivery : std::uint8_t {
  kUnknown,
  kAhead,     ///< at their own pace, as into a queue
  kOnRequest  ///< from the moment at which the thread asks
};

/// Recognises compilers and data loaders in stacks. Each stack is judged once.
class HostStates {
 public:
  HostStates(const Symbols& symbols, UserLines& lines) : symbols_(symbols), lines_(lines) {}

  HostState of(const ThreadSampleRecord& sample);
  /// The stack that the sample counts for. 0 for a native one that does not reach the user's code.
  /// In a function without debug information, one sampled instruction stands for all.
  StackId stack_of(const ThreadSampleRecord& sample);
  bool is_in_data_loader(StackId stack) { return (marks_of(stack) & kLoader) != 0; }
  /// The stack without the data loader's frames, and without the user's code that it runs.
  StackId outside_data_loader(StackId stack) {
    while (is_in_data_loader(stack)) stack = symbols_.stack(stack).caller;
    return stack;
  }
  /// Whether it waits for another thread, and not for a data loader's.
  bool awaits_thread(const ThreadSampleRecord& sample) {
    return sample.state == ThreadState::kWaitingForLock && !is_in_data_loader(sample.stack);
  }
  Delivery delivery_of(StackId wait);

 private:
  enum Mark : std::uint8_t { kCompiler = 1, kLoader = 2, kWorkQueue = 4, kFeed = 8, kRequest = 16 };

  std::uint8_t marks_of(StackId stack);
  std::uint8_t marks_of_frame(FrameId frame);

  const Symbols& symbols_;
  UserLines& lines_;
  std::map<std::pair<StackId, NameId>, StackId> by_caller_and_function_;
  std::vector<std::uint8_t> stacks_{0};
  std::vector<std::optional<std::uint8_t>> frames_;
};

}  // namespace warpscope::analysis
