#include "analysis/host_state.hpp"

#include <array>

#include "analysis/numbering.hpp"
#include "base/pattern.hpp"

namespace warpscope::analysis {
namespace {

struct Words {
  std::string_view name;
  std::string_view text;
};

/// By HostState.
constexpr std::array<Words, 14> kWords = {{{"unknown", "in its own code"},
                                           {"computing", "computing"},
                                           {"no-core", "waiting for a core"},
                                           {"throttled", "throttled by a CPU quota"},
                                           {"garbage-collection", "collecting garbage"},
                                           {"gil", "waiting for the GIL"},
                                           {"lock", "waiting for a lock or a thread"},
                                           {"sleeping", "sleeping"},
                                           {"file-io", "waiting for a file"},
                                           {"network-io", "waiting for the network"},
                                           {"workers", "waiting for workers"},
                                           {"blocked", "blocked"},
                                           {"compiling", "compiling"},
                                           {"cuda-call", "in a CUDA call"}}};
static_assert(static_cast<int>(ThreadState::kBlocked) == static_cast<int>(HostState::kBlocked));

}  // namespace

std::string_view name_of(HostState state) {
  return kWords.at(static_cast<std::size_t>(state)).name;
}

std::string_view words_for(HostState state) {
  return kWords.at(static_cast<std::size_t>(state)).text;
}

HostState HostStates::of(const ThreadSampleRecord& sample) {
  using enum HostState;
  const HostState state = host_state_of(sample.state);
  if (state == kWaitingForCore || state == kThrottled) return state;
  const std::uint8_t marks = marks_of(sample.stack);
  if ((marks & kCompiler) != 0) return kCompiling;
  // Workers answer through queues, pipes and local sockets.
  const bool listens = state == kWaitingForLock || state == kBlocked || state == kNetworkIo;
  return listens && (marks & kWorkQueue) != 0 ? kWaitingForWorkers : state;
}

Delivery HostStates::delivery_of(StackId wait) {
  const std::uint8_t marks = marks_of(wait);
  if ((marks & kRequest) != 0) return Delivery::kOnRequest;
  return (marks & kFeed) != 0 ? Delivery::kAhead : Delivery::kUnknown;
}

StackId HostStates::stack_of(const ThreadSampleRecord& sample) {
  const StackNode& node = symbols_.stack(sample.stack);
  const StackFrame& frame = symbols_.frame(node.frame);
  if (sample.stack == 0 || frame.kind != FrameKind::kNative) return sample.stack;
  if (lines_.of(sample.stack) == 0) return 0;
  if (has_line(frame)) return sample.stack;
  return by_caller_and_function_.try_emplace({node.caller, frame.function}, sample.stack)
      .first->second;
}

std::uint8_t HostStates::marks_of_frame(FrameId id) {
  // Only what runs while compiling. Other files of these packages also run the compiled code.
  static const Pattern compilers(
      R"(/(torch/_dynamo/convert_frame|triton/compiler/compiler|triton/runtime/build)\.py:|)"
      R"(/(cupy/cuda/compiler|numba/core/compiler|torch/utils/cpp_extension)\.py:|)"
      R"(/(torch/_inductor/compile_fx|jax/_src/compiler)\.py:.*compile)");
  static const Pattern loaders(
      R"(/(torch/utils/data|torchdata|webdataset|datasets|grain|tensorflow/python/data)/)");
  static const Pattern queues(R"(/multiprocessing/(connection|queues|pool|synchronize)\.py:|)"
                              R"(/concurrent/futures/_base\.py:(.*result|wait|as_completed)$)");
  static const Pattern feeds(
      R"(/(queue|multiprocessing/queues)\.py:.*get$|/multiprocessing/pool\.py:.*next$|)"
      R"(/concurrent/futures/_base\.py:.*result_iterator$|)"
      R"(/torch/utils/data/dataloader\.py:.*_get_data$)");
  // A tensor that is ready in a queue still has to be asked for, since it comes as a descriptor.
  static const Pattern requests(
      R"(/multiprocessing/pool\.py:.*(apply|map)$|/multiprocessing/resource_sharer\.py:|)"
      R"(/subprocess\.py:(run|call)$)");
  std::optional<std::uint8_t>& known = grown_to(frames_, id);
  if (known) return *known;
  const StackFrame& frame = symbols_.frame(id);
  const std::string text = symbols_.name(frame.file) + ":" + symbols_.name(frame.function);
  return known.emplace(
      (compilers.search(text) ? kCompiler : 0) | (loaders.search(text) ? kLoader : 0) |
      (queues.search(text) ? kWorkQueue : 0) | (feeds.search(text) ? kWorkQueue | kFeed : 0) |
      (requests.search(text) ? kRequest : 0));
}

std::uint8_t HostStates::marks_of(StackId stack) {
  // A caller has the smaller id, so its entry exists.
  for (auto next = static_cast<StackId>(stacks_.size()); next <= stack; ++next) {
    const StackNode& node = symbols_.stack(next);
    const bool python = symbols_.frame(node.frame).kind == FrameKind::kPython;
    stacks_.push_back(stacks_[node.caller] | (python ? marks_of_frame(node.frame) : 0));
  }
  return stacks_[stack];
}

}  // namespace warpscope::analysis
