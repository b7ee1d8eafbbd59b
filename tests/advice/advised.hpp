#pragma once

#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "support/catch.hpp"
#include "support/trace_builder.hpp"

namespace warpscope::test {

using Rules = std::vector<std::string>;

inline constexpr std::int64_t kUs = 1'000;
inline constexpr std::int64_t kMs = 1'000'000;
/// Twenty full waves on an H100, which no rule about shapes objects to.
inline constexpr Shape kGoodShape{.grid_x = 20 * 132 * 8, .block_x = 256, .registers = 32};

/// The advice for a recording, with what holds for all advice checked.
struct Advised : advice::Advice {
  explicit Advised(const std::vector<std::string>& paths) : Advice(advice::advise(Trace(paths))) {
    for (const advice::Finding& finding : findings) {
      CHECK(finding.saving_ns <= finding.involved_ns);
      CHECK_THAT(finding.evidence + finding.advice, !HasText("{}"));
      rules.push_back(finding.rule);
    }
  }
  explicit Advised(TraceBuilder& builder) : Advised(std::vector{builder.save()}) {}

  const advice::Finding& top() const { return findings.at(0); }
  double saving_ns() const { return static_cast<double>(top().saving_ns.value_or(-1)); }

  Rules rules;
};

}  // namespace warpscope::test
