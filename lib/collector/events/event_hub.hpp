#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "collector/events/inbox.hpp"
#include "collector/events/standby_memory.hpp"
#include "guest/mutex.hpp"
#include "sources/sinks.hpp"
#include "sources/stacks/stack_source.hpp"
#include "sources/threads/thread_source.hpp"

namespace warpscope::collector {

/// The ranges whose beginning and end the recording must hear of at once, as bits.
enum WatchedRange : std::uint8_t { kCaptureRange = 1, kStepRange = 2 };

/// What the hub cannot decide by itself.
class HubListener {
 public:
  virtual ~HubListener() = default;
  /// The first event has come since EventHub::await_first_event().
  virtual void on_first_event() = 0;
  /// `epoch` is that of the connection in which the range began.
  virtual void on_watched_range(std::uint32_t epoch, std::uint8_t which, bool begins) = 0;
};

/// Where every event enters, on the thread that it happened on. It finds that thread's log in the
/// present recording, if there is one. One for the process, never destroyed.
class EventHub final : public EventSink, public RangeSink, public Diagnostics {
 public:
  explicit EventHub(HubListener& listener);

  /// Without `nvtx`, only scopes are logged. `capture` and `step` name the ranges to watch, as
  /// NAME or NAME@DOMAIN, or are empty. Returns the connection's epoch.
  std::uint32_t connect(std::shared_ptr<Inbox> inbox, bool nvtx, const std::string& capture,
                        const std::string& step);
  void disconnect();
  void await_first_event();
  /// From now on, each connection starts with the ranges that are open and the graph nodes that
  /// exist. It also disconnects.
  void stand_by();
  /// A number above every earlier one.
  std::uint32_t reserve_generation() { return ++last_generation_; }
  /// Calls that begin from now on carry it.
  void set_generation(std::uint32_t generation) { generation_ = generation; }
  /// What gives calls and graph nodes their stacks, once it has been started.
  stacks::StackSource& stack_source() { return stack_source_; }
  /// What samples the threads that make calls.
  threads::ThreadSource& thread_source() { return thread_source_; }

  int push(std::uint32_t domain, std::string_view name, RangeStyle style) override;
  int pop(std::uint32_t domain) override;
  void mark(std::uint32_t domain, std::string_view name, RangeStyle style) override;
  std::uint64_t start_range(std::uint32_t domain, std::string_view name, RangeStyle style) override;
  void end_range(std::uint64_t id) override;
  void annotate(std::uint32_t domain, std::string_view arguments) override;
  void annotate_started(std::uint64_t id, std::string_view arguments) override;
  void mark_with(std::uint32_t domain, std::string_view name, RangeStyle style,
                 std::string_view arguments) override;
  void label(const Label& label) override;

  CallStart begin_call(WithStack with_stack) override;
  [[gnu::hot]] CallStart submit(std::uint32_t correlation, Submission kind) override;
  [[gnu::hot]] void finish_call(const FinishedCall& call) override;
  void enter_call(const EnteredCall& call) override;
  void name_launch(std::uint32_t correlation, const char* kernel) override;
  void add_graph_node(std::uint64_t node, std::uint64_t original, bool is_new_work) override;
  void remove_graph_node(std::uint64_t node) override;
  void disturb(bool begins) override;
  void disturb_work(std::uint32_t correlation) override;
  void post(std::function<void(RecordOutput&)> write, std::size_t records,
            std::size_t bytes) override;
  void note(Note note) override;
  void lose(const char* cause, std::uint64_t records, std::uint64_t kernels) override;

  /// In a forked child, before a new hub is made: its one thread must not touch the old log.
  static void forget_thread_after_fork();

 private:
  struct ThreadState;
  struct Connection {
    std::shared_ptr<Inbox> inbox;
    bool nvtx = true;
    const std::string* capture = nullptr;
    const std::string* step = nullptr;
  };

  std::uint32_t generation() const { return generation_.load(std::memory_order_acquire); }
  ThreadState& thread_state();
  ThreadState& refresh_thread_state();
  /// Null unless this thread logs every range, watches none, and has room for a small event.
  ThreadState* plain_thread_state() const;
  [[gnu::noinline]] int push_any(std::uint32_t domain, std::string_view name, RangeStyle style);
  [[gnu::noinline]] int pop_any(std::uint32_t domain);
  [[gnu::cold, gnu::noinline]] CallStart submit_anyhow(std::uint32_t correlation, Submission kind,
                                                       std::uint32_t generation, StackId stack);
  [[gnu::cold, gnu::noinline]] void finish_call_anyhow(const FinishedCall& call);
  Connection connection();
  template <class... Arguments>
  bool append(IfFull policy, const Arguments&... arguments);

  static thread_local ThreadState* current_thread;

  HubListener& listener_;
  /// Changes with each connection, which is how a thread notices that its log is out of date.
  std::atomic<std::uint32_t> epoch_;
  std::atomic<std::uint32_t> generation_{kNoGeneration};
  std::atomic<std::uint32_t> last_generation_{kNoGeneration};
  std::atomic<bool> awaits_first_event_{false};
  std::atomic<std::uint64_t> started_ranges_{0};
  std::atomic<bool> stands_by_{false};
  StandbyMemory memory_;
  Mutex mutex_;
  Connection connection_;
  stacks::StackSource stack_source_{*this};
  threads::ThreadSource thread_source_{*this, *this};
};

}  // namespace warpscope::collector
