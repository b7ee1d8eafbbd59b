#include "format/read/trace_index.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_set>

#include "format/layout.hpp"
#include "format/read/chunk_envelope.hpp"
#include "format/read/metadata_decoder.hpp"

namespace warpscope::format {
namespace {

/// Files beyond these are opened for each read, so that their number has no limit.
constexpr std::size_t kFilesKeptOpen = 16;

struct Recording {
  Process process;
  std::optional<Run> run;
  std::unordered_set<std::uint64_t> sequences;
  std::vector<ChunkEntry> chunks;
  std::int64_t begin_ns = kMaxTimeNs;
  bool has_header = false;

  std::uint64_t missing_chunks() const { return process.next_sequence - sequences.size(); }

  void cover(std::int64_t from_ns, std::int64_t to_ns) {
    begin_ns = std::min(begin_ns, from_ns);
    process.end_ns = std::max(process.end_ns, to_ns);
  }
};

template <class Item>
void append(std::vector<Item>& to, std::vector<Item>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void merge(Metadata metadata, Recording& recording) {
  Process& process = recording.process;
  if (metadata.header) {
    process.header = std::move(*metadata.header);
    recording.has_header = true;
    recording.cover(process.header.start_ns, process.header.start_ns);
  }
  if (metadata.versions) process.versions = std::move(*metadata.versions);
  append(process.devices, metadata.devices);
  append(process.labels, metadata.labels);
  append(process.notes, metadata.notes);
  append(process.metrics, metadata.metrics);
  append(process.clocks, metadata.clocks);
  for (const auto& [cause, count] : metadata.losses) {
    process.losses[cause] = std::max(process.losses[cause], count);
  }
  if (metadata.footer) {
    process.footer = metadata.footer;
    recording.cover(process.footer->end_ns, process.footer->end_ns);
  }
  if (metadata.run && (!recording.run || metadata.run->end_ns >= recording.run->end_ns)) {
    recording.run = std::move(metadata.run);
  }
}

using Recordings = std::map<RecordingId, Recording>;

void add_chunk(const InputFile& file, std::uint32_t file_number, const WholeChunk& whole,
               Recordings& recordings, std::vector<ChunkEntry>& frame_chunks) {
  const Envelope chunk = parse_envelope(whole.body);
  if (chunk.version > kVersion) {
    throw TraceError("'" + file.path() + "' has trace format version " +
                     std::to_string(chunk.version) + ", and this Warpscope reads up to version " +
                     std::to_string(kVersion) + ". Open it with a newer Warpscope");
  }
  const ChunkEntry entry{.offset = whole.body_offset,
                         .checksum = whole.checksum,
                         .begin_ns = chunk.begin_ns,
                         .size = static_cast<std::uint32_t>(whole.body.size()),
                         .file = file_number,
                         .kinds = chunk.kinds};
  if (chunk.resolves_frames) return frame_chunks.push_back(entry);
  Metadata metadata = chunk.metadata.empty() ? Metadata{} : decode_metadata(chunk.metadata);
  Recording& recording = recordings[chunk.recording];
  if (!recording.sequences.insert(chunk.sequence).second) return;

  Process& process = recording.process;
  process.id = chunk.recording;
  process.next_sequence = std::max(process.next_sequence, chunk.sequence + 1);
  merge(std::move(metadata), recording);
  if (chunk.records == 0) return;
  process.records += chunk.records;
  process.kinds |= chunk.kinds;
  recording.cover(chunk.begin_ns, chunk.end_ns);
  recording.chunks.push_back(entry);
}

std::string describe(const InputFile& file, const Damage& damage) {
  const std::string bytes = std::to_string(damage.bytes) + " bytes";
  if (damage.only_at_end) {
    return "'" + file.path() + "' is cut off or damaged at its end: its last " + bytes +
           " were skipped";
  }
  return "'" + file.path() + "' is damaged: " + bytes + " in " + std::to_string(damage.places) +
         (damage.places == 1 ? " place" : " places") + " were skipped, from byte " +
         std::to_string(damage.first_offset);
}

/// For a file with no whole chunk. Throws TraceError unless it may be what a crash left of a trace.
std::string why_unreadable(const InputFile& file) {
  if (file.size() == 0) return "'" + file.path() + "' is empty, not a Warpscope trace";
  std::string start;
  file.read(0, kPreambleBytes, start);
  if (start.find(kSync) != std::string::npos) {
    return "'" + file.path() + "' is a trace that is cut off or damaged before the end " +
           "of its first chunk: nothing in it can be read";
  }
  throw TraceError("'" + file.path() + "' is not a Warpscope trace: it holds no whole chunk");
}

void finish_process(Recording& recording, TraceIndex& index) {
  Process& process = recording.process;
  process.index = index.processes.size();
  process.missing_chunks = recording.missing_chunks();
  if (!recording.has_header) process.header.start_ns = std::min(recording.begin_ns, index.end_ns);
  process.header.start_ns -= index.origin_ns;
  process.end_ns = std::max(process.end_ns - index.origin_ns, process.header.start_ns);
  if (process.footer) process.footer->end_ns -= index.origin_ns;
  for (ChunkEntry entry : recording.chunks) {
    entry.process = static_cast<std::uint32_t>(process.index);
    entry.begin_ns -= index.origin_ns;
    index.chunks.push_back(entry);
  }
  index.processes.push_back(std::move(process));
}

/// Each copy of a ring is a recording of its own, so two of one process repeat what both hold.
void note_repeated_copies(std::vector<Process>& processes) {
  std::set<std::tuple<std::string_view, std::uint32_t, std::int64_t>> copied;
  for (Process& process : processes) {
    const Header& header = process.header;
    if (std::ranges::find(process.notes, kRingCopyNote, &Note::code) != process.notes.end() &&
        !copied.emplace(header.host, header.pid, header.start_ns).second) {
      process.notes.push_back({"ring-copy-repeated",
                               "the trace has several copies of what this process held in memory. "
                               "A record that is in two of them counts twice"});
    }
  }
}

/// Orders the recordings, and moves every time onto the earliest one's start.
void finish(Recordings& recordings, TraceIndex& index) {
  std::vector<Recording*> ordered;
  index.origin_ns = kMaxTimeNs;
  for (auto& [id, recording] : recordings) {
    if (recording.run) recording.cover(recording.run->start_ns, recording.run->end_ns);
    index.origin_ns = std::min(index.origin_ns, recording.begin_ns);
    index.end_ns = std::max(index.end_ns, recording.process.end_ns);
    ordered.push_back(&recording);
  }
  index.origin_ns = std::min(index.origin_ns, index.end_ns);
  std::stable_sort(ordered.begin(), ordered.end(),
                   [](auto* a, auto* b) { return a->begin_ns < b->begin_ns; });
  for (Recording* recording : ordered) {
    if (!recording->run) {
      finish_process(*recording, index);
      continue;
    }
    Run& run = index.runs.emplace_back(std::move(*recording->run));
    run.start_ns -= index.origin_ns;
    run.end_ns -= index.origin_ns;
    run.notes = std::move(recording->process.notes);
    if (const std::uint64_t missing = recording->missing_chunks(); missing != 0) {
      index.damage.push_back(describe_run(run) + " lacks " + std::to_string(missing) +
                             " of its chunks");
    }
  }
  note_repeated_copies(index.processes);
  index.end_ns -= index.origin_ns;
  std::sort(index.chunks.begin(), index.chunks.end(), [](const auto& a, const auto& b) {
    return std::pair(a.file, a.offset) < std::pair(b.file, b.offset);
  });
  index.chunks_by_process.resize(index.processes.size());
  for (const ChunkEntry& chunk : index.chunks) {
    index.chunks_by_process[chunk.process].push_back(&chunk);
  }
}

}  // namespace

std::string describe_run(const Run& run) {
  return "the run" + (run.command.empty() ? "" : " of " + run.command[0]) +
         (run.host.empty() ? "" : " on " + run.host);
}

std::string describe_malformed_chunk(const InputFile& file, std::uint64_t offset,
                                     const char* reason) {
  return "'" + file.path() + "' is damaged: the chunk at byte " + std::to_string(offset) +
         " was skipped (" + reason + ")";
}

TraceIndex::TraceIndex(const std::vector<std::string>& paths) {
  if (paths.empty()) throw TraceError("no trace was named");
  Recordings recordings;
  bool any_file = false;
  for (const std::string& path : paths) {
    const auto number = static_cast<std::uint32_t>(files.size());
    InputFile& file = files.emplace_back(path);
    bool any = false;
    const Damage skipped = scan_chunks(file, [&](const WholeChunk& chunk) {
      any = true;
      try {
        add_chunk(file, number, chunk, recordings, frame_chunks);
      } catch (const MalformedChunk& error) {
        if (damage.size() < kMaxDamageReports) {
          damage.push_back(describe_malformed_chunk(file, chunk.body_offset, error.what()));
        }
      }
    });
    any_file |= any;
    if (!any) damage.push_back(why_unreadable(file));
    if (any && skipped.places != 0) damage.push_back(describe(file, skipped));
    if (files.size() > kFilesKeptOpen) file.close();
  }
  // One rank's lost file must not hide the other ranks.
  if (!any_file) throw TraceError(damage.front());
  finish(recordings, *this);
}

std::vector<const ChunkEntry*> TraceIndex::chunks_with(std::uint32_t kinds) const {
  std::vector<const ChunkEntry*> found;
  for (const ChunkEntry& chunk : chunks) {
    if ((chunk.kinds & kinds) != 0) found.push_back(&chunk);
  }
  return found;
}

std::vector<const ChunkEntry*> TraceIndex::chunks_with(
    std::uint32_t kinds, const std::vector<std::size_t>& of_processes) const {
  std::vector<const ChunkEntry*> found;
  for (const std::size_t process : of_processes) {
    if (process >= processes.size()) {
      throw std::out_of_range("the trace has no process with index " + std::to_string(process));
    }
    for (const ChunkEntry* chunk : chunks_by_process[process]) {
      if ((chunk->kinds & kinds) != 0) found.push_back(chunk);
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace warpscope::format
