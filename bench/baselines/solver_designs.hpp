// What a solver that is written by hand puts between its kernels.
#pragma once

#include "baselines/rows.hpp"
#include "harness/nccl.hpp"
#include "harness/race.hpp"

namespace bench {

struct SolverDesign {
  std::string name;  // variants share it
  Call add;          // the whole gather-scatter
  Call all_reduce;   // of one f64 value
};

// Collective. Those of "one-group", "staged" and "gpu-aware" that are wanted and open. Each runs
// `interior`, which writes no shared entry, and then the local rows, while its messages travel.
std::vector<SolverDesign> overlapping_designs(const Points& points, const Call& interior,
                                              const RaceOptions& options, Nccl& nccl);

}  // namespace bench
