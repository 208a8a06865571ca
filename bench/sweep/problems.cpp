#include "sweep/problems.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "harness/patterns.hpp"
#include "harness/world.hpp"
#include "mesh/generate.hpp"
#include "mesh/hash.hpp"
#include "mesh/partition.hpp"
#include "sweep/answers.hpp"

namespace bench {
namespace {

std::mt19937_64 generator(int seed) { return std::mt19937_64(noise(world_rank(), seed)); }

int side_of(int64_t items) { return std::max(3, static_cast<int>(std::lround(std::cbrt(items)))); }

// Three different sides, two of them odd.
Extents odd_extents(int64_t cells, int seed) {
  const int side = side_of(cells), x = (side - 2 + seed % 3) | 1, y = x + 2;
  return {x, y, std::max(2, static_cast<int>(cells / x / y) & ~1)};
}

// Every other rank has two parts, and so twice the elements.
std::vector<int32_t> unequal_part(const Mesh& mesh) {
  const auto first_part = [](int rank) { return rank + (rank + 1) / 2; };
  const int rank = world_rank(), ranks = world_size();
  if (ranks == 1) return elements_of_part(mesh, 0, 1);
  std::vector<int32_t> elements;
  for (int part = first_part(rank); part < first_part(rank + 1); ++part) {
    const std::vector<int32_t> more = elements_of_part(mesh, part, first_part(ranks));
    elements.insert(elements.end(), more.begin(), more.end());
  }
  std::ranges::sort(elements);
  return elements;
}

// A mesh and an order. The divisors are the points of a cell.
std::pair<Mesh, int> odd_mesh(Input input, int64_t entries, int seed) {
  if (input == Input::kTurned) return {turned_hexahedra(odd_extents(entries / 3000, seed)), 4};
  if (input == Input::kTetrahedra || input == Input::kAnyPartitionTetrahedra) {
    return {tetrahedra(odd_extents(entries / 336, seed)), 5};
  }
  if (input == Input::kQuadrilaterals) {
    const int side = static_cast<int>(std::sqrt(entries / 49.0)) | 1;
    return {quadrilaterals(side, side + 2), 6};
  }
  return {open_box(odd_extents(entries / 343, seed)), 6};
}

Points mesh_points(Input input, int64_t entries, int seed) {
  if (input == Input::kTunedIds || input == Input::kTunedForest) {
    const int side = side_of(entries / 512);
    const Topology cube(periodic_box({side, side, side}));
    return number_points(cube, 7, elements_of_part(cube.mesh(), world_rank(), world_size()));
  }
  auto [mesh, order] = odd_mesh(input, entries, seed);
  const Topology topology(std::move(mesh));
  std::vector<int32_t> elements = unequal_part(topology.mesh());
  if (input == Input::kShuffledElements) std::ranges::shuffle(elements, generator(seed));
  Points points = number_points(topology, order, elements);
  if (input == Input::kShuffledEntries) std::ranges::shuffle(points.number, generator(seed));
  return points;
}

// Gives each group to one of the ranks that hold it, and makes its first entry there the source.
std::vector<int32_t> choose_owners(Problem& problem) {
  const int rank = world_rank(), ranks = world_size();
  const std::vector<int32_t>& number = problem.points.number;
  const std::vector<int32_t> bids = fold_groups(problem.points, GSNCCL_MIN, [&](size_t i) {
    return std::optional<int32_t>(noise(rank, number[i]) % 1024 * ranks + rank);
  });
  std::vector<int32_t> owners(number.size());
  std::vector<bool> seen(bids.size());
  for (size_t i = 0; i < number.size(); ++i) {
    owners[i] = bids[number[i]] % ranks;
    problem.source[i] = static_cast<char>(owners[i] == rank && !seen[number[i]]);
    seen[number[i]] = true;
  }
  return owners;
}

// For a plan that needs nothing made before it. `make` keeps the arguments.
auto plan_from(auto make) {
  return
      [make = std::move(make)](Communicator& comm) { return [&]() -> Plan { return make(comm); }; };
}

// Two in three groups, whole.
Problem subset_of(const Problem& parent) {
  Problem subset{.points = parent.points};
  subset.points.number.clear();
  std::vector<int32_t> entries;
  for (size_t i = 0; i < parent.source.size(); ++i) {
    if (scramble(parent.points.number[i]) % 3 == 0) continue;
    entries.push_back(static_cast<int32_t>(i));
    subset.points.number.push_back(parent.points.number[i]);
    subset.source.push_back(parent.source[i]);
  }
  subset.prepare = [prepare = parent.prepare, entries](Communicator& comm) {
    return [whole = prepare(comm)(), &entries] { return Plan(whole->plan_subset(entries)); };
  };
  return subset;
}

// Each leaf is an entry of `leaves`, and each of its groups gets a root on its owner.
Problem forest_over(Problem leaves) {
  const std::vector<int32_t> owners = choose_owners(leaves), &number = leaves.points.number;
  Problem forest{.points = leaves.points};
  std::vector<int32_t>& entries = forest.points.number;
  entries.clear();
  const std::vector<int32_t> root_of = fold_groups(leaves.points, GSNCCL_ADD, [&](size_t i) {
    if (leaves.source[i] == 0) return 0;
    entries.push_back(number[i]);
    return static_cast<int32_t>(entries.size() - 1);
  });
  const int64_t roots = std::ssize(entries);
  forest.roots = roots;
  std::vector<int32_t> index(number.size());
  for (size_t i = 0; i < number.size(); ++i) index[i] = root_of[number[i]];
  entries.insert(entries.end(), number.begin(), number.end());
  forest.source.assign(roots, 1);
  forest.source.resize(entries.size());
  forest.prepare = plan_from(
      [roots, owners, index](auto& comm) { return comm->plan_forest(roots, owners, index); });
  return forest;
}

// One entry in ten is a leaf, like the remote columns of a sparse matrix.
Problem random_forest(bool in_one_array, int64_t entries, int seed) {
  const int rank = world_rank(), ranks = world_size();
  const auto roots = static_cast<int32_t>(entries * 9 / 10 / ranks), groups = roots * ranks;
  Problem forest{.points = {std::vector<int32_t>(roots), groups, groups},
                 .source = std::vector<char>(roots, 1),
                 .roots = in_one_array ? std::nullopt : std::optional<int64_t>(roots)};
  std::iota(forest.points.number.begin(), forest.points.number.end(), rank * roots);
  std::vector<int32_t> owners(in_one_array ? roots : 0, -1), index(owners.size());
  std::mt19937_64 random = generator(seed);
  for (int32_t leaf = 0; leaf < roots / 9; ++leaf) {
    const uint64_t below = 1 + random() % roots;
    owners.push_back(static_cast<int32_t>(random() % ranks));
    index.push_back(static_cast<int32_t>(random() % below));
    forest.points.number.push_back(owners.back() * roots + index.back());
    forest.source.push_back(0);
  }
  forest.prepare = plan_from([=](auto& comm) { return comm->plan_forest(roots, owners, index); });
  return forest;
}

Problem mesh_problem(Input input, int64_t entries, int seed) {
  Problem problem{.points = mesh_points(input, entries, seed)};
  problem.source.assign(problem.points.number.size(), 1);
  if (input >= Input::kTunedForest) return forest_over(std::move(problem));
  std::vector<int64_t> ids;
  for (const int32_t number : problem.points.number) {
    ids.push_back(input == Input::kTunedIds ? number + 1 : scramble(number + 1));
  }
  if (input == Input::kGhosts || input == Input::kSubset) {
    problem.prepare = plan_from([ids = std::move(ids), owners = choose_owners(problem)](
                                    auto& comm) { return comm->plan_ghosts(ids, owners); });
    return input == Input::kSubset ? subset_of(problem) : problem;
  }
  if (input == Input::kSigned) {
    choose_owners(problem);
    for (size_t i = 0; i < ids.size(); ++i) ids[i] *= problem.source[i] != 0 ? 1 : -1;
  }
  for (size_t i = 0; input == Input::kWithSigns && i < ids.size(); ++i) {
    problem.signs.push_back(noise(seed, i) % 2 == 0 ? 1 : -1);
  }
  gsnccl_plan_config config = gsnccl::plan_config();
  config.unique = input == Input::kUnique ? 1 : 0;
  config.any_partition =
      input == Input::kAnyPartition || input == Input::kAnyPartitionTetrahedra ? 1 : 0;
  problem.ids = ids;
  problem.prepare = plan_from([ids = std::move(ids), signs = problem.signs, config](auto& comm) {
    gsnccl::Plan plan = comm->plan_ids(ids, config);
    if (!signs.empty()) plan.set_signs(signs);
    return plan;
  });
  return problem;
}

// Every rank sends to every other, or a lone one to itself. A group is a value's two ends.
Problem lists_problem(bool tuned, int64_t entries, int seed) {
  const int rank = world_rank(), ranks = world_size();
  const auto usual = static_cast<int32_t>(entries / 60), longest = 2 * usual;
  Halo halo;
  for (int peer = 0; peer < ranks; ++peer) {
    if (peer == rank && ranks > 1) continue;
    const int64_t both_ways = noise(rank + peer, seed + rank * peer);
    halo.peer.push_back(peer);
    halo.offset.push_back(halo.offset.back() + (tuned ? usual : usual / 2 + both_ways % usual));
  }
  std::vector<int32_t> place(sent_entry(halo.offset.back()) + 2 * kRun);
  std::iota(place.begin(), place.end(), 0);
  if (!tuned) std::ranges::shuffle(place, generator(seed));

  Problem problem{.points = {std::vector(place.size(), Problem::kAlone), ranks * ranks * longest,
                             ranks * ranks * longest},
                  .source = std::vector<char>(place.size())};
  for (size_t p = 0; p < halo.peer.size(); ++p) {
    for (int32_t k = 0; k < halo.offset[p + 1] - halo.offset[p]; ++k) {
      const int32_t entry = sent_entry(halo.offset[p] + k);
      halo.send.push_back(place[entry]);
      halo.receive.push_back(place[entry + kRun]);
      problem.source[halo.send.back()] = 1;
      problem.points.number[halo.send.back()] = (rank * ranks + halo.peer[p]) * longest + k;
      problem.points.number[halo.receive.back()] = (halo.peer[p] * ranks + rank) * longest + k;
    }
  }
  problem.prepare = plan_from([count = std::ssize(place), halo = std::move(halo)](auto& comm) {
    return halo_plan(comm, count, halo);
  });
  return problem;
}

gsnccl_box odd_box(Input input, int64_t entries, int seed) {
  const Extents cells = odd_extents(entries, seed);
  const bool plane = input == Input::kPlane, mirrored = input == Input::kMirrored;
  const int32_t nodal = input == Input::kNodal ? 1 : 0;
  const int64_t side = std::llround(std::sqrt(entries)) | 1;
  return {.size = sizeof(gsnccl_box),
          .dimensions = plane ? 2 : 3,
          .order = GSNCCL_ORDER_FORTRAN,
          .corners = input == Input::kFaces ? 0 : 1,
          .periodic = {mirrored ? 0 : 1, 0, 1},
          .below = {1, 2, plane ? 0 : 3},
          .above = {2, 1, plane ? 0 : 3},
          .padding = {3, 0, 0},
          .extent = {plane ? side : cells[0], plane ? side + 2 : cells[1], plane ? 1 : cells[2]},
          .lower_end = {mirrored ? GSNCCL_END_MIRROR : 0, mirrored ? GSNCCL_END_MIRROR : 0},
          .upper_end = {mirrored ? GSNCCL_END_REFLECT : 0},
          .nodal = {nodal, nodal, nodal}};
}

// The cells or nodes of the whole grid along an axis.
int64_t points_along(const gsnccl_box& box, int axis) {
  return box.extent[axis] + (box.periodic[axis] == 0 ? box.nodal[axis] : 0);
}

// Which of those a place stands for, which may lie a little beyond an end; or else -1.
int64_t image_of(const gsnccl_box& box, int axis, int64_t place) {
  const int64_t points = points_along(box, axis);
  if (box.periodic[axis] != 0) return (place % points + points) % points;
  if (place < 0) return box.lower_end[axis] == GSNCCL_END_MIRROR ? -place : -1;
  if (place < points) return place;
  return box.upper_end[axis] == GSNCCL_END_REFLECT ? 2 * points - 1 - place : -1;
}

// A group is a cell of the whole grid, with the halo cells that stand for it.
Problem box_problem(const gsnccl_box& box) {
  const gsnccl_block block = gsnccl::block(box, world_size(), world_rank());
  const auto cells =
      static_cast<int32_t>(points_along(box, 0) * points_along(box, 1) * points_along(box, 2));
  Problem problem{.points = {std::vector(block.count, Problem::kAlone), cells, cells},
                  .source = std::vector<char>(block.count),
                  .prepare = plan_from([box](auto& comm) { return comm->plan_box(box); })};
  const auto walk = [&](const auto& self, int axis, int64_t entry, int64_t cell, int outside) {
    if (outside > 1 && box.corners == 0) return;
    if (axis == GSNCCL_MAX_DIMENSIONS) {
      problem.points.number[entry] = static_cast<int32_t>(cell);
      problem.source[entry] = static_cast<char>(outside == 0);
      return;
    }
    // A block's last plane of nodes belongs to the next block, if there is one.
    const bool has_next = box.periodic[axis] != 0 || block.position[axis] + 1 < block.grid[axis];
    const int64_t owned = block.extent[axis] - (has_next ? box.nodal[axis] : 0);
    for (int64_t i = -box.below[axis]; i < block.extent[axis] + box.above[axis]; ++i) {
      const int64_t image = image_of(box, axis, block.offset[axis] + i);
      if (image < 0) continue;
      self(self, axis + 1, entry + i * block.stride[axis], cell * points_along(box, axis) + image,
           outside + (i < 0 || i >= owned ? 1 : 0));
    }
  };
  walk(walk, 0, block.first, 0, 0);
  return problem;
}

}  // namespace

Input tuned_for(Input input) {
  return input >= Input::kTunedBox      ? Input::kTunedBox
         : input >= Input::kTunedLists  ? Input::kTunedLists
         : input >= Input::kTunedForest ? Input::kTunedForest
                                        : Input::kTunedIds;
}

Problem make_problem(Input input, int64_t entries, int seed) {
  if (input == Input::kTunedBox) {
    return box_problem(cubes(side_of(entries / world_size()), 2, world_size()));
  }
  if (input > Input::kTunedBox) return box_problem(odd_box(input, entries, seed));
  if (input >= Input::kTunedLists) return lists_problem(input == Input::kTunedLists, entries, seed);
  if (input > Input::kForest) return random_forest(input == Input::kForestInOne, entries, seed);
  return mesh_problem(input, entries, seed);
}

}  // namespace bench
