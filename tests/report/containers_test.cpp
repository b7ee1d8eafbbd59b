// The map and the sort that the analyses use for millions of names.
#include <warpscope/symbols.hpp>

#include <cmath>
#include <map>
#include <random>

#include "analysis/dense_map.hpp"
#include "analysis/sort_by_key.hpp"
#include "base/compact_optional.hpp"
#include "support/catch.hpp"

using namespace warpscope;
using namespace warpscope::analysis;

TEST_CASE("a dense map agrees with std::map, and keeps its entries in place and in order") {
  using Key = std::pair<std::uint32_t, std::string_view>;
  DenseMap<Key, int> counts;
  std::map<Key, int> expected;
  std::vector<Key> arrivals;
  const Key first{0, "first"};
  CHECK(counts.find(first) == nullptr);
  const int* const place = &counts[first];
  arrivals.push_back(first);
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const Key key{random() % 3000, i % 2 == 0 ? "a" : ""};
    ++counts[key];
    if (++expected[key] == 1) arrivals.push_back(key);
  }
  CHECK(counts.find(first) == place);
  CHECK_FALSE(counts.contains({3000, "a"}));
  CHECK(std::ranges::all_of(expected, [&](const auto& entry) {
    const int* count = counts.find(entry.first);
    return count != nullptr && *count == entry.second;
  }));
  CHECK(counts.position_of(arrivals[1234]) == 1234);
  CHECK(std::ranges::equal(counts.take_entries(), arrivals, {}, &std::pair<Key, int>::first));
  CHECK(counts.empty());
  CHECK_FALSE(counts.contains(first));
}

TEST_CASE("a hash index tells apart entries that have one hash") {
  constexpr std::uint32_t kHash = UINT32_MAX;
  HashIndex index;
  const auto is = [](std::uint32_t wanted) {
    return [wanted](std::uint32_t number) { return number == wanted; };
  };
  for (std::uint32_t i = 0; i < 100; ++i) index.find_or_add(kHash, is(i), [&] { return i; });
  CHECK(index.find_or_add(kHash, is(77), [] { return 100U; }) == 77);
  CHECK(index.find(kHash, is(99)) == 99U);
  CHECK_FALSE(index.find(kHash, is(100)));
}

TEST_CASE("sorting by key gives the order of a stable sort") {
  const int count = GENERATE(0, 1, 2, 1000);
  std::mt19937 random(1);
  std::vector<std::pair<unsigned, std::string>> entries(count);
  for (int i = 0; i < count; ++i) entries[i] = {random() % 50, std::to_string(i)};
  auto expected = entries;
  const auto key = [](const auto& entry) { return entry.first; };
  std::ranges::stable_sort(expected, std::greater(), key);
  sort_by_key(entries, std::greater(), key);
  CHECK(entries == expected);
}

TEST_CASE("further keys settle ties, and are not worked out for an entry that has none") {
  using Entry = std::tuple<unsigned, std::string, int>;
  std::mt19937 random(1);
  std::vector<Entry> entries{{1000, "alone", 0}};
  for (int i = 1; i < 1000; ++i)
    entries.emplace_back(random() % 50, std::to_string(random() % 5), i);
  auto expected = entries;
  std::ranges::sort(expected);
  bool asked_for_lone_name = false;
  sort_by_key(
      entries, std::less(), [](const Entry& entry) { return std::get<0>(entry); },
      [&](const Entry& entry) {
        asked_for_lone_name |= std::get<1>(entry) == "alone";
        return std::get<1>(entry);
      });
  CHECK(entries == expected);
  CHECK_FALSE(asked_for_lone_name);
}

TEST_CASE("keys with running ids keep their own positions in a dense map") {
  struct Key {
    std::uint32_t id, rest;
    std::uint32_t hash() const { return hash_with_running_id(id, rest); }
    bool operator==(const Key&) const = default;
  };
  constexpr std::uint32_t kIds = 1000, kRests = 7;
  DenseMap<Key, int> map;
  for (std::uint32_t i = 0; i < kIds * kRests; ++i) map[{i % kIds, i / kIds}];
  std::uint32_t found = 0;
  for (std::uint32_t i = kIds * kRests; i-- > 0;)
    found += map.find_position({i % kIds, i / kIds}) == i ? 1 : 0;
  CHECK(found == kIds * kRests);
  CHECK_FALSE(map.find_position({kIds, 0}));
}

TEST_CASE("a compact optional tells any number, even NaN, from none") {
  static_assert(sizeof(CompactOptional<double>) == sizeof(double));
  CHECK(CompactOptional<double>(GENERATE(0.0, -1.5, HUGE_VAL, std::nan(""))).has_value());
  const CompactOptional<double> none, two = std::optional(2.0);
  CHECK(two.optional() == 2);
  CHECK(none.value_or(3) == 3);
  CHECK_FALSE(none.optional());
  CHECK_THROWS_AS(none.value(), std::bad_optional_access);
}

TEST_CASE("many shapes that are interned at once get the ids that they would get one by one") {
  std::minstd_rand random(1);
  std::vector<Shape> shapes(30'001);
  for (Shape& shape : shapes) shape.grid_x = random() % 10'000;
  Symbols singly, together;
  std::vector<ShapeId> expected, ids;
  for (const Shape& shape : shapes) expected.push_back(singly.intern(shape));
  together.intern(shapes, ids);
  CHECK(ids == expected);
}
