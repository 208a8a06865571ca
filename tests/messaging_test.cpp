// The library's use of the messaging table, seen from the threads' own.
#include <algorithm>
#include <bit>
#include <numeric>
#include <thread>

#include "support/exchange.hpp"
#include "support/rank_test.hpp"

namespace test {
namespace {

struct Traffic {
  int64_t messages;
  int64_t bytes;
  int64_t peers;
};

// What this rank sends to set `pattern` up; the plan is checked too.
Traffic traffic_of(Rank& rank, const Pattern& pattern) {
  const Comm comm(rank, rank.config());
  const gsnccl_comm_info before = query(comm.get());
  const Plan plan(rank, comm.get(), pattern);
  const gsnccl_comm_info after = query(comm.get());
  EXPECT_THAT(after.setup_messages, ==, comm.port().messages);
  EXPECT_THAT(after.setup_bytes, ==, comm.port().bytes);
  Exchange(plan).apply_and_check();
  return {after.setup_messages - before.setup_messages, after.setup_bytes - before.setup_bytes,
          plan.info().peers};
}

// Each rank shares `width` ids with the next, all of them multiples of `step`.
Pattern ring_of_ids(int ranks, int width, int64_t step) {
  std::vector<Ids> ids(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    for (int i = 0; i < 2 * width; ++i) {
      ids[rank].push_back(step * (1 + (rank * width + i) % (ranks * width)));
    }
  }
  return Pattern::of_ids(std::move(ids));
}

RANK_TEST("set-up messages grow with the neighbours and the logarithm of the ranks",
          "[threads][wide]") {
  // With 64 ranks or so, one message to every rank in any one phase would break this bound.
  // With a GPU there are more votes, and each peer's memory is mapped and tried.
  const int per_level = on_device() ? 18 : 12;
  const int per_peer = on_device() ? 9 : 4;
  const int levels = std::bit_width(static_cast<unsigned>(rank.ranks - 1));
  for (const Pattern& pattern : {ring(rank.ranks, 200), ring_of_ids(rank.ranks, 200, 1)}) {
    const Traffic traffic = traffic_of(rank, pattern);
    EXPECT_THAT(traffic.messages, <=, per_level * levels + per_peer * traffic.peers);
  }
}

RANK_TEST("set-up traffic is balanced, whatever the ids", "[threads][wide][peers]") {
  constexpr int kWidth = 500;
  const auto busiest = [&](const Pattern& pattern) {
    const std::vector<int64_t> bytes = rank.gather(traffic_of(rank, pattern).bytes);
    const int64_t most = std::ranges::max(bytes);
    EXPECT_THAT(most, <=, 3 * std::reduce(bytes.begin(), bytes.end()) / rank.ranks);
    return most;
  };
  const int64_t plain = busiest(ring_of_ids(rank.ranks, kWidth, 1));
  for (const int64_t step : {int64_t{rank.ranks}, int64_t{1} << 20, int64_t{rank.ranks} << 32}) {
    const Note note("multiples of " + std::to_string(step));
    EXPECT_THAT(busiest(ring_of_ids(rank.ranks, kWidth, step)), <=, 2 * plain);
  }
  Pattern everywhere = ring_of_ids(rank.ranks, kWidth, 2);
  for (Part& part : everywhere.parts) std::fill_n(part.ids.begin(), kWidth / 2, 1);
  const Note note("one id on all ranks");
  EXPECT_THAT(busiest(everywhere), <=, 3 * plain);
}

RANK_TEST("more ranks than a run of the fold share entries", "[threads][wide]") {
  for (const Pattern& pattern : {all_to_all(rank.ranks, 3), shared_and_local(rank.ranks, 3)}) {
    const Plan plan(rank, pattern);
    Exchange(plan, {GSNCCL_ADD, {{GSNCCL_F32, 4}}}).apply_and_check();
  }
}

RANK_TEST("release is the last call, and only for a communicator that was made", "[threads]") {
  Comm made(rank, rank.config());
  EXPECT_THAT(made.port().releases, ==, 0);
  made.free();
  EXPECT_THAT(made.port().releases, ==, 1);

  gsnccl_comm_config bad = rank.config();
  bad.timeout = rank.is_last() ? -1 : bad.timeout;
  Comm refused(rank);
  EXPECT_THAT(refused.create(&bad), ==, GSNCCL_ERROR_ARGUMENT);
  EXPECT_THAT(refused.port().releases, ==, 0);
}

RANK_TEST("a bad messaging table is refused", "[threads][peers]") {
  using Table = gsnccl_messaging;
  const auto refused = [&](void (*spoil)(Table&), const std::vector<std::string>& words) {
    ThreadNetwork network(rank.ranks);
    Table table = network.table(rank.index);
    gsnccl_comm* comm = nullptr;
    spoil(table);
    expect_error(gsnccl_comm_create(&table, nullptr, &comm), GSNCCL_ERROR_ARGUMENT, words);
  };
  refused([](Table& t) { t.size = 0; }, {"size", "0"});
  refused([](Table& t) { t.rank = -2; }, {"rank", "-2"});
  refused([](Table& t) { t.rank = t.ranks; }, {"rank", std::to_string(rank.ranks)});
  refused([](Table& t) { t.send = nullptr; }, {"send", "NULL"});
  refused([](Table& t) { t.cancel = nullptr; }, {"cancel", "NULL"});
}

RANK_TEST("all fields of a host exchange travel as one message per peer", "[threads]") {
  gsnccl_comm_config apart = rank.config();
  apart.transport = GSNCCL_TRANSPORT_HOST;
  apart.direct_domain = rank.index;
  const Comm comm(rank, apart);
  const Plan plan(rank, comm.get(), shared_and_local(rank.ranks, 10));
  const int64_t before = comm.port().messages;
  Exchange(plan,
           {GSNCCL_ADD, {{GSNCCL_F64, 3}, {GSNCCL_I32}, {GSNCCL_F32, 2}}, Values::kOrdinary, false})
      .apply_and_check();
  EXPECT_THAT(comm.port().messages - before, ==, rank.ranks - 1);
}

RANK_TEST("two communicators are used from two threads at once", "[threads]") {
  const Comm other(rank, rank.config());
  const Stream stream;
  Rank twin = rank;
  twin.stream = stream;
  const Plan first(rank, shared_and_local(rank.ranks, 30));
  const Plan second(twin, other.get(), ring(rank.ranks, 30));
  Exchange here(first);
  Exchange there(second);
  const auto repeat = [](Exchange& exchange) {
    for (int round = 0; round < 20; ++round) {
      exchange.refill();
      exchange.apply_and_check();
    }
  };
  {
    const std::jthread thread([&] { twin.act([&] { repeat(there); }); });
    repeat(here);
  }
  rank.barrier();
}

// Whether the message with this number exists. Any status will do, as long as the calls return.
bool survive_failing_message(Rank& rank, int64_t failing) {
  gsnccl_comm_config config = rank.config();
  config.timeout = options().deadline / 20;
  config.error_handler = [](void*, int, const char*) {};
  const Ids ids = shared_and_local(rank.ranks, 100).parts[rank.index].ids;
  Comm comm(rank);
  if (rank.is_last()) comm.port().failing_message = failing;
  gsnccl_plan* plan = nullptr;
  int status = comm.create(&config);
  if (status == GSNCCL_SUCCESS) {
    status = gsnccl_init_ids(comm.get(), std::ssize(ids), ids.data(), nullptr, &plan);
  }
  const bool failed_here = rank.is_last() && comm.port().messages > failing;
  if (failed_here) expect_error(status, GSNCCL_ERROR_MESSAGING, {"rank"});
  // On a busy machine so short a deadline may pass first; the message is then still to be tried.
  const bool more_to_try = rank.any(status != GSNCCL_SUCCESS);
  if (comm.get() != nullptr) ok(gsnccl_comm_abort(comm.get()));
  if (plan != nullptr) ok(gsnccl_free(plan));
  comm.free();
  EXPECT_THAT(comm.port().open_requests, ==, 0);
  return more_to_try;
}

RANK_TEST("each set-up message fails in turn", "[.faults][threads][peers]") {
  int64_t failing = 0;
  while (survive_failing_message(rank, failing)) ++failing;
  EXPECT_THAT(failing, >, 3);
}

}  // namespace
}  // namespace test
