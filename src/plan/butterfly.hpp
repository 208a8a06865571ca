// The exchanges by which all ranks fold one entry, with a number of messages that grows with the
// logarithm of theirs.
//
// The ranks form TEAMS of equally many neighbours, in which each sends to each. Then the teams pair
// up along a butterfly, rank by rank. Teams beyond a power of two hand their value in before that,
// and get the result back after it.
#pragma once

#include "plan/schedule.hpp"

namespace gsnccl {

struct Butterfly {
  // For plans of one entry, in order. All ranks have equally many, and some may be empty.
  std::vector<Lists> steps;
  // The step that hands values in, which has to be run again at the end, as a transposed copy.
  std::optional<size_t> handing_in;
};

// `team` divides `ranks`.
Butterfly butterfly_of(int rank, int ranks, int team);

}  // namespace gsnccl
