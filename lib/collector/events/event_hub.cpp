#include "collector/events/event_hub.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <vector>

#include "base/host.hpp"
#include "sources/domains.hpp"

namespace warpscope::collector {
namespace {

/// A program that pushes and never pops must not take the writer's memory with it.
constexpr std::size_t kMaxOpenRanges = 4096;
constexpr std::size_t kMaxWatchedDepth = 2 * kMaxOpenRanges;
constexpr const char* kLostToDepth = "their thread had more than 4096 ranges open";
constexpr const char* kArgumentsLost =
    "some ranges lack their arguments, which came faster than the disk took them (see "
    "--buffer-limit)";

// A start/end range's id also says what its end has to do, since any thread may end it.
constexpr std::uint64_t kWatchBits = 3, kLoggedBit = 4;
constexpr int kEpochShift = 3, kSerialShift = 19;
constexpr std::uint64_t kEpochMask = 0xFFFF;

std::atomic<std::uint32_t> last_epoch{0};

/// Whether `wanted` is the range's whole name, or NAME@DOMAIN, where * stands for any domain.
bool names_range(std::string_view wanted, std::string_view name, std::uint32_t domain) {
  if (!wanted.starts_with(name)) return false;
  wanted.remove_prefix(name.size());
  return wanted.empty() || wanted == "@*" ||
         (wanted.front() == '@' && wanted.substr(1) == domain_name(domain));
}

/// The name that the program gave this thread, if it gave one.
std::string own_thread_name() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  const std::string_view given = name.data();
  const bool inherited = std::string_view(program_invocation_short_name).starts_with(given);
  return inherited || given.starts_with("warpscope") ? "" : name.data();
}

}  // namespace

struct EventHub::ThreadState {
  /// One that is not logged also stands for those of its domain just outside it that have no entry,
  /// so that pushes that are never popped take no room.
  struct OpenRange {
    std::uint32_t domain;
    std::uint32_t epoch;
    int depth;
    std::uint8_t watched;
    bool logged;
    bool remembered = false;  ///< in `memory`
  };

  std::uint32_t epoch = 0;
  std::shared_ptr<ThreadLog> log;
  const std::string* capture = nullptr;
  const std::string* step = nullptr;
  bool nvtx = true;
  /// Every range is logged, and none is watched.
  bool plain = false;
  /// Whether the source of samples knows of it, which it does from its first work on.
  bool sampled = false;
  std::vector<OpenRange> open;
  /// Null unless the process stands by.
  std::shared_ptr<ThreadMemory> memory;
  /// Registered names, by the address that CUPTI gave. Empty until a launch is named.
  std::vector<const char*> kernel_names;

  bool logs(std::uint32_t domain) const { return log && (nvtx || domain == kScopeDomain); }

  std::uint8_t watched(std::uint32_t domain, std::string_view name) const {
    return (capture != nullptr && names_range(*capture, name, domain) ? kCaptureRange : 0) |
           (step != nullptr && names_range(*step, name, domain) ? kStepRange : 0);
  }

  OpenRange* innermost(std::uint32_t domain) {
    for (auto range = open.rbegin(); range != open.rend(); ++range) {
      if (range->domain == domain) return &*range;
    }
    return nullptr;
  }

  void add(const OpenRange& range) {
    OpenRange* outer = innermost(range.domain);
    const bool alike = outer != nullptr && !outer->logged && !range.logged && !outer->remembered &&
                       !range.remembered && outer->watched == range.watched &&
                       (range.watched == 0 || outer->epoch == range.epoch);
    if (!alike) return open.push_back(range);
    outer->depth = range.depth;
  }

  /// `range` is the innermost of its domain.
  void remove(OpenRange& range) {
    const auto position = open.begin() + (&range - open.data());
    const auto outer =
        std::find_if(std::make_reverse_iterator(position), open.rend(),
                     [&](const OpenRange& other) { return other.domain == range.domain; });
    const int lowest_depth = outer != open.rend() ? outer->depth + 1 : 0;
    if (range.depth > lowest_depth) {
      --range.depth;
    } else {
      open.erase(position);
    }
  }

  // A key rather than a thread_local object: the host's own thread-local destructors may still
  // call CUDA or NVTX, and a key's destructor runs after them, again if need be.
  static pthread_key_t key() {
    static const pthread_key_t made = [] {
      pthread_key_t created{};
      pthread_key_create(&created, [](void* owned) {
        const std::unique_ptr<ThreadState> state(static_cast<ThreadState*>(owned));
        current_thread = nullptr;
        if (state->log) state->log->append(IfFull::kKeep, EventType::kThreadExit, 0);
      });
      return created;
    }();
    return made;
  }
};

thread_local EventHub::ThreadState* EventHub::current_thread = nullptr;

EventHub::EventHub(HubListener& listener) : listener_(listener), epoch_(++last_epoch) {
  ThreadState::key();
}

std::uint32_t EventHub::connect(std::shared_ptr<Inbox> inbox, bool nvtx, const std::string& capture,
                                const std::string& step) {
  const std::lock_guard lock(mutex_);
  connection_ = {std::move(inbox), nvtx, capture.empty() ? nullptr : register_string(capture),
                 step.empty() ? nullptr : register_string(step)};
  epoch_ = ++last_epoch;
  awaits_first_event_ = false;
  // After the new epoch: a thread whose range this misses is then sure to notice that.
  if (stands_by_) memory_.hand_over(connection_.inbox.get(), nvtx);
  return epoch_;
}

void EventHub::disconnect() { connect(nullptr, true, "", ""); }

void EventHub::stand_by() {
  stands_by_ = true;
  disconnect();
}

void EventHub::await_first_event() {
  awaits_first_event_ = true;
  epoch_ = ++last_epoch;
}

void EventHub::forget_thread_after_fork() {
  if (current_thread == nullptr) return;
  auto* fresh = new ThreadState{.open = current_thread->open};
  for (ThreadState::OpenRange& range : fresh->open) range.remembered = false;
  pthread_setspecific(ThreadState::key(), fresh);
  current_thread = fresh;
}

EventHub::Connection EventHub::connection() {
  const std::lock_guard lock(mutex_);
  return connection_;
}

[[gnu::always_inline]] inline EventHub::ThreadState& EventHub::thread_state() {
  ThreadState* state = current_thread;
  if (state != nullptr && state->epoch == epoch_.load(std::memory_order_relaxed)) [[likely]]
    return *state;
  return refresh_thread_state();
}

EventHub::ThreadState& EventHub::refresh_thread_state() {
  const int saved_errno = errno;
  if (awaits_first_event_) listener_.on_first_event();
  const CriticalSection refreshing;
  if (current_thread == nullptr) {
    current_thread = new ThreadState;
    pthread_setspecific(ThreadState::key(), current_thread);
  }
  ThreadState& state = *current_thread;
  std::unique_lock lock(mutex_);
  if (state.epoch != epoch_) {
    const auto thread_id = current_thread_id();
    Inbox* inbox = connection_.inbox.get();
    if (stands_by_ && !state.memory) state.memory = memory_.add_thread(thread_id);
    state.log = inbox == nullptr ? nullptr
                : state.memory   ? state.memory->take_log(*inbox, connection_.nvtx)
                                 : inbox->open_log(thread_id);
    state.nvtx = connection_.nvtx;
    state.capture = connection_.capture;
    state.step = connection_.step;
    state.plain = state.log && state.nvtx && state.capture == nullptr && state.step == nullptr &&
                  !state.memory;
    state.sampled = false;
    state.epoch = epoch_;
    for (ThreadState::OpenRange& range : state.open) {
      if (!range.remembered) continue;
      range = {range.domain, state.epoch, range.depth, 0, state.logs(range.domain), true};
    }
    lock.unlock();
    const std::string name = state.log ? own_thread_name() : "";
    if (!name.empty()) label({LabelKind::kThread, thread_id, name});
  }
  errno = saved_errno;
  return state;
}

template <class... Arguments>
bool EventHub::append(IfFull policy, const Arguments&... arguments) {
  ThreadLog* log = thread_state().log.get();
  return log == nullptr || log->append(policy, arguments...);
}

// Programs put ranges in their hottest loops, so push() and pop() do the usual case themselves.
inline EventHub::ThreadState* EventHub::plain_thread_state() const {
  ThreadState* state = current_thread;
  const bool usual = state != nullptr && state->epoch == epoch_.load(std::memory_order_relaxed) &&
                     state->plain && state->log->has_room();
  return usual ? state : nullptr;
}

int EventHub::push(std::uint32_t domain, std::string_view name, RangeStyle style) {
  ThreadState* state = plain_thread_state();
  if (state == nullptr || sizeof style + name.size() > ThreadLog::kSmallBytes) {
    return push_any(domain, name, style);
  }
  auto& open = state->open;
  if (open.size() == open.capacity() || open.size() >= kMaxOpenRanges ||
      (!open.empty() && open.back().domain != domain)) {
    return push_any(domain, name, style);
  }
  const int depth = open.empty() ? 0 : open.back().depth + 1;
  open.push_back({domain, state->epoch, depth, 0, true});
  state->log->append_small(EventType::kPush, domain, style, name);
  return depth;
}

int EventHub::pop(std::uint32_t domain) {
  ThreadState* state = plain_thread_state();
  if (state == nullptr || state->open.empty()) return pop_any(domain);
  const ThreadState::OpenRange& range = state->open.back();
  if (range.domain != domain || range.epoch != state->epoch || !range.logged) {
    return pop_any(domain);
  }
  const int depth = range.depth;
  state->open.pop_back();
  state->log->append_small(EventType::kPop, domain);
  return depth;
}

int EventHub::push_any(std::uint32_t domain, std::string_view name, RangeStyle style) {
  ThreadState& state = thread_state();
  const ThreadState::OpenRange* outer = state.innermost(domain);
  const int depth = outer != nullptr ? std::min(outer->depth, INT_MAX - 1) + 1 : 0;
  const bool watchable = state.open.size() < kMaxWatchedDepth;
  ThreadState::OpenRange range{domain, state.epoch, depth,
                               watchable ? state.watched(domain, name) : std::uint8_t{0}, false};
  if (range.watched != 0) listener_.on_watched_range(range.epoch, range.watched, true);
  if (state.logs(domain)) {
    if (state.open.size() >= kMaxOpenRanges) {
      lose(kLostToDepth, 1, 0);
    } else {
      range.logged = state.log->append(IfFull::kDrop, EventType::kPush, domain, style,
                                       name.substr(0, kMaxNameBytes));
      if (!range.logged) state.log->count_drop();
    }
  }
  range.remembered = state.memory && state.memory->push(domain, name, style);
  state.add(range);
  if (range.remembered) thread_state();  // A recording may have begun meanwhile.
  return range.depth;
}

int EventHub::pop_any(std::uint32_t domain) {
  ThreadState& state = thread_state();
  ThreadState::OpenRange* found = state.innermost(domain);
  if (found == nullptr) return -1;
  const ThreadState::OpenRange range = *found;
  state.remove(*found);
  if (range.epoch == state.epoch) {
    if (range.logged) state.log->append(IfFull::kKeep, EventType::kPop, domain);
    if (range.watched != 0) listener_.on_watched_range(range.epoch, range.watched, false);
  }
  if (range.remembered) {
    state.memory->pop(domain);
    thread_state();
  }
  return range.depth;
}

void EventHub::mark(std::uint32_t domain, std::string_view name, RangeStyle style) {
  if (thread_state().logs(domain) &&
      !append(IfFull::kDrop, EventType::kMark, domain, style, name.substr(0, kMaxNameBytes))) {
    current_thread->log->count_drop();
  }
}

std::uint64_t EventHub::start_range(std::uint32_t domain, std::string_view name, RangeStyle style) {
  ThreadState& state = thread_state();
  const std::uint8_t watched = state.watched(domain, name);
  const std::uint64_t id =
      ++started_ranges_ << kSerialShift | (state.epoch & kEpochMask) << kEpochShift | watched;
  if (watched != 0) listener_.on_watched_range(state.epoch, watched, true);
  if (state.memory) memory_.start(id | kLoggedBit, state.memory->thread(), domain, name, style);
  if (!state.logs(domain)) return id;
  if (state.log->append(IfFull::kDrop, EventType::kStart, domain,
                        StartedRange{style, id | kLoggedBit}, name.substr(0, kMaxNameBytes))) {
    return id | kLoggedBit;
  }
  state.log->count_drop();
  return id;
}

void EventHub::end_range(std::uint64_t id) {
  const bool remembered = stands_by_ && memory_.end(id | kLoggedBit);
  const std::uint32_t epoch = thread_state().epoch;
  if ((id >> kEpochShift & kEpochMask) != (epoch & kEpochMask)) {
    if (remembered) append(IfFull::kKeep, EventType::kEnd, 0U, id | kLoggedBit);
    return;
  }
  if ((id & kLoggedBit) != 0) append(IfFull::kKeep, EventType::kEnd, 0U, id);
  if ((id & kWatchBits) != 0) listener_.on_watched_range(epoch, id & kWatchBits, false);
}

void EventHub::annotate(std::uint32_t domain, std::string_view arguments) {
  ThreadState& state = thread_state();
  const ThreadState::OpenRange* range = state.innermost(domain);
  if (range == nullptr || !range->logged || range->epoch != state.epoch) return;
  if (!append(IfFull::kDrop, EventType::kArguments, domain, ArgumentTarget{}, arguments)) {
    note({"arguments-lost", kArgumentsLost});
  }
}

void EventHub::annotate_started(std::uint64_t id, std::string_view arguments) {
  const bool logged = (id & kLoggedBit) != 0 &&
                      (id >> kEpochShift & kEpochMask) == (thread_state().epoch & kEpochMask);
  if (logged && !append(IfFull::kDrop, EventType::kArguments, 0U,
                        ArgumentTarget{ArgumentTarget::kStarted, id}, arguments)) {
    note({"arguments-lost", kArgumentsLost});
  }
}

void EventHub::mark_with(std::uint32_t domain, std::string_view name, RangeStyle style,
                         std::string_view arguments) {
  const ThreadState& state = thread_state();
  if (!state.logs(domain)) return;
  if (!state.log->append(IfFull::kDrop, EventType::kArguments, domain,
                         ArgumentTarget{ArgumentTarget::kNextMark}, arguments)) {
    return state.log->count_drop();
  }
  state.log->append(IfFull::kKeep, EventType::kMark, domain, style, name.substr(0, kMaxNameBytes));
}

void EventHub::label(const Label& label) {
  // A recording that has yet to begin gets the names so far from their source.
  const bool begins_later = awaits_first_event_;
  if (!thread_state().log || begins_later) return;
  post([label](RecordOutput& out) { out.metadata().labels.push_back(label); }, 0,
       sizeof label + label.name.size() + label.domain.size());
}

// The stack is taken before the time, so that it does not lengthen the call.
CallStart EventHub::begin_call(WithStack with_stack) {
  const StackId stack = with_stack == WithStack::kYes ? stack_source_.stack_here() : 0;
  return {read_ticks(), generation(), stack};
}

CallStart EventHub::submit(std::uint32_t correlation, Submission kind) {
  const bool is_work = kind != Submission::kOther;
  const StackId stack = is_work ? stack_source_.stack_of_work() : stack_source_.stack_here();
  // The generation first: one of a later recording must never go into this one's log.
  const Submitted submitted{generation(), kind, stack};
  ThreadState& state = thread_state();
  if (!state.sampled) [[unlikely]] {
    state.sampled = true;
    thread_source_.watch(current_thread_id());
  }
  ThreadLog* log = state.log.get();
  if (log == nullptr || !log->has_room()) [[unlikely]] {
    return submit_anyhow(correlation, kind, submitted.generation, stack);
  }
  return {log->append_small(EventType::kSubmit, correlation, submitted, {}), submitted.generation,
          stack};
}

CallStart EventHub::submit_anyhow(std::uint32_t correlation, Submission kind,
                                  std::uint32_t generation, StackId stack) {
  append(IfFull::kDrop, EventType::kSubmit, correlation, Submitted{generation, kind, stack});
  return {read_ticks(), generation, stack};
}

void EventHub::finish_call(const FinishedCall& call) {
  static_assert(sizeof call <= ThreadLog::kSmallBytes);
  ThreadLog* log = thread_state().log.get();
  if (log == nullptr || !log->has_room()) [[unlikely]] {
    return finish_call_anyhow(call);
  }
  log->append_small(EventType::kCall, 0U, call, {});
}

void EventHub::finish_call_anyhow(const FinishedCall& call) {
  if (!append(IfFull::kDrop, EventType::kCall, 0U, call) && call.name != nullptr) {
    current_thread->log->count_drop();
  }
}

void EventHub::enter_call(const EnteredCall& call) {
  append(IfFull::kDrop, EventType::kEnterCall, 0U, call);
}

void EventHub::name_launch(std::uint32_t correlation, const char* kernel) {
  constexpr int kBits = 9;
  constexpr std::uint64_t kScatter = 0x9E3779B97F4A7C15;
  if (kernel == nullptr) return;
  std::vector<const char*>& names = thread_state().kernel_names;
  if (names.empty()) names.resize(1U << kBits, "");
  const char*& name = names[reinterpret_cast<std::uintptr_t>(kernel) * kScatter >> (64 - kBits)];
  // The address may have been given to another name since a module was unloaded.
  if (std::strncmp(name, kernel, kMaxNameBytes) != 0) name = register_string(kernel)->c_str();
  append(IfFull::kDrop, EventType::kNameLaunch, correlation, name);
}

void EventHub::add_graph_node(std::uint64_t node, std::uint64_t original, bool is_new_work) {
  const StackId stack = original != 0 ? 0
                        : is_new_work ? stack_source_.stack_of_work()
                                      : stack_source_.stack_here();
  if (stands_by_) memory_.add_node({node, original, stack});
  append(IfFull::kDrop, EventType::kAddNode, 0U, GraphNodes{node, original, stack});
}

void EventHub::remove_graph_node(std::uint64_t node) {
  if (stands_by_) memory_.remove_node(node);
  append(IfFull::kDrop, EventType::kRemoveNode, 0U, node);
}

void EventHub::disturb(bool begins) { append(IfFull::kKeep, EventType::kDisturb, begins); }

void EventHub::disturb_work(std::uint32_t correlation) {
  append(IfFull::kKeep, EventType::kDisturbWork, correlation);
}

void EventHub::post(std::function<void(RecordOutput&)> write, std::size_t records,
                    std::size_t bytes) {
  if (const auto inbox = connection().inbox) inbox->post(std::move(write), records, bytes);
}

void EventHub::note(Note note) {
  if (const auto inbox = connection().inbox) inbox->note(std::move(note));
}

void EventHub::lose(const char* cause, std::uint64_t records, std::uint64_t kernels) {
  if (const auto inbox = connection().inbox) inbox->lose(cause, records, kernels);
}

}  // namespace warpscope::collector
