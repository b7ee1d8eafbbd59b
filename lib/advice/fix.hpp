#pragma once

#include <warpscope/records.hpp>

#include <map>
#include <set>
#include <string_view>

namespace warpscope::advice {

/// A function of CUDA's, and the user line that called it.
using CallSite = std::pair<NameId, FrameId>;

/// What following some advice would change in a run. Shares are from 0 to 1.
struct Fix {
  /// Of the host's pauses before the launches and copies from each stack.
  std::map<StackId, double> pause_shares;
  /// The workers that set the program's pace would keep up.
  bool faster_workers = false;
  /// These calls would no longer wait for the GPU.
  std::set<CallSite> waits;
  /// Kernels would be replayed from a graph.
  bool graphs = false;
  /// The host's side of each copy would be pinned.
  bool pinning = false;
  bool no_allocations = false;
  bool no_small_copies = false;
  /// Of the time of large host-device copies, of all kernels, and of kernels by their names.
  double copy_share = 0;
  double kernel_share = 0;
  std::map<std::string_view, double> kernel_shares;

  Fix& operator+=(const Fix& other);
};

}  // namespace warpscope::advice
