// Every report, by name.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/job/depth.hpp"
#include "analysis/sampled.hpp"
#include "analysis/steps.hpp"
#include "analysis/summaries.hpp"
#include "report/table.hpp"

namespace warpscope::report {

/// Makes the reports of one trace, sharing passes between them. The trace must outlive it, and it
/// must outlive its tables.
class Reports {
 public:
  /// Throws Failure for a bad filter.
  explicit Reports(const Trace& trace, analysis::Filter filter = {});
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;

  /// Throws Failure for an unknown name, listing the real ones.
  Table get(std::string_view name);
  /// Faster than one at a time.
  std::vector<Table> get(const std::vector<std::string>& names);

  /// The trace's warnings, and those about a GPU that was throttled, shared, or busy unseen.
  /// Also the caveats about `kinds` of record, for an output that shows those with no table.
  std::vector<std::string> warnings(std::uint32_t kinds = 0);

  const analysis::Selection& selection() const { return selection_; }
  const Trace& trace() const { return selection_.trace(); }
  const Symbols& symbols() const { return selection_.symbols(); }
  /// Of at least these kinds of record. The reference stays valid.
  const analysis::Summaries& summaries(std::uint32_t kinds = analysis::kTimelineKinds);
  const analysis::SampledSummary& samples();
  /// Null if no loop with steady steps was found.
  const analysis::Loop* main_loop();
  /// Of at least this depth. The reference stays valid.
  const analysis::Job& job(analysis::Depth depth);
  bool has_sought_loop() const { return sought_loop_; }

 private:
  analysis::Selection selection_;
  std::deque<analysis::Summaries> summaries_;
  std::uint32_t summarized_ = 0;
  std::optional<analysis::SampledSummary> samples_;
  std::optional<analysis::Loop> loop_;
  bool sought_loop_ = false;
  std::map<analysis::Depth, std::shared_ptr<const analysis::Job>> jobs_;
};

struct ReportSpec {
  std::string_view name;
  std::string_view description;
  Table (*make)(Reports& reports);
  /// The RecordKinds that it is made of. Whatever the recording lacks of these is a caveat. It
  /// may also have kCallStacks.
  std::uint32_t shows = 0;
  /// The RecordKinds that it asks Reports::summaries for.
  std::uint32_t summarizes = 0;
  /// Further tables that belong with it, with commas between. Each is shown too if it has rows.
  std::string_view companions;
  /// The kind of record without which it has no rows, if a trace has that only when asked to.
  std::uint32_t source = 0;
};

std::span<const ReportSpec> report_specs();
/// In any letter case, with - or _. Throws Failure as Reports::get does.
const ReportSpec& find_report(std::string_view name);

}  // namespace warpscope::report
