// The relay, and the choice among the ways to a peer.
#include <thread>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"
#include "support/variable.hpp"

namespace test {
namespace {

// With each rank on a host of its own.
gsnccl_comm_config apart(const Rank& rank, int remote = GSNCCL_TRANSPORT_AUTO) {
  gsnccl_comm_config config = rank.config();
  config.transport = GSNCCL_TRANSPORT_AUTO;
  config.remote_transport = remote;
  config.direct_domain = rank.index;
  return config;
}

gsnccl_comm_config relayed(const Rank& rank) { return apart(rank, GSNCCL_TRANSPORT_RELAY); }

void exchange_all_sizes(Rank& rank, gsnccl_comm* comm) {
  for (const int width : {1, 17, 3001, 70'001}) {
    const Note note("width " + std::to_string(width));
    const Plan plan(rank, comm, ring(rank.ranks, width));
    for (const Values values : {Values::kAllF5, Values::kMixedBytes}) {
      Exchange narrow(plan, {GSNCCL_COPY, {{GSNCCL_I32}, {GSNCCL_I64}}, values});
      Exchange wide(plan,
                    {GSNCCL_COPY | GSNCCL_TRANSPOSE, {{GSNCCL_I64, 4}, {GSNCCL_I32}}, values});
      for (Exchange* exchange : {&narrow, &wide, &narrow}) {
        exchange->refill();
        exchange->apply_and_check();
        exchange->refill();
        exchange->split_and_check(0);
      }
    }
  }
}

RANK_TEST("the relay carries any bits, in messages of any size", "[relay]") {
  const Comm comm(rank, relayed(rank));
  exchange_all_sizes(rank, comm.get());
  EXPECT_THAT(query(comm.get()).uses_nccl, ==, 0);
}

RANK_TEST("one rank's messages are small, and its peer's are large", "[relay]") {
  const Comm comm(rank, relayed(rank));
  for (const int large : {5'000, 50'000}) {
    Pattern pattern = Pattern::without_messages(rank.ranks, 60'000);
    pattern.connect(0, range(0, 5), 1, range(10, 5));
    pattern.connect(1, range(0, 7), 0, range(10, 7));
    if (rank.ranks > 2) pattern.connect(1, range(100, large), 2, range(0, large));
    const Plan plan(rank, comm.get(), pattern);
    Exchange exchange(plan, {GSNCCL_COPY, {{GSNCCL_I64}}, Values::kMixedBytes});
    for (int round = 0; round < 3; ++round) {
      exchange.refill();
      exchange.apply_and_check();
    }
  }
}

RANK_TEST("all ranks choose alike, and say how", "[relay]") {
  const Comm comm(rank, apart(rank));
  const Plan plan(rank, comm.get(), ring(rank.ranks, 100));
  const std::string choice = plan.info().choice;
  const Note note(choice);
  rank.expect_same_everywhere(choice);
  // The tests' common communicator may have started NCCL.
  EXPECT(mentions(choice, "nccl took") ? mentions(choice, "relay took")
                                       : mentions(choice, "another communicator"));
  EXPECT(mentions(choice, "relay-device is not open"));
  const int small = plan.peers()[0].transport;
  EXPECT(mentions(choice, "go by nccl") == (small == GSNCCL_TRANSPORT_NCCL));
  EXPECT(mentions(choice, "by nccl") == (query(comm.get()).uses_nccl == 1));

  const Plan alike(rank, comm.get(), ring(rank.ranks, 101));
  EXPECT(alike.info().choice == plan.info().choice);
  const Plan larger(rank, comm.get(), ring(rank.ranks, 10'000));
  EXPECT(larger.info().choice != plan.info().choice);
  exchange_all_sizes(rank, comm.get());
}

RANK_TEST("two threads choose at once, and at most one of them tries NCCL", "[relay]") {
  const Comm first(rank, apart(rank)), second(rank, apart(rank));
  const auto tries_nccl = [&](const Comm& comm, int late_rank) {
    if (rank.index == late_rank) pause_ms(30);
    const int64_t id = 1;
    gsnccl_plan* made = nullptr;
    ok(gsnccl_init_ids(comm.get(), 1, &id, nullptr, &made));
    gsnccl_plan_info info{};
    ok(gsnccl_plan_query(made, &info, sizeof info));
    ok(gsnccl_free(made));
    return mentions(info.choice, "nccl took");
  };
  bool there = false;
  std::jthread thread([&] { rank.act([&] { there = tries_nccl(second, 0); }); });
  const bool here = tries_nccl(first, 1);
  thread.join();
  EXPECT(!here || !there);
}

RANK_TEST("relayed communicators need no order between them", "[relay]") {
  const Comm first(rank, relayed(rank)), second(rank, relayed(rank));
  const Stream stream;
  Rank twin = rank;
  twin.stream = stream;
  const Plan small(rank, first.get(), ring(rank.ranks, 30));
  const Plan large(twin, second.get(), ring(rank.ranks, 30'000));
  Exchange here(small), there(large);
  const auto repeat = [&](Exchange& exchange, int late_rank) {
    if (rank.index == late_rank) pause_ms(30);
    for (int round = 0; round < 10; ++round) {
      exchange.refill();
      exchange.apply_and_check();
    }
  };
  const std::jthread thread([&] { twin.act([&] { repeat(there, 0); }); });
  repeat(here, 1);
}

RANK_TEST("relayed tags run in whichever order their streams do", "[relay]") {
  const Comm comm(rank, relayed(rank));
  const Stream other;
  for (const int width : {30, 3'000, 30'000}) {
    const Plan plan(rank, comm.get(), ring(rank.ranks, width));
    ok(gsnccl_reserve(plan.get(), 8, 1));
    Exchange first(plan), second(plan);
    delay(rank.index % 2 == 0 ? rank.stream : other, 20'000);
    ok(first.send(0));
    ok(second.send(1, other));
    ok(second.wait(1, other));
    ok(first.wait(0));
    synchronize(other);
    first.check();
    second.check();
  }
}

RANK_TEST("the relay goes on while the caller waits for the whole device", "[relay]") {
  const Comm comm(rank, relayed(rank));
  for (const int width : {30, 3'000, 30'000}) {
    const Plan plan(rank, comm.get(), ring(rank.ranks, width));
    Exchange exchange(plan);
    std::optional<Buffer> scrap(std::in_place, 8 << 20);
    rank.barrier();
    if (rank.is_last()) pause_ms(50);
    ok(exchange.apply(cudaStreamLegacy));
    scrap.reset();
    cuda_ok(cudaDeviceSynchronize());
    exchange.check();
  }
}

RANK_TEST("a graph is relayed after the thread has gone to rest", "[relay][graph]") {
  const Comm comm(rank, relayed(rank));
  for (const int width : {30, 3'000, 70'000}) {
    const Plan plan(rank, comm.get(), ring(rank.ranks, width));
    Exchange whole(plan), split(plan);
    const Graph graph(rank.stream, [&] {
      ok(split.send(0));
      ok(whole.apply());
      ok(split.wait(0));
    });
    for (const int pause : {0, 60, 0}) {
      whole.refill();
      split.refill();
      pause_ms(pause);
      graph.launch(rank.stream);
      whole.check();
      split.check();
    }
  }
}

RANK_TEST("without a thread, the relay is refused or blocks the host",
          "[gpu][peers][mpi][caller]") {
  gsnccl_comm_config config = apart(rank, GSNCCL_TRANSPORT_RELAY);
  config.may_block = 0;
  const Comm refusing(rank, config);
  const int64_t id = 1;
  gsnccl_plan* made = nullptr;
  expect_error(gsnccl_init_ids(refusing.get(), 1, &id, nullptr, &made), GSNCCL_ERROR_ARGUMENT,
               {"MPI_THREAD_MULTIPLE", "GSNCCL_MAY_BLOCK"});

  config.may_block = 1;
  config.remote_transport = transport_named(options().remote);
  const Comm blocking(rank, config);
  exchange_all_sizes(rank, blocking.get());
  const Plan plan(rank, blocking.get(), ring(rank.ranks, 3));
  Exchange exchange(plan);
  std::ignore = Graph(rank.stream,
                      [&] { expect_error(exchange.apply(), GSNCCL_ERROR_STATE, {"may_block"}); });
  exchange.apply_and_check();
}

RANK_TEST("direct has to earn a link without native atomics", "[relay]") {
  const Variable distance(rank, "GSNCCL_TEST_DISTANCE", "PXB");
  gsnccl_comm_config config = apart(rank, GSNCCL_TRANSPORT_RELAY);
  config.direct_domain = 0;
  const auto is_open = [&](const char* name, const char* value) {
    const Variable level(rank, name, value);
    const Comm comm(rank, config);
    const Plan plan(rank, comm.get(), ring(rank.ranks, 5));
    Exchange(plan).apply_and_check();
    const bool open = mentions(plan.info().choice, "direct took");
    const gsnccl_peer_info peer = plan.peers()[0];
    EXPECT(open || (peer.transport == GSNCCL_TRANSPORT_RELAY && mentions(peer.reason, name)));
    return open;
  };
  EXPECT(is_open("NCCL_P2P_LEVEL", "pxb") && is_open("NCCL_P2P_DISABLE", "0"));
  EXPECT(!is_open("NCCL_P2P_LEVEL", "PIX") && !is_open("NCCL_P2P_DISABLE", "1"));

  // Across such a link, large sends are carried on by a side stream.
  config.transport = GSNCCL_TRANSPORT_DIRECT;
  const Comm forced(rank, config);
  exchange_all_sizes(rank, forced.get());
}

}  // namespace
}  // namespace test
