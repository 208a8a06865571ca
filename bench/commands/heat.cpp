// The heat equation, with its halos exchanged by gsnccl and by hand.
#include <array>

#include "baselines/diffusion.hpp"
#include "baselines/exchange.hpp"
#include "baselines/over_mpi.hpp"
#include "commands/commands.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

using Place = std::array<int64_t, 3>;

// A cube for each rank, between cold walls.
class Grid {
 public:
  explicit Grid(int side) : side_(side), box_(cubes(side, 1, world_size())) {
    box_.corners = box_.periodic[0] = box_.periodic[1] = box_.periodic[2] = 0;
    block_ = gsnccl::block(box_, world_size(), world_rank());
  }

  const gsnccl_box& box() const { return box_; }

  // A call is two steps, so the halos that it leaves are those of its input.
  Reference two_steps() const {
    Reference reference{std::vector<int32_t>(block_.count), std::vector<int32_t>(block_.count)};
    const int64_t row = side_ + 2;
    for (int64_t i = 0; i < block_.count; ++i) {
      Place place{i / row / row - 1, i / row % row - 1, i % row - 1};
      int beyond = 0;
      for (int a = 0; a < 3; ++a) {
        beyond += place[a] < 0 || place[a] == side_;
        place[a] += block_.offset[a];
      }
      if (beyond == 0) reference.input[i] = heat(place, 0);
      if (beyond <= 1) reference.result[i] = heat(place, beyond == 0 ? 2 : 0);
    }
    return reference;
  }

  // Ranks run through the last axis fastest, so this order of the faces makes their peers ascend.
  Halo faces() const {
    Halo halo;
    const std::array ranks_apart{block_.grid[1] * block_.grid[2], block_.grid[2], 1};
    for (const auto& [a, way] : {std::pair{0, -1}, {1, -1}, {2, -1}, {2, 1}, {1, 1}, {0, 1}}) {
      if (block_.position[a] == (way < 0 ? 0 : block_.grid[a] - 1)) continue;
      const int64_t first = block_.first + (way < 0 ? 0 : (side_ - 1) * block_.stride[a]);
      const int64_t slow = block_.stride[a == 0 ? 1 : 0], fast = block_.stride[a == 2 ? 1 : 2];
      for (int i = 0; i < side_ * side_; ++i) {
        const int64_t entry = first + i / side_ * slow + i % side_ * fast;
        halo.send.push_back(static_cast<int32_t>(entry));
        halo.receive.push_back(static_cast<int32_t>(entry + way * block_.stride[a]));
      }
      halo.peer.push_back(world_rank() + way * ranks_apart[a]);
      halo.offset.push_back(std::ssize(halo.send));
    }
    return halo;
  }

 private:
  // It starts at multiples of 64, so that two steps, which each divide by 8, stay whole.
  int32_t heat(const Place& place, int steps) const {
    int64_t cell = 0;
    for (int a = 0; a < 3; ++a) {
      if (place[a] < 0 || place[a] >= box_.extent[a]) return 0;
      cell = cell * box_.extent[a] + place[a];
    }
    if (steps == 0) return static_cast<int32_t>(64 * (1 + scramble(cell) % 100'000));
    int32_t sum = 2 * heat(place, steps - 1);
    for (int face = 0; face < 6; ++face) {
      Place beside = place;
      beside[face / 2] += face % 2 * 2 - 1;
      sum += heat(beside, steps - 1);
    }
    return sum / 8;
  }

  int side_;
  gsnccl_box box_;
  gsnccl_block block_{};
};

Row time_heat(const RaceOptions& options, int side, Communicator& comm, Nccl& nccl) {
  const bool on_device = comm.on_device();
  const Grid grid(side);
  const Reference reference = grid.two_steps();
  const auto field = field_in(on_device, reference), other = field_in(on_device, reference);
  other->fill(0);  // for its walls
  other->synchronize();
  const auto update = [&](Cells cells) {
    return diffuse(side, cells, field->descriptor().data, other->descriptor().data);
  };
  const Call interior = update(Cells::kInterior);

  // Each design runs in two ways: beside the interior, and before all cells.
  Race race(*field, options);
  const auto enter = [&](const std::string& name, const Call& overlapped, const Call& whole) {
    if (!options.wants(name)) return;
    for (const Call& step :
         {in_turn(overlapped, update(Cells::kRim)), in_turn(whole, update(Cells::kAll))}) {
      const Call steps = [step, &other](const gsnccl_field& u, cudaStream_t stream) {
        step(u, stream);
        step(other->descriptor(), stream);
      };
      race.enter(name, name == "graph" ? replayed(steps, *field) : steps);
    }
  };
  const Plan plan = comm->plan_box(grid.box());
  const Halo halo = grid.faces();
  enter("gsnccl", plan.split(GSNCCL_COPY, interior), plan.apply(GSNCCL_COPY));
  if (on_device) enter("graph", plan.split(GSNCCL_COPY, interior), plan.apply(GSNCCL_COPY));
  if (on_device && options.wants("one-group")) {
    const Call group = one_group_copy(nccl.get(), halo);
    enter("one-group", side_by_side(group, interior), group);
  }
  const Packing packing = on_device ? copy_packing(halo) : host_packing(halo);
  for (const auto& [name, route] : mpi_designs(on_device)) {
    enter(name, over_mpi(packing, route, interior), over_mpi(packing, route));
  }
  race.run();

  return Row()
      .add("side", side)
      .add("peers", plan.transport())
      .add_timings(race, kHeatContenders)
      .add_speed_ups(race, {"one-group", "staged", "gpu-aware"});
}

}  // namespace

int run_heat(const Options& options) {
  Communicator comm;
  Report report(
      "heat", options.json, select_gpu_for(comm),
      {std::string("a call is two steps of seven points, on a cube per rank; ") + kTimingLegend,
       "each design is timed with its exchange beside the interior and before it, and "
       "the faster counts; graph replays gsnccl; x-NAME is gsnccl's speed-up"});
  Nccl nccl;
  for (const int side : options.heat_sides) report.add(time_heat(options.race, side, comm, nccl));
  return report.finish();
}

}  // namespace bench
