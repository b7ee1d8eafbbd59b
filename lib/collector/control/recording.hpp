#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/assemble/writer.hpp"
#include "collector/control/auto_snapshots.hpp"
#include "collector/control/schedule.hpp"
#include "collector/control/wait_allowance.hpp"
#include "collector/events/inbox.hpp"
#include "guest/worker.hpp"
#include "sources/source.hpp"

namespace warpscope::collector {

/// The parts of one recording of this process, from header to footer. It decides nothing: the
/// Controller changes it, under the locks that are named here.
struct Recording {
  /// Opens the output, unless there is a `client`'s sink or the options ask for a ring. The delay
  /// counts from `origin`. Throws Failure.
  Recording(RecordingOptions given, Deadline origin, std::unique_ptr<format::ChunkSink> client);

  /// The next numbered snapshot's file, such as "/logs/job-4242-3-stall.wstrace". Any thread may
  /// ask.
  std::string next_snapshot_path(std::string_view suffix);

  const RecordingOptions options;
  /// What the paths of snapshots start with. Absolute, since the program may change directory.
  const std::string snapshot_stem;
  /// Whether it lasts only while a client of the control socket wants it.
  const bool attached;
  const std::shared_ptr<Inbox> inbox;
  const std::shared_ptr<UsedGpus> gpus;
  Writer writer;
  /// How many snapshots have been given a numbered name.
  std::atomic<std::uint64_t> numbered_snapshots{0};

  // Under the Controller's `lifecycle_`.
  bool from_environment = false;
  bool tried_gpu = false;
  /// Why GPU work is not being recorded, or empty.
  std::string gpu_error;
  WaitAllowance stop_waits;
  std::unique_ptr<Worker> timer;
  std::unique_ptr<AutoSnapshots> snapshots;

  // Changed under both of its locks, and read under either.
  std::vector<Source*> sources;
  unsigned claimed = kNoHardware;
  bool has_gpu = false;

  // Under its `switching_`.
  /// Tells the writer what was decided, and when.
  const std::shared_ptr<ThreadLog> decisions;
  std::uint32_t epoch = 0;
  Schedule schedule;
  std::optional<Decision> decision;
  /// Other threads run on while CUPTI starts for a session. The writer hears of no decision until
  /// then, or it would keep ranges whose GPU work is missing.
  bool awaits_gpu = false;
  std::int64_t open_steps = 0;
};

}  // namespace warpscope::collector
