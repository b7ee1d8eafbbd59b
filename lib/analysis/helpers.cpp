#include "analysis/helpers.hpp"

#include <algorithm>
#include <set>
#include <vector>

namespace warpscope::analysis {
namespace {

/// A thread that sleeps for more of its time only wakes to go back to sleep.
constexpr double kMostSleep = 0.9;
/// Helpers with less of the samples are too rarely at work to be the cause.
constexpr double kLeastOfACause = 0.05;
/// So are those with less of one helper's part. A new thread that awaits a core seems awake.
constexpr double kLeastOfOnePart = 0.25;

/// In the order of their likelihood.
enum class Suspect : std::uint8_t { kSleepingThread, kSleepingWorker, kAwake };

}  // namespace

void Lifetimes::add(std::uint32_t thread, std::int64_t time_ns) {
  auto& [first_ns, last_ns] = seen_.try_emplace(thread, time_ns, time_ns).first->second;
  first_ns = std::min(first_ns, time_ns);
  last_ns = std::max(last_ns, time_ns);
}

Lifetimes& Lifetimes::operator+=(const Lifetimes& other) {
  for (const auto& [thread, times] : other.seen_) {
    add(thread, times.first);
    add(thread, times.second);
  }
  return *this;
}

std::size_t Lifetimes::count() const {
  std::vector<std::pair<std::int64_t, bool>> changes;  // with whether it ends
  for (const auto& [thread, times] : seen_) {
    changes.emplace_back(times.first, false);
    changes.emplace_back(times.second, true);
  }
  std::ranges::sort(changes);
  std::size_t alive = 0, most = 0;
  for (const auto& change : changes) most = std::max(most, change.second ? --alive : ++alive);
  return most;
}

Helpers& Helpers::operator+=(const Helpers& other) {
  for (const auto& [seen, ns] : other.sampled_ns) sampled_ns[seen] += ns;
  workers += other.workers;
  threads += other.threads;
  samples += other.samples;
  return *this;
}

Helpers Helpers::without_bystanders() const {
  std::map<std::uint32_t, double> all_ns, asleep_ns;
  double whole_ns = 0;
  for (const auto& [seen, ns] : sampled_ns) {
    whole_ns += ns;
    all_ns[seen.first] += ns;
    if (seen.second.state == HostState::kSleeping) asleep_ns[seen.first] += ns;
  }
  const auto kind_of = [&](std::uint32_t thread) {
    if (asleep_ns[thread] <= kMostSleep * all_ns[thread]) return Suspect::kAwake;
    return workers.has(thread) ? Suspect::kSleepingWorker : Suspect::kSleepingThread;
  };
  std::map<Suspect, double> by_kind;
  for (const auto& [thread, ns] : all_ns) by_kind[kind_of(thread)] += ns;
  const auto parts =
      static_cast<double>(std::max<std::size_t>(workers.count() + threads.count(), 1));
  const double least_ns = std::max(kLeastOfACause, kLeastOfOnePart / parts) * whole_ns;
  std::erase_if(by_kind, [&](const auto& one) { return one.second <= least_ns; });
  if (by_kind.empty()) return *this;

  // One that sleeps where a suspect does is another of its kind.
  std::set<Activity> suspected;
  for (const auto& [seen, ns] : sampled_ns) {
    if (kind_of(seen.first) >= by_kind.rbegin()->first) suspected.insert(seen.second);
  }
  std::map<std::uint32_t, double> bystanders = all_ns;
  for (const auto& [seen, ns] : sampled_ns) {
    if (suspected.contains(seen.second)) bystanders.erase(seen.first);
  }
  Helpers kept = *this;
  std::erase_if(kept.sampled_ns,
                [&](const auto& entry) { return bystanders.contains(entry.first.first); });
  double kept_ns = whole_ns;
  for (const auto& [thread, ns] : bystanders) {
    kept.workers.erase(thread);
    kept.threads.erase(thread);
    kept_ns -= ns;
  }
  kept.samples = static_cast<std::uint64_t>(kept_ns / whole_ns * static_cast<double>(samples));
  return kept;
}

}  // namespace warpscope::analysis
