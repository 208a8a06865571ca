// Ranks that stop or give up. Each test spoils a communicator of its own; the last rank is at
// fault.
#include <gsnccl_mpi.h>

#include <thread>

#include "support/doomed.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

Call floats_and_integers() { return {GSNCCL_ADD, {{GSNCCL_F64}, {GSNCCL_I32}, {GSNCCL_F32}}}; }

// The others make `calls`, and time out.
void skip_on_last_rank(Doomed& doomed, Exchange& exchange, const std::function<int()>& calls) {
  const Rank& rank = doomed.plan.rank();
  rank.barrier();
  if (!rank.is_last()) doomed.expect_failure(exchange, calls);
  doomed.expect_cause(GSNCCL_ERROR_TIMEOUT);
  if (rank.is_last()) ok(gsnccl_comm_abort(doomed.comm.get()));
}

RANK_TEST("an exchange on a plan that a peer has freed spoils no newer plan",
          "[.faults][peers][gpu][ipc]") {
  Doomed doomed(rank, 30);
  const Pattern pattern = shared_and_local(rank.ranks, 50);
  std::optional<Plan> old_plan(std::in_place, rank, doomed.comm.get(), pattern);
  std::optional<Exchange> stray(std::in_place, *old_plan);
  if (rank.is_last()) {
    stray.reset();
    old_plan.reset();
  }
  const Plan new_plan(rank, doomed.comm.get(), pattern);
  // It starts first, since the stray exchange puts the ranks out of step for all later ones.
  Exchange exchange(new_plan);
  ok(exchange.send(0));
  synchronize(rank.stream);
  rank.barrier();
  if (stray) ok(stray->send(0));
  synchronize(rank.stream);
  rank.barrier();
  ok(exchange.wait(0));
  exchange.check();
  rank.barrier();
  ok(gsnccl_comm_abort(doomed.comm.get()));
}

RANK_TEST("a rank skips a whole exchange", "[.faults][peers]") {
  Doomed doomed(rank);
  Exchange exchange(doomed.plan, floats_and_integers());
  skip_on_last_rank(doomed, exchange, [&] { return exchange.apply(); });
}

RANK_TEST("a rank skips an exchange of thousands of values", "[.faults][peers]") {
  Doomed doomed(rank);
  const Plan plan(rank, doomed.comm.get(), shared_and_local(rank.ranks, 3'000));
  Exchange exchange(plan, floats_and_integers());
  skip_on_last_rank(doomed, exchange, [&] { return exchange.apply(); });
}

RANK_TEST("a failure spoils complex and narrow floats too", "[.faults][peers]") {
  Doomed doomed(rank);
  const std::vector<Shape> shapes{
      {GSNCCL_F16}, {GSNCCL_COMPLEX_F64, 2}, {GSNCCL_U8}, {GSNCCL_BF16}, {GSNCCL_COMPLEX_F32}};
  Exchange exchange(doomed.plan, {GSNCCL_MUL, shapes});
  skip_on_last_rank(doomed, exchange, [&] { return exchange.apply(); });
}

RANK_TEST("a rank skips a split exchange", "[.faults][peers]") {
  Doomed doomed(rank);
  Exchange exchange(doomed.plan, floats_and_integers());
  exchange.split_and_check(0);
  exchange.refill();
  skip_on_last_rank(doomed, exchange, [&] { return send_and_wait(exchange, 0); });
}

RANK_TEST("a rank skips an exchange that the others only poll", "[.faults][peers]") {
  Doomed doomed(rank);
  Exchange exchange(doomed.plan, floats_and_integers());
  rank.barrier();
  if (!rank.is_last()) {
    ok(exchange.send(0));
    if (on_device()) std::ignore = exchange.wait(0);
    int done = 0;
    EXPECT(eventually([&] { return gsnccl_test(doomed.plan.get(), 0, rank.stream, &done) != 0; }));
  }
  doomed.expect_cause(GSNCCL_ERROR_TIMEOUT);
  ok(gsnccl_comm_abort(doomed.comm.get()));
}

// Long before the deadline, which would make it a timeout.
void expect_warned(Rank& rank, const std::function<int(const Doomed&, const Exchange&)>& call) {
  Doomed doomed(rank, rank.config().timeout);
  const Exchange exchange(doomed.plan);
  rank.barrier();
  if (rank.is_last()) {
    // Between threads, only a rank that already waits can be told.
    pause_ms(500);
    ok(gsnccl_comm_abort(doomed.comm.get()));
    ok(doomed.free());
  } else {
    expect_error(call(doomed, exchange), GSNCCL_ERROR_ABORTED, {"failed on rank"});
  }
  rank.barrier();
}

RANK_TEST("ranks that wait for one that has failed are told at once", "[.faults][peers]") {
  expect_warned(rank, [](const Doomed& doomed, const Exchange& exchange) {
    return doomed.outcome(exchange.apply(), doomed.plan);
  });
  // Between more threads, a send to the failed rank may be all that is left to wait for.
  if (options().threads > 2) return;
  expect_warned(rank, [](const Doomed& doomed, const Exchange&) {
    gsnccl_plan* plan = nullptr;
    return gsnccl_init(doomed.comm.get(), 0, nullptr, nullptr, nullptr, &plan);
  });
}

RANK_TEST("a rank skips the making of a plan", "[.faults][peers]") {
  Doomed doomed(rank);
  gsnccl_plan* plan = nullptr;
  rank.barrier();
  if (!rank.is_last()) {
    EXPECT(gsnccl_init(doomed.comm.get(), 0, nullptr, nullptr, nullptr, &plan) != GSNCCL_SUCCESS);
  }
  doomed.expect_cause(GSNCCL_ERROR_TIMEOUT);
  ok(gsnccl_comm_abort(doomed.comm.get()));
}

RANK_TEST("a rank never frees the communicator", "[.faults][peers]") {
  Doomed doomed(rank);
  Exchange(doomed.plan).apply_and_check();
  rank.barrier();
  if (!rank.is_last()) EXPECT(doomed.free() != GSNCCL_SUCCESS);
  doomed.expect_cause(GSNCCL_ERROR_TIMEOUT);
  if (rank.is_last()) ok(gsnccl_comm_abort(doomed.comm.get()));
}

RANK_TEST("a rank is late for the making of a communicator or a grid", "[.faults][peers][mpi]") {
  gsnccl_comm_config config = rank.config();
  config.timeout = options().deadline;
  config.error_handler = [](void*, int, const char*) {};
  for (const bool as_grid : {false, true}) {
    MPI_Comm mpi = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &mpi);
    gsnccl_comm* comm = nullptr;
    gsnccl_grid* grid = nullptr;
    if (rank.is_last()) rank.barrier();
    const int status =
        as_grid ? gsnccl_grid_create(mpi, rank.ranks, 1, GSNCCL_ROW_MAJOR, &config, &grid)
                : gsnccl_comm_create_mpi(mpi, &config, &comm);
    expect_error(status, GSNCCL_ERROR_TIMEOUT, {"did not take part"});
    if (!rank.is_last()) rank.barrier();
    rank.barrier();
  }
}

RANK_TEST("an abort from another thread releases a waiting exchange", "[.faults][peers]") {
  Doomed doomed(rank, rank.config().timeout);
  Exchange exchange(doomed.plan, floats_and_integers());
  if (!rank.is_last()) ok(exchange.send(0));
  rank.barrier();
  if (!rank.is_last()) {
    const std::jthread aborter([&] {
      pause_ms(200);
      ok(gsnccl_comm_abort(doomed.comm.get()));
    });
    doomed.expect_failure(exchange, [&] { return exchange.wait(0); });
    EXPECT_THAT(gsnccl_comm_status(doomed.comm.get()), ==, GSNCCL_ERROR_ABORTED);
  }
  rank.barrier();
  ok(gsnccl_comm_abort(doomed.comm.get()));
}

RANK_TEST("after an abort each rank frees alone, and a new communicator works", "[.faults]") {
  {
    Doomed doomed(rank, rank.config().timeout);
    Exchange exchange(doomed.plan);
    rank.barrier();
    ok(gsnccl_comm_abort(doomed.comm.get()));
    EXPECT_THAT(gsnccl_comm_status(doomed.comm.get()), ==, GSNCCL_ERROR_ABORTED);
    doomed.expect_sticks(exchange);
    exchange.check_unchanged();
    for (int turn = 0; turn < rank.ranks; ++turn) {
      if (turn == rank.index) {
        doomed.plan.free();
        doomed.comm.free();
      }
      rank.barrier();
    }
  }
  const Comm comm(rank, rank.config());
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 50));
  Exchange(plan).apply_and_check();
}

// Last, because NCCL may not let go of a graph's kernel, and that ends the job.
RANK_TEST("a rank skips the replay of a graph", "[.faults][peers][graph]") {
  Doomed doomed(rank);
  Exchange exchange(doomed.plan, floats_and_integers());
  const Graph graph(rank.stream, [&] { ok(exchange.apply()); });
  rank.barrier();
  graph.launch(rank.stream);
  exchange.check();
  exchange.refill();
  skip_on_last_rank(doomed, exchange, [&] {
    graph.launch(rank.stream);
    return GSNCCL_SUCCESS;
  });
}

}  // namespace
}  // namespace test
