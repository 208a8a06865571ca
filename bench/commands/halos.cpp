// The subcommands that copy from owners to ghosts.
#include <algorithm>
#include <array>

#include "baselines/axis_by_axis.hpp"
#include "baselines/exchange.hpp"
#include "commands/commands.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

// A cell's value follows from its place in the whole grid. Halos start at -1.
Reference filled_halos(const gsnccl_box& box, const gsnccl_block& block) {
  struct Coordinate {
    int64_t global;
    bool inside;
  };
  std::array<std::vector<Coordinate>, 3> along;
  for (int a = 0; a < 3; ++a) {
    for (int64_t i = -box.below[a]; i < block.extent[a] + box.above[a]; ++i) {
      along[a].push_back(
          {(block.offset[a] + i + box.extent[a]) % box.extent[a], i >= 0 && i < block.extent[a]});
    }
  }
  Reference reference;
  reference.input.reserve(block.count);
  reference.result.reserve(block.count);
  for (const Coordinate& x : along[0]) {
    for (const Coordinate& y : along[1]) {
      for (const Coordinate& z : along[2]) {
        const int64_t cell = (x.global * box.extent[1] + y.global) * box.extent[2] + z.global;
        const auto value = static_cast<int32_t>(1 + scramble(cell) % INT32_MAX);
        reference.input.push_back(x.inside && y.inside && z.inside ? value : -1);
        reference.result.push_back(value);
      }
    }
  }
  return reference;
}

// The pattern as a solver would give it. All ranks have the same lists, with their own peers.
Plan ghost_plan(Communicator& comm, const AllToAll& pattern) {
  const Halo& halo = pattern.halo;
  const int rank = world_rank();
  const int64_t count = std::ssize(pattern.reference.input);
  std::vector<int64_t> ids(count);
  std::vector<int32_t> owners(count, rank);
  for (int64_t i = 0; i < count; ++i) ids[i] = rank * count + i;
  for (size_t p = 0; p < halo.peer.size(); ++p) {
    const int peer = halo.peer[p];
    int64_t there = halo.offset[rank < peer ? rank : rank - 1];
    for (int64_t slot = halo.offset[p]; slot < halo.offset[p + 1]; ++slot) {
      ids[halo.receive[slot]] = peer * count + halo.send[there++];
      owners[halo.receive[slot]] = peer;
    }
  }
  return comm->plan_ghosts(ids, owners);
}

}  // namespace

int run_halo(const Options& options) {
  if (std::ranges::max(options.widths) > std::ranges::min(options.sides)) {
    throw std::runtime_error("the baseline takes no width beyond a side");
  }
  const Gpu gpu = require_gpu();
  Report report("halo", options.json, gpu,
                {std::string("f64 halos of a periodic 3D grid, with corners; ") + kTimingLegend,
                 "by-axis is the cuDecomp design, with all fields in each of its three rounds; "
                 "x-by-axis is gsnccl's speed-up"});
  Communicator comm;
  Nccl nccl;
  for (const int side : options.sides) {
    for (const int width : options.widths) {
      const gsnccl_box box = cubes(side, width, world_size());
      const gsnccl_block block = gsnccl::block(box, world_size(), world_rank());
      const Plan plan = comm->plan_box(box);
      const Reference reference = filled_halos(box, block);
      for (const int fields : options.fields) {
        const auto field = device_field(reference, outer(GSNCCL_F64, fields));
        Race race(*field, options.race);
        race.enter("gsnccl", plan.copy_as_fields());
        if (options.race.wants("by-axis")) {
          race.enter("by-axis", axis_by_axis(nccl.get(), block, width, fields));
        }
        race.run();
        report.add(Row()
                       .add("side", side)
                       .add("width", width)
                       .add("fields", fields)
                       .add("peers", plan.transport())
                       .add_timings(race, kHaloContenders)
                       .add_speed_ups(race, {"by-axis"}));
      }
    }
  }
  return report.finish();
}

int run_ghosts(const Options& options) {
  const Gpu gpu = require_gpu();
  Report report("ghosts", options.json, gpu,
                {std::string("every rank has ghosts of every other; ") + kTimingLegend,
                 "one-group has a pack and an unpack kernel for each f64 variable, and one message "
                 "per peer; x-one-group is gsnccl's speed-up"});
  Communicator comm;
  Nccl nccl;
  for (const int32_t size : options.sizes) {
    const AllToAll pattern(size);
    const Plan plan = ghost_plan(comm, pattern);
    const auto field = device_field(pattern.reference, outer(GSNCCL_F64, options.variables));
    Race race(*field, options.race);
    race.enter("gsnccl", plan.copy_as_fields());
    if (options.race.wants("one-group")) {
      race.enter("one-group", one_group_variables(nccl.get(), pattern.halo, options.variables));
    }
    race.run();
    report.add(Row()
                   .add("ghosts-per-peer", size)
                   .add("variables", options.variables)
                   .add("peers", plan.transport())
                   .add_timings(race, kGhostContenders)
                   .add_speed_ups(race, {"one-group"}));
  }
  return report.finish();
}

}  // namespace bench
