#include "cupti_backend/trace/context_memory.hpp"

#include <string>

#include "support/catch.hpp"

namespace warpscope::cupti {
namespace {

/// Plays records as CUPTI 13.0 gave them on an H100. An allocation's address is also its size.
class Played {
 public:
  void allocate(std::uint64_t address, std::initializer_list<std::uint32_t> contexts,
                std::uint32_t device = 0) {
    add(MemoryOperation::kAllocate, address, contexts, device);
  }
  void free(std::uint64_t address, std::initializer_list<std::uint32_t> contexts) {
    add(MemoryOperation::kFree, address, contexts, 0);
  }
  void end(std::uint32_t context) { memory_.context_ends(context, ++now_ns_, 0); }

  std::string written;

 private:
  void add(MemoryOperation operation, std::uint64_t address,
           std::initializer_list<std::uint32_t> contexts, std::uint32_t device) {
    MemoryRecord record;
    record.operation = operation;
    record.kind = MemoryKind::kDevice;
    record.address = record.bytes = address;
    record.device = device;
    for (const std::uint32_t context : contexts) {
      record.start_ns = ++now_ns_;
      for (const MemoryRecord& due : memory_.add(record, context)) {
        written +=
            (due.operation == MemoryOperation::kFree ? "-" : "+") + std::to_string(due.bytes);
      }
    }
  }

  ContextMemory memory_;
  std::int64_t now_ns_ = 0;
};

TEST_CASE("memory that two contexts see is allocated and freed once") {
  Played played;
  played.allocate(16, {1});
  played.allocate(16, {2});  // as the second context is made
  for (int i = 0; i < 2; ++i) {
    played.allocate(64, {1, 2});
    played.free(64, {1, 2});
  }
  CHECK(played.written == "+16+64-64+64-64");
}

TEST_CASE("a context that ends frees its own memory alone, and the last one frees the rest") {
  Played played;
  played.allocate(16, {1, 2});
  played.allocate(128, {1, 2});
  played.end(2);
  played.free(128, {1});
  played.free(16, {2});
  played.allocate(32, {1});
  played.end(1);
  CHECK(played.written == "+16+128-128+32");
  played.allocate(4, {3});
  CHECK(played.written == "+16+128-128+32-16-32+4");
}

TEST_CASE("a new context may have the id of one that ended") {
  Played played;
  played.end(1);
  played.allocate(16, {1});
  played.free(16, {1});
  CHECK(played.written == "+16-16");
}

TEST_CASE("an address that passes to another GPU keeps all its records, in whatever order") {
  Played played;
  played.allocate(16, {1}, 0);
  played.allocate(16, {2}, 1);
  played.free(16, {1});
  played.free(16, {2});
  CHECK(played.written == "+16+16-16-16");
}

}  // namespace
}  // namespace warpscope::cupti
