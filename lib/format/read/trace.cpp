#include <warpscope/trace.hpp>

#include <algorithm>
#include <future>

#include "format/layout.hpp"
#include "format/read/batch_decoder.hpp"
#include "format/read/ordered_merge.hpp"
#include "format/read/trace_index.hpp"

namespace warpscope {
namespace {

/// A smaller chunk is decoded sooner than a thread starts.
constexpr std::uint32_t kThreadWorthyBytes = 8U << 10;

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
  enum class Verdict : std::uint8_t { kUnread, kGood, kMalformed };

  /// One pass's buffers. A visitor may start another pass.
  struct Pass {
    format::BatchDecoder decoder;
    std::string body;
  };

  std::vector<std::string> paths;
  format::TraceIndex index;
  Symbols symbols;
  /// For each of the index's chunks. Some faults show only when the records are decoded.
  std::vector<Verdict> verdicts;
  std::vector<std::string> malformed;  ///< sentences

  explicit State(const std::vector<std::string>& files)
      : paths(files), index(files), verdicts(index.chunks.size()) {}

  Pass new_pass() { return {{symbols, index.origin_ns}}; }

  Verdict& verdict_on(const format::ChunkEntry& chunk) {
    return verdicts[static_cast<std::size_t>(&chunk - index.chunks.data())];
  }

  /// Runs one step of decoding, unless the chunk is known to be malformed. Returns if it worked.
  template <class Step>
  bool attempt(const format::ChunkEntry& chunk, Step step) {
    if (verdict_on(chunk) == Verdict::kMalformed) return false;
    try {
      step();
      verdict_on(chunk) = Verdict::kGood;
      return true;
    } catch (const format::MalformedChunk& error) {
      verdict_on(chunk) = Verdict::kMalformed;
      if (malformed.size() < format::kMaxDamageReports) {
        malformed.push_back(
            format::describe_malformed_chunk(index.files[chunk.file], chunk.offset, error.what()));
      }
      return false;
    }
  }

  bool symbols_are_full() const {
    return symbols.name_bytes() > format::kMaxSymbolBytes ||
           symbols.name_count() + symbols.path_count() + symbols.shape_count() >
               format::kMaxSymbols;
  }

  bool open(const format::ChunkEntry& chunk, Pass& pass) {
    return attempt(chunk, [&] {
      if (verdict_on(chunk) == Verdict::kUnread && symbols_are_full()) {
        throw format::MalformedChunk("the trace has more distinct names than a reader holds");
      }
      index.files[chunk.file].read(chunk.offset, chunk.size, pass.body);
      if (format::checksum(pass.body) != chunk.checksum) {
        throw format::MalformedChunk("the file changed after it was opened");
      }
      pass.decoder.open(format::parse_envelope(pass.body));
    });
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

// While the visitor has one batch, another thread decodes the next.
void Trace::for_each_batch(std::uint32_t kinds,
                           const std::function<void(const Process&, const Batch&)>& visit) const {
  State::Pass pass = state_->new_pass();
  Batch ready;
  Batch next;
  const Process* owner = nullptr;  // of `ready`, if it holds anything
  for (const format::ChunkEntry& chunk : state_->index.chunks) {
    if ((chunk.kinds & kinds) == 0 || !state_->open(chunk, pass)) continue;
    const bool overlap = owner != nullptr && chunk.size >= kThreadWorthyBytes;
    auto decoding =
        std::async(overlap ? std::launch::async | std::launch::deferred : std::launch::deferred,
                   [&] { pass.decoder.read_records(kinds & chunk.kinds, next); });
    if (owner != nullptr) visit(*owner, ready);
    owner = state_->attempt(chunk, [&] { decoding.get(); }) ? &processes()[chunk.process] : nullptr;
    std::swap(ready, next);
  }
  if (owner != nullptr) visit(*owner, ready);
}

void Trace::for_each_in_order(std::uint32_t kinds, RecordVisitor& visitor) const {
  State::Pass pass = state_->new_pass();
  const auto load = [&](const format::ChunkEntry& chunk, Batch& batch) {
    const auto read = [&] { pass.decoder.read_records(kinds & chunk.kinds, batch); };
    if (!state_->open(chunk, pass) || !state_->attempt(chunk, read)) batch.clear();
  };
  format::merge_in_order(state_->index, kinds, load, visitor);
}

}  // namespace warpscope
