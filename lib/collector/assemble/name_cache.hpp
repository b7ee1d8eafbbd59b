#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "collector/assemble/trace_output.hpp"
#include "collector/events/event.hpp"

namespace warpscope::collector {

/// Spares hashing a name whose address was seen before in this chunk. The text is still compared,
/// because CUPTI may reuse an address after a module is unloaded.
class NameCache {
 public:
  NameId intern(const char* name, TraceOutput& output) {
    if (name == nullptr) return 0;
    constexpr std::uint64_t kScatter = 0x9E3779B97F4A7C15;
    Entry& entry = entries_[reinterpret_cast<std::uintptr_t>(name) * kScatter >> (64 - kBits)];
    if (entry.generation != output.generation() || std::strcmp(entry.text, name) != 0) {
      entry.id = output.symbols().intern(std::string_view(name).substr(0, kMaxNameBytes));
      entry.text = output.symbols().name(entry.id).c_str();
      entry.generation = output.generation();
    }
    return entry.id;
  }

 private:
  static constexpr int kBits = 9;

  struct Entry {
    std::uint64_t generation = 0;
    const char* text = nullptr;
    NameId id = 0;
  };

  std::array<Entry, 1U << kBits> entries_;
};

}  // namespace warpscope::collector
