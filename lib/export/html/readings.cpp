#include "export/html/readings.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/conditions.hpp"
#include "analysis/names.hpp"
#include "analysis/numbering.hpp"
#include "export/html/columns.hpp"
#include "export/html/event_catalog.hpp"
#include "report/circumstances.hpp"
#include "report/safe_text.hpp"

namespace warpscope::exports {
namespace {

constexpr std::size_t kMaxReadings = 100'000;

/// Addresses, pools and memories are given by small numbers, with 0 for none.
struct MemoryEvent : Span {
  std::uint64_t space = 0, operation = 0, address = 0, bytes = 0, pool = 0, pool_bytes = 0;
  /// Of a piece of graphs' memory, which has no address: the process and device that it is for.
  std::uint64_t reserve = 0;
};

/// It takes the events of any time, since the free of an allocation counts whenever it comes.
class MemoryReader : public RecordVisitor {
 public:
  explicit MemoryReader(const analysis::Selection& selection) : selection_(selection) {}

  std::vector<MemoryEvent> events;
  JsonList spaces;

  void on_memory(const Process& process, const MemoryRecord& event) override {
    if (events.size() > kMaxReadings) return;
    const auto number = [&](Numbers& numbers, std::uint64_t value) -> std::uint64_t {
      return numbers.try_emplace({process.index, value}, numbers.size() + 1).first->second;
    };
    events.push_back({event, space_of(process, event), static_cast<std::uint64_t>(event.operation),
                      event.address == 0 ? 0 : number(addresses_, event.address), event.bytes,
                      event.pool == 0 ? 0 : number(pools_, event.pool), event.pool_bytes,
                      event.address == 0 ? number(reserves_, event.device) : 0});
  }

 private:
  using Numbers = std::map<std::pair<std::size_t, std::uint64_t>, std::uint64_t>;

  std::uint64_t space_of(const Process& process, const MemoryRecord& event) {
    using enum MemoryKind;
    const bool on_host = event.kind == kPinned || event.kind == kPageable;
    if (!on_host && !selection_.includes_device(event.device)) return 0;
    return 1 + spaces.number(Json::object(
                   {{"process", process.index},
                    {"device", on_host ? Json() : Json(event.device)},
                    {"kind", analysis::name_of(event.kind)},
                    {"isStatic", event.kind == kDeviceStatic || event.kind == kManagedStatic}}));
  }

  const analysis::Selection& selection_;
  Numbers addresses_, pools_, reserves_;
};

Json memory_json(const analysis::Selection& selection, std::string& columns) {
  if (selection.filter().uses_stacks() || !selection.filter().range.empty()) return {};
  MemoryReader reader(selection);
  for (const Process& process : selection.trace().processes()) {
    if (!selection.includes(process) || (process.kinds & kMemory) == 0) continue;
    selection.trace().for_each_in_order(kMemory, {process.index}, reader);
    if (reader.events.size() > kMaxReadings) return {};
  }
  append_deltas(columns, reader.events, &Span::start_ns);
  for (const auto member :
       {&MemoryEvent::space, &MemoryEvent::operation, &MemoryEvent::address, &MemoryEvent::bytes,
        &MemoryEvent::pool, &MemoryEvent::pool_bytes, &MemoryEvent::reserve}) {
    append_deltas(columns, reader.events, member);
  }
  return Json::object({{"count", reader.events.size()}, {"spaces", reader.spaces.take()}});
}

Json conditions_json(const analysis::Selection& selection, std::string& columns) {
  analysis::GpuNumbers numbers;
  std::vector<ConditionRecord> samples;
  selection.for_each_batch(kConditions, [&](const Process& process, const Batch& batch) {
    if (samples.size() > kMaxReadings) return;
    for (const ConditionRecord& sample : batch.conditions) {
      samples.emplace_back(sample).device = numbers.of(process, sample.device);
    }
  });
  if (samples.size() > kMaxReadings) return {};
  append_deltas(columns, samples, &Span::start_ns);
  append_deltas(columns, samples, &ConditionRecord::device);
  for (const auto member :
       {&ConditionRecord::sm_clock_mhz, &ConditionRecord::memory_clock_mhz,
        &ConditionRecord::temperature_c, &ConditionRecord::power_mw,
        &ConditionRecord::throttle_reasons, &ConditionRecord::other_processes}) {
    append_deltas(columns, samples, member);
  }

  const report::GpuNames names(selection.trace());
  const auto gpu_json = [&](const analysis::Gpu& gpu) {
    const auto is_earlier = [&](const analysis::Gpu& other) { return other < gpu; };
    return Json::object({{"name", report::printable(names.of(gpu))},
                         {"order", std::ranges::count_if(numbers.gpus(), is_earlier)}});
  };
  Json throttles = Json::array();
  for (std::uint32_t bit = 1; bit <= analysis::throttling_bits(INT32_MAX); bit <<= 1U) {
    throttles.push_back(analysis::throttling_text(bit));
  }
  return Json::object({{"count", samples.size()},
                       {"gpus", Json::array_of(numbers.gpus(), gpu_json)},
                       {"throttles", throttles}});
}

}  // namespace

Json readings_json(const analysis::Selection& selection, std::string& columns) {
  const auto words = [](auto value) { return analysis::name_of(value); };
  const Json memory = memory_json(selection, columns);
  return Json::object({{"memory", memory},
                       {"conditions", conditions_json(selection, columns)},
                       {"unifiedKinds", words_json(UnifiedKind::kDtoD, words)},
                       {"migrationCauses", words_json(MigrationCause::kAccessCounters, words)}});
}

}  // namespace warpscope::exports
