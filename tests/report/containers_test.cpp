// The map and the sort that the analyses use for millions of names.
#include <warpscope/symbols.hpp>

#include <map>
#include <random>

#include "analysis/dense_map.hpp"
#include "analysis/sort_by_key.hpp"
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
