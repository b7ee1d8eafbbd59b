#pragma once

#include <functional>

#include "sources/stacks/address_cache.hpp"
#include "sources/stacks/frame_list.hpp"
#include "sources/stacks/loaded_code.hpp"
#include "sources/stacks/past_walks.hpp"

namespace warpscope::stacks {

/// What it takes to find a thread's callers.
struct Registers {
  std::uintptr_t rip = 0;
  std::uintptr_t rsp = 0;
  std::uintptr_t rbp = 0;
};

/// Follows the calling thread's machine stack, from call frame information that it caches for each
/// return address. It reads nothing outside that stack. One for each thread.
class NativeWalker {
 public:
  NativeWalker();

  /// From here up, or empty if this is not the thread's own stack, as in a coroutine.
  [[gnu::noinline]] StackBounds stack_in_use() const;

  /// Fills the empty `out` with the frames, each at the address just above it. Those of the
  /// profiler are left out, and so are Python's own if `python_is_read`.
  [[gnu::noinline, gnu::hot]] WalkEnd walk(FrameList& out, bool python_is_read);

  /// The same for another thread of this process. `read` gives a word of its stack, or 0.
  WalkEnd walk_other(Registers at, const std::function<std::uintptr_t(std::uintptr_t)>& read,
                     FrameList& out);

  /// Whether a walk has passed through a Python interpreter.
  bool met_python() const { return met_python_; }

 private:
  const CodePlace& place_of(std::uintptr_t address);
  void forget_unloaded_code();
  /// rbp is in the word at `rbp_address`, unless that is 0.
  template <class Read>
  WalkEnd follow(Registers at, std::uintptr_t rbp_address, const Read& read, FrameList& out,
                 bool python_is_read);

  StackBounds whole_stack_;
  AddressCache<CodePlace> places_;
  PastWalks past_;
  std::vector<StackWord> words_;
  std::uint64_t unloads_ = 0;
  bool met_python_ = false;
};

}  // namespace warpscope::stacks
