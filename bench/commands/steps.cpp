// The subcommand for stencils that give and take their own halos.
#include <cmath>
#include <map>

#include "baselines/exchange.hpp"
#include "baselines/stencils.hpp"
#include "commands/commands.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"
#include "mesh/hash.hpp"

namespace bench {
namespace {

struct Problem {
  Plan plan;
  int64_t count;
  OwnCells cells;
  Shapes shapes;
  void (*kernel)(const StencilStep&);
  std::vector<int32_t> neighbours;
  Call one_group;  // the exchange over NCCL, if there is one
};

// ---- Boxes ----

int rank_beside(const gsnccl_block& block, int axis, int step) {
  int rank = 0;
  for (int a = 0; a < 3; ++a) {
    rank = rank * block.grid[a] +
           (block.position[a] + (a == axis ? step : 0) + block.grid[a]) % block.grid[a];
  }
  return rank;
}

// Whole planes, straight from the array and into it.
Call planes_over(ncclComm_t comm, const gsnccl_block& block) {
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    const int64_t plane = block.stride[0], side = block.extent[0];
    auto* u = static_cast<double*>(field.data);
    const int below = rank_beside(block, 0, -1), above = rank_beside(block, 0, 1);
    BENCH_NCCL(ncclGroupStart());
    BENCH_NCCL(ncclSend(u + plane, plane, ncclDouble, below, comm, stream));
    BENCH_NCCL(ncclRecv(u + (side + 1) * plane, plane, ncclDouble, above, comm, stream));
    BENCH_NCCL(ncclSend(u + side * plane, plane, ncclDouble, above, comm, stream));
    BENCH_NCCL(ncclRecv(u, plane, ncclDouble, below, comm, stream));
    BENCH_NCCL(ncclGroupEnd());
  };
}

// The six faces of a cube, with one message for each peer.
Halo faces_of(const gsnccl_block& block) {
  std::map<int, std::pair<std::vector<int32_t>, std::vector<int32_t>>> by_peer;
  const int64_t side = block.extent[0];
  for (int a = 0; a < 3; ++a) {
    const auto add_plane = [&](std::vector<int32_t>& list, int64_t at) {
      for (int64_t n = 0; n < side * side; ++n) {
        list.push_back(static_cast<int32_t>(block.first + at * block.stride[a] +
                                            n / side * block.stride[a == 0 ? 1 : 0] +
                                            n % side * block.stride[a == 2 ? 1 : 2]));
      }
    };
    for (const int step : {-1, 1}) {
      add_plane(by_peer[rank_beside(block, a, step)].first, step < 0 ? 0 : side - 1);
      add_plane(by_peer[rank_beside(block, a, -step)].second, step < 0 ? side : -1);
    }
  }
  Halo halo;
  for (const auto& [peer, lists] : by_peer) {
    halo.peer.push_back(peer);
    halo.send.insert(halo.send.end(), lists.first.begin(), lists.first.end());
    halo.receive.insert(halo.receive.end(), lists.second.begin(), lists.second.end());
    halo.offset.push_back(std::ssize(halo.send));
  }
  return halo;
}

// `nccl` is null unless it is wanted.
Problem on_box(const std::string& name, int side, Communicator& comm, Nccl* nccl) {
  const bool wide = name == "wide";
  gsnccl_box box = cubes(side, wide ? 2 : 1, world_size());
  box.corners = wide ? 1 : 0;
  for (int a = 0; a < 3 && name == "slabs"; ++a) {
    box.grid[a] = a == 0 ? world_size() : 1;
    box.extent[a] = int64_t{side} * box.grid[a];
    box.periodic[a] = a == 0 ? 1 : 0;
  }
  const gsnccl_block block = gsnccl::block(box, world_size(), world_rank());
  const OwnCells cells{static_cast<int>(block.first),
                       {side, side, side},
                       {static_cast<int>(block.stride[0]), static_cast<int>(block.stride[1])}};
  Problem problem{comm->plan_box(box), block.count, cells, outer(GSNCCL_F64, wide ? 3 : 1),
                  wide ? step_wide : step_star};
  if (nccl != nullptr && !wide) {
    problem.one_group = name == "slabs" ? planes_over(nccl->get(), block)
                                        : one_group_copy(nccl->get(), faces_of(block));
  }
  return problem;
}

// ---- Triangles ----

// A periodic mesh of squares, each cut along either diagonal. Its first triangle has its lower
// edge, and its second the upper one. Ghosts follow a rank's own cells.
Problem on_triangles(int cube_side, Communicator& comm) {
  const auto side = static_cast<int>(std::lround(std::sqrt(std::pow(cube_side, 3) / 2)));
  const int owned = 2 * side * side;
  std::array<int, 2> grid{};
  MPI_Dims_create(world_size(), 2, grid.data());
  std::vector<int32_t> owner(owned, -1), root(owned), neighbours;
  neighbours.reserve(3 * size_t{1} * owned);
  const auto rank_at = [&, own = world_rank()](int x, int y) {
    const auto along = [&](int at, int blocks, int block) {
      return (block + blocks + (at < 0 ? -1 : at >= side ? 1 : 0)) % blocks;
    };
    const bool inside = x >= 0 && x < side && y >= 0 && y < side;
    return inside ? own
                  : along(y, grid[0], own / grid[1]) * grid[1] + along(x, grid[1], own % grid[1]);
  };
  const auto wrap = [&](int at) { return at < 0 ? at + side : at >= side ? at - side : at; };
  const auto left_one = [&](int x, int y) {
    return static_cast<int>(scramble(wrap(y) * side + wrap(x)) >> 62);
  };
  const auto entry_of = [&](int x, int y, int triangle) {
    const int cell = 2 * (wrap(y) * side + wrap(x)) + triangle;
    if (wrap(x) == x && wrap(y) == y) return cell;
    owner.push_back(rank_at(x, y));
    root.push_back(cell);
    return static_cast<int>(root.size()) - 1;
  };
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      for (const int triangle : {0, 1}) {
        neighbours.push_back(entry_of(x, y, 1 - triangle));
        neighbours.push_back(entry_of(x, triangle == 0 ? y - 1 : y + 1, 1 - triangle));
        neighbours.push_back(left_one(x, y) == triangle ? entry_of(x - 1, y, 1 - left_one(x - 1, y))
                                                        : entry_of(x + 1, y, left_one(x + 1, y)));
      }
    }
  }
  return {comm->plan_forest(owned, owner, root),        std::ssize(owner), {0, {1, 1, owned}},
          {outer(GSNCCL_F64)[0], outer(GSNCCL_I32)[0]}, step_cells,        std::move(neighbours)};
}

// ---- The race ----

// Two sets of arrays, which swap at each step. All contenders must get the bits that the kernel
// does with gsnccl_apply.
class Stepper : public CheckedField {
 public:
  explicit Stepper(const Problem& problem) : problem_(problem), neighbours_(problem.neighbours) {
    for (Shapes* set : {&now_, &next_}) {
      for (gsnccl_field field : problem.shapes) {
        field.count = problem.count;
        field.component_stride = 0;
        field.data = memory_.emplace_back(field.count * bytes_per_entry(field)).data();
        set->push_back(field);
      }
    }
    add_array(now_[0], now_[0].data, problem.count, GSNCCL_MEMORY_DEVICE);
    halo_ = problem.plan->halo(now_);
    restart();
    run(checked(with_apply()));
    right_ = checksum();
  }

  // Unless the kernel `takes`, gsnccl_halo_take writes the ghosts into its arrays first.
  Call giving(bool takes) {
    return [=, this](const gsnccl_field&, cudaStream_t stream) {
      if (!takes) halo_.take(now_, stream);
      const gsnccl_view view = halo_.step(stream);
      step(&view, takes);
    };
  }

  // `exchange` gets the first of the new arrays.
  Call followed_by(const Call& exchange) {
    return [=, this](const gsnccl_field&, cudaStream_t stream) {
      step(nullptr);
      exchange(now_[0], stream);
    };
  }

  Call with_apply() {
    return followed_by([this](const gsnccl_field&, cudaStream_t stream) {
      problem_.plan->apply(now_, GSNCCL_COPY, stream);
    });
  }

  static Call checked(const Call& call) {
    return [=](const gsnccl_field& field, cudaStream_t stream) {
      for (int step = 0; step < 6; ++step) call(field, stream);
    };
  }

  cudaStream_t stream() const override { return stream_.get(); }
  void fill(double) override { restart(); }
  void synchronize() override { BENCH_CUDA(cudaStreamSynchronize(stream_.get())); }

 private:
  void restart() {
    for (const Shapes* set : {&now_, &next_}) {
      for (const gsnccl_field& field : *set) fill_with_noise(field, world_rank(), stream_.get());
    }
    problem_.plan->apply(now_, GSNCCL_COPY, stream_.get());
    halo_.give(now_, stream_.get());
  }

  void step(const gsnccl_view* view, bool takes = false) {
    problem_.kernel({view, problem_.cells, now_.data(), next_.data(), neighbours_.data(),
                     stream_.get(), takes});
    std::swap(now_, next_);
  }

  uint64_t checksum() const {
    uint64_t sum = 0;
    for (const gsnccl_field& field : now_) sum += checksum_of(field, problem_.cells, stream_.get());
    return sum;
  }

  // The kernel alone has no right result.
  int64_t count_wrong(bool against_result, double) override {
    return against_result && checksum() != right_ ? 1 : 0;
  }

  const Problem& problem_;
  CudaOwner<cudaStream_t> stream_ = make_stream(Priority::kNormal);
  DeviceArray<int32_t> neighbours_;
  std::vector<DeviceArray<char>> memory_;
  Shapes now_, next_;
  gsnccl::Halo halo_;
  uint64_t right_ = 0;
};

Row time_steps(const Options& options, const std::string& name, int side, const Problem& problem) {
  Stepper stepper(problem);
  Race race(stepper, options.race);
  const auto enter = [&](const char* contender, const Call& call) {
    race.enter_part(contender, call, Stepper::checked(call));
  };
  enter("in-kernel", stepper.giving(true));
  race.enter("alone", stepper.followed_by([](const gsnccl_field&, cudaStream_t) {}),
             Outcome::kInput);
  enter("take-first", stepper.giving(false));
  enter("apply", stepper.with_apply());
  if (problem.one_group) enter("one-group", stepper.followed_by(problem.one_group));
  race.run();
  const std::optional<double> ours = race.best({"in-kernel"});
  return Row()
      .add("case", name)
      .add("side", side)
      .add("peers", problem.plan.transport())
      .add_timings(race, kStepContenders)
      .add_ratio("of-alone", ours, race.best({"alone"}))
      .add_ratio("x-apply", race.best({"apply"}), ours)
      .add_ratio("x-one-group", race.best({"one-group"}), ours);
}

}  // namespace

int run_steps(const Options& options) {
  Report report(
      "steps", options.json, require_gpu(),
      {std::string("a call is one step on side^3 cells a rank; ") + kTimingLegend,
       "slabs and cubes have 7 points; wide has 27, width 2 and 3 fields; cells are triangles",
       "in-kernel gives and takes; alone has no exchange; apply is the kernel and gsnccl_apply",
       "take-first is gsnccl_halo_take and then a kernel that only gives",
       "one-group is the kernel and one NCCL group, which for slabs needs no packing",
       "of-alone is in-kernel's time over the kernel's; x- is its speed-up"});
  Communicator comm;
  Nccl nccl;
  for (const std::string& name : options.cases.empty() ? kStepCases : options.cases) {
    for (const int side : options.step_sides) {
      const Problem problem =
          name == "cells"
              ? on_triangles(side, comm)
              : on_box(name, side, comm, options.race.wants("one-group") ? &nccl : nullptr);
      report.add(time_steps(options, name, side, problem));
    }
  }
  return report.finish();
}

}  // namespace bench
