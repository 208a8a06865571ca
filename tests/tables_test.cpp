// Decodes the device's tables without a GPU, by the formats that src/tables documents, and compares
// them with what they were made from. Every read is one that the kernel makes, and is checked.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>
#include <numeric>
#include <set>

#include "plan/assembled.hpp"
#include "plan/flow_builder.hpp"
#include "plan/ids.hpp"
#include "plan/lists.hpp"
#include "plan/requests.hpp"
#include "support/random.hpp"
#include "support/schedules.hpp"
#include "tables/work.hpp"

// As REQUIRE, which would take too long for each member and task.
#define MUST(...) ((__VA_ARGS__) ? void() : [] { FAIL(#__VA_ARGS__); }())

namespace gsnccl {
namespace {

using Numbers = std::vector<uint32_t>;
using Ids = std::vector<int64_t>;

// ---- Inputs ----

// The points of a cube of hexahedra, element after element. Ranks are stacked along the last axis.
Ids mesh_ids(int64_t elements, int64_t order, int rank = 0) {
  const auto point = [side = elements * order + 1](int64_t n, int64_t edge) {
    return n % edge + side * (n / edge % edge + side * (n / edge / edge));
  };
  const int64_t cube = elements * elements * elements;
  Ids ids;
  for (int64_t element = rank * cube; element < (rank + 1) * cube; ++element) {
    for (int64_t n = 0; n < (order + 1) * (order + 1) * (order + 1); ++n)
      ids.push_back(1 + order * point(element, elements) + point(n, order + 1));
  }
  return ids;
}

Ids with_negatives(Ids ids, test::Random random) {
  for (int64_t& id : ids) id *= random.one_in(3) ? -1 : 1;
  return ids;
}

// Small ids have thousands of copies, which takes long folds, and large ones have few.
Ids skewed_ids(test::Random random) {
  Ids ids(8000);
  for (int64_t& id : ids) id = 1 + random.below(1 << random.below(15));
  return with_negatives(ids, random);
}

Schedule schedule_of(const Ids& ids) {
  return schedules_on(1, [&](Setup& setup) { return schedule_ids(setup, ids, {}); })[0];
}

// Groups of `least` to `most` members, among entries that lie up to `gap` apart.
Schedule random_groups(test::Random random, size_t members, int least, int most, int gap) {
  Schedule schedule;
  schedule.groups.has_negatives = random.one_in(2);
  Numbers entries(members);
  for (uint32_t& entry : entries) entry = (schedule.count += 1 + random.below(gap)) - 1;
  if (random.one_in(2)) random.shuffle(entries);
  std::map<uint32_t, Numbers> by_last;
  for (size_t size = least; size <= entries.size(); size = least + random.below(most - least + 1)) {
    const std::set<uint32_t> group(entries.end() - static_cast<ptrdiff_t>(size), entries.end());
    by_last[*group.rbegin()].assign(group.begin(), group.end());
    entries.resize(entries.size() - size);
  }
  for (const auto& [last, group] : by_last) {
    const uint32_t positive = group[random.below(std::ssize(group))];
    schedule.groups.sizes.push_back(group.size());
    for (const uint32_t entry : group) {
      const bool negative = schedule.groups.has_negatives && entry != positive && random.one_in(2);
      schedule.groups.members.push_back(negative ? entry | kNegative : entry);
    }
  }
  return schedule;
}

// ---- Tiles ----

template <class T>
T read_pool(const TileTables& tables, uint32_t unit, size_t index, size_t bytes = sizeof(T)) {
  const size_t at = size_t{unit} * 16 + index * sizeof(T);
  MUST(at + bytes <= tables.pool.size());
  T value{};
  std::memcpy(&value, &tables.pool[at], bytes);
  return value;
}

Pattern pattern_of(const TileTables& tables, const TileWarp& warp, bool has_negatives) {
  return read_pool<Pattern>(tables, warp.pattern, 0,
                            has_negatives ? sizeof(Pattern) : offsetof(Pattern, negatives));
}

// A tile's groups, each with its members in the order of the fold.
std::vector<Numbers> decode_tile(const TileTables& tables, std::span<const TileWarp> warps,
                                 bool has_negatives) {
  std::vector<std::optional<uint32_t>> places(kTileMembers);
  int64_t last_entry = -1;
  for (const TileWarp& warp : warps) {
    MUST(warp.members <= kWarpMembers && warp.pairs == warps[0].pairs);
    if (warp.members == 0) continue;
    const Pattern pattern = pattern_of(tables, warp, has_negatives);
    uint32_t segment = warp.first_segment - 1;
    for (uint32_t member = 0; member < kWarpMembers; ++member) {
      const uint32_t thread = member % 32;
      const uint32_t i = member / 32;
      const uint32_t code = pattern.codes[thread][i];
      segment += code >> 11 & 1;
      MUST(segment >= warp.first_segment && segment < tables.segments.size());
      if (member >= warp.members) continue;
      const uint32_t entry = tables.segments[segment] + (code >> 12) * 16 +
                             (pattern.low_offsets[thread] >> 4 * i) % 16;
      MUST(std::exchange(last_entry, entry) < entry);
      MUST(!places[code % 2048]);
      places[code % 2048] = entry + (pattern.negatives[thread] >> i & 1) * kNegative;
    }
  }

  std::vector<Numbers> groups;
  const auto take_groups = [&](uint32_t first, uint32_t size, uint32_t count) {
    for (uint32_t group = 0; group < count; ++group) {
      Numbers& members = groups.emplace_back();
      for (uint32_t place = first + group; members.size() < size; place += count) {
        MUST(place < kTileMembers && places[place]);
        members.push_back(*std::exchange(places[place], std::nullopt));
      }
    }
  };
  take_groups(0, 2, warps[0].pairs);
  for (const TileWarp& warp : warps) {
    MUST(warp.task_count <= kWarpThreads);
    for (uint32_t t = 0; t < warp.task_count; ++t) {
      const auto task = read_pool<FoldTask>(tables, warp.tasks, t);
      MUST(task.size > 2 && task.groups > 0 && task.groups <= kWarpThreads);
      take_groups(task.place, task.size, task.groups);
    }
  }
  MUST(!groups.empty() && std::ranges::count(places, std::optional<uint32_t>()) == kTileMembers);
  return groups;
}

struct Tiles {
  size_t count, patterns;
  bool in_order;  // each tile is one run of groups
  bool dense;
};

Tiles check_tiles(const Schedule& schedule, uint32_t wanted_tiles, int64_t cache_bytes) {
  CAPTURE(schedule.count, wanted_tiles, cache_bytes);
  const Groups& groups = schedule.groups;
  const TileTables tables = encode_tiles(groups, schedule.count, wanted_tiles, cache_bytes);
  REQUIRE(tables.warps.size() % kBlockWarps == 0);
  const size_t tiles = tables.warps.size() / kBlockWarps;
  std::map<Numbers, size_t> tile_of;
  for (size_t tile = 0; tile < tiles; ++tile) {
    const auto warps = std::span(tables.warps).subspan(tile * kBlockWarps, kBlockWarps);
    for (Numbers& group : decode_tile(tables, warps, groups.has_negatives))
      MUST(tile_of.emplace(std::move(group), tile).second);
  }
  REQUIRE(tile_of.size() == groups.sizes.size());
  std::vector<size_t> order;
  auto member = groups.members.begin();
  for (const uint8_t size : groups.sizes) {
    const auto found = tile_of.find({member, member + size});
    MUST(found != tile_of.end());
    order.push_back(found->second);
    member += size;
  }

  std::map<std::string, uint32_t> copies;
  for (const TileWarp& warp : tables.warps) {
    if (warp.members == 0) continue;
    const Pattern pattern = pattern_of(tables, warp, groups.has_negatives);
    const std::string bytes(reinterpret_cast<const char*>(&pattern), sizeof(pattern));
    MUST(copies.emplace(bytes, warp.pattern).first->second == warp.pattern);
  }
  return {tiles, copies.size(), std::ranges::is_sorted(order), tables.dense};
}

constexpr int64_t kLargeCache = 50 << 20;

void check_all_tilings(const Schedule& schedule) {
  check_tiles(schedule, 1, kLargeCache);
  check_tiles(schedule, 132, kLargeCache);
  CHECK(check_tiles(schedule, 20, 0).in_order);
}

TEST_CASE("tiles hold a mesh's groups") {
  for (const auto& [elements, order] : {std::pair{1, 3}, {2, 1}, {9, 1}, {6, 2}, {3, 7}}) {
    CAPTURE(elements, order);
    Ids ids = mesh_ids(elements, order);
    check_all_tilings(schedule_of(ids));
    check_all_tilings(schedule_of(with_negatives(ids, test::Random(1))));
    test::Random(2).shuffle(ids);
    check_all_tilings(schedule_of(ids));
  }
  check_all_tilings(schedule_of(skewed_ids(test::Random(3))));
}

TEST_CASE("tiles hold groups of every size, near and far apart") {
  uint64_t seed = 0;
  for (const auto& [least, most] : {std::pair{2, 2}, {3, 3}, {2, 8}, {2, 64}, {33, 33}, {64, 64}}) {
    for (const size_t members : {least, 1025, 2048, 5000}) {
      for (const int gap : {1, members > 2048 ? 8 : 600}) {
        CAPTURE(least, most, members, gap);
        check_all_tilings(random_groups(test::Random(++seed), members, least, most, gap));
      }
    }
  }
}

TEST_CASE("tiles suit the field and the GPU") {
  const Schedule mesh = schedule_of(mesh_ids(8, 7));
  const Tiles swept = check_tiles(mesh, 1, 0);
  CHECK((swept.in_order && swept.dense));
  CHECK(swept.patterns < swept.count * kBlockWarps / 2);
  const Tiles grown = check_tiles(mesh, 1, kLargeCache);
  CHECK(!grown.in_order);
  CHECK(check_tiles(mesh, 132, kLargeCache).count > grown.count * 3 / 2);
  const Tiles scattered =
      check_tiles(random_groups(test::Random(1), 5000, 2, 4, 600), 1, kLargeCache);
  CHECK((scattered.in_order && !scattered.dense));
}

// ---- Rows ----

// Each row is its slice's counts, and then a region and an index for each column.
std::vector<Numbers> rows_of(const Slice& slice, const std::vector<Column>& columns,
                             const Numbers& indices) {
  MUST(slice.rows > 0 && slice.rows <= kSliceRows);
  std::vector<Numbers> rows(slice.rows,
                            {slice.sources, slice.targets, slice.guards, slice.old, slice.copied});
  for (int c = 0; c < slice.sources + slice.targets; ++c) {
    const auto [region, first, step, listed] = columns.at(slice.column + c);
    MUST(listed == 0 || size_t{first} + kSliceRows <= indices.size());
    for (uint32_t r = 0; r < slice.rows; ++r)
      rows[r].insert(rows[r].end(),
                     {region, listed != 0 ? indices[first + r] + step : first + r * step});
  }
  return rows;
}

RowTables check_rows(const Flow& flow) {
  RowTables tables = encode_rows(flow);
  REQUIRE(tables.stage_start.front() == 0);
  REQUIRE(tables.stage_start.back() == tables.slices.size());
  // A warp reads a slice's near columns, and their regions' ports, whether it has them or not.
  const size_t near_end = tables.slices.size() * kNearColumns;
  for (size_t c = 0; c < near_end; ++c) MUST(tables.columns.at(c).region < flow.slots.size());

  std::map<uint32_t, uint32_t> writers;  // of the scratch slots that have not been read
  for (uint32_t stage = kSend; stage < kStages; ++stage) {
    std::vector<Numbers> expected;
    for (uint32_t s = flow.stage_start[stage]; s < flow.stage_start[stage + 1]; ++s)
      std::ranges::move(rows_of(flow.slices[s], flow.columns, flow.indices),
                        back_inserter(expected));
    auto next = expected.begin();
    for (uint32_t s = tables.stage_start[stage]; s < tables.stage_start[stage + 1]; ++s) {
      const Slice& slice = tables.slices.at(s);
      const uint32_t width = slice.sources + slice.targets;
      MUST(width > kNearColumns ? slice.column >= near_end : slice.column == s * kNearColumns);
      for (const Numbers& row : rows_of(slice, tables.columns, flow.indices)) {
        MUST(next != expected.end() && row == *next);
        ++next;
        // A row waits only for an earlier slice, which is what check_section relies on.
        const auto places = std::span(row).last(2 * width);
        for (uint32_t c = 0; c < width; ++c) {
          if (places[2 * c] != kScratchRegion) continue;
          const auto writer = writers.extract(places[2 * c + 1]);
          MUST(c < slice.sources ? writer && writer.mapped() < s : !writer);
          if (c >= slice.sources) writers[places[2 * c + 1]] = s;
        }
      }
    }
    MUST(next == expected.end());
  }
  MUST(writers.empty());
  return tables;
}

TEST_CASE("row tables hold the rows of every kind of flow") {
  std::array<uint32_t, kStages> slices{};
  const auto check_on = [&](int ranks, const auto& describe) {
    for (const Schedule& schedule : schedules_on(ranks, describe)) {
      for (const auto& flow : std::set(schedule.flows.begin(), schedule.flows.end())) {
        if (!flow) continue;
        const StageStarts starts = check_rows(*flow).stage_start;
        for (uint32_t s = kSend; s < kStages; ++s) slices[s] += starts[s + 1] - starts[s];
      }
    }
  };
  const auto skewed = [](Setup& s) {
    return schedule_ids(s, skewed_ids(test::Random(s.rank())), {});
  };
  check_on(1, skewed);
  check_on(3, skewed);
  check_on(2, [&](Setup& setup) { return assemble_ids(setup, skewed(setup)).gather; });
  check_on(2, [&](Setup& setup) { return assemble_ids(setup, skewed(setup)).scatter; });
  check_on(3, [](Setup& setup) { return schedule_ids(setup, mesh_ids(4, 5, setup.rank()), {}); });
  for (const int count : {3, 500, 50'000}) {
    check_on(2, [&](Setup& setup) {
      test::Random random(setup.rank());
      Lists lists;
      for (int i = 0; i < 2000; ++i) {
        lists[i % 2].send.push_back(random.below(count));
        lists[i % 2].receive.push_back(random.below(count));
      }
      return schedule_lists(setup, count, lists);
    });
  }
  CHECK(std::ranges::min(slices) > 0);
}

TEST_CASE("shuffled lists count as scattered, and runs do not") {
  for (const bool shuffled : {false, true}) {
    const auto describe = [&](Setup& setup) {
      Numbers entries(4000);
      std::iota(entries.begin(), entries.end(), 0);
      if (shuffled) test::Random(1).shuffle(entries);
      const auto middle = entries.begin() + 2000;
      return schedule_lists(
          setup, 4000, {{1 - setup.rank(), {{entries.begin(), middle}, {middle, entries.end()}}}});
    };
    for (const Schedule& schedule : schedules_on(2, describe))
      CHECK(encode_rows(*schedule.flows[kForward]).scattered == shuffled);
  }
}

TEST_CASE("a copy has only moves unless an entry is written twice, or is both read and written") {
  const auto only_moves = [](const PeerLists& lists, Direction direction) {
    const auto describe = [&](Setup& setup) {
      return schedule_lists(setup, 8, {{1 - setup.rank(), lists}});
    };
    const std::vector<Schedule> ranks = schedules_on(2, describe);
    // The two ranks have an entry's own value at opposite ends of its fold.
    const bool lower = encode_rows(*ranks[0].flows[direction]).only_moves;
    CHECK(encode_rows(*ranks[1].flows[direction]).only_moves == lower);
    return lower;
  };
  CHECK(only_moves({{0, 3, 3}, {5, 4, 7}}, kForward));
  CHECK_FALSE(only_moves({{0, 3, 3}, {5, 4, 7}}, kTransposed));
  CHECK_FALSE(only_moves({{0, 1}, {1, 2}}, kForward));
  CHECK(only_moves({{0, 1}, {1, 2}}, kTransfer));
}

TEST_CASE("ranks that give the same key count each other") {
  constexpr std::array kKeys{0, 7, 0, 7, 0, 3, 0}, kCounts{4, 2, 4, 2, 4, 1, 4};
  const auto count = [&](Setup& setup) {
    return Schedule{.count = ranks_with_key(setup, kKeys[setup.rank()])};
  };
  CHECK(std::ranges::equal(schedules_on(7, count), kCounts, {}, &Schedule::count));
}

TEST_CASE("wide rows get a slice each, unless they are many") {
  const auto slices_for = [](uint32_t rows, uint32_t width) {
    Numbers table(rows * width);
    std::iota(table.begin(), table.end(), 0);
    test::Random(1).shuffle(table);
    FlowBuilder builder(0);
    builder.add_bulk(width - 1, table);
    return check_rows(std::move(builder).finish()).slices.size();
  };
  CHECK(slices_for(0, 2) == 0);
  for (const uint32_t width : {kNearColumns, kNearColumns + 1, kWideColumns, kRun + 1})
    CHECK(slices_for(200, width) == (width < kWideColumns ? 2 : 200));
  CHECK(slices_for(40 * kSliceRows, kWideColumns) == 40);
}

// ---- Work ----

// The workers run each lane of each slice once, and in the slices' order. A warp takes its tasks in
// order too, so no task waits for one in a later block, or for a later one of its own warp.
void check_section(const Workload& load, const Division& division, const Section& section,
                   Stage stage, bool runs) {
  const uint32_t last_stage = stage == kReceive ? kFinish : stage;
  const uint32_t slices = runs ? load.stage_start[last_stage + 1] - load.stage_start[stage] : 0;
  const bool signals = runs && (stage == kSend || stage == kReceive);
  MUST(section.blocks == section.workers + (signals ? 1 : 0));
  MUST(!runs || (section.first_slice == load.stage_start[stage] && section.lanes_together > 0));
  // Interleaved lanes share out their rows, so each needs the earlier slices of them all.
  MUST(!load.interleaved || section.lane_by_lane == 0);
  Numbers done(load.lanes);
  const bool is_signallers = load.has_flags && stage == kReceive && section.tasks > 0;
  for (uint32_t block = 0; block < std::max(section.workers, is_signallers ? 1U : 0U); ++block) {
    const uint32_t start = block * section.worker_tasks;
    const uint32_t end = std::min(start + section.worker_tasks, section.tasks);
    MUST(start < end);
    for (uint32_t number = start; number < end; ++number) {
      const Task task = division.task_at(section.lane_by_lane != 0, start, end, number);
      MUST(task.lane < load.lanes && task.slice == done[task.lane]++);
      MUST(section.lane_by_lane != 0 || task.slice == number / load.lanes);
    }
  }
  MUST(std::ranges::count(done, slices) == load.lanes);
}

Division check_division(const Workload& load, uint32_t work) {
  const Division division = divide_work(load, work);
  const bool local = (work & kLocalWork) != 0;
  const bool sends = load.has_peers && (work & kSendWork) != 0;
  const bool receives = load.has_peers && (work & kReceiveWork) != 0;
  MUST(division.lanes == load.lanes);
  check_section(load, division, division.send, kSend, sends);
  check_section(load, division, division.local, kLocal, local);
  check_section(load, division, division.receive, kReceive, receives);

  const uint32_t share = load.resident_blocks / load.ranks_on_gpu;
  const uint32_t fewer_tasks = std::min(division.send.tasks, division.receive.tasks);
  const uint32_t most = std::max(fewer_tasks > share * kBlockWarps ? share / 2 : share, 1U);
  MUST(division.send.workers <= (receives ? most : std::max(2 * share, 1U)));
  MUST(division.receive.workers <= std::min(most, kMaxReceiveBlocks));

  const uint32_t tiles = local ? load.tiles : 0;
  MUST(division.tile_blocks == tiles * division.lane_shares);
  if (tiles == 0) return division;
  // A tile's block s has the lanes from s * block_lanes on. They cover all, and none is idle.
  MUST(division.lane_shares * division.block_lanes >= load.lanes);
  MUST((division.lane_shares - 1) * division.block_lanes < load.lanes);
  MUST(load.interleaved || division.block_lanes == 1);
  const uint32_t words = (division.block_lanes - 1) * kLaneWords + kTileMembers;
  MUST(division.shared_bytes >= words * load.word_bytes);
  MUST(division.shared_bytes <= (load.interleaved ? kMostSharedBytes : kLaneBytes));
  return division;
}

TEST_CASE("a division runs every task once, within the GPU's limits") {
  test::Random random(1);
  const auto up_to = [&](uint32_t most) -> uint32_t {
    return random.below((most >> random.below(12)) + 1);
  };
  int by_lane = 0;
  int most_lanes = 0;
  int most_waiting = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const uint32_t lanes = 1 + (random.one_in(10) ? up_to(5000) : random.below(9));
    StageStarts starts{};
    for (uint32_t s = kSend; s < kStages; ++s) starts[s + 1] = starts[s] + up_to(20'000 / lanes);
    const uint32_t sms = std::array{1U, 14U, 108U, 132U, 188U}[random.below(5)];
    const Workload load{.stage_start = starts,
                        .tiles = up_to(4000),
                        .has_peers = !random.one_in(5),
                        .lanes = lanes,
                        .word_bytes = random.one_in(2) ? 4U : 8U,
                        .interleaved = lanes > 1 && random.one_in(2),
                        .sms = sms,
                        .resident_blocks = sms * (1 + random.below(8)),
                        .ranks_on_gpu = 1 + up_to(64),
                        .scattered = !random.one_in(4),
                        .has_flags = random.one_in(2),
                        .in_fields = random.one_in(4)};
    const uint32_t work = 1 + random.below(kSendWork | kLocalWork | kReceiveWork);
    CAPTURE(trial, work, lanes, starts, load.tiles, load.resident_blocks, load.ranks_on_gpu);
    const Division division = check_division(load, work);
    by_lane += division.send.lane_by_lane & division.receive.lane_by_lane;
    most_lanes += division.shared_bytes == kMostSharedBytes ? 1 : 0;
    most_waiting += division.receive.workers > kMaxReceiveBlocks * 9 / 10 ? 1 : 0;
  }
  // The trials reach the rare paths.
  CHECK(std::min({by_lane, most_lanes, most_waiting}) > 0);
}

TEST_CASE("the most work is divided exactly, and more is refused") {
  const auto divide = [](uint32_t slices, uint32_t tiles, uint32_t lanes, uint32_t work) {
    const StageStarts starts{0, slices, 2 * slices, 2 * slices + slices / 2, 3 * slices};
    return divide_work({starts, tiles, true, lanes, 8, false, 132, 528, 1}, work);
  };
  const auto refusal = Catch::Matchers::ContainsSubstring("too many values for one call");
  for (const uint32_t lanes : {2U, 3U, 7U, 1000U, 65'537U, (1U << 20) - 1, 1U << 20}) {
    CAPTURE(lanes);
    const uint32_t most = INT32_MAX / 2 / lanes;
    const Division division = divide(most, most, lanes, kSendWork | kLocalWork | kReceiveWork);
    CHECK(division.blocks() <= INT32_MAX);
    CHECK(division.slices_in(most * lanes) == most);
    CHECK(division.slices_in(most * lanes - 1) == most - 1);
    CHECK_THROWS_WITH(divide(0, most + 1, lanes, kLocalWork), refusal);
    for (const Work work : {kSendWork, kLocalWork, kReceiveWork})
      CHECK_THROWS_WITH(divide(most + 1, 0, lanes, work), refusal);
  }
  // These counts are 0 in 32 bits.
  CHECK_THROWS_WITH(divide(1 << 12, 0, 1 << 20, kSendWork), refusal);
  CHECK_THROWS_WITH(divide(0, 1 << 12, 1 << 20, kLocalWork), refusal);
}

}  // namespace
}  // namespace gsnccl
