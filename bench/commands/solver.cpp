#include <poisson.h>

#include <cmath>

#include "baselines/exchange.hpp"
#include "baselines/solver_designs.hpp"
#include "commands/commands.hpp"
#include "harness/cuda.hpp"
#include "harness/library.hpp"
#include "harness/nccl.hpp"
#include "harness/report.hpp"
#include "harness/world.hpp"

namespace bench {
namespace {

// The example's solver. Its field is w, the vector that an iteration exchanges.
class Solver : public CheckedField {
 public:
  Solver(int elements, int order)
      : kernels_(poisson_create(elements, order, world_rank(), world_size(), 1, &data_),
                 poisson_destroy) {
    add_array(outer(GSNCCL_F64)[0], data_.w, data_.points, GSNCCL_MEMORY_AUTO);
  }

  std::span<const int64_t> ids() const { return {data_.ids, static_cast<size_t>(data_.points)}; }

  Call operate(int part) const {
    return
        [this, part](const gsnccl_field&, cudaStream_t) { poisson_operator(kernels_.get(), part); };
  }

  // As the example's drivers do it.
  Call iteration(const Plan& plan) const {
    return [=, this](const gsnccl_field& w, cudaStream_t stream) {
      const auto vector = [&](const double* data) { return gsnccl::ConstField(data, w.count); };
      poisson_update(kernels_.get());
      plan->dot(vector(data_.r), vector(data_.z), data_.rz, stream);
      poisson_turn(kernels_.get());
      poisson_operator(kernels_.get(), POISSON_RIM);
      plan->nbsend(w, GSNCCL_ADD, 0, nullptr, stream);
      poisson_operator(kernels_.get(), POISSON_INTERIOR);
      plan->nbwait_dot(vector(data_.p), GSNCCL_ADD, data_.pw, 0, stream);
    };
  }

  // With weighted dot products. `exchange` follows the operator on `part`, and does the other
  // elements itself.
  Call iteration(int part, const Call& exchange, const Call& over_ranks) const {
    return [=, this](const gsnccl_field& w, cudaStream_t stream) {
      poisson_advance(kernels_.get());
      over_ranks({.data = data_.rz, .count = 1, .type = GSNCCL_F64}, stream);
      poisson_turn(kernels_.get());
      poisson_operator(kernels_.get(), part);
      exchange(w, stream);
      poisson_curvature(kernels_.get());
      over_ranks({.data = data_.pw, .count = 1, .type = GSNCCL_F64}, stream);
    };
  }

  cudaStream_t stream() const override { return static_cast<cudaStream_t>(data_.stream); }
  void fill(double) override { poisson_restart(kernels_.get()); }
  void synchronize() override { BENCH_CUDA(cudaStreamSynchronize(stream())); }

 private:
  // All contenders must get to the residual that the first did, but for rounding.
  int64_t count_wrong(bool, double) override {
    const double residual = poisson_residual(kernels_.get());
    if (!agreed_) agreed_ = residual;
    return std::abs(residual - *agreed_) <= 1e-6 * *agreed_ + 1e-12 ? 0 : 1;
  }

  poisson_data data_{};
  std::unique_ptr<poisson, void (*)(poisson*)> kernels_;
  std::optional<double> agreed_;
};

Call repeated(const Call& call, int times) {
  return [=](const gsnccl_field& field, cudaStream_t stream) {
    for (int i = 0; i < times; ++i) call(field, stream);
  };
}

Call all_reduce(ncclComm_t comm) {
  return [comm](const gsnccl_field& value, cudaStream_t stream) {
    BENCH_NCCL(ncclAllReduce(value.data, value.data, 1, ncclDouble, ncclSum, comm, stream));
  };
}

// Ids run from 1 without gaps. Any point may be shared, for all that the baselines are told.
Points points_of(std::span<const int64_t> ids, int64_t per_line) {
  Points points;
  for (const int64_t id : ids) points.number.push_back(static_cast<int32_t>(id - 1));
  points.distinct = points.first_interior = static_cast<int32_t>(per_line * per_line * per_line);
  return points;
}

Row time_solver(const Options& options, int elements, int order, Communicator& comm, Nccl& nccl) {
  constexpr int kCheckedIterations = 10;
  Solver solver(elements, order);
  const Plan plan = comm->plan_ids(solver.ids());
  Race race(solver, options.race);
  const auto enter = [&](const std::string& name, const Call& iteration) {
    race.enter_part(name, iteration, repeated(iteration, kCheckedIterations));
  };

  const Call overlapped = plan.split(GSNCCL_ADD, solver.operate(POISSON_INTERIOR));
  const Call ours = solver.iteration(plan);
  enter("gsnccl", ours);
  if (options.race.wants("graph")) enter("graph", replayed(ours, solver));
  if (options.race.wants("nccl-dots")) {
    enter("nccl-dots", solver.iteration(POISSON_RIM, overlapped, all_reduce(nccl.get())));
  }
  if (options.race.wants("per-peer")) {
    const SplitRows rows(points_of(solver.ids(), elements * order + 1));
    enter("per-peer",
          solver.iteration(POISSON_ALL, per_peer_sum(nccl.get(), rows), all_reduce(nccl.get())));
  }
  for (const SolverDesign& design :
       overlapping_designs(points_of(solver.ids(), elements * order + 1),
                           solver.operate(POISSON_INTERIOR), options.race, nccl)) {
    enter(design.name, solver.iteration(POISSON_RIM, design.add, design.all_reduce));
  }
  race.run();

  return Row()
      .add("elements", int64_t{elements} * elements * elements)
      .add("N", order)
      .add("points", sum_over_ranks(std::ssize(solver.ids())))
      .add("peers", plan.transport())
      .add_timings(race, kSolverContenders)
      .add_speed_ups(race, {"one-group", "staged", "gpu-aware", "per-peer"});
}

}  // namespace

int run_solver(const Options& options) {
  Report report(
      "solver", options.json, require_gpu(),
      {std::string("a call is one iteration of conjugate gradients; ") + kTimingLegend,
       "gsnccl overlaps its exchange, and takes the dot products too; graph replays the same",
       "nccl-dots is gsnccl with weighted dot products and ncclAllReduce",
       "one-group (NCCL), staged and gpu-aware (MPI) overlap too; each one's best variant counts",
       "per-peer is the Neko design, with its two-pass kernels, and ncclAllReduce"});
  Communicator comm;
  Nccl nccl;
  for (const int elements : options.elements) {
    for (const int order : options.orders) {
      report.add(time_solver(options, elements, order, comm, nccl));
    }
  }
  return report.finish();
}

}  // namespace bench
