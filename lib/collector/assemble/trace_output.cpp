#include "collector/assemble/trace_output.hpp"

#include "base/failure.hpp"
#include "base/host.hpp"
#include "guest/log.hpp"

namespace warpscope::collector {
namespace {

// Records stop short of a full disk, so that the account of what was lost still fits.
constexpr std::uint64_t kHeadroomForRecords = format::TraceFile::kReserveBytes;
constexpr std::uint64_t kHeadroomForMetadata = format::TraceFile::kLastReserveBytes;
constexpr std::uint64_t kHeadroomForFooter = 1;

/// Beyond these, only the first note with each code is kept.
constexpr std::size_t kMaxNotes = 100;
constexpr std::size_t kMaxWaitingLabels = 4096;
/// No recording writes 2^40 chunks.
constexpr int kDumpGenerationShift = 40;
constexpr const char* kNotesLeftOut = "notes-left-out";
constexpr const char* kLabelsLost = "labels-lost";
constexpr const char* kLostToDisk = "the trace could not be written";
constexpr const char* kMissingProcess = ". This process may be missing from it";

}  // namespace

TraceOutput::TraceOutput(const RecordingOptions& options)
    : TraceOutput(std::make_unique<format::FileSink>(expand_file_name(options.output)),
                  options.compress) {}

TraceOutput::TraceOutput(std::unique_ptr<format::ChunkSink> sink, bool compress)
    : sink_(std::move(sink)), compress_(compress), chunk_(compress) {}

void TraceOutput::note(const Note& note) {
  if (noted_texts_.contains(note.text)) return;
  if (noted_texts_.size() < kMaxNotes || !noted_codes_.contains(note.code)) return add_note(note);
  if (noted_codes_.contains(kNotesLeftOut)) return;
  add_note({kNotesLeftOut, "there were more than " + std::to_string(kMaxNotes) +
                               " notes, so later ones of the same kinds were left out"});
}

void TraceOutput::add_note(const Note& note) {
  noted_texts_.insert(note.text);
  noted_codes_.insert(note.code);
  log(note.warning ? LogLevel::kWarning : LogLevel::kInfo, note.text);
  metadata().notes.push_back(note);
}

void TraceOutput::lose(const std::string& cause, std::uint64_t records) {
  if (records == 0) return;
  if (!is_copy_ && !losses_.contains(cause))
    log(LogLevel::kWarning, "records are missing: " + cause);
  metadata().losses[cause] = losses_[cause] += records;
}

void TraceOutput::check_size() {
  records_until_check_ = format::ChunkBuilder::kRecordsPerCheck;
  if (chunk_.full()) write();
}

bool TraceOutput::try_append(std::uint64_t headroom_bytes) {
  try {
    sink_->append(metadata(), chunk_.encode_records(), headroom_bytes);
  } catch (const Failure& failure) {
    // No note can tell of a process that never gets into the trace.
    if (metadata().header && !latest_append_failed_) {
      log(LogLevel::kError, failure.what() + std::string(kMissingProcess));
    }
    latest_append_failed_ = true;
    latest_failure_ = failure.what();
    note({"write-failed", latest_failure_});
    return false;
  }
  latest_append_failed_ = false;
  written_ += batch().size();
  chunk_.clear();
  ++generation_;
  return true;
}

void TraceOutput::write() {
  if (batch().size() != 0) {
    if (try_append(kHeadroomForRecords)) return;
    lose(kLostToDisk, batch().size());
    batch().clear();
    symbols().clear();
    ++generation_;
  }
  if (empty() || try_append(kHeadroomForMetadata)) return;
  if (metadata().labels.size() > kMaxWaitingLabels) drop_labels();
}

void TraceOutput::drop_labels() {
  metadata().labels.clear();
  note({kLabelsLost, "names of threads and streams are missing: " + std::string(kLostToDisk)});
}

void TraceOutput::write_footer(std::int64_t end_ns) {
  if (batch().size() != 0) write();
  Footer footer{end_ns, written_, 0};
  for (const auto& [cause, records] : losses_) footer.dropped += records;
  metadata().footer = footer;
  if (!try_append(kHeadroomForFooter) && !metadata().labels.empty()) {
    // Without the labels that have been waiting, the account of the losses may still fit.
    drop_labels();
    try_append(kHeadroomForFooter);
  }
  log(LogLevel::kInfo, "wrote " + std::to_string(footer.written) + " records to " + path() +
                           ", and dropped " + std::to_string(footer.dropped));
}

std::optional<std::string> TraceOutput::failure() const {
  if (const auto lost = losses_.find(kLostToDisk); lost != losses_.end()) {
    return latest_failure_ + " (" + std::to_string(lost->second) +
           (lost->second == 1 ? " record was lost)" : " records were lost)");
  }
  if (latest_append_failed_ || noted_codes_.contains(kLabelsLost)) return latest_failure_;
  return std::nullopt;
}

void TraceOutput::dump(std::unique_ptr<format::ChunkSink> to, std::int64_t end_ns,
                       const std::function<void(TraceOutput&)>& add_open, std::int64_t since_ns) {
  write();
  TraceOutput copy(std::move(to), compress_);
  copy.written_ = sink_->copy_to(*copy.sink_, since_ns);
  copy.losses_ = losses_;
  copy.is_copy_ = true;
  // Ids are cached by generation, so the two outputs must never have the same one.
  copy.generation_ = ++dumps_ << kDumpGenerationShift;
  add_open(copy);
  copy.write_footer(end_ns);
  if (!copy.latest_failure_.empty()) throw Failure(copy.latest_failure_);
}

}  // namespace warpscope::collector
