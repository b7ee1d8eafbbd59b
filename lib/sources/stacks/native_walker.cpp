#include "sources/stacks/native_walker.hpp"

#include <pthread.h>

namespace warpscope::stacks {
namespace {

/// Also counts the frames that are left out.
constexpr int kMostSteps = 4096;

/// A walk that reads more is not remembered.
constexpr std::size_t kMostWords = 256;

/// An address in the call itself, which may be the last instruction of its line or its function.
constexpr std::uintptr_t call_before(std::uintptr_t returns_to) { return returns_to - 1; }

}  // namespace

NativeWalker::NativeWalker() {
  words_.reserve(kMostWords);
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  whole_stack_.low = reinterpret_cast<std::uintptr_t>(low);
  whole_stack_.high = whole_stack_.low + size;
}

StackBounds NativeWalker::stack_in_use() const {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  return whole_stack_.holds(here, 1) ? StackBounds{here, whole_stack_.high} : StackBounds{};
}

inline const CodePlace& NativeWalker::place_of(std::uintptr_t address) {
  if (const CodePlace* known = places_.find(address)) [[likely]]
    return *known;
  const CodePlace place = describe_code(address);
  met_python_ |= place.owner == CodeOwner::kInterpreter;
  // A library may yet be loaded where generated code is now.
  static constexpr CodePlace kNowhere;
  return place.owner == CodeOwner::kNobody ? kNowhere : places_.add(address, place);
}

inline void NativeWalker::forget_unloaded_code() {
  if (const std::uint64_t unloads = count_unloads(); std::exchange(unloads_, unloads) != unloads) {
    places_.clear();
    past_.clear();
  }
}

template <class Read>
WalkEnd NativeWalker::follow(Registers at, std::uintptr_t rbp_address, const Read& read,
                             FrameList& out, bool python_is_read) {
  // Most functions keep any value in rbp. It is read only when a frame is found by it, so that a
  // walk depends on no word that changes from call to call.
  const auto rbp = [&] {
    if (rbp_address != 0) at.rbp = read(std::exchange(rbp_address, 0));
    return at.rbp;
  };
  std::uintptr_t rip = at.rip, rsp = at.rsp;
  for (int step = 0; step < kMostSteps && !out.full(); ++step) {
    const CodePlace& place = place_of(rip);
    const UnwindRule& rule = place.rule;
    using Frame = UnwindRule::Frame;
    std::uintptr_t frame = (rule.frame > Frame::kFromRsp ? rbp() : rsp) + rule.frame_offset;
    if (rule.frame == Frame::kStoredAtRbp) frame = read(frame);
    const bool goes_on = rule.frame >= Frame::kFromRsp && frame > rsp;

    if (place.frame != 0 && !(python_is_read && place.owner == CodeOwner::kInterpreter)) {
      const bool is_outermost = rule.frame == Frame::kOutermost;
      out.add({place.frame, goes_on ? frame : is_outermost ? whole_stack_.high : rsp});
    }
    if (!goes_on) {
      return rule.frame == Frame::kOutermost ? WalkEnd::kWhole
             : rule.frame == Frame::kUnknown ? WalkEnd::kUnknownCode
                                             : WalkEnd::kBroken;
    }
    if (rule.rbp == UnwindRule::Rbp::kLost) {
      at.rbp = rbp_address = 0;
    } else if (rule.rbp != UnwindRule::Rbp::kUnchanged) {
      rbp_address = (rule.rbp == UnwindRule::Rbp::kInFrame ? frame : rbp()) + rule.rbp_offset;
    }
    rsp = frame;
    const std::uintptr_t returns_to = read(rsp - sizeof rsp);
    if (returns_to <= 1) return WalkEnd::kBroken;
    rip = call_before(returns_to);
  }
  return WalkEnd::kTooDeep;
}

WalkEnd NativeWalker::walk(FrameList& out, bool python_is_read) {
  // Asking for the frame's address gives this function a frame pointer, with the caller's rbp there
  // and the return address above it.
  const auto own_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (!whole_stack_.holds(own_frame, 1)) return WalkEnd::kUnknownStack;
  forget_unloaded_code();
  const std::uint64_t start = own_frame + (python_is_read ? 1 : 0);
  if (past_.repeat(start, out)) [[likely]]
    return WalkEnd::kWhole;

  constexpr std::size_t kWord = sizeof own_frame;
  const StackBounds stack{own_frame, whole_stack_.high};
  words_.clear();
  const auto read = [&](std::uintptr_t address) -> std::uintptr_t {
    if (address % kWord != 0 || !stack.holds(address, kWord)) return 0;
    const std::uintptr_t value = word_at(address);
    if (words_.size() < kMostWords) words_.push_back({address, value});
    return value;
  };
  const Registers caller{call_before(read(own_frame + kWord)), own_frame + 2 * kWord};
  const WalkEnd end = follow(caller, own_frame, read, out, python_is_read);
  if (end == WalkEnd::kWhole && words_.size() < kMostWords) past_.add(start, words_, out.frames());
  return end;
}

WalkEnd NativeWalker::walk_other(Registers at,
                                 const std::function<std::uintptr_t(std::uintptr_t)>& read,
                                 FrameList& out) {
  forget_unloaded_code();
  return at.rip == 0 ? WalkEnd::kBroken : follow(at, 0, read, out, false);
}

}  // namespace warpscope::stacks
