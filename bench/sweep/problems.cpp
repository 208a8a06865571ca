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

Points mesh_points(Input input, int64_t entries, int seed) {
  if (input == Input::kTunedIds) {
    const int side = side_of(entries / 512);
    const Topology cube(periodic_box({side, side, side}));
    return number_points(cube, 7, elements_of_part(cube.mesh(), world_rank(), world_size()));
  }
  // The divisors are the points of a cell.
  auto [mesh, order] =
      input == Input::kTurned ? std::pair(turned_hexahedra(odd_extents(entries / 3000, seed)), 4)
      : input == Input::kTetrahedra ? std::pair(tetrahedra(odd_extents(entries / 336, seed)), 5)
                                    : std::pair(open_box(odd_extents(entries / 343, seed)), 6);
  const Topology topology(std::move(mesh));
  std::vector<int32_t> elements = unequal_part(topology.mesh());
  if (input == Input::kShuffledElements) std::ranges::shuffle(elements, generator(seed));
  Points points = number_points(topology, order, elements);
  if (input == Input::kShuffledEntries) std::ranges::shuffle(points.number, generator(seed));
  return points;
}

// Folds values[i] of all ranks' entries into one value per group, with what `op` stands for.
std::vector<int32_t> fold_groups(const Points& points, int op, const auto& value_of) {
  const int32_t identity = op == GSNCCL_MUL   ? 1
                           : op == GSNCCL_MIN ? INT32_MAX
                           : op == GSNCCL_MAX ? INT32_MIN
                                              : 0;
  std::vector<int32_t> folded(points.distinct, identity);
  for (size_t i = 0; i < points.number.size(); ++i) {
    if (points.number[i] == Problem::kAlone) continue;
    int32_t& group = folded[points.number[i]];
    const int32_t value = value_of(i).value_or(identity);
    group = op == GSNCCL_MUL   ? group * value
            : op == GSNCCL_MIN ? std::min(group, value)
            : op == GSNCCL_MAX ? std::max(group, value)
                               : group + value;
  }
  reduce_over_ranks(std::span(folded).first(points.first_interior), op == GSNCCL_MUL   ? MPI_PROD
                                                                    : op == GSNCCL_MIN ? MPI_MIN
                                                                    : op == GSNCCL_MAX ? MPI_MAX
                                                                                       : MPI_SUM);
  return folded;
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

Problem mesh_problem(Input input, int64_t entries, int seed) {
  Problem problem{.points = mesh_points(input, entries, seed)};
  problem.source.assign(problem.points.number.size(), 1);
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
  problem.ids = ids;
  problem.prepare = plan_from([ids = std::move(ids)](auto& comm) { return comm->plan_ids(ids); });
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
  const bool plane = input == Input::kPlane;
  const int64_t side = std::llround(std::sqrt(entries)) | 1;
  return {.size = sizeof(gsnccl_box),
          .dimensions = plane ? 2 : 3,
          .order = GSNCCL_ORDER_FORTRAN,
          .corners = input == Input::kFaces ? 0 : 1,
          .periodic = {1, 0, 1},
          .below = {1, 2, plane ? 0 : 3},
          .above = {2, 1, plane ? 0 : 3},
          .padding = {3, 0, 0},
          .extent = {plane ? side : cells[0], plane ? side + 2 : cells[1], plane ? 1 : cells[2]}};
}

// A group is a cell of the whole grid, with the halo cells that stand for it.
Problem box_problem(const gsnccl_box& box) {
  const gsnccl_block block = gsnccl::block(box, world_size(), world_rank());
  const auto cells = static_cast<int32_t>(box.extent[0] * box.extent[1] * box.extent[2]);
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
    const int64_t extent = box.extent[axis];
    for (int64_t i = -box.below[axis]; i < block.extent[axis] + box.above[axis]; ++i) {
      const int64_t global = block.offset[axis] + i, wrapped = (global % extent + extent) % extent;
      if (global != wrapped && box.periodic[axis] == 0) continue;
      self(self, axis + 1, entry + i * block.stride[axis], cell * extent + wrapped,
           outside + (i < 0 || i >= block.extent[axis] ? 1 : 0));
    }
  };
  walk(walk, 0, block.first, 0, 0);
  return problem;
}

struct Role {
  bool contributes, receives;
};

// Where a plan that is not from ids folds what arrives, groups must be pairs.
Role role_of(const Problem& problem, size_t entry, int op) {
  const bool source = problem.source[entry] != 0;
  if ((op & GSNCCL_TRANSPOSE) != 0) return {true, source};
  if (!problem.ids.empty()) return {source, true};
  return {source || op != GSNCCL_COPY, !source};
}

}  // namespace

Input tuned_for(Input input) {
  return input >= Input::kTunedBox     ? Input::kTunedBox
         : input >= Input::kTunedLists ? Input::kTunedLists
                                       : Input::kTunedIds;
}

Problem make_problem(Input input, int64_t entries, int seed) {
  if (input == Input::kTunedBox) {
    return box_problem(cubes(side_of(entries / world_size()), 2, world_size()));
  }
  if (input > Input::kTunedBox) return box_problem(odd_box(input, entries, seed));
  if (input >= Input::kTunedLists) return lists_problem(input == Input::kTunedLists, entries, seed);
  return mesh_problem(input, entries, seed);
}

Reference reference_for(const Problem& problem, int op, int seed) {
  const int operation = op & ~GSNCCL_TRANSPOSE, stream = world_rank() + seed * world_size();
  const std::vector<int32_t>& number = problem.points.number;
  Reference reference{.input = std::vector<int32_t>(number.size()),
                      .scales = operation != GSNCCL_MUL};
  for (size_t i = 0; i < number.size(); ++i) {
    const auto random = static_cast<int32_t>(noise(stream, i) % 1024);
    // Few factors are 2, so that products stay small.
    reference.input[i] = reference.scales ? random - 512 : random < 128 ? 2 : random % 2 * 2 - 1;
  }
  const std::vector<int32_t> folded = fold_groups(problem.points, operation, [&](size_t i) {
    return role_of(problem, i, op).contributes ? std::optional(reference.input[i]) : std::nullopt;
  });
  reference.result = reference.input;
  for (size_t i = 0; i < number.size(); ++i) {
    if (number[i] == Problem::kAlone || !role_of(problem, i, op).receives) continue;
    reference.result[i] = folded[number[i]];
  }
  return reference;
}

Traffic traffic_of(const Problem& problem, int op) {
  const std::vector<int32_t> copies =
      fold_groups(problem.points, GSNCCL_ADD, [](size_t) { return std::optional(1); });
  Traffic traffic;
  for (size_t i = 0; i < problem.source.size(); ++i) {
    const int32_t number = problem.points.number[i];
    if (number == Problem::kAlone || copies[number] == 1) continue;
    const Role role = role_of(problem, i, op);
    ++traffic.touched;
    traffic.accesses += role.contributes && role.receives ? 2 : 1;
  }
  return traffic;
}

}  // namespace bench
