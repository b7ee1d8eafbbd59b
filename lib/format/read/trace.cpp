#include <warpscope/trace.hpp>

#include <algorithm>

#include "format/layout.hpp"
#include "format/read/batch_decoder.hpp"
#include "format/read/ordered_merge.hpp"
#include "format/read/trace_index.hpp"

namespace warpscope {
namespace {

void add_warnings(const Process& process, bool name_process, std::vector<std::string>& warnings) {
  const std::string who = process.description();
  if (!process.footer) {
    warnings.push_back(who + " was cut short, so its last moments may be missing");
  }
  if (process.missing_chunks != 0) {
    warnings.push_back(who + " lacks " + std::to_string(process.missing_chunks) + " of its chunks");
  }
  for (const auto& [cause, count] : process.losses) {
    warnings.push_back(who + " dropped " + std::to_string(count) +
                       (count == 1 ? " record: " : " records: ") + cause);
  }
  for (const Note& note : process.notes) {
    if (note.warning) warnings.push_back(name_process ? who + ": " + note.text : note.text);
  }
}

}  // namespace

struct Trace::State {
  std::vector<std::string> paths;
  format::TraceIndex index;
  Symbols symbols;
  format::BatchDecoder decoder;
  std::string body;
  enum class Verdict : std::uint8_t { kUnread, kGood, kMalformed };
  /// For each of the index's chunks. Some faults show only when the records are decoded.
  std::vector<Verdict> verdicts;
  std::vector<std::string> malformed;  ///< sentences

  explicit State(const std::vector<std::string>& files)
      : paths(files),
        index(files),
        decoder(symbols, index.origin_ns),
        verdicts(index.chunks.size()) {}

  bool symbols_are_full() const {
    return symbols.name_bytes() > format::kMaxSymbolBytes ||
           symbols.name_count() + symbols.path_count() + symbols.shape_count() >
               format::kMaxSymbols;
  }

  void load(const format::ChunkEntry& chunk, std::uint32_t kinds, Batch& batch) {
    const format::InputFile& file = index.files[chunk.file];
    Verdict& verdict = verdicts[static_cast<std::size_t>(&chunk - index.chunks.data())];
    if (verdict == Verdict::kMalformed) return batch.clear();
    try {
      if (verdict == Verdict::kUnread && symbols_are_full()) {
        throw format::MalformedChunk("the trace has more distinct names than a reader holds");
      }
      file.read(chunk.offset, chunk.size, body);
      if (format::checksum(body) != chunk.checksum) {
        throw format::MalformedChunk("the file changed after it was opened");
      }
      decoder.decode(format::parse_envelope(body), kinds & chunk.kinds, batch);
      verdict = Verdict::kGood;
    } catch (const format::MalformedChunk& error) {
      batch.clear();
      verdict = Verdict::kMalformed;
      if (malformed.size() < format::kMaxDamageReports) {
        malformed.push_back(format::describe_malformed_chunk(file, chunk.offset, error.what()));
      }
    }
  }
};

Trace::Trace(const std::string& path) : Trace(std::vector{path}) {}
Trace::Trace(const std::vector<std::string>& paths) : state_(std::make_unique<State>(paths)) {}
Trace::Trace(Trace&&) noexcept = default;
Trace& Trace::operator=(Trace&&) noexcept = default;
Trace::~Trace() = default;

const std::vector<std::string>& Trace::paths() const { return state_->paths; }
const std::vector<Process>& Trace::processes() const { return state_->index.processes; }
const std::vector<Run>& Trace::runs() const { return state_->index.runs; }
std::int64_t Trace::origin_ns() const { return state_->index.origin_ns; }
std::int64_t Trace::end_ns() const { return state_->index.end_ns; }
const Symbols& Trace::symbols() const { return state_->symbols; }

bool Trace::complete() const {
  return state_->index.damage.empty() && state_->malformed.empty() &&
         std::all_of(processes().begin(), processes().end(),
                     [](const Process& process) { return process.complete(); });
}

std::uint64_t Trace::records() const {
  std::uint64_t total = 0;
  for (const Process& process : processes()) total += process.records;
  return total;
}

std::uint64_t Trace::dropped() const {
  std::uint64_t total = 0;
  for (const Process& process : processes()) total += process.dropped();
  return total;
}

std::uint32_t Trace::kinds() const {
  std::uint32_t all = 0;
  for (const Process& process : processes()) all |= process.kinds;
  return all;
}

std::vector<std::string> Trace::warnings() const {
  std::vector<std::string> all = state_->index.damage;
  all.insert(all.end(), state_->malformed.begin(), state_->malformed.end());
  for (const Process& process : processes()) add_warnings(process, processes().size() > 1, all);
  return all;
}

void Trace::for_each_batch(std::uint32_t kinds,
                           const std::function<void(const Process&, const Batch&)>& visit) const {
  Batch batch;
  for (const format::ChunkEntry& chunk : state_->index.chunks) {
    if ((chunk.kinds & kinds) == 0) continue;
    state_->load(chunk, kinds, batch);
    visit(processes()[chunk.process], batch);
  }
}

void Trace::for_each_in_order(std::uint32_t kinds, RecordVisitor& visitor) const {
  format::merge_in_order(
      state_->index, kinds,
      [&](const format::ChunkEntry& chunk, Batch& batch) { state_->load(chunk, kinds, batch); },
      visitor);
}

}  // namespace warpscope
