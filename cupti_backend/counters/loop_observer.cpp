// --replay loop: as --replay step, with repeats that are found and not named.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <unordered_set>

#include "base/hash.hpp"
#include "cupti_backend/counters/counter_observer.hpp"
#include "cupti_backend/counters/launch_sequence.hpp"
#include "cupti_backend/counters/loop_ages.hpp"
#include "cupti_backend/counters/loop_finder.hpp"
#include "cupti_backend/counters/repeat_passes.hpp"
#include "cupti_backend/counters/search_rest.hpp"
#include "cupti_backend/graphs/graph_launch.hpp"
#include "cupti_backend/trace/ignored_launches.hpp"
#include "guest/mutex.hpp"
#include "options/replay_state.hpp"

namespace warpscope::cupti {
namespace {

/// Bounds the cost in a program that never stops launching new kernels.
constexpr unsigned kMostLoops = 64;
constexpr std::size_t kMostShapes = 100'000;
constexpr unsigned kRepeatsToShowLoop = 2;
constexpr unsigned kTriesOnTrust = 2;
constexpr unsigned kLaunchesToSeemLasting = 512, kRepeatsToSeemLasting = 16;
/// A graph that is part of no loop by then is measured alone, for as long as it keeps coming.
constexpr unsigned kLaunchesOutsideLoops = 6;
constexpr std::chrono::seconds kPatienceForGraph{2};
constexpr const char* kPause = "a pause of the recording";

std::size_t top_kernels() {
  const char* count = std::getenv(replay_state::kTopVariable);
  return count != nullptr ? std::strtoull(count, nullptr, 10) : 0;
}

/// A loop that is found first may be only a part of the step, as a model's layers are. So it
/// measures one loop after another, as long as one has kernels that have not been measured. To
/// the search for loops, a graph is one kernel.
class LoopObserver final : public CounterObserver {
 public:
  LoopObserver(CounterHardware& hardware, const RecordingOptions& options)
      : CounterObserver(hardware, options),
        passes_(hardware, request_, selector_, output_, RepeatPasses::Shapes::kMayDrift, top_) {}

  void before(const Launch& launch, HeldCall& held) override {
    if (done_) return void(held.ignores_alike = true);
    if (launch.kind == Launch::Kind::kCopy) return;
    if (launch.node != 0) return passes_.before(launch, held);
    const std::lock_guard lock(mutex_);
    if (!hardware_.may_measure(launch)) {
      break_off(launch.in_pause() ? kPause : kStreamCapture);
      return passes_.before(launch, held);
    }
    const Identity identity = identify(launch);
    const LoopFinder::Launch& next = identity.hashes;
    const std::uint64_t unseen = held.ignored->take_count();
    // The end of a pass waits for the GPU, and an NCCL kernel may wait for the next launch.
    const bool may_switch =
        !std::exchange(after_peer_kernel_, identity.kernel.runs_with_peers) || unseen != 0;
    if (search_rests(identity, unseen, may_switch, held)) return passes_.before(launch, held);
    if (length_ != 0 && launched_ == part_) end_repeat();
    if (length_ != 0 && !finder_.continues(length_, next)) {
      // The repeat that is learnt from costs nothing.
      if (repeats_ > (launched_ == 0 ? 1 : 0)) ++wasted_tries_;
      leave_loop();
    }
    if (lone_graph_ && lone_graph_->kernel != next.kernel && passed(lone_graph_due_)) leave_loop();
    if (length_ == 0 && !lone_graph_ && !done_ && may_switch) choose_loop(next);
    interrupted_length_ = 0;
    // An offer that came behind an NCCL kernel stands for as long as its loop goes on.
    std::erase_if(repeated_, [&](std::size_t length) {
      return may_switch || !finder_.continues(length, next);
    });
    for (const std::size_t length : finder_.add(next)) {
      if (has_settled(length) && seems_lasting(length) &&
          std::ranges::count(repeated_, length) == 0) {
        repeated_.push_back(length);
      }
    }
    if (lone_graph_ && lone_graph_->kernel == next.kernel) return repeat_lone_graph(launch, held);
    if (length_ != 0 && launched_++ == 0) passes_.begin_repeat();
    passes_.before(launch, held, measured_shapes_.contains(next.shape));
  }

  void before_stream_blocks(HeldCall&) override { passes_.before_stream_blocks(); }
  void before_capture() override { interrupt(kStreamCapture); }
  void pause() override { interrupt(kPause); }
  void before_context_ends(CUcontext) override { interrupt(nullptr); }

  void finish() override {
    interrupt(nullptr);
    const std::lock_guard lock(mutex_);
    const bool stopped_early = done_.exchange(true);
    output_.progress.end();
    // The command runs the program again for what is missing.
    if (top_ != 0) return;
    if (measured_loops_ == 0) {
      if (launches_ != 0) note_nothing_measured(explain());
    } else if (!stopped_early) {
      note_unmeasured();
    }
  }

  void give_up(const char* reason) override {
    const std::lock_guard lock(mutex_);
    done_ = true;
    leave_loop();
    output_.unavailable(reason);
  }

 private:
  struct Kernel {
    std::string mangled_name;
    std::uint64_t launches = 0;
    bool wanted = false;
    bool measured = false;
    bool is_graph = false;
    bool runs_with_peers = false;
    /// It is safe to run alone, and was not asked for by name.
    bool may_go_unmeasured = false;
    unsigned launches_outside_loops = 0;
  };
  struct Identity {
    LoopFinder::Launch hashes;
    const Kernel& kernel;
  };

  Identity identify(const Launch& launch) {
    const bool is_graph = launch.kind == Launch::Kind::kGraph;
    const std::uint64_t kernel =
        hash_bytes(launch.name, launch.device + (is_graph ? launch.graph->hash() : 0));
    const auto [entry, added] = kernels_.try_emplace(kernel);
    if (added) {
      const auto wanted = [&](const Launch& one) { return selector_.wants(one.name); };
      if (!is_graph) entry->second.mangled_name = launch.name;
      entry->second.is_graph = is_graph;
      entry->second.runs_with_peers = runs_with_peers(launch.name);
      entry->second.wanted = is_graph ? passes_.allows_nodes(launch) &&
                                            std::ranges::any_of(launch.graph->kernels(), wanted)
                                      : wanted(launch);
      entry->second.may_go_unmeasured = !is_graph && !selector_.excludes(launch.name) &&
                                        !(selector_.has_pattern() && entry->second.wanted);
    }
    ++launches_;
    ++entry->second.launches;
    const Shape& shape = launch.shape;
    const std::array sizes{shape.grid_x,  shape.grid_y,  shape.grid_z,
                           shape.block_x, shape.block_y, shape.block_z};
    const std::string_view bytes(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
    const bool one_block = shape.grid_x == 1 && shape.grid_y == 1 && shape.grid_z == 1;
    return {{kernel, hash_bytes(bytes, kernel), one_block && entry->second.may_go_unmeasured},
            entry->second};
  }

  SearchRest::Novelty novelty_of(const Identity& launch) const {
    using enum SearchRest::Novelty;
    if (!launch.kernel.wanted) return kNone;
    if (!launch.kernel.measured) return kKernel;
    if (measured_shapes_.contains(launch.hashes.shape)) return kNone;
    // A filter may leave so few launches that one of them decides whether a loop is new.
    return selector_.filters_names() ? kKernel : kShape;
  }

  /// Once a loop has been measured, the program should run as it does under plain tracing. The
  /// search misses the launches of a rest, so what comes between two rests can make a loop.
  bool search_rests(const Identity& launch, std::uint64_t unseen, bool may_switch, HeldCall& held) {
    if (measured_loops_ == 0 || lone_graph_) return false;
    const SearchRest::Novelty novelty = novelty_of(launch);
    rest_.add(novelty, unseen);
    const bool rested = std::exchange(rests_, rest_.rests() && (rests_ || may_switch));
    if (!rests_) {
      if (rested) held.ignored->clear();
      return false;
    }
    if (!rested) {
      const bool was_taken_up_at_a_rest = length_ != 0 && follows_interruption_;
      break_off("a rest of the search");
      if (was_taken_up_at_a_rest && interrupted_length_ != 0) rest_.stay_awake_through_any_loop();
      finder_.miss_launches();
    }
    held.ignores_alike = novelty == SearchRest::Novelty::kNone && !launch.kernel.runs_with_peers;
    return true;
  }

  /// How often a loop must have run before it is taken up. A step is full of short loops that end
  /// before their last pass, and each try at one costs tenths of a second. Long sequences may be
  /// alike by chance too, as requests are, so each further such try asks for one more repeat.
  unsigned repeats_to_show(std::size_t length) const {
    if (wasted_tries_ < kTriesOnTrust) return kRepeatsToShowLoop;
    const std::size_t by_length = (kLaunchesToSeemLasting + length - 1) / length;
    const std::size_t by_tries = kRepeatsToShowLoop + wasted_tries_ - kTriesOnTrust;
    return std::min<std::size_t>(std::max(by_length, by_tries), kRepeatsToSeemLasting);
  }

  bool seems_lasting(std::size_t length) {
    const unsigned needed = repeats_to_show(length);
    const std::size_t made = finder_.launches_of(length) / length;
    if (made < needed) count_repeats(made, needed);
    return made >= needed;
  }

  /// Whether most of its shapes have lasted through all the repeats that it had to show.
  bool has_kept_shapes(std::size_t length) const {
    const std::size_t shown = std::min(
        {repeats_to_show(length) * length, finder_.launches_of(length), LoopFinder::kHistory});
    std::size_t kept = 0;
    for (std::size_t i = 0; i < length; ++i) {
      std::size_t earlier = i + length;
      while (earlier < shown && finder_.back(earlier).shape == finder_.back(i).shape)
        earlier += length;
      kept += earlier >= shown ? 1 : 0;
    }
    return wasted_tries_ < kTriesOnTrust || 2 * kept >= length;
  }

  void count_repeats(unsigned made, unsigned unused) {
    if (made <= most_repeats_) return;
    most_repeats_ = made;
    unused_repeats_ = unused;
  }

  bool has_settled(std::size_t length) {
    const auto is_graph = [&](std::uint64_t kernel) { return kernels_.at(kernel).is_graph; };
    return top_ == 0 || ages_.has_settled(finder_, length, launches_, is_graph);
  }

  /// Whether it has a new kernel, or mostly new shapes. A few that drift do not make it new, and
  /// nor do shapes that last for only one repeat.
  bool is_new(std::size_t length) const {
    std::size_t wanted = 0, steady = 0, new_shapes = 0;
    bool new_kernel = false;
    for (std::size_t i = 0; i < length; ++i) {
      const LoopFinder::Launch& launch = finder_.back(i);
      const Kernel& kernel = kernels_.at(launch.kernel);
      if (!kernel.wanted) continue;
      ++wanted;
      if (finder_.back(i + length).shape != launch.shape) continue;
      ++steady;
      new_kernel |= !kernel.measured;
      new_shapes += measured_shapes_.contains(launch.shape) ? 0 : 1;
    }
    return wanted != 0 && 2 * steady >= wanted && (new_kernel || 2 * new_shapes >= wanted);
  }

  void choose_loop(const LoopFinder::Launch& next) {
    // What interrupts a loop may do so in each repeat, so the repeats had best begin there.
    follows_interruption_ = interrupted_length_ != 0;
    if (follows_interruption_) repeated_.insert(repeated_.begin(), interrupted_length_);
    for (const std::size_t length : repeated_) {
      if (!finder_.continues(length, next) || !is_new(length) || !has_kept_shapes(length)) continue;
      length_ = length;
      part_ = splits_loops_ ? finder_.shortest_part(length) : length;
      launched_ = repeats_ = 0;
      earlier_repeats_ = repeats_to_show(length) * (length / part_);
      return;
    }
    Kernel& kernel = kernels_.at(next.kernel);
    if (kernel.is_graph && kernel.wanted && !kernel.measured &&
        ++kernel.launches_outside_loops > kLaunchesOutsideLoops) {
      lone_graph_ = next;
      repeats_ = 0;
      earlier_repeats_ = kLaunchesOutsideLoops;
    }
  }

  void repeat_lone_graph(const Launch& launch, HeldCall& held) {
    lone_graph_due_ = kNoDeadline;
    passes_.begin_repeat();
    passes_.before(launch, held);
    held.after = [this, &held, first = std::move(held.after)](bool launched) {
      if (first) first(launched);
      held.alone.reset();
      held.exclusive = {};
      held.shared = {};
      const std::lock_guard lock(mutex_);
      if (lone_graph_) end_repeat();
      lone_graph_due_ = after(kPatienceForGraph);
    };
  }

  void end_repeat() {
    const RepeatPasses::Outcome outcome = passes_.end_repeat();
    launched_ = 0;
    count_repeats(earlier_repeats_ + ++repeats_, earlier_repeats_);
    passes_needed_ = std::max(passes_needed_, outcome.passes);
    if (!outcome.departure.empty()) {
      departure_ = outcome.departure;
      if (length_ > part_) splits_loops_ = false;
      ++wasted_tries_;
      // The longest kernels drift, and the command measures those in a run of their own.
      top_ != 0 ? set_aside_loop(false) : leave_loop();
    } else if (outcome.complete || !outcome.goes_on) {
      set_aside_loop(outcome.complete);
    }
    if (length_ == 0 && !lone_graph_) count_loop();
  }

  /// A loop in which nothing could be measured is not tried again either.
  void set_aside_loop(bool measured) {
    if (measured_shapes_.size() > kMostShapes) measured_shapes_.clear();
    const auto set_aside = [&](const LoopFinder::Launch& launch) {
      kernels_[launch.kernel].measured = true;
      measured_shapes_.insert(launch.shape);
    };
    for (std::size_t i = 0; i < length_; ++i) set_aside(finder_.back(i));
    if (lone_graph_) set_aside(*lone_graph_);
    measured_loops_ += measured ? 1 : 0;
    rest_.start_over(measured_shapes_.size());
    if (measured && selector_.limit()) done_ = true;
    leave_loop();
  }

  void count_loop() {
    if (++tried_loops_ != kMostLoops) return;
    done_ = true;
    output_.note(
        {"loop-limit",
         fmt::format("the search ended after {} tries at measuring a loop. Choose one with "
                     "--kernel, --capture or --delay",
                     kMostLoops)});
  }

  void leave_loop() {
    if (length_ != 0 || lone_graph_) passes_.forget();
    length_ = 0;
    lone_graph_.reset();
  }

  void interrupt(const char* cause) {
    const std::lock_guard lock(mutex_);
    break_off(cause);
  }

  /// No pass may run across `cause`. Null if no further repeat can follow.
  void break_off(const char* cause) {
    const bool recurs = cause != nullptr && follows_interruption_;
    // A repeat ends at the next launch, which the program's last one does not have. The repeat that
    // is learnt from is worth ending only if more will come.
    if (length_ != 0 && launched_ == part_ && (repeats_ != 0 || recurs)) end_repeat();
    if (recurs && length_ != 0 && launched_ == 0) return;
    if (cause != nullptr && length_ != 0) {
      interrupted_length_ = length_;
      if (recurs) interruption_ = cause;
      count_loop();
    }
    leave_loop();
  }

  void note_unmeasured() {
    std::size_t count = 0;
    const Kernel* commonest = nullptr;
    for (const auto& [hash, kernel] : kernels_) {
      if (!kernel.wanted || kernel.measured) continue;
      if (count++ == 0 || kernel.launches > commonest->launches) commonest = &kernel;
    }
    if (commonest == nullptr) return;
    output_.note(
        {"outside-loops",
         fmt::format(
             "{} of the kernels and graphs had no loop that lasted {} like repeats, and so no "
             "counters, such as {}. --replay kernel can measure any launch",
             count, repeats_needed(),
             commonest->is_graph ? "a graph" : bare_kernel_name(commonest->mangled_name)),
         false});
  }

  /// One is learnt from.
  unsigned repeats_needed() const { return unused_repeats_ + 1 + std::max(1U, passes_needed_); }

  std::string explain() const {
    const auto is_wanted = [](const auto& entry) { return entry.second.wanted; };
    if (std::ranges::none_of(kernels_, is_wanted)) {
      return fmt::format("none of {} launches is of a kernel that was chosen and can be measured",
                         launches_);
    }
    if (!departure_.empty()) return "a loop's repeats differed: " + departure_;
    if (interruption_ != nullptr) {
      return fmt::format(
          "{} came more than once in a loop's repeat, and ended its pass each time. "
          "Use --replay kernel",
          interruption_);
    }
    if (most_repeats_ == 0) {
      return "no sequence of launches came three times in a row with the same shapes. Use --replay "
             "kernel, or name the loop with --step";
    }
    if (passes_needed_ == 0) return "within the loop, " + selector_.explain_none();
    return fmt::format(
        "the longest loop ran {} times, too few: these metrics need {} like repeats. If the "
        "program has more steps, they launch unlike kernels; try to name them with --step",
        most_repeats_, repeats_needed());
  }

  /// If not 0, only so many of a loop's kernels are measured.
  const std::size_t top_ = top_kernels();
  RepeatPasses passes_;
  std::atomic<bool> done_{false};
  Mutex mutex_;
  LoopFinder finder_;
  LoopAges ages_;
  SearchRest rest_;
  bool rests_ = false;
  /// The lengths of loops that could be taken up at the next launch.
  std::vector<std::size_t> repeated_;
  std::unordered_map<std::uint64_t, Kernel> kernels_;
  std::unordered_set<std::uint64_t> measured_shapes_;
  bool after_peer_kernel_ = false;
  /// At loops that ended between their first pass and their last.
  unsigned wasted_tries_ = 0;
  /// Until a loop's parts have proved too unlike to share passes.
  bool splits_loops_ = true;
  /// Of the loop that was interrupted since the latest launch, or 0.
  std::size_t interrupted_length_ = 0;

  // The loop that is being measured. Its length is 0 if there is none.
  std::size_t length_ = 0;
  /// The length of a repeat, which is the whole loop unless that has like parts.
  std::size_t part_ = 0;
  std::size_t launched_ = 0;
  unsigned repeats_ = 0;
  /// Those that went by before it was taken up.
  unsigned earlier_repeats_ = 0;
  bool follows_interruption_ = false;
  /// In place of a loop: the graph whose launches are the repeats.
  std::optional<LoopFinder::Launch> lone_graph_;
  Deadline lone_graph_due_;

  // For the notes.
  std::uint64_t launches_ = 0;
  unsigned tried_loops_ = 0;
  unsigned measured_loops_ = 0;
  /// Of any loop that was found.
  unsigned most_repeats_ = 0;
  /// Those that must go by before that loop is taken up.
  unsigned unused_repeats_ = kRepeatsToShowLoop;
  const char* interruption_ = nullptr;
  unsigned passes_needed_ = 0;
  std::string departure_;
};

}  // namespace

std::shared_ptr<LaunchObserver> observe_loops(CounterHardware& hardware,
                                              const RecordingOptions& options) {
  return std::make_shared<LoopObserver>(hardware, options);
}

}  // namespace warpscope::cupti
