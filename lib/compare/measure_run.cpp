#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/launch_shapes.hpp"
#include "analysis/metric_values.hpp"
#include "analysis/names.hpp"
#include "analysis/operator_names.hpp"
#include "analysis/sort_by_key.hpp"
#include "analysis/summaries.hpp"
#include "compare/run_profile.hpp"
#include "compare/steady_mean.hpp"

namespace warpscope::compare {
namespace {

/// Records that should take the same time, and so have a warm-up of their own: one process's
/// launches of one shape, its copies of one kind, size and memory, or its ranges of one name.
struct SeriesKey {
  Kind kind;
  std::uint32_t id;      ///< a shape, a kind of copy or a name
  std::uint64_t detail;  ///< a size or a domain
  MemoryKind source = MemoryKind::kUnknown;
  MemoryKind destination = MemoryKind::kUnknown;
  std::uint64_t calls_per_record = 1;  ///< more for a batch of copies

  auto fields() const {
    return std::tuple(kind, id, detail, source, destination, calls_per_record);
  }
  std::uint32_t hash() const {
    return analysis::hash_with_running_id(
        id, std::tuple(kind, detail, source, destination, calls_per_record));
  }
  bool operator==(const SeriesKey&) const = default;
};

struct Series {
  std::uint64_t calls = 0;
  SteadyMean steady;
};

using AllSeries = analysis::DenseMap<SeriesKey, Series>;

class SeriesReader : public RecordVisitor {
 public:
  explicit SeriesReader(const Symbols& symbols) : range_names_(symbols) {}

  AllSeries read(const analysis::Selection& selection, const Process& process) {
    // A range's host time takes in every kernel, so it says nothing about a chosen one.
    const std::uint32_t kinds =
        selection.filter().kernel.empty() ? kKernels | kCopies | kRanges : kKernels;
    selection.for_each_in_order(kinds, {process.index}, *this);
    counting_ = false;
    selection.for_each_in_order(kinds, {process.index}, *this);
    return std::move(series_);
  }

  void on_kernel(const Process&, const KernelRecord& kernel) override {
    add({Kind::kKernel, kernel.shape, 0}, kernel, kernel.timed());
  }

  void on_copy(const Process&, const CopyRecord& copy) override {
    add({Kind::kTransfer, static_cast<std::uint32_t>(copy.kind), copy.bytes, copy.source,
         copy.destination, copy.copies()},
        copy, copy.timed());
  }

  void on_range(const Process&, const RangeRecord& range) override {
    if (range.kind == RangeKind::kMark) return;
    add({Kind::kRange, range_names_.of(range.name), range.domain}, range, range.timed());
  }

 private:
  void add(const SeriesKey& key, const Span& span, bool timed) {
    Series& series = series_of(key);
    if (counting_) series.calls += key.calls_per_record;
    if (timed && counting_) series.steady.expect();
    if (timed && !counting_) {
      series.steady.add(static_cast<double>(span.duration_ns) /
                        static_cast<double>(key.calls_per_record));
    }
  }

  /// Nearly every id has only one series, and an array finds that without a search.
  Series& series_of(const SeriesKey& key) {
    auto*& last = analysis::grown_to(last_.at(static_cast<std::size_t>(key.kind)), key.id);
    if (last == nullptr || last->first != key) last = &series_.entry(series_.position_of(key));
    return last->second;
  }

  std::array<std::vector<AllSeries::Entry*>, static_cast<std::size_t>(Kind::kRange) + 1> last_;
  analysis::RangeNames range_names_;
  bool counting_ = true;
  AllSeries series_;
};

/// The time of several series, had all their calls run at the steady pace.
struct Pool {
  std::uint64_t calls = 0;
  std::uint64_t timed_calls = 0;
  double ns = 0;
  double variance = 0;
  double ns_with_variance = 0;

  void add(const Series& series) {
    calls += series.calls;
    const std::optional<double> mean = series.steady.mean();
    if (!mean) return;
    const auto weight = static_cast<double>(series.calls);
    timed_calls += series.calls;
    ns += weight * *mean;
    if (const std::optional<double> own = series.steady.variance()) {
      variance += weight * weight * *own;
      ns_with_variance += weight * *mean;
    }
  }

  Observation divided_by(std::uint64_t count) const {
    constexpr double kMostOfIt = 0.9;
    Observation result{ns / static_cast<double>(count)};
    if (ns_with_variance > kMostOfIt * ns) result.error = std::sqrt(variance) / ns_with_variance;
    return result;
  }
};

std::string range_name(const Symbols& symbols, NameId name, NameId domain) {
  const std::string label(analysis::range_label(symbols, name));
  return domain == 0 ? label : symbols.name(domain) + ":" + label;
}

std::string series_name(const Symbols& symbols, const SeriesKey& key) {
  if (key.kind == Kind::kKernel) return symbols.kernel_name(key.id);
  if (key.kind == Kind::kTransfer)
    return std::string(analysis::name_of(static_cast<CopyKind>(key.id)));
  return range_name(symbols, key.id, static_cast<NameId>(key.detail));
}

ShapeKey shape_key(const Symbols& symbols, const SeriesKey& key) {
  if (key.kind == Kind::kTransfer) {
    return {key.detail / key.calls_per_record, static_cast<std::uint64_t>(key.source),
            static_cast<std::uint64_t>(key.destination)};
  }
  return launch_key(symbols.shape(key.id));
}

/// The pools of a run's measures, by their positions, and of each of their shapes.
class Pools {
 public:
  explicit Pools(const Symbols& symbols) : symbols_(symbols) {}

  std::uint32_t size() const { return wholes_.size(); }
  Pool& whole(std::uint32_t position) { return analysis::grown_to(wholes_, position); }

  /// Adds to the whole as well.
  void add_to_shape(std::uint32_t position, const SeriesKey& key, const Series& series) {
    Whole& pool = analysis::grown_to(wholes_, position);
    const ShapeKey shape = shape_key(symbols_, key);
    if (key.kind == Kind::kKernel && pool.calls == 0) pool.only_shape = key.id;
    if (const auto only = only_key(pool); only && only != shape) {
      by_shape_[{position, *only}] = pool;
      pool.only_shape.reset();
    }
    if (!pool.only_shape) by_shape_[{position, shape}].add(series);
    pool.add(series);
  }

  void give_shapes(RunProfile& run) {
    const auto shapes = std::make_shared<std::vector<ShapeMean>>();
    // So that they never move.
    shapes->reserve(by_shape_.size() + std::ranges::count_if(wholes_, [](const Whole& pool) {
                      return pool.only_shape.has_value();
                    }));
    const auto give = [&](std::uint32_t position, const ShapeKey& key, const Pool& pool) {
      if (pool.timed_calls == 0) return;
      shapes->push_back(
          {key, pool.divided_by(pool.timed_calls), static_cast<double>(pool.timed_calls)});
      std::span<const ShapeMean>& own = run.measures.entry(position).second.shapes;
      own = std::span(*shapes).last(own.size() + 1);
    };
    for (std::uint32_t position = 0; position < size(); ++position) {
      if (const auto only = only_key(wholes_[position])) give(position, *only, wholes_[position]);
    }
    const auto entries = by_shape_.take_entries();
    for (const std::uint32_t i : analysis::order_by_key(
             entries, std::less(), [](const auto& entry) { return entry.first.first; },
             [](const auto& entry) { return entry.first.second; })) {
      give(entries[i].first.first, entries[i].first.second, entries[i].second);
    }
    run.shapes = shapes;
  }

 private:
  struct Whole : Pool {
    /// While a kernel has had one shape, as most do, this pool is that shape's too.
    std::optional<ShapeId> only_shape;
  };

  std::optional<ShapeKey> only_key(const Whole& pool) const {
    if (!pool.only_shape) return std::nullopt;
    return launch_key(symbols_.shape(*pool.only_shape));
  }

  const Symbols& symbols_;
  std::deque<Whole> wholes_;
  analysis::DenseMap<std::pair<std::uint32_t, ShapeKey>, Pool> by_shape_;
};

/// Under counters, CUPTI may give a launch another split of L1 and shared memory. Its series then
/// has no times, and its calls go to a series of like launches that has.
void join_untimed_launches(std::deque<AllSeries::Entry>& all, const Symbols& symbols) {
  const auto is_untimed = [](const AllSeries::Entry& entry) {
    return entry.first.kind == Kind::kKernel && !entry.second.steady.mean();
  };
  if (std::ranges::none_of(all, is_untimed)) return;
  analysis::ShapeNumbers numbers(symbols);
  std::vector<Series*> timed;
  for (auto& entry : all) {
    if (entry.first.kind != Kind::kKernel || is_untimed(entry)) continue;
    Series*& commonest = analysis::grown_to(timed, numbers.of(entry.first.id));
    if (commonest == nullptr || entry.second.calls > commonest->calls) commonest = &entry.second;
  }
  for (auto& entry : all) {
    Series* like =
        is_untimed(entry) ? analysis::grown_to(timed, numbers.of(entry.first.id)) : nullptr;
    if (like != nullptr) like->calls += std::exchange(entry.second.calls, 0);
  }
}

void add_durations(const analysis::Selection& selection, RunProfile& run) {
  const Symbols& symbols = selection.symbols();
  Pools pools(symbols);
  for (const Process& process : selection.trace().processes()) {
    if (!selection.includes(process)) continue;
    auto all = SeriesReader(symbols).read(selection, process).take_entries();
    join_untimed_launches(all, symbols);
    analysis::sort_by_key(
        all, std::less(),
        [](const AllSeries::Entry& entry) { return std::pair(entry.first.kind, entry.first.id); },
        [](const AllSeries::Entry& entry) { return entry.first.fields(); });
    for (; !all.empty(); all.pop_front()) {
      const auto& [key, series] = all.front();
      const std::uint32_t position =
          run.measures.position_of({key.kind, run.keep(series_name(symbols, key))});
      if (key.kind == Kind::kRange) {
        pools.whole(position).add(series);
        continue;
      }
      pools.add_to_shape(position, key, series);
      const Text total = key.kind == Kind::kKernel ? kKernelTime : kTransferTime;
      pools.whole(run.measures.position_of({Kind::kTotal, total})).add(series);
    }
  }
  pools.give_shapes(run);
  for (std::uint32_t position = 0; position < pools.size(); ++position) {
    const Pool& pool = pools.whole(position);
    auto& [subject, measure] = run.measures.entry(position);
    const bool total = subject.kind == Kind::kTotal;
    measure.calls = pool.calls;
    measure.on_host = total ? subject.name != kKernelTime : subject.kind != Kind::kKernel;
    // A total with a part missing would pass for a speed-up.
    if (total ? pool.timed_calls == pool.calls : pool.timed_calls != 0) {
      measure.observation = pool.divided_by(total ? 1 : pool.timed_calls);
    }
  }
}

/// In the order of the names' ids, which is nearly that of the run's texts, and so quick.
void add_gpu_times(const std::deque<analysis::RangeSummary>& ranges, const Symbols& symbols,
                   RunProfile& run) {
  const std::uint32_t first = run.measures.size();
  std::vector<std::uint32_t> sources;  // of the measures from there on
  for (const std::uint32_t i :
       analysis::order_by_key(ranges, std::less(), &analysis::RangeSummary::name)) {
    const analysis::RangeSummary& range = ranges[i];
    const analysis::LaunchedWork& work = range.work;
    if (range.calls == 0 || work.kernels + work.copies == 0) continue;
    const std::uint32_t position = run.measures.position_of(
        {Kind::kRangeGpu, run.keep(range_name(symbols, range.name, range.domain))});
    // "a:b" may be a name, and also b in the domain a. The later of the two ranges stands.
    std::uint32_t& source = analysis::grown_to(sources, position - first);
    if (i < source) continue;
    source = i;
    Measure& measure = run.measures.entry(position).second;
    measure = {.calls = range.calls, .on_host = work.copy_ns > work.kernel_ns / 10};
    if (work.untimed == 0) {
      measure.observation = Observation{static_cast<double>(work.gpu_ns().value_or(0)) /
                                        static_cast<double>(range.calls)};
    }
  }
}

void add_wholes(const analysis::Selection& selection, RunProfile& run) {
  const analysis::Summaries summaries =
      analysis::summarize(selection, analysis::kTimelineKinds, analysis::KernelEntries::kOneForAll);
  add_gpu_times(summaries.ranges, selection.symbols(), run);
  // Measuring stretches both of the following, and a filter does not apply to them.
  if (summaries.last_disturbance_ns || !selection.filter().empty()) return;
  if (summaries.untimed_kernels() != 0) return;
  std::int64_t span_ns = 0;
  for (const analysis::GpuBusy& gpu : summaries.gpus) span_ns = std::max(span_ns, gpu.span_ns());
  for (const auto& [name, ns] : {std::pair(Text(kGpuSpan), span_ns),
                                 std::pair(Text(kRunTime), selection.trace().end_ns())}) {
    if (ns > 0 && !run.measures.empty())
      run.measures[{Kind::kTotal, name}] = {Observation{static_cast<double>(ns)}, 1, true};
  }
}

void mark_compilers_work(const analysis::Selection& selection, RunProfile& run) {
  const Symbols& symbols = selection.symbols();
  bool compiles = false;
  for (NameId id = 1; id < symbols.name_count(); ++id) {
    compiles |= analysis::is_compiling_range(symbols.name(id));
  }
  analysis::Filter filter = selection.filter();
  if (!compiles || !filter.range.empty()) return;
  filter.range = "^" + std::string(analysis::kCompilingRange);
  const analysis::Summaries inside =
      analysis::summarize(selection.with(filter), kKernels | kRanges);
  const auto mark = [&](Kind kind, std::string_view name, std::uint64_t calls) {
    const Subject subject{kind, run.keep(name)};
    if (run.measures.contains(subject) && run.measures[subject].calls == calls) {
      run.measures[subject].by_compiler = true;
    }
  };
  for (const analysis::KernelSummary& kernel : inside.kernels) {
    mark(Kind::kKernel, kernel.name, kernel.calls);
  }
  for (const analysis::RangeSummary& range : inside.ranges) {
    mark(Kind::kRangeGpu, range_name(symbols, range.name, range.domain), range.calls);
  }
}

void add_metrics(const analysis::Selection& selection, RunProfile& run) {
  for (const analysis::KernelMetrics& kernel : analysis::summarize_metrics(selection)) {
    if (!are_of_main_launches(kernel, selection.symbols(), run)) continue;
    for (const analysis::MetricSummary& metric : kernel.metrics) {
      run.measures[{Kind::kMetric, run.keep(kernel.kernel), run.keep(metric.metric)}] =
          measure_of(metric, run);
    }
  }
}

}  // namespace

Measure measure_of(const analysis::MetricSummary& metric, const RunProfile& run) {
  Measure measure{.calls = metric.launches, .unit = run.keep(metric.unit)};
  if (metric.values == 0) return measure;
  Observation observation{metric.mean};
  if (const auto n = static_cast<double>(metric.values); n >= 3 && metric.mean > 0) {
    observation.error = std::sqrt(metric.squared_deviations / (n * (n - 1))) / metric.mean;
  }
  measure.observation = observation;
  return measure;
}

void add_measures(const analysis::Selection& selection, RunProfile& run) {
  add_durations(selection, run);
  add_wholes(selection, run);
  mark_compilers_work(selection, run);
  add_metrics(selection, run);
}

}  // namespace warpscope::compare
