#include "baselines/solver_designs.hpp"

#include <algorithm>

#include "baselines/exchange.hpp"
#include "baselines/local.hpp"
#include "baselines/over_mpi.hpp"
#include "harness/world.hpp"

namespace bench {

std::vector<SolverDesign> overlapping_designs(const Points& points, const Call& interior,
                                              const RaceOptions& options, Nccl& nccl) {
  const auto wanted = [&](const char* name) { return options.wants(name); };
  if (std::ranges::none_of(std::array{"one-group", "staged", "gpu-aware"}, wanted)) return {};
  const SplitRows rows(points);
  const RowDesigns local(without_single_members(rows.local));
  const Call nccl_sum = [&nccl](const gsnccl_field& value, cudaStream_t stream) {
    BENCH_NCCL(ncclAllReduce(value.data, value.data, 1, ncclDouble, ncclSum, nccl.get(), stream));
  };

  std::vector<SolverDesign> designs;
  for (const Call& blocked : local.blocked) {
    if (sum_over_ranks(!blocked) > 0) continue;  // all ranks must have the same designs
    const Call between = in_turn(interior, blocked);
    if (wanted("one-group")) {
      for (const bool overlap : {true, false}) {
        designs.push_back(
            {"one-group", one_group_sum(nccl.get(), rows, between, overlap), nccl_sum});
      }
    }
    for (const auto& [name, route] : mpi_designs(true)) {
      if (!wanted(name)) continue;
      const Call add = over_mpi(sum_packing(rows), route, between);
      designs.push_back({name, add, staged_all_reduce()});
      // Neko can sum over NCCL beside an exchange over MPI.
      if (wanted("one-group")) designs.push_back({name, add, nccl_sum});
    }
  }
  return designs;
}

}  // namespace bench
