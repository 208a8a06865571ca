// The problems that contenders solve, with their right answers.
#pragma once

#include "harness/field.hpp"
#include "harness/halo.hpp"
#include "mesh/numbering.hpp"

namespace bench {

// Collective. Adding up the copies of each point, over all ranks.
Reference sum_of_copies(const Points& points);

// A periodic grid with corners, in which every rank has a cube of `side` cells each way.
gsnccl_box cubes(int side, int width, int ranks);

// Runs of entries that are sent alternate with runs that are received into. So messages are neither
// contiguous nor wholly scattered, like the rows of an element's face.
constexpr int32_t kRun = 8;

constexpr int32_t sent_entry(int32_t slot) { return slot / kRun * 2 * kRun + slot % kRun; }

// Every rank copies `per_peer` values to every other or, given the ranks' hosts, to every rank of
// the other hosts.
struct AllToAll {
  explicit AllToAll(int32_t per_peer, const std::vector<int>& host_of_rank = {});

  Halo halo;
  Reference reference;
};

inline const std::vector<int32_t> kDefaultSizes{24, 77, 500, 2001, 6500, 50000};

}  // namespace bench
