#include "harness/patterns.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

// From 1 to `largest`. Being positive, repeated sums can reach infinity but never zero or NaN.
int32_t value_at(int rank, size_t entry, int32_t largest) {
  return static_cast<int32_t>(1 + noise(rank, entry) % largest);
}

}  // namespace

Reference sum_of_copies(const Points& points) {
  // Small enough for f32 to add up a million copies exactly.
  constexpr int32_t kLargest = 16;
  const int rank = world_rank();
  const size_t count = points.number.size();
  Reference reference{std::vector<int32_t>(count), std::vector<int32_t>(count)};
  std::vector<int32_t> sum(points.distinct);
  for (size_t i = 0; i < count; ++i) {
    reference.input[i] = value_at(rank, i, kLargest);
    sum[points.number[i]] += reference.input[i];
  }
  reduce_over_ranks(std::span(sum).first(points.first_interior), MPI_SUM);
  for (size_t i = 0; i < count; ++i) reference.result[i] = sum[points.number[i]];
  return reference;
}

gsnccl_box cubes(int side, int width, int ranks) {
  std::array<int, 3> grid{};
  MPI_Dims_create(ranks, 3, grid.data());
  gsnccl_box box{.size = sizeof box};
  box.dimensions = 3;
  box.corners = 1;
  for (int a = 0; a < 3; ++a) {
    box.grid[a] = grid[a];
    box.extent[a] = int64_t{side} * grid[a];
    box.below[a] = box.above[a] = width;
    box.periodic[a] = 1;
  }
  return box;
}

AllToAll::AllToAll(int32_t per_peer, const std::vector<int>& host_of_rank) {
  const int rank = world_rank(), ranks = world_size();
  if (ranks < 2) throw std::runtime_error("an exchange needs at least two ranks; use mpiexec");
  if (per_peer < 1 || per_peer > INT32_MAX / 4 / ranks) {
    throw std::runtime_error("a size is 1 to " + std::to_string(INT32_MAX / 4 / ranks) + ", not " +
                             std::to_string(per_peer));
  }

  const auto apart = [&](int a, int b) {
    return host_of_rank.empty() ? a != b : host_of_rank[a] != host_of_rank[b];
  };
  // The slots that rank `of` has for its peers below `end`.
  const auto slots = [&](int of, int end) {
    int32_t peers = 0;
    for (int other = 0; other < end; ++other) peers += apart(of, other);
    return peers * per_peer;
  };
  const int32_t count = sent_entry(slots(rank, ranks)) + kRun;
  for (int32_t i = 0; i < count; ++i) reference.input.push_back(value_at(rank, i, INT32_MAX));
  reference.result = reference.input;
  for (int peer = 0, slot = 0; peer < ranks; ++peer) {
    if (!apart(rank, peer)) continue;
    const int32_t first_slot_there = slots(peer, rank);
    for (int32_t k = 0; k < per_peer; ++k, ++slot) {
      halo.send.push_back(sent_entry(slot));
      halo.receive.push_back(sent_entry(slot) + kRun);
      reference.result[halo.receive.back()] =
          value_at(peer, sent_entry(first_slot_there + k), INT32_MAX);
    }
    halo.peer.push_back(peer);
    halo.offset.push_back(slot);
  }
}

}  // namespace bench
