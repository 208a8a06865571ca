// Follows the arithmetic of users' kernels without a GPU, and compares it with the plans' lists.
#include "tables/halo_tables.hpp"

#include <catch2/catch_test_macros.hpp>
#include <set>

#include "support/random_box.hpp"
#include "support/schedules.hpp"

// As REQUIRE, which would take too long for each point.
#define MUST(...) ((__VA_ARGS__) ? void() : [] { FAIL(#__VA_ARGS__); }())

namespace gsnccl {
namespace {

using Point = std::array<int, 3>;
using Cells = std::multiset<std::pair<uint64_t*, uint32_t>>;

// The points of the array that lie within the halo's widths of `count` points from `first` on.
template <class Visit>
void each_around(const gsnccl_block& block, Point first, Point count, const Visit& visit) {
  Point low{}, high{};
  for (int a = 0; a < 3; ++a) {
    low[a] = first[a] - block.below[a];
    high[a] = std::min<int>(first[a] + count[a], block.extent[a]) + block.above[a];
  }
  for (int i = low[0]; i < high[0]; ++i) {
    for (int j = low[1]; j < high[1]; ++j) {
      for (int k = low[2]; k < high[2]; ++k) {
        visit(i, j, k,
              block.first + i * block.stride[0] + j * block.stride[1] + k * block.stride[2]);
      }
    }
  }
}

void check_takes(const HaloTables& tables, const Schedule& schedule) {
  const inbox::Shape& shape = tables.shape;
  const gsnccl_block& block = schedule.box->block;
  const Point extent{static_cast<int>(block.extent[0]), static_cast<int>(block.extent[1]),
                     static_cast<int>(block.extent[2])};
  std::set<int64_t> ghosts;
  for (const auto& [rank, list] : schedule.lists)
    ghosts.insert(list.receive.begin(), list.receive.end());
  std::set<uint32_t> cells;
  each_around(block, {}, extent, [&](int i, int j, int k, int64_t entry) {
    const inbox::Along x = inbox::Along::anywhere(i), y = inbox::Along::anywhere(j),
                       z = inbox::Along::anywhere(k);
    MUST(shape.entry(i, j, k) == entry && shape.is_ghost(x, y, z) == ghosts.contains(entry));
    if (!ghosts.contains(entry)) return;
    const uint32_t cell = shape.cell(x, y, z);
    MUST(cell == tables.cell_of(entry) && cell < tables.ghost_cells() && cells.insert(cell).second);
  });
  // From each owned point, offsets find the same ghosts, and a calm one has none within its reach.
  each_around(block, {}, extent, [&](int i, int j, int k, int64_t) {
    if (!shape.owns(i, j, k)) return;
    each_around(block, {i, j, k}, {1, 1, 1}, [&](int a, int b, int c, int64_t entry) {
      // A kernel may or may not use what it knows of the calm axes.
      for (const bool knows : {false, true}) {
        const inbox::Along x = inbox::Along::from(i, a - i, knows && shape.calm[0].has(i)),
                           y = inbox::Along::from(j, b - j, knows && shape.calm[1].has(j)),
                           z = inbox::Along::from(k, c - k, knows && shape.calm[2].has(k));
        MUST(shape.is_ghost(x, y, z) == ghosts.contains(entry));
        if (shape.is_ghost(x, y, z))
          MUST(!shape.is_calm(i, j, k) && shape.cell(x, y, z) == tables.cell_of(entry));
      }
    });
  });
}

void check_gives(const HaloTables& tables, const gsnccl_block& block,
                 const std::vector<Move>& gives) {
  std::map<int64_t, Cells> wanted;
  for (const Move& give : gives) wanted[give.entry].emplace(give.inbox, give.cell);
  const inbox::Shape& shape = tables.shape;
  const Point extent{static_cast<int>(block.extent[0]), static_cast<int>(block.extent[1]),
                     static_cast<int>(block.extent[2])};
  each_around(block, {}, extent, [&](int i, int j, int k, int64_t entry) {
    Cells made;
    if (!shape.is_calm(i, j, k) && shape.owns(i, j, k) &&
        (tables.has_zones || wanted.contains(entry))) {
      uint32_t p = tables.has_zones ? shape.zone(i, j, k) : tables.given.number_of(entry);
      do {
        const inbox::Patch& patch = tables.patches.at(p);
        if (patch.inbox != nullptr) made.emplace(patch.inbox, patch.cell(i, j, k));
        p = patch.next;
      } while (p != 0);
    }
    MUST(made == (wanted.contains(entry) ? wanted[entry] : Cells()));
  });
}

// Returns the ranks' tables, which no longer have their box.
std::vector<HaloTables> check_box(const gsnccl_box& box, int ranks) {
  const std::vector<Schedule> schedules =
      schedules_on(ranks, [&](Setup& setup) { return schedule_box(setup, &box); });
  std::vector<uint64_t> inboxes(ranks);
  std::vector<HaloTables> tables;
  for (const Schedule& schedule : schedules)
    tables.emplace_back(schedule.lists, schedule.box.get());
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<Move> gives;
    for (const auto& [peer, list] : schedules[rank].lists) {
      for (size_t k = 0; k < list.send.size(); ++k) {
        const uint32_t cell = tables[peer].cell_of(schedules[peer].lists.at(rank).receive[k]);
        gives.push_back({list.send[k], cell, 0, &inboxes[peer]});
      }
    }
    tables[rank].add_gives(gives);
    check_gives(tables[rank], schedules[rank].box->block, gives);
    check_takes(tables[rank], schedules[rank]);
  }
  return tables;
}

TEST_CASE("kernels find the ghosts of random boxes, and where their cells go") {
  test::Random random(16);
  for (int round = 0; round < 150; ++round) {
    CAPTURE(round);
    const gsnccl_box box = test::random_box(random);
    CHECK(!check_box(box, 1 + random.below(6)).empty());
  }
}

TEST_CASE("a periodic box needs no table, and only its rim is on the boundary") {
  for (int round = 0; round < 24; ++round) {
    const int width = 1 + round % 3;
    gsnccl_box box{
        .size = sizeof box, .dimensions = 3, .order = round / 3 % 2, .corners = round / 6 % 2};
    const int blocks = 1 + round / 12;
    for (int a = 0; a < 3; ++a) {
      box.grid[a] = blocks;
      box.extent[a] = 8 * blocks;
      box.below[a] = box.above[a] = width;
      box.periodic[a] = 1;
    }
    for (const HaloTables& tables : check_box(box, blocks * blocks * blocks)) {
      CHECK(tables.has_zones);
      for (const inbox::Range& calm : tables.shape.calm)
        CHECK((calm.first == width && calm.count == 8U - 2 * width));
    }
  }
}

}  // namespace
}  // namespace gsnccl
