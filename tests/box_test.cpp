// Cartesian halos, against a reference that looks up every cell by its global coordinates.
#include <algorithm>
#include <utility>

#include "support/ghosts.hpp"
#include "support/random_box.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

using Cell = std::array<int64_t, 3>;

gsnccl_box cube(int dimensions, int64_t extent, int width) {
  gsnccl_box box;
  ok(gsnccl_box_init(&box, sizeof box));
  box.dimensions = dimensions;
  box.corners = 1;
  for (int a = 0; a < dimensions; ++a) {
    box.extent[a] = extent;
    box.below[a] = box.above[a] = width;
    box.periodic[a] = 1;
  }
  return box;
}

gsnccl_block block_of(const gsnccl_box& box, int ranks, int rank) {
  gsnccl_block block{};
  ok(gsnccl_box_query(&box, ranks, rank, &block, sizeof block));
  return block;
}

// Odd ranks have no padding.
gsnccl_box as_seen_by(gsnccl_box box, int rank) {
  if (rank % 2 == 1) std::ranges::fill(box.padding, 0);
  return box;
}

int64_t points_along(const gsnccl_box& box, int a) {
  return box.extent[a] + (box.nodal[a] != 0 && box.periodic[a] == 0 ? 1 : 0);
}

// Follows a coordinate around the axis, or from mirror to mirror. None beyond an open end.
std::optional<int64_t> point_at(const gsnccl_box& box, int a, int64_t at) {
  const int64_t last = points_along(box, a) - 1;
  if (box.periodic[a] != 0) return (at % (last + 1) + last + 1) % (last + 1);
  if (last == 0 && box.lower_end[a] == GSNCCL_END_MIRROR && box.upper_end[a] == GSNCCL_END_MIRROR)
    return 0;
  while (at < 0 || at > last) {
    const int end = at < 0 ? box.lower_end[a] : box.upper_end[a];
    if (end == GSNCCL_END_OPEN || end == GSNCCL_END_BARE) return {};
    const int repeated = end == GSNCCL_END_REFLECT ? 1 : 0;
    at = at < 0 ? -at - repeated : 2 * last - at + repeated;
  }
  return at;
}

// What one entry of a rank's array stands for.
struct Place {
  Cell cell{};
  int halos = 0;        // axes along which it is outside the block
  bool shared = false;  // on a nodal plane that the next block owns
  bool exists = true;   // not padding, nor beyond an open end
};

// In memory order. Of the query, it trusts only the positions, offsets and extents.
std::vector<Place> places_of(const gsnccl_box& box, const gsnccl_block& block) {
  std::vector<Place> places(1);
  for (int k = 0; k < box.dimensions; ++k) {
    const int a = box.order == GSNCCL_ORDER_C ? k : box.dimensions - 1 - k;
    int64_t begin = -box.below[a];
    int64_t end = block.extent[a] + box.above[a];
    while (box.lower_end[a] == GSNCCL_END_BARE && block.offset[a] + begin < 0) ++begin;
    while (box.upper_end[a] == GSNCCL_END_BARE && block.offset[a] + end > points_along(box, a))
      --end;
    EXPECT(block.below[a] == -begin && block.above[a] == end - block.extent[a]);
    const bool has_next = box.periodic[a] != 0 || block.position[a] + 1 < block.grid[a];
    for (const Place& slower : std::exchange(places, {})) {
      for (int64_t i = begin; i < end + box.padding[a]; ++i) {
        Place& place = places.emplace_back(slower);
        const std::optional<int64_t> point = point_at(box, a, block.offset[a] + i);
        place.cell[a] = point.value_or(0);
        place.halos += i < 0 || i >= block.extent[a] ? 1 : 0;
        place.shared |= box.nodal[a] != 0 && has_next && i == block.extent[a] - 1;
        place.exists &= i < end && point.has_value();
      }
    }
  }
  return places;
}

int rank_of(const gsnccl_box& box, const gsnccl_block& block) {
  int rank = 0;
  for (int k = 0; k < 3; ++k) {
    const int a = box.rank_order == GSNCCL_ORDER_C ? k : 2 - k;
    rank = rank * block.grid[a] + block.position[a];
  }
  return rank;
}

Origins origins_of(const gsnccl_box& box, int ranks) {
  std::vector<std::vector<Place>> places;
  std::map<Cell, Entry> owned;
  for (int rank = 0; rank < ranks; ++rank) {
    const gsnccl_block block = block_of(as_seen_by(box, rank), ranks, rank);
    places.push_back(places_of(as_seen_by(box, rank), block));
    EXPECT_THAT(block.count, ==, places[rank].size());
    EXPECT_THAT(rank, ==, rank_of(box, block));
    for (int i = 0; i < std::ssize(places[rank]); ++i) {
      const Place& place = places[rank][i];
      if (place.halos > 0 || place.shared) continue;
      EXPECT(owned.try_emplace(place.cell, Entry{rank, i}).second);
      int64_t entry = block.first;
      for (int a = 0; a < 3; ++a) entry += (place.cell[a] - block.offset[a]) * block.stride[a];
      EXPECT_THAT(entry, ==, i);
    }
  }
  int64_t points = 1;
  for (int a = 0; a < box.dimensions; ++a) points *= points_along(box, a);
  EXPECT_THAT(owned.size(), ==, points);

  Origins origins(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    for (const Place& place : places[rank]) {
      const bool filled = place.exists && (place.halos <= 1 || box.corners != 0);
      const Entry itself{rank, static_cast<int>(origins[rank].size())};
      origins[rank].push_back(filled ? owned.at(place.cell) : itself);
    }
  }
  return origins;
}

Plan plan_of(Rank& rank, const gsnccl_box& box) {
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init_box(rank.comm, &box, nullptr, &plan));
  return {rank, {}, plan};
}

void check_box(Rank& rank, const gsnccl_box& box, Where where = Where::current()) {
  const Origins origins = origins_of(box, rank.ranks);
  const gsnccl_box own = as_seen_by(box, rank.index);
  gsnccl_plan* plan = nullptr;
  ok(gsnccl_init_box(rank.comm, &own, nullptr, &plan), where);
  check_ghost_plan(Plan(rank, pattern_of(origins), plan), origins, where);
}

RANK_TEST("a periodic cube with corners, and with faces only", "[box][quick]") {
  gsnccl_box box = cube(3, 14, 2);
  check_box(rank, box);
  box.corners = 0;
  box.order = GSNCCL_ORDER_FORTRAN;
  check_box(rank, box);
}

RANK_TEST("halos wider than a block, and than the grid", "[box]") {
  gsnccl_box box = cube(2, 9, 4);
  box.grid[1] = rank.ranks;
  check_box(rank, box);
  check_box(rank, cube(1, 2, 150));
}

RANK_TEST("nodal axes, mirrors and bare ends, with ranks first axis fastest", "[box][quick]") {
  gsnccl_box box = cube(3, 6, 2);
  box.rank_order = GSNCCL_ORDER_FORTRAN;
  box.nodal[0] = box.nodal[1] = 1;
  box.periodic[1] = box.periodic[2] = 0;
  box.lower_end[1] = GSNCCL_END_MIRROR;
  box.upper_end[1] = GSNCCL_END_BARE;
  box.upper_end[2] = GSNCCL_END_REFLECT;
  check_box(rank, box);
  box.corners = 0;
  check_box(rank, box);
}

// Literal results keep the reference honest, too. Each rank has a whole row of the first axis.
RANK_TEST("ends and nodal planes give the results worked out by hand", "[box]") {
  using Doubles = std::vector<double>;
  gsnccl_box box = cube(2, rank.ranks, 0);
  box.grid[1] = rank.ranks;
  box.periodic[0] = 0;
  const auto filled = [&](const Doubles& row) {
    return applied(plan_of(rank, box), GSNCCL_COPY, row);
  };
  box.extent[0] = 3;
  box.below[0] = box.above[0] = 2;
  box.lower_end[0] = GSNCCL_END_MIRROR;
  box.upper_end[0] = GSNCCL_END_REFLECT;
  EXPECT(filled({0, 0, 1, 2, 3, 0, 0}) == Doubles({3, 2, 1, 2, 3, 3, 2}));
  box.lower_end[0] = GSNCCL_END_BARE;
  box.upper_end[0] = GSNCCL_END_MIRROR;
  EXPECT(filled({1, 2, 3, 0, 0}) == Doubles({1, 2, 3, 2, 1}));

  // The last plane of an open axis is inside the box, so it wraps along the periodic one.
  box.extent[0] = 1;
  box.above[0] = box.corners = 0;
  box.nodal[0] = box.nodal[1] = 1;
  EXPECT(filled({10, -1, 20, -1}) == Doubles({10, 10, 20, 20}));
  const Doubles summed = applied(plan_of(rank, box), GSNCCL_ADD | GSNCCL_TRANSPOSE, {1, 2, 4, 8});
  EXPECT(filled(summed) == Doubles({3, 3, 12, 12}));
}

RANK_TEST("random boxes", "[box][property]") {
  Random& random = rank.random;
  for (int round = 0; round < options().cases / (on_device() ? 4 : 1); ++round) {
    const Note note("box " + std::to_string(round));
    gsnccl_box box = random_box(random, 7);
    box.rank_order = random.below(2);
    const int cut = random.below(box.dimensions);
    std::vector<int64_t> lengths(rank.ranks);
    if (random.one_in(3)) {
      for (int cell = 0; cell < box.extent[cut]; ++cell) ++lengths[random.below(rank.ranks)];
      box.grid[cut] = rank.ranks;
      box.lengths[cut] = lengths.data();
    }
    check_box(rank, box);
  }
}

RANK_TEST("the chosen grid has the least traffic, and cuts slow axes first", "[box]") {
  const auto grid = [](const gsnccl_box& box, int ranks) {
    const gsnccl_block block = block_of(box, ranks, 0);
    return Indices(block.grid, block.grid + 3);
  };
  gsnccl_box box = cube(3, 100, 1);
  EXPECT(grid(box, 64) == Indices({4, 4, 4}));
  EXPECT(grid(box, 2) == Indices({2, 1, 1}));
  box.order = GSNCCL_ORDER_FORTRAN;
  EXPECT(grid(box, 2) == Indices({1, 1, 2}));
  box.grid[2] = 1;
  EXPECT(grid(box, 36) == Indices({6, 6, 1}));
  box.extent[0] = 10'000;
  EXPECT(grid(box, 7) == Indices({7, 1, 1}));
  EXPECT_THAT(block_of(box, 7, 3).extent[0], ==, 1429);
  EXPECT_THAT(block_of(box, 7, 4).extent[0], ==, 1428);
}

RANK_TEST("a box plan grows with the surface", "[box]") {
  const gsnccl_box box = cube(1, int64_t{2'000'000'000} * rank.ranks, 3);
  const gsnccl_plan_info info = plan_of(rank, box).info();
  EXPECT_THAT(info.count, ==, 2'000'000'006);
  EXPECT_THAT(info.host_bytes + info.device_table_bytes, <, 20'000);
}

RANK_TEST("bad boxes are refused on all ranks", "[box][bad]") {
  const auto refused = [&](void (*spoil)(gsnccl_box&), const char* words) {
    gsnccl_box box = cube(2, 8, 1);
    if (rank.is_last()) spoil(box);
    gsnccl_plan* plan = nullptr;
    expect_error(gsnccl_init_box(rank.comm, &box, nullptr, &plan), GSNCCL_ERROR_ARGUMENT, {words});
  };
  refused([](gsnccl_box& box) { box.size = 0; }, "box.size is 0");
  refused([](gsnccl_box& box) { box.dimensions = 4; }, "box.dimensions is 4");
  refused([](gsnccl_box& box) { box.order = 2; }, "box.order is 2");
  refused([](gsnccl_box& box) { box.rank_order = -1; }, "box.rank_order is -1");
  refused([](gsnccl_box& box) { box.nodal[1] = 2; }, "box.nodal[1] is 2");
  refused([](gsnccl_box& box) { box.upper_end[0] = 4; }, "box.upper_end[0] is 4");
  refused([](gsnccl_box& box) { box.lower_end[1] = GSNCCL_END_MIRROR; },
          "periodic and has no ends");
  refused([](gsnccl_box& box) { box.extent[1] = 0; }, "box.extent[1] is 0");
  refused([](gsnccl_box& box) { box.above[0] = -1; }, "box.above[0] is -1");
  refused([](gsnccl_box& box) { box.grid[0] = 1009; }, "box.grid is 1009 x 0");
  refused([](gsnccl_box& box) { box.extent[0] = box.extent[1] = 1 << 30; }, "2147483647 entries");
  refused(
      [](gsnccl_box& box) {
        box.grid[1] = 1;
        box.lengths[1] = &box.extent[2];
      },
      "box.lengths[1] adds up to 0");
  if (rank.ranks > 1) {
    refused([](gsnccl_box& box) { box.below[1] = 2; }, "box.below[1] differs");
    refused([](gsnccl_box& box) { box.nodal[0] = 1; }, "box.nodal[0] differs");
    refused([](gsnccl_box& box) { box.rank_order = 1; }, "box.rank_order differs");
  }

  // Each rank's halo has 2^30 copies of the one cell, by way of both mirrors.
  gsnccl_box box = cube(1, 1, 1 << 29);
  box.periodic[0] = 0;
  box.lower_end[0] = box.upper_end[0] = GSNCCL_END_REFLECT;
  gsnccl_plan* plan = nullptr;
  if (rank.ranks > 1) {
    expect_error(gsnccl_init_box(rank.comm, &box, nullptr, &plan), GSNCCL_ERROR_ARGUMENT,
                 {"copies in halos"});
  }

  gsnccl_block block{};
  expect_error(gsnccl_box_query(&box, 2, 2, &block, sizeof block), GSNCCL_ERROR_ARGUMENT,
               {"rank is 2"});
  expect_error(gsnccl_box_query(nullptr, 2, 0, &block, sizeof block), GSNCCL_ERROR_ARGUMENT,
               {"box is NULL"});
}

}  // namespace
}  // namespace test
