#include "support/catch.hpp"
#include "support/trace_builder.hpp"

namespace warpscope {
namespace {

TEST_CASE("records come back in time order, across chunks, with their symbols") {
  test::TraceBuilder builder(100, GENERATE(true, false));
  builder.kernel("_Z4latev", 900, 10, {.grid_x = 5});
  builder.next_chunk();
  const PathId path = builder.path({"outer", "inner"});
  builder.kernel("_Z5earlyv", 100, 20).path = path;
  const Trace trace(builder.save());

  struct : RecordVisitor {
    std::vector<KernelRecord> kernels;
    void on_kernel(const Process&, const KernelRecord& k) override { kernels.push_back(k); }
  } seen;
  trace.for_each_in_order(kAllRecords, seen);

  const Symbols& symbols = trace.symbols();
  REQUIRE(seen.kernels.size() == 2);
  CHECK(symbols.kernel_name(seen.kernels[0].shape) == "early()");
  CHECK(seen.kernels[0].start_ns == 100);
  CHECK(symbols.name(symbols.path(seen.kernels[0].path).name) == "inner");
  CHECK(symbols.shape(seen.kernels[1].shape).grid_x == 5);
  CHECK(trace.end_ns() == 910);
  CHECK(trace.complete());
}

}  // namespace
}  // namespace warpscope
