#include <warpscope/symbols.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "base/demangle.hpp"
#include "base/hash_index.hpp"

namespace warpscope {
namespace {

constexpr int kRecentBits = 9;
constexpr std::size_t kPrefetched = 32;
/// Fewer stay in the processor's cache.
constexpr std::size_t kShapesWorthPrefetching = 4096;

std::string_view bytes_of(const std::string& text) { return text; }

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  static_assert(std::has_unique_object_representations_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t hash_of(std::string_view key) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(key));
}

template <class Value>
class InternTable {
 public:
  std::deque<Value> values;

  template <class Source>
  std::uint32_t intern(std::string_view key, const Source& source) {
    // A further pass over a trace meets its symbols in the same order.
    if (next_ < values.size() && bytes_of(values[next_]) == key) return next_++;
    const std::uint32_t id = index_.find_or_add(
        hash_of(key), [&](std::uint32_t known) { return bytes_of(values[known]) == key; },
        [&] {
          values.emplace_back(source);
          return static_cast<std::uint32_t>(values.size() - 1);
        });
    next_ = id + 1;
    return id;
  }

  std::uint32_t intern(const Value& value) { return intern(bytes_of(value), value); }

  /// A search in a large table waits twice for memory. This starts those loads for several at once.
  void prefetch(std::span<const Value> coming) const {
    std::array<std::uint32_t, kPrefetched> hashes{};
    for (std::size_t i = 0; i < coming.size(); ++i) {
      index_.prefetch(hashes.at(i) = hash_of(bytes_of(coming[i])));
    }
    for (const std::uint32_t hash : std::span(hashes).first(coming.size())) {
      if (const auto id = index_.find(hash, [](std::uint32_t) { return true; })) {
        const std::string_view bytes = bytes_of(values[*id]);
        __builtin_prefetch(&bytes.front());
        __builtin_prefetch(&bytes.back());
      }
    }
  }

 private:
  HashIndex index_;
  std::uint32_t next_ = UINT32_MAX;
};

/// Id 0 stands for none. It is not in the index, so that a range with an empty name, for one, still
/// gets a path of its own.
template <class Value>
struct OptionalTable : InternTable<Value> {
  OptionalTable() { this->values.emplace_back(); }
};

}  // namespace

struct Symbols::Tables {
  InternTable<std::string> names;
  OptionalTable<PathNode> paths;
  OptionalTable<CodeModule> modules;
  OptionalTable<StackFrame> frames;
  OptionalTable<StackNode> stacks;
  OptionalTable<ArgumentNode> arguments;
  InternTable<Shape> shapes;
  /// Shapes that were seen lately, by a hash that is far cheaper than the table's.
  struct Recent {
    const Shape* shape = nullptr;
    ShapeId id = 0;
  };
  std::array<Recent, 1U << kRecentBits> recent_shapes;
  /// By name, once it has been asked for. Empty where it is the name itself.
  std::deque<std::optional<std::string>> demangled;
  std::size_t name_bytes = 0;
};

Symbols::Symbols() { clear(); }
Symbols::Symbols(Symbols&&) noexcept = default;
Symbols& Symbols::operator=(Symbols&&) noexcept = default;
Symbols::~Symbols() = default;

NameId Symbols::intern(std::string_view name) {
  const std::size_t known = name_count();
  const NameId id = tables_->names.intern(name, name);
  if (id == known) tables_->name_bytes += name.size();
  return id;
}

PathId Symbols::intern(const PathNode& node) { return tables_->paths.intern(node); }
ModuleId Symbols::intern(const CodeModule& code) { return tables_->modules.intern(code); }
FrameId Symbols::intern(const StackFrame& frame) { return tables_->frames.intern(frame); }
StackId Symbols::intern(const StackNode& node) { return tables_->stacks.intern(node); }
ArgumentsId Symbols::intern(const ArgumentNode& node) { return tables_->arguments.intern(node); }

ShapeId Symbols::intern(const Shape& shape) {
  constexpr std::uint64_t kScatter = 0x9E3779B97F4A7C15;
  const std::uint64_t key = (std::uint64_t{shape.name} << 32) + shape.blocks();
  auto& recent = tables_->recent_shapes[key * kScatter >> (64 - kRecentBits)];
  if (recent.shape == nullptr || std::memcmp(recent.shape, &shape, sizeof shape) != 0) {
    recent.id = tables_->shapes.intern(shape);
    recent.shape = &tables_->shapes.values[recent.id];
  }
  return recent.id;
}

void Symbols::intern(const std::vector<Shape>& shapes, std::vector<ShapeId>& ids) {
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (i % kPrefetched == 0 && shape_count() >= kShapesWorthPrefetching) {
      tables_->shapes.prefetch(
          std::span(shapes).subspan(i, std::min(kPrefetched, shapes.size() - i)));
    }
    ids.push_back(intern(shapes[i]));
  }
}

const std::string& Symbols::name(NameId id) const { return tables_->names.values[id]; }

const std::string& Symbols::demangled(NameId id) const {
  if (id >= tables_->demangled.size()) tables_->demangled.resize(name_count());
  std::optional<std::string>& known = tables_->demangled[id];
  if (!known) {
    std::string text = demangle(name(id));
    known = text == name(id) ? "" : std::move(text);
  }
  return known->empty() ? name(id) : *known;
}

const PathNode& Symbols::path(PathId id) const { return tables_->paths.values[id]; }
const Shape& Symbols::shape(ShapeId id) const { return tables_->shapes.values[id]; }
const CodeModule& Symbols::module(ModuleId id) const { return tables_->modules.values[id]; }
const StackFrame& Symbols::frame(FrameId id) const { return tables_->frames.values[id]; }
const StackNode& Symbols::stack(StackId id) const { return tables_->stacks.values[id]; }
const ArgumentNode& Symbols::argument(ArgumentsId id) const {
  return tables_->arguments.values[id];
}

std::size_t Symbols::name_count() const { return tables_->names.values.size(); }
std::size_t Symbols::path_count() const { return tables_->paths.values.size(); }
std::size_t Symbols::shape_count() const { return tables_->shapes.values.size(); }
std::size_t Symbols::module_count() const { return tables_->modules.values.size(); }
std::size_t Symbols::frame_count() const { return tables_->frames.values.size(); }
std::size_t Symbols::stack_count() const { return tables_->stacks.values.size(); }
std::size_t Symbols::argument_count() const { return tables_->arguments.values.size(); }
std::size_t Symbols::name_bytes() const { return tables_->name_bytes; }

void Symbols::clear() {
  tables_ = std::make_unique<Tables>();
  intern(std::string_view(""));
}

}  // namespace warpscope
