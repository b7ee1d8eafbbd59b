#pragma once

#include <map>
#include <vector>

#include "collector/assemble/range_path.hpp"
#include "sources/interpreter.hpp"

namespace warpscope::collector {

/// What is known of a submission, for the GPU records that will come of it.
struct SubmittedWork {
  std::uint64_t correlation = 0;
  std::int64_t time_ns = 0;
  /// When its call returned, or 0.
  std::int64_t returned_ns = 0;
  const char* kernel = nullptr;  ///< its registered name, if that was announced
  RangePath path;
  StackId stack = 0;  ///< in the process's StackTable
  Submission kind = Submission::kOther;
  bool inferred = false;
  bool disturbed = false;
  /// Made outside this recording's generations, so its records are not wanted.
  bool outside = false;
  /// Whether a record has come, or none will.
  bool answered = false;

  SubmissionState state() const { return {kind, answered, disturbed}; }
  bool owed_a_record() const { return kind <= Submission::kGraph && !answered && !outside; }
};

/// Finds a submission by its correlation id, in bounded memory. Recent ones sit in a ring, which
/// grows with the rate of launches, up to a limit. One that is still needed when the ring comes
/// round moves to one of two slower tables, each of which forgets old ones when it is full.
class LaunchTable {
 public:
  void add(SubmittedWork launch);
  /// Null if it is unknown or forgotten. Valid until the next add().
  SubmittedWork* find(std::uint64_t correlation);

  /// Whether a graph's launch that find() lacks was dropped for having no path and no flags.
  bool was_plain_graph(std::uint64_t correlation) const {
    return correlation >= first_plain_graph_ && correlation <= last_plain_graph_;
  }

  /// Visits each known launch that is owed a record, in no order.
  template <class Visit>
  void for_each_owed(Visit visit) const {
    for (const SubmittedWork& launch : ring_) {
      if (launch.owed_a_record()) visit(launch);
    }
    for (const auto& [correlation, launch] : awaited_) {
      if (launch.owed_a_record()) visit(launch);
    }
  }

  struct Unanswered {
    std::uint64_t kernels = 0;
    std::uint64_t graphs = 0;

    void count(const SubmittedWork& launch) {
      if (launch.owed_a_record()) ++(launch.kind == Submission::kKernel ? kernels : graphs);
    }
  };
  /// Launches for which no record has come: those that are still known, and those that are not. Of
  /// the known graph launches, only those from `graphs_since_ns` on are counted.
  Unanswered unanswered(std::int64_t graphs_since_ns = 0) const;
  /// Of the recent copies and memsets, those after the last submission that was answered.
  std::uint64_t last_unanswered_copies() const;
  Unanswered forgotten() const { return forgotten_; }

 private:
  static constexpr std::size_t kFirstRingSize = 1U << 12;
  static constexpr std::size_t kMaxRingSize = 1U << 17;
  static constexpr std::size_t kMaxOverflow = 1U << 16;

  SubmittedWork& slot(std::uint64_t correlation) { return ring_[correlation & (ring_.size() - 1)]; }
  void grow_ring();
  void evict(SubmittedWork launch);
  void thin_out_awaited();

  std::vector<SubmittedWork> ring_{kFirstRingSize};
  /// Those that await a record or counters are kept apart, so that the others cannot push them out.
  std::map<std::uint64_t, SubmittedWork> awaited_;
  std::map<std::uint64_t, SubmittedWork> others_;
  Unanswered forgotten_;
  std::uint64_t first_plain_graph_ = UINT64_MAX;
  std::uint64_t last_plain_graph_ = 0;
};

}  // namespace warpscope::collector
