// A performance property as a unit test: it fails when someone breaks a kernel's coalescing.
//
//   coalescing_test               passes
//   coalescing_test [strided]     fails, as it should
#include <warpscope/warpscope.hpp>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "coalescing_kernels.hpp"

static double load_efficiency(unsigned stride) {
  const auto result = warpscope::measure({"gld_efficiency"}, [&] { launch_gather(stride); });
  return result.kernels.at(0).metric("gld_efficiency").value();
}

TEST_CASE("neighbouring threads read neighbouring floats") { CHECK(load_efficiency(1) > 90); }

TEST_CASE("the same check catches a strided read", "[.][strided]") {
  CHECK(load_efficiency(8) > 90);
}
